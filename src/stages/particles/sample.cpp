#include <algorithm>
#include <cmath>

#include "core/slice.hpp"
#include "device/memory.hpp"
#include "kernels/rearrange/rearrange.hpp"
#include "ops/particles/sample.hpp"
#include "ops/support/contiguous.hpp"
#include "parallel/algorithms/sample.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

// A point that is sent to another rank is located there by its subscript alone. For tsc that would give other weights
// at the seam of a periodic axis whose first and last cells differ in width.
bool can_send_points(const Axis& labels, Index cells, ShapeFunction method) {
  const std::optional<Coordinates>& given = labels.coordinates;
  if (method != ShapeFunction::tsc || !labels.periodic || !given || !given->bounds) return true;
  if (!*given->known) return false;
  const auto is_centred = [&, half = std::abs(given->at(0) - given->bounds(0)[0])](Index cell, std::size_t side) {
    return std::abs(std::abs(given->at(cell) - given->bounds(cell)[side]) - half) <= 1e-9 * half;
  };
  return is_centred(0, 1) && is_centred(cells - 1, 0) && is_centred(cells - 1, 1);
}

using SharedSample = std::shared_ptr<const ops::SampleOp>;

// Every rank has a copy of the grid, and the points stream.
Task streamed_sample_task(const SharedSample& op, const std::vector<Array>& at, const Array& out, Context& context) {
  const Array grid = context.replicated(op->grid(), out.dtype);
  Task task{op->points_shape(), {out}, same_patch_of(at)};
  task.map = [=](const Executor& exec, Variant variant, const Chunk& chunk) {
    return ops::SampleOp::run(exec, op->job(grid, chunk.inputs, chunk.outputs[0]), variant);
  };
  task.report_count = [op, &context](Index outside) {
    if (const auto warning = op->warning(outside)) context.warn(*warning);
  };
  task.workspace_bytes = [=](Variant /*variant*/, const Chunk& chunk) {
    return kernels::workspace_bytes(op->job(grid, chunk.inputs, chunk.outputs[0]));
  };
  // The kernel sorts the points of each chunk so as to go through the grid once.
  task.overhead = [bytes = static_cast<double>(grid.size_bytes())](const Patch& patch) {
    return 16 * static_cast<double>(patch.size()) + 2 * bytes;
  };
  return task;
}

// With `axes`, the grid streams along the axes that are kept. The kernel wants those last, in the grid and in the
// result.
Task partial_sample_task(const SharedSample& op, const std::vector<Array>& at, const Array& out, Context& context) {
  const Index sampled = length(at);
  const auto points_begin = op->leading_axes();
  const Index points_end = points_begin + length(op->points_shape());
  const auto split = [=](const Shape& numbers) {
    Shape kept = numbers;
    kept.erase(kept.begin() + points_begin, kept.begin() + points_end);
    return std::pair{Shape(numbers.begin() + points_begin, numbers.begin() + points_end), kept};
  };
  Task task{out.shape, {out}};
  task.needs = [=](const Patch& patch) {
    const auto [first_point, first_kept] = split(patch.first);
    const auto [points, kept] = split(patch.shape);
    Patch cells = Patch::whole(op->grid().shape);
    std::copy(first_kept.begin(), first_kept.end(), cells.first.begin() + sampled);
    std::copy(kept.begin(), kept.end(), cells.shape.begin() + sampled);
    std::vector<Array> views = same_patch_of(at)({first_point, points});
    views.push_back(patch_view(op->grid(), cells));
    return views;
  };
  const auto job_for = [=](const Chunk& chunk, const Array& grid) {
    auto [shape, kept] = split(chunk.patch.shape);
    shape.insert(shape.end(), kept.begin(), kept.end());
    return op->job(grid, {chunk.inputs.begin(), chunk.inputs.end() - 1}, Array::make(out.dtype, shape));
  };
  const auto in_result_order = [=](Array samples) {
    for (Index a = 0; a < points_begin; ++a)
      samples = moved_axis(samples, to_size(points_end - points_begin + a), to_size(a));
    return samples;
  };
  task.map = [=](const Executor& exec, Variant variant, const Chunk& chunk) {
    const kernels::Sampling job = job_for(chunk, ops::as_contiguous(exec, chunk.inputs.back(), out.dtype, variant));
    device::allocate(exec, *job.result.buffer);
    const Index outside = ops::SampleOp::run(exec, job, variant);
    kernels::rearrange(exec, in_result_order(job.result), chunk.outputs[0], variant);
    const Shape first_kept = split(chunk.patch.first).second;
    return first_kept == Shape(first_kept.size()) ? outside : 0;
  };
  task.report_count = [op, &context](Index outside) {
    if (const auto warning = op->warning(outside)) context.warn(*warning);
  };
  task.workspace_bytes = [=](Variant variant, const Chunk& chunk) {
    const kernels::Sampling job = job_for(chunk, Array::make(out.dtype, chunk.inputs.back().shape, op->grid().axes));
    return ops::contiguous_bytes(chunk.inputs.back(), out.dtype, variant) + job.result.size_bytes() +
           std::max(kernels::workspace_bytes(job),
                    kernels::rearrange_workspace_bytes(in_result_order(job.result), variant));
  };
  task.tolerance = tolerance_of(op);
  return task;
}

