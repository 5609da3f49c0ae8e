// Poisson's equation, and the filling of NaN cells by Laplace's equation.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/choices.hpp"
#include "kernels/solve/solve.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::ops {

Choices<Equation> equation_choices();
Choices<BoundaryCondition> boundary_condition_choices();

struct SolveOptions {
  Equation equation = Equation::poisson;
  // By default a periodic axis is periodic. Any other is neumann for `fill`, and needs this option for `poisson`.
  PerAxis<BoundaryCondition> boundary;
  PerAxis<double> spacing;
  double tolerance = 1e-10;
  Index max_iterations = 500;
};

class SolveOp {
 public:
  // `slabs` is the number of processes among which the grid will be divided.
  SolveOp(const Array& in, const SolveOptions& options, DeferredActions& deferred, Index slabs = 1);

  // The solver works on the grid with its axes permuted into this order.
  const std::vector<std::size_t>& axis_order() const { return order_; }

  // The result has its axes in the order of the input.
  Array result() const;

  // Returns the flat position of the first value that the equation cannot take, in a contiguous float64 array. run()
  // requires that there be none. bad_value_error() describes such a position in the whole input.
  std::optional<Index> first_invalid_value(const Executor& exec, const Array& values) const;
  Error bad_value_error(Index position) const;

  // Both arrays are contiguous and float64, with their axes in axis_order(). A job has its spacings only if it is made
  // after the deferred actions have run.
  kernels::LaplaceProblem job(const Array& in, const Array& out,
                              const std::optional<kernels::SlabDecomposition>& slabs = {}) const;

  // Throws if the solver does not converge.
  static kernels::Convergence run(const Executor& exec, const kernels::LaplaceProblem& job, Variant variant);
  Index workspace_bytes(const kernels::LaplaceProblem& job, Variant variant) const;

  Rounding tolerance(const LargestFinite& largest, std::size_t index, const Array& plain) const;

 private:
  Array in_;
  std::vector<std::size_t> order_;
  // A deferred action sets the spacings of the problem, which has no arrays.
  std::shared_ptr<kernels::LaplaceProblem> problem_ = std::make_shared<kernels::LaplaceProblem>();
  std::shared_ptr<bool> knows_spacing_ = std::make_shared<bool>(false);
};

}  // namespace miniapp::ops
