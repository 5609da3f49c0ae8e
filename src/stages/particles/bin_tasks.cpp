#include "stages/particles/bin_tasks.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <sstream>
#include <utility>

#include "device/memory.hpp"
#include "parallel/algorithms/bin.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

using kernels::Binning;
using kernels::BinStatistic;
using SharedBin = std::shared_ptr<ops::BinOp>;

// Returns a job in which each array of the points is replaced by replace(array).
Binning with_points(Binning job, const std::function<Array(const Array&)>& replace) {
  for (kernels::BinAxis& axis : job.axes) axis.of = replace(axis.of);
  for (Array& value : job.values) value = replace(value);
  if (job.weight) job.weight = replace(*job.weight);
  if (job.where) job.where = replace(*job.where);
  return job;
}

Binning with_points_of(const Binning& job, const Chunk& chunk) {
  auto input = chunk.inputs.begin();
  return with_points(job, [&](const Array& /*whole*/) { return *input++; });
}

Task task_over_points(const Binning& job) {
  std::vector<Array> arrays;
  with_points(job, [&](const Array& array) { return arrays.emplace_back(array); });
  return {arrays[0].shape, {}, same_patch_of(arrays)};
}

ops::PointExtents extents_on_all_ranks(ops::PointExtents extents) {
  for (auto& [low, high] : extents) {
    low = parallel::allreduce_min(low);
    high = parallel::allreduce_max(high);
  }
  return extents;
}

class ExtentFinder : public Accumulator {
 public:
  ExtentFinder(SharedBin op, Binning job, Array result, Variant variant, const Notes& notes)
      : op_(std::move(op)),
        job_(std::move(job)),
        result_(std::move(result)),
        variant_(variant),
        extents_(job_.axes.size(), {std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()}) {
    for (const std::string& note : notes) {
      std::istringstream numbers(note);
      ops::PointExtents saved = extents_;
      for (auto& [low, high] : saved) numbers >> low >> high;
      include(saved);
    }
  }

  void add(const Executor& exec, const Chunk& chunk) override {
    include(op_->extents(exec, with_points_of(job_, chunk), variant_));
  }
  void finish(const Executor& exec) override {
    device::copy_to_device(exec, extents_on_all_ranks(extents_).data(), result_);
  }

  std::string note() override {
    std::string text;
    for (const auto& [low, high] : extents_) text += fmt::format("{} {} ", low, high);
    return text;
  }

 private:
  void include(const ops::PointExtents& more) {
    for (std::size_t a = 0; a < extents_.size(); ++a)
      extents_[a] = {std::min(extents_[a][0], more[a][0]), std::max(extents_[a][1], more[a][1])};
  }

  SharedBin op_;
  Binning job_;
  Array result_;
  Variant variant_;
  ops::PointExtents extents_;
};

// Every rank adds its points to a whole grid of its own, and the grids are merged at the end.
class GridFiller : public Accumulator {
 public:
  // `local` has this rank's share of the points and of the results.
  GridFiller(const Executor& exec, SharedBin op, const Binning& local, Variant variant, const Notes& notes,
             Context& context)
      : op_(std::move(op)), job_(op_->with_edges(local)), context_(context), sums_(exec, job_, variant) {
    for (std::size_t i = 0; parallel::rank() == 0 && i < notes.size(); ++i)
      left_out_ += std::strtoll(notes[i].c_str(), nullptr, 10);
  }

  void add(const Executor& exec, const Chunk& chunk) override {
    left_out_ += sums_.add(exec, with_points_of(job_, chunk));
  }

  void finish(const Executor& exec) override {
    const kernels::BinSummary local = sums_.finish(exec, job_);
    const kernels::BinSummary all{parallel::allreduce_sum(left_out_ + local.left_out),
                                  parallel::allreduce_max(local.max_count)};
    if (const auto warning = op_->conclude(all)) context_.warn(*warning);
  }

  std::vector<Array> partials(const Executor& exec) override { return sums_.partials(exec); }
  void merge(const Executor& exec, const std::vector<Array>& partials) override { sums_.merge(exec, partials); }
  std::string note() override { return std::to_string(left_out_); }

 private:
  SharedBin op_;
  Binning job_;
  Context& context_;
  kernels::BinAccumulator sums_;
  Index left_out_ = 0;
};

Task extents_task(const SharedBin& op, const Binning& job) {
  Task task = task_over_points(job);
  task.results = {Array::make(DType::float64, {length(job.axes), 2})};
  task.accumulate = [=, result = task.results[0]](const Executor& /*exec*/, Variant variant, const Notes& notes) {
    return std::make_unique<ExtentFinder>(op, job, result, variant, notes);
  };
  task.workspace_bytes = fixed_workspace(8 << 10);
  return task;
}