// The points are sent to the ranks that hold their cells.
Task migrating_sample_task(const SharedSample& op, std::vector<Array> at, const Array& out, Context& context) {
  const Decomposition points(op->points_shape());
  for (Array& axis : at) axis = context.import_part(axis, points);
  const Array local_out = points.local_part(out);
  const parallel::DistributedSampling distributed(context.contiguous(op->grid(), out.dtype),
                                                  op->grid().axes[0].periodic);
  Task task;
  task.results = {out};
  task.run_whole = [=, &context](const Executor& exec, Variant variant, const Steps& /*steps*/) {
    const Index outside = distributed.run(exec, op->job({}, at, local_out), variant);
    if (const auto warning = op->warning(parallel::allreduce_sum(outside))) context.warn(*warning);
  };
  task.workspace_bytes = [=](Variant /*variant*/, const Chunk& /*chunk*/) {
    return distributed.workspace_bytes(op->job({}, at, local_out));
  };
  return task;
}

Tasks plan_sample(const Options& options, Context& context) {
  const Array in = context.input(options["in"]);
  std::vector<NamedArray> at;
  for (const Node& reference : options["at"].one_or_more()) at.push_back(input_with_base_name(reference, context));
  ops::SampleOptions settings;
  read_option(options, "method", settings.method, ops::sample_method_choices());
  read_option(options, "fill", settings.fill);
  read_option(options, "axes", settings.axes);
  const auto op = std::make_shared<const ops::SampleOp>(in, at, settings, context.deferred());
  context.record.coordinate_bytes += op->coordinate_bytes();

  std::vector<Array> points;
  points.reserve(at.size());
  for (const NamedArray& axis : at) points.push_back(broadcast_to(axis.array, op->points_shape()));
  if (settings.axes && in.rank() > at.size())
    return {partial_sample_task(op, points, context.result(options["out"], op->result()), context)};
  const Array out = context.result(options["out"], op->result(), Decomposition(op->points_shape()));

  const Array& grid = op->grid();
  const bool migrates =
      parallel::DistributedSampling::should_send_points(grid, out, length(at), context.budget().small_bytes) &&
      can_send_points(grid.axes[0], grid.shape[0], settings.method);
  Task task = context.choose(!migrates, !migrates) ? streamed_sample_task(op, points, out, context)
                                                   : migrating_sample_task(op, points, out, context);
  task.tolerance = tolerance_of(op);
  return {task};
}

}  // namespace

Stage sample_stage() {
  const ops::SampleOptions defaults;
  return {"sample",
          "A grid's values at points: the adjoint of bin",
          {Option("in", "array", "the grid", Option::required),
           Option("at", "array list",
                  "the points' coordinates, or indices where the grid has none: an array for each of axes",
                  Option::required),
           Option("axes", "list",
                  "the axes that the points address, all but component axes by default; the others are kept"),
           Option("method", "name", "from 1 (ngp, nearest), 2 (cic, linear) or 3 (tsc) cells an axis")
               .one_of(ops::sample_method_choices())
               .with_default(ops::sample_method_choices().name_of(defaults.method)),
           Option("fill", "number", "the result beyond the grid; unless it is given, a warning counts such points")
               .with_default("nan"),
           out_option()},
          with_options<plan_sample>};
}

}  // namespace miniapp::stages
