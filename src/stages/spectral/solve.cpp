#include <algorithm>
#include <array>
#include <utility>

#include "core/slice.hpp"
#include "device/memory.hpp"
#include "ops/spectral/solve.hpp"
#include "parallel/algorithms/columns.hpp"
#include "stages/filters/neighbourhood.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

// Makes every rank report the first invalid value of the whole array.
void check_solve_input(const Executor& exec, const ops::SolveOp& op, const Array& values) {
  const std::optional<Index> local = op.first_invalid_value(exec, parallel::local_elements(values));
  const Index first = parallel::allreduce_min(local ? parallel::local_range(values).first + *local : values.size());
  if (first < values.size()) throw op.bad_value_error(first);
}

// Saves and loads the state of the solver. Its vectors are saved with their axes in the order of the input, because the
// solver's own order depends on the number of ranks.
class SolverCheckpoints {
 public:
  // `grid` has the shape and the distribution of the solver's vectors, and `inverse` undoes `order`.
  SolverCheckpoints(Array grid, std::vector<std::size_t> order, std::vector<std::size_t> inverse)
      : grid_(std::move(grid)), order_(std::move(order)), inverse_(std::move(inverse)) {}

  void attach(const Executor& exec, const Steps& steps, kernels::LaplaceProblem& problem) const {
    problem.between_iterations = [&](const kernels::SolverState& state) {
      steps.before(state.iterations, [&] { return arrays_of(exec, state); });
    };
    if (steps.first > 0) problem.resume = [&](kernels::SolverState& state) { load(exec, steps, state); };
  }

 private:
  static constexpr std::array<const char*, 3> names{"solution", "residual", "direction"};

  Array as_grid(const Array& vector) const {
    Array array = grid_;
    array.buffer = std::make_shared<Buffer>(Buffer{vector.size_bytes(), {vector.buffer->memory, vector.data()}});
    return array;
  }

  std::vector<NamedArray> arrays_of(const Executor& exec, const kernels::SolverState& state) const {
    std::vector<NamedArray> arrays{{"scalars", device::temporary(exec, DType::float64, {2})}};
    device::copy_to_device(exec, std::array{state.r_dot_z, state.true_residual}.data(), arrays[0].array);
    for (std::size_t i = 0; i < names.size(); ++i)
      arrays.push_back({names[i], permuted(as_grid(state.vectors[i]), inverse_)});
    return arrays;
  }

  void load(const Executor& exec, const Steps& steps, kernels::SolverState& state) const {
    const Array scalars = device::temporary(exec, DType::float64, {2});
    steps.load("scalars", scalars);
    std::array<double, 2> values{};
    device::copy_to_host(exec, scalars, values.data());
    state = {state.vectors, steps.first, values[0], values[1]};
    for (std::size_t i = 0; i < names.size(); ++i) {
      const Array vector = as_grid(state.vectors[i]);
      if (std::is_sorted(order_.begin(), order_.end())) {
        steps.load(names[i], vector);
        continue;
      }
      const Array saved = parallel::distribute(permuted(vector, inverse_).like(vector.dtype));
      device::allocate(exec, *saved.buffer);
      steps.load(names[i], saved);
      parallel::Redistribution(permuted(saved, order_), vector).run(exec, kernels::tuned);
    }
  }

  Array grid_;
  std::vector<std::size_t> order_;
  std::vector<std::size_t> inverse_;
};

Tasks plan_solve(const Options& options, Context& context) {
  ops::SolveOptions settings;
  read_option(options, "equation", settings.equation, ops::equation_choices());
  const Array in = context.input(options["in"]);
  read_option(options, "tolerance", settings.tolerance);
  read_option(options, "max_iterations", settings.max_iterations);
  read_option(options, "boundary", settings.boundary, ops::boundary_condition_choices());
  read_option(options, "spacing", settings.spacing);
  const auto op = std::make_shared<const ops::SolveOp>(in, settings, context.deferred(), parallel::ranks());

  // Each rank gets a slab of the grid, whose axes are in the solver's order.
  const std::vector<std::size_t>& order = op->axis_order();
  const Array values = context.contiguous(in, DType::float64);
  const Array grid = context.contiguous(permuted(values, order), DType::float64);
  const Decomposition rows(grid.shape, {0});
  const Array local_in = context.import_part(grid, rows);
  std::optional<kernels::SlabDecomposition> slabs;
  if (grid.rank_offsets) {
    slabs = {rows.rank_starts(),
             to_size(parallel::rank()),
             parallel::allreduce_sum<double>,
             parallel::allreduce_max<double>,
             parallel::fill_ghosts,
             parallel::gather_columns};
  }

  // If that order is not the input's, the solution goes to a scratch array and is then permuted back.
  const bool is_permuted = !std::is_sorted(order.begin(), order.end());
  const Array out = context.result(options["out"], op->result(), is_permuted ? Decomposition(in.shape) : rows);
  const Array solution = is_permuted ? context.scratch(rows.distribute(grid.like(grid.dtype))) : out;
  const Array local_out = rows.local_part(solution);
  std::vector<std::size_t> inverse(order.size());
  for (std::size_t a = 0; a < order.size(); ++a) inverse[order[a]] = a;
  const auto back =
      is_permuted ? std::optional(parallel::Redistribution(permuted(solution, inverse), out)) : std::nullopt;

  const SolverCheckpoints checkpoints(rows.distribute(grid.like(grid.dtype)), order, inverse);

  Task task;
  task.results = {out};
  task.max_iterations = settings.max_iterations;
  task.run_whole = [=, &context](const Executor& exec, Variant variant, const Steps& steps) {
    check_solve_input(exec, *op, values);
    kernels::LaplaceProblem problem = op->job(local_in, local_out, slabs);
    checkpoints.attach(exec, steps, problem);
    const kernels::Convergence reached = ops::SolveOp::run(exec, problem, variant);
    context.record.metrics = {{"iterations", reached.iterations}, {"residual", reached.residual}};
    context.record.remark = fmt::format("after {} iterations, residual {:.1e}", reached.iterations, reached.residual);
    if (back) back->run(exec, variant);
  };
  task.workspace_bytes = [=](Variant variant, const Chunk& /*chunk*/) {
    return std::max(op->workspace_bytes(op->job(local_in, local_out, slabs), variant),
                    back ? back->workspace_bytes(variant) : 0);
  };
  task.tolerance = tolerance_of(op);
  return {task};
}

}  // namespace

Stage solve_stage() {
  const ops::SolveOptions defaults;
  return {
      "solve",
      "Poisson's equation, or smooth values for the NaN cells, on 1 to 3 axes",
      {Option("equation", "name", "poisson: L u = in; fill: L u = 0 where in is NaN", Option::required)
           .one_of(ops::equation_choices()),
       Option("in", "array", "the source, or the grid with gaps", Option::required),
       Option(
           "boundary", "per axis",
           "dirichlet: 0 beyond the edge; neumann: no slope there, and the default of fill; periodic on periodic axes")
           .one_of(ops::boundary_condition_choices()),
       spacing_option(),
       Option("tolerance", "number", "the relative residual to reach").with_default(default_text(defaults.tolerance)),
       Option("max_iterations", "integer", "after which it is an error not to have")
           .with_default(default_text(defaults.max_iterations)),
       out_option()},
      with_options<plan_solve>};
}

}  // namespace miniapp::stages
