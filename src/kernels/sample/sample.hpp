// Interpolates a grid at points. This is the gather step of a particle-mesh method, and the adjoint of the deposit.
#pragma once

#include <vector>

#include "core/array.hpp"
#include "device/executor.hpp"
#include "kernels/support/variant.hpp"

namespace miniapp::kernels {

// One axis of the grid. If a point lies in [low, high] but its stencil of cells extends past the end of an axis that is
// not periodic, the missing cells take the value of the outermost one.
struct SampleAxis {
  Array at;  // The points' coordinates. They are real, and have the same shape on all axes.
  Index cells = 1;
  bool periodic = false;
  // If the coordinates descend, the members below describe the cells in reverse order.
  bool descending = false;

  // The nodes, in ascending order. They are the cells' centres, with one extra node before and one after them. For
  // ShapeFunction::ngp they are the cells' edges, with the first edge given twice. The vector is empty if the centres
  // are origin, origin + 1, ...
  std::vector<double> nodes;
  // Points in [low, high] are on the grid. On a periodic axis, this interval is one period.
  double low = 0;
  double high = 0;
  double origin = 0;
};

struct Sampling {
  Array grid;  // It is contiguous, has a float or complex dtype, and has the sampled axes first.
  std::vector<SampleAxis> axes;
  ShapeFunction shape_function = ShapeFunction::cic;
  double fill = 0;
  Array result;  // Its shape is points x the grid's other axes, and its dtype is the grid's.
};

// Returns how many points got `fill`, because they are outside the grid or NaN.
Index sample(const Executor& exec, const Sampling& sampling, Variant variant);

// Applies particle_mesh::find_rows() to the first axis.
void find_rows(const Executor& exec, const Sampling& sampling, const Array& subscripts, const Array& rows);

// Returns the temporary memory of sample(). The nodes need not be known yet: memory for them is counted on every axis
// that has coordinates in `grid`.
Index workspace_bytes(const Sampling& sampling);

// A tuned variant may misplace a point by this fraction of the distance between two cells.
inline constexpr double sample_rounding = 0x1p-40;

}  // namespace miniapp::kernels
