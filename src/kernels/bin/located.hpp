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
    double ahead[count] = {};  // The loads for the next axis are in flight while those of one are used.
    const auto rank = static_cast<int>(points.axes.extent(0));
    for (int a = -1; a < rank; ++a) {
      MINIAPP_UNROLL
      for (int l = 0; l < count; ++l) x[l] = ahead[l];
      if (a + 1 < rank) load(points.axes(a + 1).coordinates, ahead);
      if (a < 0) continue;
      const EdgeAxis& axis = points.axes(a);
      const EvenSpacing spacing = axis;
      const auto bins = static_cast<double>(axis.bins);
      const auto is_in_range = [&](double cell) { return (cell >= 0) & (cell < bins); };
      double subscripts[count];
      bool are_reliable = spacing.safe_radius > 0;
      MINIAPP_UNROLL
      for (int l = 0; l < count; ++l) {
        subscripts[l] = spacing.guess(x[l]);
        are_reliable &= !spacing.is_near_edge(x[l]);
      }
      if (!are_reliable || axis.periodic) {
        MINIAPP_UNROLL
        for (int l = 0; l < count; ++l) subscripts[l] = axis.locate_fast(x[l]);
      }
      MINIAPP_UNROLL
      for (int l = 0; l < count; ++l)
        flat[l] = is_in_range(subscripts[l]) ? append_subscript(flat[l], bins, subscripts[l]) : not_a_number;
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
