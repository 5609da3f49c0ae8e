// Solves Poisson's equation directly, by transforms that diagonalise the Laplacian along each axis.
#pragma once

#include "kernels/solve/fine_operator.hpp"

namespace miniapp::kernels::solver {

// Solves A x = b. If A is singular, the mean of b must be 0, and that of x will be. While the residual is too large,
// and falls, it is solved for in turn. Each solution counts as an iteration.
Convergence solve_directly(const Executor& exec, const FineOperator& a, const Array& x, const Array& b,
                           const LaplaceProblem& problem, Variant variant);

// The memory beside x and b.
Index direct_workspace_bytes(const LevelGrid& grid, const LaplaceProblem& problem, Variant variant);

}  // namespace miniapp::kernels::solver
