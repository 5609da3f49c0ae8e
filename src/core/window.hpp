// The geometry of a moving window along each axis of an array.
#pragma once

#include <vector>

#include "core/shape.hpp"

namespace miniapp {

// Cell k of the window of result i is input cell first + i * stride + k. The boundary then maps cells outside the
// input. It is never `one_sided`.
struct AxisWindow {
  Index extent = 1;   // The extent of the input.
  Index results = 1;  // The extent of the result.
  Index size = 1;
  Index first = 0;
  Index stride = 1;
  Boundary boundary = Boundary::valid;

  // Returns the window that covers the offsets -(size / 2) to (size - 1) / 2 around every `stride`-th cell.
  static AxisWindow centred(Index extent, Index size, Boundary boundary, Index stride = 1) {
    const bool valid = boundary == Boundary::valid;
    const Index positions = valid ? extent - size + 1 : extent;
    return {extent, (positions + stride - 1) / stride, size, valid ? 0 : -(size / 2), stride, boundary};
  }

  // Returns the window in which result i reads only input cell i.
  static AxisWindow identity(Index extent) { return centred(extent, 1, Boundary::valid); }
  bool is_identity() const { return size == 1 && first == 0 && stride == 1 && results == extent; }
};

// A window has one AxisWindow for each axis of the array.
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
