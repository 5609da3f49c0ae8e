// Locates a point along the axes of a grid, and finds the cells of its stencil and their weights. The template
// parameter `Width` is the width of the stencil in cells: 1 for ngp, 2 for cic and 3 for tsc.
#pragma once

#include "kernels/support/interval.hpp"
#include "kernels/support/operand.hpp"

namespace miniapp::kernels::particle_mesh {

// A point lies `fraction` of the way from the node `cell` to the next node. The nodes are the cells' centres, or their
// lower edges for ShapeFunction::ngp. Node -1 is the one before the first cell. If `fraction` is NaN, the point is off
// the grid.
struct AxisLocation {
  double cell;
  double fraction;
};

// One cell of a stencil, with its weight. The contributions of the axes combine by adding the indices and multiplying
// the weights.
struct CellWeight {
  Index index;  // A flat index into the grid, or one axis's contribution to it.
  double weight;
};

// Returns the weight of cell k of a stencil. For cic, the point lies d = `offset` beyond the centre of the first cell,
// and the weights are 1 - d and d. For tsc, it lies d beyond the centre of the middle cell, and the weights are (1/2 -
// d)^2 / 2, 3/4 - d^2 and (1/2 + d)^2 / 2.
template <int Width>
KOKKOS_FORCEINLINE_FUNCTION double shape_weight(double offset, int k) {
  if (Width == 1) return 1;
  if (Width == 2) return k == 0 ? 1 - offset : offset;
  const double side = k == 0 ? 0.5 - offset : 0.5 + offset;
  return k == 1 ? 0.75 - offset * offset : 0.5 * side * side;
}

// Returns the first cell of an interior stencil, which is a stencil that does not cross the boundary of the grid.
template <int Width>
KOKKOS_FORCEINLINE_FUNCTION double lowest_cell(AxisLocation location) {
  return Width == 3 && location.fraction < 0.5 ? location.cell - 1 : location.cell;
}

// Returns the weight of cell k of an interior stencil.
template <int Width>
KOKKOS_FORCEINLINE_FUNCTION double interior_weight(double fraction, int k) {
  return shape_weight<Width>(Width == 3 && fraction >= 0.5 ? fraction - 1 : fraction, k);
}

// One axis of a grid. Integers are held as doubles until the last step, because AVX2 has little arithmetic on 64-bit
// integers.
struct GridAxis {
  Operand coordinates;  // The points' coordinates on this axis.
  double cells = 1;
  double first = 0;  // Subscript i contributes first + i * stride to the flat index.
  double stride = 1;
  double low = 0;  // The grid covers [low, high]. A periodic grid repeats that interval.
  double high = 0;
  bool periodic = false;
  // If this is set, weights beyond the ends are lost. Otherwise they go to the outermost cells.
  bool drops_outside = false;

  // Node i lies at about origin + (i + shift) / scale.
  double origin = 0;
  double scale = 1;
  double shift = 0;
  const double* node_data = nullptr;  // The nodes -1 .. cells, or null if the formula above is exact.
  bool is_nearly_uniform = true;      // Whether the error of the formula is less than one cell.
  double safe_radius = 1;             // The formula is trusted where |fraction - 0.5| < safe_radius.

  // Locates x by a binary search of all nodes, if there is a table of them. This is the reference.
  KOKKOS_INLINE_FUNCTION AxisLocation locate(double x) const { return search(x, false); }

  // Gives the same result as locate() up to rounding, but uses the formula wherever that is sure to find the right
  // cell.
  KOKKOS_FORCEINLINE_FUNCTION AxisLocation locate_fast(double x) const {
    const AxisLocation guessed = guess(x);
    return is_reliable(x, guessed.fraction) ? guessed : refine(x);
  }

  KOKKOS_FORCEINLINE_FUNCTION AxisLocation guess(double x) const {
    const double t = (x - origin) * scale - shift;
    const double cell = lesser(std::floor(t), cells - 1);
    return {cell, t - cell};
  }

  KOKKOS_FORCEINLINE_FUNCTION bool is_reliable(double x, double fraction) const {
    return (x >= low) & (x < high) &
           (std::fabs(fraction - 0.5) < safe_radius);  // NOLINT(readability-implicit-bool-conversion)
  }

  // The slow path for a guess that is not reliable. On a nearly uniform axis it searches only the nodes around the
  // guess.
  MINIAPP_OUT_OF_LINE AxisLocation refine(double x) const { return search(x, is_nearly_uniform); }

