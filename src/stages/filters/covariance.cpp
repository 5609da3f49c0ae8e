#include "ops/filters/covariance.hpp"
#include "stages/filters/neighbourhood.hpp"
#include "stages/filters/window_inputs.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

Tasks plan_covariance(const Options& options, Context& context) {
  const std::vector<Array> bands = read_inputs(options["bands"], context);
  ops::CovarianceOptions settings;
  read_strided_window(options, settings);
  read_option(options, "centered", settings.centered);
  read_option(options, "skip_nan", settings.skip_nan);
  read_option(options, "ddof", settings.ddof);
  const auto op = std::make_shared<const ops::CovarianceOp>(bands, settings, context.deferred());

  const WindowInputs inputs(bands, op->window(), op->dtype());
  Task task = inputs.task({context.result(options["out"], op->result(), Decomposition(result_shape(op->window())))});
  task.map = [=](const Executor& exec, Variant variant, const Chunk& chunk) {
    op->run(exec, inputs.cells(exec, chunk, variant), inputs.subdomain(chunk).window, chunk.outputs[0], variant);
    return Index{0};
  };
  task.workspace_bytes = [=](Variant variant, const Chunk& chunk) {
    return inputs.workspace_bytes(chunk, variant) + op->workspace_bytes(inputs.subdomain(chunk).window, variant);
  };
  task.tolerance = tolerance_of(op);
  return {task};
}

}  // namespace

Stage covariance_stage() {
  const ops::CovarianceOptions defaults;
  return {
      "covariance",
      "The N x N covariance of N bands over a moving window: rows x cols x 9 for three",
      {Option("bands", "array list", "1 to 8 arrays of one shape, real or complex", Option::required), size_option(),
       axes_option(), stride_option(), boundary_option(), fill_option(),
       Option("centered", "bool", "subtract each window's mean").with_default(default_text(defaults.centered)),
       Option("ddof", "integer", "divide by n - ddof").with_default(default_text(defaults.ddof)),
       Option("skip_nan", "bool", "leave out the cells where any band is NaN")
           .with_default(default_text(defaults.skip_nan)),
       Option("out", "name", "of the result, whose entry N * i + j pairs band i with conj(band j)", Option::required)},
      with_options<plan_covariance>};
}

}  // namespace miniapp::stages
