// The definition of binning: each point searches the edges and adds itself atomically.
#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {

void deposit_plain(const Points& points, const Sums& sums) {
  device::for_each(
      "miniapp::bin::plain", points.count, KOKKOS_LAMBDA(Index i) {
        const Index cell = points.is_usable(i) ? points.cell_of<false>(i) : no_cell;
        if (points.cells.size() > 0) points.cells(i) = cell;
        if (cell != no_cell) sums.add<true>(0, cell, points.value_of(i), points.weight_of(i));
      });
}

}  // namespace miniapp::kernels::binning
