#include "core/axis.hpp"

#include <utility>

#include "core/text.hpp"

namespace miniapp {

Coordinates Coordinates::even(double start, double step) {
  Coordinates result;
  result.at = [=](Index i) { return start + static_cast<double>(i) * step; };
  return result;
}

Coordinates Coordinates::listed(std::vector<double> values) {
  Coordinates result;
  result.at = [table = std::make_shared<std::vector<double>>(std::move(values))](Index i) {
    return (*table)[to_size(i)];
  };
  return result;
}

Coordinates Coordinates::every(Index first, Index step) const {
  Coordinates result = *this;
  if (first == 0 && step == 1) return result;
  result.dual.reset();
  result.at = [=, whole = at](Index i) { return whole(first + i * step); };
  if (exact) result.exact = [=, whole = exact](Index i) { return whole(first + i * step); };
  if (bounds) {
    result.bounds = [=, whole = bounds](Index i) {
      std::array<double, 2> edges = whole(first + i * step);
      if (step < 0) std::swap(edges[0], edges[1]);  // CF wants bounds to run the way the coordinates do.
      return edges;
    };
  }
  return result;
}

std::vector<double> Coordinates::values(Index count) const {
  std::vector<double> result(to_size(count));
  for (Index i = 0; i < count; ++i) result[to_size(i)] = at(i);
  return result;
}

Axis Axis::sliced(Index extent, Index first, Index step, Index count) const {
  Axis result = *this;
  if (coordinates) result.coordinates = coordinates->every(first, step);
  if (coordinates && count != extent) result.coordinates->dual.reset();
  result.periodic = periodic && count == extent;
  return result;
}

std::string describe(const Axis& axis, std::size_t position) {
  return axis.name.empty() ? std::to_string(position) : quote(axis.name);
}

}  // namespace miniapp
