#include "kernels/rearrange/tiling.hpp"

#include <algorithm>
#include <numeric>

#include "device/loop.hpp"

namespace miniapp::kernels::rearranging {
namespace {

using Axes = std::vector<Corners::Axis>;
using Order = std::vector<std::size_t>;  // Fastest first.

// Last axis first, with those that run on in the source merged.
Axes axes_of(const Array& from) {
  Axes axes;
  const Shape target_strides = c_strides(from.shape);
  for (std::size_t a = from.rank(); a-- > 0;) {
    if (from.shape[a] == 1) continue;
    if (!axes.empty() && from.strides[a] == axes.back().strides[in_source] * axes.back().extent) {
      axes.back().extent *= from.shape[a];
    } else {
      axes.push_back({from.shape[a], {{from.strides[a], target_strides[a]}}, 1});
    }
  }
  return axes;
}

// Doubles the shorter of the two runs for as long as there is room.
void grow(Axes& axes, const Order& in_source_order, const Order& in_target_order, Index capacity) {
  const auto run_and_open_axis = [&](const Order& order) {
    Index run = 1;
    for (const std::size_t a : order) {
      run *= axes[a].side;
      if (axes[a].side < axes[a].extent) return std::pair{run, a};
    }
    return std::pair{run, axes.size()};
  };
  for (Index volume = 1;;) {
    const std::size_t a = std::min(run_and_open_axis(in_target_order), run_and_open_axis(in_source_order)).second;
    if (a == axes.size()) return;
    Corners::Axis& axis = axes[a];
    const Index side = std::min({2 * axis.side, axis.extent, capacity / (volume / axis.side)});
    if (side == axis.side) return;
    volume = volume / axis.side * side;
    axis.side = side;
  }
}

}  // namespace

Corners::Corners(const std::vector<Axis>& axes) {
  for (const Axis& axis : axes) {
    if (axis.side == axis.extent) continue;
    axes_[rank_] = axis;
    count_ *= tiles_[rank_++] = device::ceil_div(axis.extent, axis.side);
  }
}

Tiling tile(const Array& from, Index capacity) {
  Axes axes = axes_of(from);
  Order in_target_order(axes.size());
  std::iota(in_target_order.begin(), in_target_order.end(), 0);
  Order in_source_order = in_target_order;
  std::stable_sort(in_source_order.begin(), in_source_order.end(), [&](std::size_t a, std::size_t b) {
    return std::abs(axes[a].strides[in_source]) < std::abs(axes[b].strides[in_source]);
  });
  grow(axes, in_source_order, in_target_order, capacity);
  for (Corners::Axis& axis : axes) {  // Few tiles are evened out, so that the last overlaps little.
    const Index tiles = device::ceil_div(axis.extent, axis.side);
    if (tiles <= 16) axis.side = device::ceil_div(axis.extent, tiles);
  }

  Tiling tiling{Corners(axes), {}, {}, {}};
  Shape place_strides(axes.size());
  for (const std::size_t a : in_source_order) {
    place_strides[a] = tiling.reading.size();
    tiling.reading.prepend(axes[a].side, {{axes[a].strides[in_source]}});
  }
  for (const std::size_t a : in_target_order) {
    tiling.writing.prepend(axes[a].side, {{axes[a].strides[in_target]}});
    tiling.places.prepend(axes[a].side, {{place_strides[a]}});
  }
  return tiling;
}

}  // namespace miniapp::kernels::rearranging