Task grid_task(const SharedBin& op, Binning job, const Decomposition& grid, Context& context) {
  Task task = task_over_points(job);
  job.results.erase(BinStatistic::cell);
  const Decomposition points(task.domain);
  Binning local = with_points(job, [&](const Array& array) { return points.part(array); });
  for (auto& [statistic, result] : local.results) result = parallel::local_elements(result);
  if (parallel::ranks() > 1) {
    local.exchange_partials = [starts = grid.rank_starts()](const Executor& exec, const Array& partials) {
      return parallel::alltoall_rows(exec, partials, starts);
    };
  }

  task.accumulate = [=, &context](const Executor& exec, Variant variant, const Notes& notes) {
    return std::make_unique<GridFiller>(exec, op, local, variant, notes, context);
  };
  task.state_bytes = [=, received = parallel::ranks() > 1 ? parallel::ranks() * grid.count() : 0](Variant variant) {
    return kernels::BinAccumulator::size_bytes(local, variant) + received * kernels::record_bytes(local, variant) +
           op->edge_bytes();
  };
  task.workspace_bytes = [=](Variant variant, const Chunk& chunk) {
    return kernels::BinAccumulator::workspace_bytes(local, with_points_of(local, chunk), variant);
  };
  // For variances and for several values, each chunk fills a grid of its own. On a GPU, a deposit goes through
  // the grid once for each chunk.
  task.overhead = [=](const Patch& patch) {
    const auto grid_bytes = static_cast<double>(job.cells()) * static_cast<double>(kernels::record_bytes(job));
    const bool goes_through_grid = job.shape_function != ShapeFunction::ngp
                                       ? device::is_gpu
                                       : job.values.size() > 1 || job.wants(BinStatistic::var) ||
                                             job.wants(BinStatistic::std) || job.wants(BinStatistic::covariance);
    return 16 * static_cast<double>(patch.size()) + (goes_through_grid ? 3 * grid_bytes : 0) +
           static_cast<double>(op->edge_bytes());
  };
  return task;
}

Task cell_task(const SharedBin& op, const Binning& job) {
  Task task = task_over_points(job);
  task.results = {job.results.at(BinStatistic::cell)};
  task.map = [=](const Executor& exec, Variant variant, const Chunk& chunk) {
    kernels::find_cells(exec, op->with_edges(with_points_of(job, chunk)), chunk.outputs[0], variant);
    return Index{0};
  };
  task.workspace_bytes = fixed_workspace(op->edge_bytes() + (8 << 10));
  task.overhead = [bytes = static_cast<double>(op->edge_bytes())](const Patch& /*patch*/) { return bytes; };
  task.tolerance = exactly;
  return task;
}

Tasks streamed_bin_tasks(const SharedBin& op, const Binning& job, const std::vector<BinStatistic>& out,
                         const Decomposition& grid, Context& context) {
  Tasks tasks;
  std::vector<Array> extents;
  if (op->needs_extents()) extents = tasks.emplace_back(extents_task(op, job)).results;

  Task& on_grid = tasks.emplace_back(grid_task(op, job, grid, context));
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (out[i] == BinStatistic::cell) continue;
    indices.push_back(i);
    on_grid.results.push_back(job.results.at(out[i]));
  }
  on_grid.tolerance = [=](const ops::LargestFinite& largest, std::size_t result, const Array& plain) {
    return op->tolerance(largest, indices[result], plain);
  };
  if (job.wants(BinStatistic::cell)) tasks.push_back(cell_task(op, job));

  for (auto task = tasks.begin() + length(extents); task != tasks.end(); ++task) {
    task->whole_inputs = extents;
    task->prepare = [=](const Executor& exec) {
      ops::PointExtents values(op->axes().size());
      if (!extents.empty()) device::copy_to_host(exec, extents[0], values.data());
      op->compute_edges(exec, values);
    };
  }
  return tasks;
}

Task whole_bin_task(const SharedBin& op, const Binning& job, const std::vector<BinStatistic>& out,
                    const parallel::DistributedBinning& distributed, Context& context) {
  const Decomposition points(op->points_shape());
  Binning local = with_points(job, [&](const Array& array) { return context.import_part(array, points); });
  for (auto& [statistic, result] : local.results) result = parallel::local_elements(result);

  Task task;
  for (const BinStatistic statistic : out) task.results.push_back(job.results.at(statistic));
  task.run_whole = [=, &context](const Executor& exec, Variant variant, const Steps& /*steps*/) {
    op->compute_edges(exec, extents_on_all_ranks(op->extents(exec, local, variant)));
    if (const auto warning = op->conclude(distributed.run(exec, op->with_edges(local), variant)))
      context.warn(*warning);
  };
  task.workspace_bytes = [=](Variant variant, const Chunk& /*chunk*/) {
    return distributed.workspace_bytes(local, variant) + op->edge_bytes();
  };
  task.tolerance = tolerance_of(op);
  return task;
}

}  // namespace

Tasks bin_tasks(const SharedBin& op, const std::vector<BinStatistic>& out, const std::vector<Node>& names,
                Context& context) {
  std::vector<Array> results;
  for (std::size_t i = 0; i < out.size(); ++i) results.push_back(op->result(i));
  Binning job = op->job(results);
  job.max_replica_bytes = context.budget().memory_bytes / context.if_tight(4, 64);

  const bool migrates = parallel::DistributedBinning::should_migrate(job, context.budget().small_bytes);
  const bool streams = !job.wants_quantiles() && context.choose(!migrates, !migrates);
  const parallel::DistributedBinning distributed(job);
  Shape grid_shape;
  for (const kernels::BinAxis& axis : job.axes) grid_shape.push_back(axis.bins);
  const Decomposition grid = streams ? Decomposition(grid_shape) : distributed.grid();
  for (std::size_t i = 0; i < out.size(); ++i) {
    job.results[out[i]] =
        context.result(names[i], results[i], out[i] == BinStatistic::cell ? Decomposition(op->points_shape()) : grid);
  }
  return streams ? streamed_bin_tasks(op, job, out, grid, context)
                 : Tasks{whole_bin_task(op, job, out, distributed, context)};
}

}  // namespace miniapp::stages
