#include "core/broadcast.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace miniapp {

// To a thousandth of a cell, so that the same grid stored in two precisions agrees.
bool Frame::Rivals::agree() const {
  const double cell = extent > 1 ? std::abs(first.at(extent - 1) - first.at(0)) / static_cast<double>(extent - 1) : 0;
  for (Index i = 0; i < extent; ++i) {
    if (std::abs(first.at(i) - second.at(i)) > 1e-3 * cell) return false;
  }
  return true;
}

void Frame::include(const Array& array) {
  const Shape before = shape;
  const std::size_t added = array.rank() - std::min(array.rank(), shape.size());
  shape.insert(shape.begin(), added, 1);
  axes.insert(axes.begin(), added, Axis{});

  for (std::size_t a = 0; a < array.rank(); ++a) {
    const std::size_t to = shape.size() - array.rank() + a;
    const Axis& given = array.axes[a];
    Axis& axis = axes[to];
    if (array.shape[a] != shape[to]) {
      if (array.shape[a] == 1) continue;
      if (shape[to] != 1) {
        throw deck_error("shapes {} and {} do not broadcast: extents {} and {} meet, and neither is 1",
                         describe(before), describe(array.shape), shape[to], array.shape[a]);
      }
      shape[to] = array.shape[a];
      axis = given;
      continue;
    }
    if (!axis.name.empty() && !given.name.empty() && axis.name != given.name) {
      if (shape[to] <= 1) continue;
      throw deck_error(
          "axes {} and {} meet, since arrays broadcast by position; if that is meant, rename one with label",
          quote(axis.name), quote(given.name));
    }
    if (shape[to] > 1 && !axis.name.empty() && !given.name.empty() && axis.coordinates && given.coordinates) {
      rivals.push_back({axis.name, shape[to], *axis.coordinates, *given.coordinates});
    }
    if (axis.name.empty()) axis.name = given.name;
    if (!axis.coordinates) axis.coordinates = given.coordinates;
    axis.periodic = axis.periodic || given.periodic;
    axis.component = axis.component || given.component;
  }
}

Array broadcast_to(const Array& array, const Shape& shape) {
  const auto refuse = [&] {
    return deck_error("shape {} does not broadcast to {}", describe(array.shape), describe(shape));
  };
  if (array.rank() > shape.size()) throw refuse();
  Array result = array;
  result.shape = shape;
  result.axes.assign(shape.size(), {});
  result.strides.assign(shape.size(), 0);
  for (std::size_t a = 0; a < array.rank(); ++a) {
    const std::size_t to = shape.size() - array.rank() + a;
    if (array.shape[a] == shape[to]) {
      result.strides[to] = array.strides[a];
    } else if (array.shape[a] != 1) {
      throw refuse();
    }
  }
  return result;
}

}  // namespace miniapp
