// The grids of the solver. Each is a network: a cell is linked to its neighbours, and leaks to walls and known cells.
#pragma once

#include <vector>

#include "device/loop.hpp"
#include "kernels/scalar.hpp"
#include "kernels/solve/solve.hpp"

namespace miniapp::kernels::solver {

inline constexpr int dimensions = 3;

// One axis. Its cells are 2^shift of the finest grid's wide, but for the last, which takes what is left.
struct Line {
  Index finest = 1;
  double conductance = 0;  // Between two cells of the finest grid: 1 / spacing^2.
  Wall wall = Wall::neumann;
  int shift = 0;

  KOKKOS_FORCEINLINE_FUNCTION Index cells() const { return ((finest - 1) >> shift) + 1; }

  KOKKOS_FORCEINLINE_FUNCTION double width(Index i) const {
    return static_cast<double>(lesser(Index{1} << shift, finest - (i << shift)));
  }

  // The neighbour on the side -1 or 1. At a wall it is the cell itself.
  KOKKOS_FORCEINLINE_FUNCTION Index beside(Index i, int side) const {
    if (i + side >= 0 && i + side < cells()) return i + side;
    return wall == Wall::periodic ? cells() - 1 - i : i;
  }
};

struct Cell {
  Index at[dimensions];

  KOKKOS_FORCEINLINE_FUNCTION Cell with(int axis, Index i) const {
    return {{axis == 0 ? i : at[0], axis == 1 ? i : at[1], axis == 2 ? i : at[2]}};
  }
};

struct Grid {
  Line lines[dimensions];

  KOKKOS_FORCEINLINE_FUNCTION Index cells(int axis) const { return lines[axis].cells(); }
  KOKKOS_FORCEINLINE_FUNCTION Index size() const { return cells(0) * cells(1) * cells(2); }

  KOKKOS_FORCEINLINE_FUNCTION Index row(const Cell& cell) const {
    return (cell.at[0] * cells(1) + cell.at[1]) * cells(2) + cell.at[2];
  }

  KOKKOS_FORCEINLINE_FUNCTION Cell beside(const Cell& cell, int axis, int side) const {
    return cell.with(axis, lines[axis].beside(cell.at[axis], side));
  }

  template <class T = double>
  View<T***> view(const Array& array) const {
    return device::view<T***>(array, cells(0), cells(1), cells(2));
  }
};

// The cells of a grid that one cell of the next coarser grid covers.
struct Children {
  Cell first;
  Cell last;

  KOKKOS_FORCEINLINE_FUNCTION Children(const Grid& fine, const Grid& coarse, const Cell& parent) : first{}, last{} {
    MINIAPP_UNROLL
    for (int a = 0; a < dimensions; ++a) {
      const int halved = coarse.lines[a].shift - fine.lines[a].shift;
      first.at[a] = parent.at[a] << halved;
      last.at[a] = lesser(first.at[a] + halved, fine.cells(a) - 1);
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

// The CPU takes a run of the last axis at a time, so that the loop over it vectorises.
inline constexpr Index run_length = device::is_gpu ? 1 : 1024;

template <class Body>
struct Runs {
  Body body;
  Index n;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, Index j, Index run) const {
    const Body own = body;
    const Index end = lesser(n, (run + 1) * run_length);
    for (Index k = run * run_length; k < end; ++k) own(i, j, k);
  }
};

// Calls body(i, j, k) for each cell.
template <class Body>
void for_each_cell(const char* label, const Grid& grid, const Body& body) {
  device::for_each(label, grid.cells(0), grid.cells(1), device::ceil_div(grid.cells(2), run_length),
                   Runs<Body>{body, grid.cells(2)});
}

// Calls body(row) for each cell.
template <class Body>
void for_each_row(const char* label, Index rows, const Body& body) {
  for_each_cell(label, Grid{{{}, {}, {rows}}}, device::detail::LastOne<Body>{body});
}

}  // namespace miniapp::kernels::solver
