#include "core/broadcast.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/slice.hpp"
#include "core/text.hpp"

namespace miniapp {

void BroadcastFrame::include(const Array& array) {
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
    if (axis.name.empty()) axis.name = given.name;
    if (shape[to] > 1 && axis.coordinates && given.coordinates)
      pairs.push_back({describe(axis, to), shape[to], *axis.coordinates, *given.coordinates});
    if (!axis.coordinates) axis.coordinates = given.coordinates;
    if (axis.coordinates && given.coordinates && !axis.coordinates->units.grid_mapping)
      axis.coordinates->units.grid_mapping = given.coordinates->units.grid_mapping;
    merge_links(axis.auxiliaries, given.auxiliaries);
    axis.periodic = axis.periodic || given.periodic;
    axis.component = axis.component || given.component;
  }
}

void BroadcastFrame::pair_with(const Array& array, std::size_t position) {
  Array line = permuted(array, {position});
  std::string& name = line.axes[0].name;
  if (shape == line.shape && !axes[0].name.empty() && !name.empty()) {
    if (!same_axis_name(name, axes[0].name)) return;
    name = axes[0].name;
  }
  include(line);
}

Array broadcast_to(const Array& array, const Shape& shape) {
  const auto shape_error = [&] {
    return deck_error("shape {} does not broadcast to {}", describe(array.shape), describe(shape));
  };
  if (array.rank() > shape.size()) throw shape_error();
  Array result = array;
  result.shape = shape;
  result.axes.assign(shape.size(), {});
  result.strides.assign(shape.size(), 0);
  for (std::size_t a = 0; a < array.rank(); ++a) {
    const std::size_t to = shape.size() - array.rank() + a;
    if (array.shape[a] == shape[to]) {
      result.strides[to] = array.strides[a];
    } else if (array.shape[a] != 1) {
      throw shape_error();
    }
  }
  return result;
}

}  // namespace miniapp
