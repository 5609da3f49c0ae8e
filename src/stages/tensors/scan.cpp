// A patch of a running value needs all the cells before it. On a long axis it needs only those of its own block, and
// the total of the earlier blocks, which a first pass has found.
#include "stages/tensors/scan.hpp"

#include "ops/support/statistics.hpp"
#include "ops/tensors/scan.hpp"
#include "stages/framework/helpers.hpp"
#include "stages/framework/operation_stage.hpp"
#include "stages/tensors/statistics.hpp"

namespace miniapp::stages {
namespace {

const char* scan_result_help(kernels::Statistic statistic) {
  return statistic == kernels::Statistic::sum ? "as numpy.cumsum, but accumulated in int64 or in double precision"
                                              : "the extreme so far";
}

Task scan_task(const kernels::Scan& job, const Array& out) {
  const std::size_t axis = job.axis;
  Task task{out.shape, {out}};
  task.needs = [=](const Patch& patch) {
    const Index unit = job.totals_only ? job.block : 1;
    const Index end = std::min((patch.first[axis] + patch.shape[axis]) * unit, job.in.shape[axis]);
    const Index first_block = patch.first[axis] * unit / job.block;
    Patch cells = patch;
    cells.first[axis] = first_block * job.block;
    cells.shape[axis] = end - cells.first[axis];
    std::vector<Array> views{patch_view(job.in, cells)};
    cells.first[axis] = std::max<Index>(first_block - 1, 0);
    cells.shape[axis] = (end - 1) / job.block - cells.first[axis];
    if (job.carries) views.push_back(patch_view(*job.carries, cells));
    return views;
  };
  if (job.carries) task.whole_inputs = {*job.carries};
  task.map = [=](const Executor& exec, Variant variant, const Chunk& chunk) {
    kernels::Scan part = job;
    part.in = chunk.inputs[0];
    if (job.carries) part.carries = chunk.inputs[1];
    part.out = chunk.outputs[0];
    ops::ScanOp::run(exec, part, variant);
    return Index{0};
  };
  task.workspace_bytes = fixed_workspace(kernels::scan_workspace_bytes);
  task.tolerance = [=](const ops::LargestFinite& largest, std::size_t /*result*/, const Array& plain) {
    const auto terms = static_cast<double>(job.block);
    return ops::statistic_tolerance(job.statistic, plain.dtype, terms,
                                    largest(job.in) + (job.carries ? largest(*job.carries) / terms : 0));
  };
  return task;
}

// The totals of blocks are held whole. Otherwise each chunk of their scan would read all the earlier blocks again.
ops::ScanOp::Step step_as_helper(Context& context) {
  return [&context](const kernels::Scan& job, const Array& like, bool is_of_totals) {
    return helper_array(context, like, [&](Context& /*helper*/, const Array& out) {
      Task task = scan_task(job, out);
      if (is_of_totals) task.whole_inputs.push_back(job.in);
      return task;
    });
  };
}

Tasks plan_scan(const Options& options, Context& context) {
  const Array in = context.input(options["in"]);
  ops::ScanOptions settings;
  read_option(options, "axis", settings.axis);
  read_option(options, "reverse", settings.reverse);
  read_option(options, "skip_nan", settings.skip_nan);
  settings.out = read_result_kinds(options, ops::scan_result_choices());
  const ops::ScanOp op(in, settings);
  for (std::size_t i = 0; i < settings.out.size(); ++i) {
    const Array result = op.in_direction(op.compose(i, step_as_helper(context)));
    context.helper_result(result_name(options, i), labelled_like(result, op.result(i)));
  }
  return {};
}

}  // namespace

Array block_totals(Context& context, const kernels::Scan& job) {
  return ops::ScanOp::block_totals(job, step_as_helper(context));
}

Stage scan_stage() {
  const ops::ScanOptions defaults;
  return {
      "scan",
      "Running sums, minima and maxima along one axis",
      {Option("in", "array", "the values", Option::required),
       Option("axis", "axis", "to run along").with_default(defaults.axis),
       Option("reverse", "bool", "run from the last cell to the first").with_default(default_text(defaults.reverse)),
       skip_nan_option(defaults.skip_nan), out_option(ops::scan_result_choices(), scan_result_help)},
      with_options<plan_scan>};
}

}  // namespace miniapp::stages
