// Poisson's equation and the filling of gaps, with L the second-order Laplacian.
#pragma once

#include <cstdint>
#include <vector>

#include "core/array.hpp"
#include "kernels/variant.hpp"

namespace miniapp::kernels {

enum class Equation : std::uint8_t {
  poisson,  // L out = in. With no Dirichlet wall, the means of both are removed.
  fill,     // L out = 0 where `in` is NaN, and out = in elsewhere.
};

// What the cell beyond an edge holds: the one at the other edge, 0, or its neighbour.
enum class Wall : std::uint8_t { periodic, dirichlet, neumann };

struct SolveAxis {
  Index cells = 1;
  double spacing = 1;
  Wall wall = Wall::neumann;
};

struct Problem {
  Equation equation = Equation::poisson;
  std::vector<SolveAxis> axes;  // 1 to 3.
  Array in;                     // Both contiguous and float64.
  Array out;
  double tolerance = 1e-10;
  Index most_iterations = 500;
};

struct Convergence {
  Index iterations = 0;
  double residual = 0;   // Relative, in the 2-norm, and computed afresh from the solution.
  bool stalled = false;  // Rounding keeps the residual from falling further.
};

// Throws if `in` has a value that the equation cannot take.
Convergence solve(const Problem& problem, Variant variant);

// Without `knows_spacing`, the most that any spacing needs.
Index workspace_bytes(const Problem& problem, bool knows_spacing);

}  // namespace miniapp::kernels