  // Returns cell k of a point's stencil on this axis. A cell beyond either end wraps around on a periodic axis, and is
  // otherwise replaced by the outermost cell.
  template <int Width>
  KOKKOS_FORCEINLINE_FUNCTION CellWeight cell_weight(AxisLocation location, int k) const {
    double subscript = location.cell + k;
    double offset = location.fraction;
    if constexpr (Width == 3) {
      const double centre = lesser(greater(location.cell + (location.fraction < 0.5 ? 0 : 1), 0.0), cells - 1);
      offset += location.cell - centre;
      subscript = centre + (k - 1);
    }
    const double weight = shape_weight<Width>(offset, k);
    const double before = periodic ? cells - 1 : 0;
    const double within = subscript < 0 ? before : subscript < cells ? subscript : cells - 1 - before;
    const double kept_beyond = drops_outside ? 0 : 1;
    return {to_integer(first + within * stride), within == subscript ? weight : kept_beyond * weight};
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION AxisLocation search(double x, bool near_guess) const {
    if (periodic) x = wrap_periodic(x, low, high);
    if (!(x >= low && x <= high)) return {0, not_a_number};
    if (node_data == nullptr) return guess(x);
    const auto n = static_cast<Index>(cells);
    const View<const double*> nodes = device::vector_at(node_data, n + 2);
    const Index start = near_guess ? greater<Index>(static_cast<Index>(guess(x).cell), 0) : 0;
    const Index i = find_interval(nodes, start, near_guess ? lesser<Index>(3, n + 1 - start) : n + 1, x);
    const double width = nodes(i + 1) - nodes(i);
    return {static_cast<double>(i - 1), width > 0 ? (x - nodes(i)) / width : 0};
  }
};

using GridAxes = View<const GridAxis*>;

// The tuned kernels unroll the loops over a stencil for at most this many axes.
inline constexpr int max_unrolled = 3;

// The size of the largest grid that stays in a GPU's L2 cache while the points stream through it.
inline constexpr Index gpu_cache_bytes = Index{36} << 20;

// Calls use(entry) for each cell of a stencil over the axes Axis .. Rank - 1. along(axis, k) returns the CellWeight of
// cell k on one axis, and `partial` combines the axes before `Axis`.
template <int Width, int Rank, int Axis = 0, class Along, class Use>
KOKKOS_FORCEINLINE_FUNCTION void for_each_cell(CellWeight partial, const Along& along, const Use& use) {
  if constexpr (Axis == Rank) {
    use(partial);
  } else {
    MINIAPP_UNROLL
    for (int k = 0; k < Width; ++k) {
      const CellWeight next = along(Axis, k);
      for_each_cell<Width, Rank, Axis + 1>({partial.index + next.index, partial.weight * next.weight}, along, use);
    }
  }
}

// The reference implementation of one point's stencil, for any number of axes.
template <int Width>
class GeneralStencil {
 public:
  KOKKOS_INLINE_FUNCTION GeneralStencil(const GridAxes& grid_axes, Index point) : grid_axes_(grid_axes) {
    for (Index a = 0; a < device::extent(grid_axes, 0); ++a) {
      locations_[a] = grid_axes(a).locate(grid_axes(a).coordinates.template read<double>(point));
      is_inside_ = is_inside_ && !is_nan(locations_[a].fraction);
      cells_ *= Width;
    }
  }

  KOKKOS_INLINE_FUNCTION bool is_inside() const { return is_inside_; }

  template <class Use>
  KOKKOS_INLINE_FUNCTION void for_each(const Use& use) const {
    for (int cell = 0; cell < cells_; ++cell) {
      CellWeight entry{0, 1};
      for (int a = 0, step = cells_ / Width; a < device::extent(grid_axes_, 0); ++a, step /= Width) {
        const CellWeight along = grid_axes_(a).template cell_weight<Width>(locations_[a], cell / step % Width);
        entry = {entry.index + along.index, entry.weight * along.weight};
      }
      use(entry);
    }
  }

 private:
  const GridAxes& grid_axes_;
  AxisLocation locations_[max_rank] = {};
  int cells_ = 1;
  bool is_inside_ = true;
};

// Returns weight * value, except that a weight of zero gives zero even if the value is NaN or infinite.
KOKKOS_FORCEINLINE_FUNCTION double weighted(double weight, double value) { return weight == 0 ? 0 : weight * value; }

template <int N>
using Constant = std::integral_constant<int, N>;

// Calls use(Constant<n>()) for an n of 1, 2 or 3.
template <class Use>
void with_constant(Index n, const Use& use) {
  if (n == 1) return use(Constant<1>());
  if (n == 2) return use(Constant<2>());
  use(Constant<3>());
}

}  // namespace miniapp::kernels::particle_mesh
