// The grids of the multigrid solver. On each, the operator has the finite-volume form
//   (A x)[i] = sum over neighbours j of g[i, j] * (x[i] - x[j]) + d[i] * x[i],
// where g[i, j] is the conductance of the face between two unknowns, and d[i] is the Dirichlet conductance, which
// couples cell i to Dirichlet boundaries and to cells whose value is known.
#pragma once

#include <vector>

#include "core/patch.hpp"
#include "device/loop.hpp"
#include "kernels/solve/solve.hpp"
#include "kernels/support/scalar.hpp"

namespace miniapp::kernels::solver {

inline constexpr int dimensions = 3;

// One axis of a grid. Each cell is 2^shift cells of the finest grid wide, except the last, which takes the remainder.
// Subscripts are local. If the axis is split among ranks, they count the lower ghost cells, the owned cells and the
// upper ghost cells.
struct LevelAxis {
  Index finest_cells = 1;
  double conductance = 0;  // The conductance between cells of the finest grid, 1 / spacing^2.
  BoundaryCondition boundary = BoundaryCondition::neumann;
  int shift = 0;
  // The number of cells that this rank owns.
  Index num_owned = finest_cells;
  Index origin = 0;  // The global subscript of local subscript 0.
  Index ghosts = 0;  // The number of ghost cells on each side.

  KOKKOS_FORCEINLINE_FUNCTION Index cells() const { return ((finest_cells - 1) >> shift) + 1; }
  KOKKOS_FORCEINLINE_FUNCTION Index stored() const { return num_owned + 2 * ghosts; }

  // Returns the width of cell i, in cells of the finest grid. The ghost cell past the end is the periodic image of cell
  // 0.
  KOKKOS_FORCEINLINE_FUNCTION double width(Index i) const {
    const Index cell = origin + i == cells() ? 0 : origin + i;
    return static_cast<double>(lesser(Index{1} << shift, finest_cells - (cell << shift)));
  }

  // Returns the neighbour of cell i on the side -1 or 1. At a non-periodic boundary, or if the axis has only one cell,
  // it returns i itself.
  KOKKOS_FORCEINLINE_FUNCTION Index neighbour(Index i, int side) const {
    if (origin + i + side >= 0 && origin + i + side < cells()) return i + side;
    if (boundary != BoundaryCondition::periodic || cells() == 1) return i;
    return ghosts > 0 ? i + side : cells() - 1 - i;
  }

  // Coarsens the axis by a factor of 2. A coarse cell is owned by the rank that owns its first child.
  void halve() {
    const Index first = origin + ghosts;
    ++shift;
    num_owned = (first + num_owned + 1) / 2 - (first + 1) / 2;
    origin = (first + 1) / 2 - ghosts;
  }
};

struct Cell {
  Index at[dimensions];

  KOKKOS_FORCEINLINE_FUNCTION Cell with(int axis, Index i) const {
    return {{axis == 0 ? i : at[0], axis == 1 ? i : at[1], axis == 2 ? i : at[2]}};
  }
};

// The grid of one level. Only the first axis can be split among ranks. An Array on the grid covers the owned cells, and
// its buffer holds the ghost planes before and after them.
struct LevelGrid {
  LevelAxis axes[dimensions];

  KOKKOS_FORCEINLINE_FUNCTION Index cells(int axis) const { return axes[axis].cells(); }
  KOKKOS_FORCEINLINE_FUNCTION Index plane_size() const { return axes[1].num_owned * axes[2].num_owned; }
  KOKKOS_FORCEINLINE_FUNCTION Index size() const { return axes[0].num_owned * plane_size(); }
  KOKKOS_FORCEINLINE_FUNCTION Index stored() const { return axes[0].stored() * plane_size(); }
  KOKKOS_FORCEINLINE_FUNCTION Index first_owned_row() const { return axes[0].ghosts * plane_size(); }
  Index global_size() const { return cells(0) * plane_size(); }

  // Returns the flat index of a cell among the stored cells, which is also its row in the coarse matrix's arrays.
  KOKKOS_FORCEINLINE_FUNCTION Index row(const Cell& cell) const {
    return (cell.at[0] * axes[1].num_owned + cell.at[1]) * axes[2].num_owned + cell.at[2];
  }

  KOKKOS_FORCEINLINE_FUNCTION Cell neighbour(const Cell& cell, int axis, int side) const {
    return cell.with(axis, axes[axis].neighbour(cell.at[axis], side));
  }

