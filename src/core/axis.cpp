#include "core/axis.hpp"

#include <algorithm>
#include <utility>

#include "core/matching.hpp"
#include "core/text.hpp"

namespace miniapp {
namespace {

// Returns the coordinates of the cells first, first + step, ... of `whole`.
Coordinates strided_coordinates(const Coordinates& whole, Index first, Index step) {
  Coordinates result = whole;
  if (first == 0 && step == 1) return result;
  result.at = [=, at = whole.at](Index i) { return at(first + i * step); };
  if (whole.exact) result.exact = [=, exact = whole.exact](Index i) { return exact(first + i * step); };
  if (whole.bounds) {
    result.bounds = [=, bounds = whole.bounds](Index i) {
      std::array<double, 2> edges = bounds(first + i * step);
      if (step < 0) std::swap(edges[0], edges[1]);  // CF orders the bounds as the coordinates run.
      return edges;
    };
  }
  return result;
}

}  // namespace

Coordinates Coordinates::uniform(double start, double step) {
  Coordinates result;
  result.at = [=](Index i) { return start + static_cast<double>(i) * step; };
  return result;
}

Coordinates Coordinates::from_values(std::vector<double> values) {
  Coordinates result;
  result.at = [table = std::make_shared<std::vector<double>>(std::move(values))](Index i) {
    return (*table)[to_size(i)];
  };
  return result;
}

Coordinates Coordinates::converted(const Conversion& conversion, const Units& new_units) const {
  Coordinates result = *this;
  result.units = new_units;
  if (conversion.is_identity()) return result;
  result.dtype = DType::float64;
  result.exact = nullptr;
  result.dual.reset();
  result.at = [=, old = at](Index i) { return conversion(old(i)); };
  if (bounds)
    result.bounds = [=, old = bounds](Index i) { return std::array{conversion(old(i)[0]), conversion(old(i)[1])}; };
  return result;
}

std::vector<double> Coordinates::values(Index count) const {
  std::vector<double> result(to_size(count));
  for (Index i = 0; i < count; ++i) result[to_size(i)] = at(i);
  return result;
}

bool are_known(const std::vector<std::optional<Coordinates>>& coordinates) {
  return std::all_of(coordinates.begin(), coordinates.end(), [](const auto& c) { return !c || *c->known; });
}

Axis Axis::sliced(Index extent, Index first, Index step, Index count) const {
  Axis result = *this;
  const bool is_longitude = coordinates && coordinates->units.is_longitude();
  result.periodic = periodic && (count == extent || (is_longitude && count * std::abs(step) == extent));
  for (AuxiliaryLink& link : result.auxiliaries) {
    link.first += first * link.step;
    link.step *= count > 1 ? step : 1;
  }
  if (!coordinates || (first == 0 && step == 1 && count == extent)) return result;
  Coordinates& part = result.coordinates.emplace(strided_coordinates(*coordinates, first, step));
  part.dual.reset();
  part.parent_axis = std::make_shared<const SizedCoordinates>(SizedCoordinates{*coordinates, extent});
  // Longitudes from 0 to 360 inclusive become periodic once one of the two ends is sliced off.
  if (is_longitude && *part.known && count < extent)
    result.periodic = result.periodic || spans_full_circle(result, count);
  return result;
}

Axis Axis::coarsened(Index extent, Index size) const {
  Axis result = sliced(extent, 0, size, extent / size);
  if (size > 1) result.auxiliaries.clear();
  if (!coordinates || !result.coordinates || size == 1) return result;
  Coordinates& blocks = *result.coordinates;
  blocks.dtype = DType::float64;
  blocks.exact = nullptr;
  blocks.at = [size, at = coordinates->at](Index i) {
    const double first = at(i * size);
    double distances = 0;
    for (Index k = 1; k < size; ++k) distances += at(i * size + k) - first;
    return first + distances / static_cast<double>(size);
  };
  if (!coordinates->bounds) return result;
  // Some files list each cell's lower edge first even where the coordinates fall. The result keeps their order.
  blocks.bounds = [size, bounds = coordinates->bounds](Index i) {
    const std::array<double, 2> first = bounds(i * size);
    const std::array<double, 2> last = bounds(i * size + size - 1);
    const auto [low, high] = std::minmax({first[0], first[1], last[0], last[1]});
    return first[0] <= first[1] ? std::array{low, high} : std::array{high, low};
  };
  return result;
}

Direction direction_of(const Axis& axis) {
  const Units units = axis.coordinates ? axis.coordinates->units : Units{};
  const std::string name = text_of(units.attributes, "standard_name");
  if (units.is_longitude() || name == "projection_x_coordinate" || name == "grid_longitude") return Direction::x;
  if (units.is_latitude() || name == "projection_y_coordinate" || name == "grid_latitude") return Direction::y;
  for (const std::string& word : {lower_case(text_of(units.attributes, "axis")), lower_case(axis.name)}) {
    if (word == "x" || same_axis_name(word, "lon")) return Direction::x;
    if (word == "y" || same_axis_name(word, "lat")) return Direction::y;
  }
  return Direction::none;
}

SharedAttributes grid_mapping_of(const std::vector<Axis>& axes) {
  SharedAttributes first;
  for (const Axis& axis : axes) {
    SharedAttributes mapping = axis.coordinates ? axis.coordinates->units.grid_mapping : nullptr;
    if (first && mapping && *first == *mapping) return mapping;
    if (mapping) first = mapping;
  }
  return nullptr;
}

bool same_axis_name(const std::string& a, const std::string& b) {
  const auto shortened = [](const std::string& name) {
    const std::string lower = lower_case(name);
    return lower == "lat" || lower == "latitude" ? "lat" : lower == "lon" || lower == "longitude" ? "lon" : name;
  };
  return shortened(a) == shortened(b);
}

std::string describe(const Axis& axis, std::size_t position) {
  return axis.name.empty() ? std::to_string(position) : quote(axis.name);
}

}  // namespace miniapp
