#include "io/formats/table/coordinate_column.hpp"

#include <cmath>
#include <numeric>

#include "core/error.hpp"

namespace miniapp::io {

std::vector<std::string> CoordinateColumn::cells(Index first, Index count) {
  const std::optional<Coordinates>& coordinates = axis_.coordinates;
  const std::optional<TimeScale> scale = coordinates ? TimeScale::of(coordinates->units) : std::nullopt;
  if (coordinates && scale && !resolution_) {
    Index common = 0;
    for (Index i = 0; i < extent_; ++i) {
      if (!std::isnan(coordinates->at(i))) common = std::gcd(common, scale->microsecond_of_day(coordinates->at(i)));
    }
    resolution_ = common;
  }
  const Index resolution = resolution_.value_or(0);
  const int fields = resolution == 0 ? 3 : resolution % 1000000 == 0 ? 6 : 7;
  std::vector<std::string> texts;
  for (Index i = first; i < first + count; ++i) {
    if (!coordinates || (coordinates->exact && !scale)) {
      texts.push_back(std::to_string(coordinates ? coordinates->exact(i) : i));
    } else if (const double value = coordinates->at(i); scale) {
      texts.push_back(std::isnan(value) ? "" : scale->iso_date(value, fields));
    } else {
      texts.push_back(fmt::format("{}", value));
    }
  }
  return texts;
}

}  // namespace miniapp::io