  // Allocates an uninitialised array with `width` numbers for each cell, and space for the ghost planes.
  Array allocate(const Executor& exec, DType dtype = DType::float64, Index width = 1) const {
    return flat_view(device::temporary(exec, dtype, {stored(), width}), first_owned_row() * width, {size(), width});
  }

  // Returns the array extended by its ghost planes.
  Array padded(const Array& array) const {
    const Index width = array.rank() == 2 ? array.shape[1] : 1;
    return flat_view(array, -first_owned_row() * width, {axes[0].stored(), plane_size(), width});
  }

  template <class T = double>
  View<T***> view(const Array& array) const {
    return device::view<T***>(padded(array), axes[0].stored(), axes[1].num_owned, axes[2].num_owned);
  }
};

// The communication between the ranks that share a grid. Without a decomposition, it does nothing.
class SlabCommunicator {
 public:
  explicit SlabCommunicator(const LaplaceProblem& problem) : slabs_(problem.slabs) {}

  double allreduce_sum(double value) const { return slabs_ ? slabs_->allreduce_sum(value) : value; }
  double allreduce_max(double value) const { return slabs_ ? slabs_->allreduce_max(value) : value; }

  void fill_ghosts(const Executor& exec, const LevelGrid& grid, const Array& array, Index depth = 1) const {
    if (!slabs_) return;
    Shape rank_offsets = slabs_->rank_offsets;
    for (Index& offset : rank_offsets) offset = device::ceil_div(offset, Index{1} << grid.axes[0].shift);
    slabs_->fill_ghosts(exec, grid.padded(array), rank_offsets, grid.axes[0].boundary == BoundaryCondition::periodic,
                        depth);
  }

 private:
  const std::optional<SlabDecomposition>& slabs_;
};

// The box of fine cells that one cell of the next coarser grid covers.
struct ChildCells {
  Cell first;
  Cell last;

  KOKKOS_FORCEINLINE_FUNCTION ChildCells(const LevelGrid& fine, const LevelGrid& coarse, const Cell& parent)
      : first{}, last{} {
    MINIAPP_UNROLL
    for (int a = 0; a < dimensions; ++a) {
      const int halved = coarse.axes[a].shift - fine.axes[a].shift;
      first.at[a] = ((coarse.axes[a].origin + parent.at[a]) << halved) - fine.axes[a].origin;
      last.at[a] = lesser(first.at[a] + halved, fine.cells(a) - 1 - fine.axes[a].origin);
    }
  }

  template <class Term>
  KOKKOS_FORCEINLINE_FUNCTION double sum(const Term& term) const {
    double total = 0;
    for (Index i = first.at[0]; i <= last.at[0]; ++i) {
      for (Index j = first.at[1]; j <= last.at[1]; ++j) {
        total += term(Cell{{i, j, first.at[2]}});
        if (last.at[2] > first.at[2]) total += term(Cell{{i, j, last.at[2]}});
      }
    }
    return total;
  }
};

// A CPU thread takes a run of this many cells of the last axis at a time, so that the loop over it vectorises.
inline constexpr Index run_length = device::is_gpu ? 1 : 1024;

template <class Body>
struct CellRunBody {
  Body body;
  Index n;
  Index ghosts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, Index j, Index run) const {
    const Body local_body = body;
    const Index end = lesser(n, (run + 1) * run_length);
    for (Index k = run * run_length; k < end; ++k) local_body(ghosts + i, j, k);
  }
};

// Calls body(i, j, k) for each owned cell.
template <class Body>
void for_each_cell(const Executor& exec, const char* label, const LevelGrid& grid, const Body& body) {
  device::for_each(exec, label, grid.axes[0].num_owned, grid.cells(1), device::ceil_div(grid.cells(2), run_length),
                   CellRunBody<Body>{body, grid.cells(2), grid.axes[0].ghosts});
}

// Calls body(row) for each row in [0, rows).
template <class Body>
void for_each_row(const Executor& exec, const char* label, Index rows, const Body& body) {
  if constexpr (device::is_gpu) {
    device::for_each_thread<0>(exec, label, rows, body);
  } else {
    for_each_cell(exec, label, LevelGrid{{{}, {}, {rows}}}, device::detail::LastOne<Body>{body});
  }
}

}  // namespace miniapp::kernels::solver
