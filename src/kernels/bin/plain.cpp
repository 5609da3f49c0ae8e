// The definition of binning: each point searches the edges and adds itself atomically.
#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {

void deposit_plain(const Points& points, const Sums& sums) {
  device::for_each(
      "miniapp::bin::plain", points.count, KOKKOS_LAMBDA(Index i) {
        Index cell = points.is_usable(i) ? 0 : no_cell;
        for (Index a = 0; a < device::extent(points.axes, 0) && cell != no_cell; ++a) {
          const Axis& axis = points.axes(a);
          const Index subscript = axis.locate(axis.of.read<double>(i));
          cell = subscript == no_cell ? no_cell : append_subscript(cell, axis.bins, subscript);
        }
        if (points.cells.size() > 0) points.cells(i) = cell;
        if (cell != no_cell) sums.add<true>(0, cell, points.value_of(i), points.weight_of(i));
      });
}

}  // namespace miniapp::kernels::binning
