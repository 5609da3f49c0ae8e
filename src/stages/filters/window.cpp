#include "ops/filters/window.hpp"
#include "stages/elementwise/elementwise.hpp"
#include "stages/filters/neighbourhood.hpp"
#include "stages/filters/window_inputs.hpp"
#include "stages/framework/helpers.hpp"
#include "stages/framework/operation_stage.hpp"
#include "stages/tensors/quantiles.hpp"
#include "stages/tensors/statistics.hpp"

namespace miniapp::stages {
namespace {

const char* window_result_help(ops::WindowResult kind) {
  if (const auto statistic = ops::statistic_of(kind)) return statistic_help(*statistic);
  if (kind == ops::WindowResult::quantile) return "as numpy.quantile, at the levels q";
  return kind == ops::WindowResult::median
             ? "as numpy.median"
             : "the cells themselves on a new component axis, in C order of \"axes\" as listed";
}

Task window_task(const Array& in, const ops::WindowOptions& settings, const std::vector<Node>& names,
                 Context& context) {
  const auto op = std::make_shared<const ops::WindowOp>(in, settings, context.deferred());
  const Decomposition decomposition(result_shape(op->window()));
  std::vector<Array> results;
  for (std::size_t i = 0; i < names.size(); ++i)
    results.push_back(context.result(names[i], op->result(i), decomposition));

  const WindowInputs inputs({in}, op->window(), std::nullopt);
  Task task = inputs.task(results);
  task.map = [=](const Executor& exec, Variant variant, const Chunk& chunk) {
    const Array cells = inputs.cells(exec, chunk, variant)[0];
    ops::WindowOp::run(exec, op->job(cells, inputs.subdomain(chunk).window, chunk.outputs), variant);
    return Index{0};
  };
  task.workspace_bytes = [=](Variant variant, const Chunk& chunk) {
    const Subdomain subdomain = inputs.subdomain(chunk);
    const Array cells = chunk.inputs.size() == 1 ? chunk.inputs[0] : Array::make(in.dtype, subdomain.cells.shape);
    return inputs.workspace_bytes(chunk, variant) +
           ops::WindowOp::workspace_bytes(op->job(cells, subdomain.window, chunk.outputs), variant);
  };
  task.tolerance = tolerance_of(op);
  return task;
}

// The cells of each window are gathered, a chunk at a time, and the quantiles are selected from them.
Array window_quantiles(const Array& in, ops::WindowOptions settings, const ops::QuantileLevels& q, Context& context) {
  ops::require_real("in", in);
  const Array values = is_inexact(in.dtype) ? in : labelled_like(evaluate(context, "float64(x)", {{"x", in}}), in);
  settings.out = {ops::WindowResult::gather};
  Array cells;
  context.plan_helper([&](Context& helper) {
    Tasks tasks{window_task(values, settings, {no_name()}, helper)};
    cells = tasks[0].results[0];
    return tasks;
  });
  Shape shape(cells.shape.begin(), cells.shape.end() - 1);
  std::vector<Axis> axes(cells.axes.begin(), cells.axes.end() - 1);
  q.add_axis(shape, axes);
  const Array found = quantiles_of(context, {{cells, {}, {}, settings.skip_nan, q.values}, {cells.rank() - 1}});
  return labelled_like(found.prefix_view(shape), Array::make(found.dtype, shape, axes, in.units));
}

Tasks plan_window(const Options& options, Context& context) {
  const Array in = context.input(options["in"]);
  ops::WindowOptions settings;
  read_strided_window(options, settings);
  read_option(options, "skip_nan", settings.skip_nan);
  read_option(options, "ddof", settings.ddof);
  const ops::QuantileLevels q = read_quantile_levels(options);
  const std::vector<ops::WindowResult> kinds = read_result_kinds(options, ops::window_result_choices());
  q.check(std::count(kinds.begin(), kinds.end(), ops::WindowResult::quantile) > 0);
  std::vector<Node> names;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] == ops::WindowResult::quantile) {
      context.helper_result(result_name(options, i), window_quantiles(in, settings, q, context));
    } else {
      settings.out.push_back(kinds[i]);
      names.push_back(result_name(options, i));
    }
  }
  return names.empty() ? Tasks() : Tasks{window_task(in, settings, names, context)};
}

}  // namespace

Stage window_stage() {
  const ops::WindowOptions defaults;
  return {"window",
          "Statistics over a moving window, or its cells themselves",
          {Option("in", "array", "the values", Option::required), size_option(), axes_option(), stride_option(),
           boundary_option(), fill_option(), skip_nan_option(defaults.skip_nan), ddof_option(defaults.ddof), q_option(),
           out_option(ops::window_result_choices(), window_result_help)},
          with_options<plan_window>};
}

}  // namespace miniapp::stages
