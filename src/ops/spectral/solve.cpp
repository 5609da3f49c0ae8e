#include "ops/spectral/solve.hpp"

#include <algorithm>
#include <numeric>

#include "device/runtime.hpp"
#include "ops/filters/spacing.hpp"
#include "ops/support/inputs.hpp"

namespace miniapp::ops {
namespace {

BoundaryCondition boundary_condition_of(const SolveOptions& options, const Neighbourhood& grid, std::size_t a) {
  const Axis& axis = grid.array().axes[a];
  if (options.boundary.is_given()) return grid.per_axis("boundary", options.boundary)[a];
  if (axis.periodic) return BoundaryCondition::periodic;
  if (options.equation == Equation::fill) return BoundaryCondition::neumann;
  throw deck_error("axis {} is not periodic, so equation: poisson needs a \"boundary\": dirichlet, neumann or periodic",
                   describe(axis, a));
}

// The solver divides only its first axis into slabs, so a first axis that is too short is swapped with the longest. A
// CPU vectorises along the last axis, so a very short last axis is swapped with the one before it.
std::vector<std::size_t> solver_order(const Shape& shape, Index slabs) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (shape[0] > 0 && shape[0] < slabs)
    std::swap(order[0], order[to_size(std::max_element(shape.begin(), shape.end()) - shape.begin())]);
  if (const std::size_t rank = shape.size(); rank > 1 && !device::is_gpu) {
    const Index last = shape[order[rank - 1]];
    const bool first_stays = rank > 2 || slabs == 1;
    if (first_stays && last > 0 && last < 8 && shape[order[rank - 2]] >= 8 * last)
      std::swap(order[rank - 2], order[rank - 1]);
  }
  return order;
}

}  // namespace

Choices<Equation> equation_choices() { return {{"poisson", Equation::poisson}, {"fill", Equation::fill}}; }

Choices<BoundaryCondition> boundary_condition_choices() {
  return {{"periodic", BoundaryCondition::periodic},
          {"dirichlet", BoundaryCondition::dirichlet},
          {"neumann", BoundaryCondition::neumann},
          {"wrap", BoundaryCondition::periodic}};
}

SolveOp::SolveOp(const Array& in, const SolveOptions& options, DeferredActions& deferred, Index slabs)
    : in_(require_real("in", in)) {
  if (in.rank() < 1 || in.rank() > 3) throw option_error("in", "has {} axes; give 1 to 3", in.rank());
  if (std::any_of(in.axes.begin(), in.axes.end(), [](const Axis& axis) { return axis.component; }))
    throw OptionError("in", "has a component axis; solve for one component at a time, as in \"u[..., 0]\"");
  problem_->equation = options.equation;
  problem_->tolerance = require_finite("tolerance", options.tolerance);
  if (!(options.tolerance > 0 && options.tolerance < 1)) throw OptionError("tolerance", "must be between 0 and 1");
  problem_->max_iterations = require_at_least("max_iterations", options.max_iterations, 1);

  const Neighbourhood grid(in, std::nullopt);
  order_ = solver_order(in.shape, slabs);
  for (const std::size_t a : order_) {
    problem_->axes.push_back({in.shape[a], 1, boundary_condition_of(options, grid, a)});
    if (problem_->axes.back().boundary == BoundaryCondition::periodic) deferred.check_period(in, a);
  }
  const std::vector<Spacing> spacings = spacings_of(grid, options.spacing);
  deferred.when_known(coordinates_of(spacings), [spacings, order = order_, problem = problem_, known = knows_spacing_] {
    for (std::size_t a = 0; a < spacings.size(); ++a) problem->axes[a].spacing = spacings[order[a]].even();
    *known = true;
  });
}

Array SolveOp::result() const {
  return Array::make(DType::float64, in_.shape, in_.axes, problem_->equation == Equation::fill ? in_.units : Units{});
}

std::optional<Index> SolveOp::first_invalid_value(const Executor& exec, const Array& values) const {
  return kernels::first_invalid_value(exec, values, problem_->equation);
}

Error SolveOp::bad_value_error(Index position) const {
  const std::string cell = describe_position(in_, position);
  if (problem_->equation == Equation::fill)
    return data_error("\"in\" is infinite at {}; make that cell finite, or NaN to have it filled", cell);
  return data_error("the source is NaN or infinite at {}; make it finite, as with where(isfinite(f), f, 0)", cell);
}

kernels::LaplaceProblem SolveOp::job(const Array& in, const Array& out,
                                     const std::optional<kernels::SlabDecomposition>& slabs) const {
  kernels::LaplaceProblem job = *problem_;
  job.in = in;
  job.out = out;
  job.slabs = slabs;
  return job;
}

kernels::Convergence SolveOp::run(const Executor& exec, const kernels::LaplaceProblem& job, Variant variant) {
  const kernels::Convergence reached = kernels::solve(exec, job, variant);
  if (!(reached.residual <= job.tolerance)) {
    throw data_error("no convergence: the residual is {:.3g} after {} iterations, and \"tolerance\" is {:g}; {}",
                     reached.residual, reached.iterations, job.tolerance,
                     reached.stalled ? "float64 can do no better on this grid, so raise \"tolerance\""
                                     : "raise \"max_iterations\" or \"tolerance\"");
  }
  return reached;
}

Index SolveOp::workspace_bytes(const kernels::LaplaceProblem& job, Variant variant) const {
  return kernels::workspace_bytes(job, *knows_spacing_, variant);
}

Rounding SolveOp::tolerance(const LargestFinite& largest, std::size_t /*index*/, const Array& plain) const {
  return kernels::Tolerance{100 * std::max(problem_->tolerance, 1e-13) * largest(plain), 0};
}

}  // namespace miniapp::ops
