// Finds the cells of points on a GPU. A thread handles several points, so that their loads are in flight together. It
// finds their cells by arithmetic unless they lie close to an edge.
#pragma once

#include "kernels/bin/points.hpp"

namespace miniapp::kernels::binning {

using ThreadPoints = device::StripedElements<4>;

// The cells, values and weights of one thread's points. If `WithValues` is false, the code for values and weights is
// left out, which saves registers.
template <bool WithValues>
struct LocatedPoints {
  static constexpr int count = ThreadPoints::count;

  Index cells[count];
  double values[count] = {};
  double weights[count] = {1, 1, 1, 1};

  KOKKOS_FORCEINLINE_FUNCTION LocatedPoints(const Points& points, ThreadPoints indices) {
    const auto load = [&](const Operand& operand, double(&x)[count]) {
      operand.read_striped(indices, points.count - 1, x);
    };
    double flat[count] = {};  // The flat index over the axes so far, or NaN.
    double x[count] = {};
    for (Index a = 0; a < device::extent(points.axes, 0); ++a) {
      const EdgeAxis& axis = points.axes(a);
      load(axis.coordinates, x);
      MINIAPP_UNROLL
      for (int l = 0; l < count; ++l) {
        const double cell = axis.locate_fast(x[l]);
        flat[l] =
            axis.is_in_range(cell) ? append_subscript(flat[l], static_cast<double>(axis.bins), cell) : not_a_number;
      }
    }

    const bool has_mask = points.where.size() > 0;
    if (has_mask) load(points.where(0), x);
    if (WithValues && points.value.size() > 0) load(points.value(0), values);
    if (WithValues && points.weight.size() > 0) load(points.weight(0), weights);
    MINIAPP_UNROLL
    for (int l = 0; l < count; ++l) {
      const bool exists = indices[l] < points.count;
      const bool used = !is_nan(flat[l]) && !is_nan(values[l]) && !is_nan(weights[l]) && (!has_mask || x[l] != 0);
      cells[l] = exists && used ? static_cast<Index>(flat[l]) : no_cell;
      if (exists && points.cells.size() > 0) points.cells(indices[l]) = cells[l];
    }
  }
};

}  // namespace miniapp::kernels::binning
