// Binning for a GPU. A thread takes several points, so that their loads are in flight together, finds their cells by
// arithmetic unless they lie beside an edge, and adds atomically. Warps take turns among the copies of a small grid.
#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {
namespace {

constexpr int count = 4;
using Lanes = device::Lanes<count>;

// `CountsOnly` leaves out the code, and so the registers, for values and weights.
template <bool CountsOnly>
struct Deposit {
  Points points;
  Sums sums;

  KOKKOS_FORCEINLINE_FUNCTION void fetch(const Operand& operand, Lanes lanes, double (&x)[count]) const {
    Index at[count];
    operand.positions(lanes, points.count - 1, at);
    operand.with_elements([&](auto stored) {
      MINIAPP_UNROLL
      for (int l = 0; l < count; ++l) x[l] = convert<double>(stored(at[l]));
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index thread) const {
    const Lanes lanes(thread);
    double flat[count] = {};  // The cell so far, or NaN.
    double x[count] = {};
    for (Index a = 0; a < device::extent(points.axes, 0); ++a) {
      const Axis& axis = points.axes(a);
      fetch(axis.of, lanes, x);
      MINIAPP_UNROLL
      for (int l = 0; l < count; ++l) {
        bool sure = false;
        double cell = axis.guess(x[l], sure);
        if (!sure) cell = static_cast<double>(axis.settle(x[l]));
        flat[l] = axis.holds(cell) ? append_subscript(flat[l], static_cast<double>(axis.bins), cell) : not_a_number;
      }
    }

    double values[count] = {};
    double weights[count] = {1, 1, 1, 1};
    const bool selects = points.where.size() > 0;
    if (selects) fetch(points.where(0), lanes, x);
    if (!CountsOnly && points.value.size() > 0) fetch(points.value(0), lanes, values);
    if (!CountsOnly && points.weight.size() > 0) fetch(points.weight(0), lanes, weights);

    const Index copy = (thread / Lanes::warp) & (sums.copies() - 1);
    MINIAPP_UNROLL
    for (int l = 0; l < count; ++l) {
      if (lanes[l] >= points.count) break;
      const bool used = !is_nan(flat[l]) && !is_nan(values[l]) && !is_nan(weights[l]) && (!selects || x[l] != 0);
      const Index cell = used ? static_cast<Index>(flat[l]) : no_cell;
      if (points.cells.size() > 0) points.cells(lanes[l]) = cell;
      if (!used) continue;
      if constexpr (CountsOnly) {
        Kokkos::atomic_add(&sums.records(copy, cell, Fields::count), 1.0);
      } else {
        sums.add<true>(copy, cell, values[l], weights[l]);
      }
    }
  }
};

}  // namespace

void deposit_on_gpu(const Points& points, const Sums& sums) {
  const Index threads = Lanes::threads_for(points.count);
  if (points.value.size() == 0 && points.weight.size() == 0) {
    device::for_each("miniapp::bin::count", threads, Deposit<true>{points, sums});
  } else {
    device::for_each("miniapp::bin::deposit", threads, Deposit<false>{points, sums});
  }
}

}  // namespace miniapp::kernels::binning
