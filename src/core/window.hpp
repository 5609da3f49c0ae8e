// How a moving window lies over one axis.
#pragma once

#include <cstdint>
#include <vector>

#include "core/shape.hpp"

namespace miniapp {

// What lies beyond the edge, as in scipy.ndimage. With `valid` the window stays inside and the result shrinks.
enum class Boundary : std::uint8_t { periodic, reflect, mirror, nearest, constant, valid };

// Cell k of the window of result i is input cell first + i * stride + k, before the boundary applies.
struct AxisWindow {
  Index extent = 1;   // Of the input.
  Index results = 1;  // Extent of the result.
  Index size = 1;
  Index first = 0;
  Index stride = 1;
  Boundary boundary = Boundary::valid;

  // Offsets -(size / 2) .. (size - 1) / 2 about every `stride`-th cell.
  static AxisWindow centred(Index extent, Index size, Boundary boundary, Index stride = 1) {
    const bool valid = boundary == Boundary::valid;
    const Index positions = valid ? extent - size + 1 : extent;
    return {extent, (positions + stride - 1) / stride, size, valid ? 0 : -(size / 2), stride, boundary};
  }

  // Each result reads its own cell alone.
  static AxisWindow identity(Index extent) { return centred(extent, 1, Boundary::valid); }
  bool is_identity() const { return size == 1 && first == 0 && stride == 1 && results == extent; }
};

// One for each axis of an array.
using Window = std::vector<AxisWindow>;

inline Index cell_count(const Window& window) {
  Index cells = 1;
  for (const AxisWindow& axis : window) cells *= axis.size;
  return cells;
}

inline Shape result_shape(const Window& window) {
  Shape shape;
  for (const AxisWindow& axis : window) shape.push_back(axis.results);
  return shape;
}

}  // namespace miniapp
