// Solves Poisson's equation, or fills gaps by solving Laplace's equation. L is the second-order discrete Laplacian.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "core/array.hpp"
#include "kernels/fft/fft.hpp"
#include "kernels/support/variant.hpp"

namespace miniapp::kernels {

struct SolveAxis {
  Index cells = 1;
  double spacing = 1;
  BoundaryCondition boundary = BoundaryCondition::neumann;
};

// Describes a grid whose first axis is split among MPI ranks, and provides the communication.
struct SlabDecomposition {
  Shape rank_offsets;  // Rank r owns the rows [rank_offsets[r], rank_offsets[r + 1]).
  std::size_t rank = 0;
  std::function<double(double)> allreduce_sum;
  std::function<double(double)> allreduce_max;
  // Fills `depth` ghost rows on each side of this rank's rows. `padded` has as many ghost rows before them as after.
  std::function<void(const Executor& exec, const Array& padded, const Shape& rank_offsets, bool periodic, Index depth)>
      fill_ghosts;
  // Redistributes a matrix of which each rank has a range of rows, so that each has a range of columns.
  std::function<void(const Executor& exec, const Array& rows, const Shape& row_offsets, const Array& columns,
                     const Shape& column_offsets)>
      gather_columns;
};

// Everything that changes from one iteration of the solver to the next.
struct SolverState {
  // This rank's part of the solution, of the residual and of the search direction, in the solver's own scaling.
  std::array<Array, 3> vectors;
  Index iterations = 0;
  double r_dot_z = 0;        // The product of the residual and its preconditioned form, in the previous iteration.
  double true_residual = 0;  // The relative residual when it was last recomputed, or 0 if it has not been.
};

struct LaplaceProblem {
  Equation equation = Equation::poisson;
  std::vector<SolveAxis> axes;  // There are 1 to 3 axes.
  Array in;                     // `in` and `out` are contiguous float64 arrays.
  Array out;
  double tolerance = 1e-10;
  Index max_iterations = 500;
  bool may_use_fft = !describe_fft_library().empty();  // Without an FFT, Poisson's equation is solved by multigrid.
  // If this is set, `axes` describe the global grid, and the arrays hold only this rank's rows.
  std::optional<SlabDecomposition> slabs = {};
  // The first of these may save the state between two iterations. The second replaces the state that the solver starts
  // with by a saved one.
  std::function<void(const SolverState&)> between_iterations = nullptr;
  std::function<void(SolverState&)> resume = nullptr;
};

struct Convergence {
  Index iterations = 0;
  double residual = 0;   // |b - A x| / |b| in the 2-norm, recomputed from the solution.
  bool stalled = false;  // Whether rounding errors kept the residual from falling further.
};

// Returns the flat index of the first value of a problem's input that the equation does not accept. solve() requires
// that there is none.
std::optional<Index> first_invalid_value(const Executor& exec, const Array& in, Equation equation);

Convergence solve(const Executor& exec, const LaplaceProblem& problem, Variant variant);

// Unless `knows_spacing` is set, this returns an upper bound for all spacings.
Index workspace_bytes(const LaplaceProblem& problem, bool knows_spacing, Variant variant);

}  // namespace miniapp::kernels
