#include "stages/tensors/reduce.hpp"

#include <utility>

#include "device/memory.hpp"
#include "kernels/reduce/accumulator.hpp"
#include "stages/framework/operation_stage.hpp"
#include "stages/tensors/statistics.hpp"
#include "stages/tensors/summaries.hpp"

namespace miniapp::stages {
namespace {

using SharedReduce = std::shared_ptr<const ops::ReduceOp>;

// Returns the job for local results. Its scratch array for the mean, if it needs one, has memory only with `exec`.
kernels::Reduction reduction_for(const ops::ReduceOp& op, const Array& in, std::vector<Array> results,
                                 const Executor* exec = nullptr) {
  results.push_back(Array::make(DType::float64, {op.needs_scratch_mean() ? results[0].size() : 0}));
  if (exec != nullptr) device::allocate(*exec, *results.back().buffer);
  return op.job(in, results);
}

Index scratch_mean_bytes(const ops::ReduceOp& op, Index results) {
  return op.needs_scratch_mean() ? results * size_bytes(DType::float64) + kernels::comparison_workspace_bytes(results)
                                 : 0;
}

class Reducer : public Accumulator {
 public:
  Reducer(const Executor& exec, SharedReduce op, const Array& in, std::vector<Array> results, Variant variant)
      : op_(std::move(op)),
        in_(in),
        results_(std::move(results)),
        variant_(variant),
        states_(exec, reduction_for(*op_, in, results_)) {}

  void add(const Executor& exec, const Chunk& chunk) override {
    states_.add(exec, chunk.inputs[0], chunk.patch, variant_);
  }

  void finish(const Executor& exec) override {
    std::vector<Array> local = results_;
    for (Array& result : local) result = parallel::local_elements(result);
    kernels::ExchangePartials exchange;
    if (parallel::ranks() > 1) {
      exchange = [&](const Executor& /*same*/, const Array& states) {
        return parallel::alltoall_rows(exec, states, Decomposition(op_->shape()).rank_starts());
      };
    }
    const kernels::Statistics outputs = reduction_for(*op_, in_, local, &exec).statistics;
    states_.finish(exec, outputs, exchange);
    op_->check_sums(exec, outputs);
  }

  std::vector<Array> partials(const Executor& /*exec*/) override { return states_.partials(); }
  void merge(const Executor& exec, const std::vector<Array>& partials) override { states_.merge(exec, partials); }

 private:
  SharedReduce op_;
  Array in_;
  std::vector<Array> results_;
  Variant variant_;
  kernels::ReductionAccumulator states_;
};

// A chunk is a patch of the input, and adds some terms to some of the results.
Task accumulating_reduce_task(const SharedReduce& op, const Array& in, const std::vector<Array>& results) {
  const kernels::Reduction whole = reduction_for(*op, in, results);
  const Index bytes_each = kernels::ReductionAccumulator::bytes_per_result(whole);
  const Index own = Decomposition(op->shape()).count();
  const Index states = results[0].size() + (parallel::ranks() > 1 ? parallel::ranks() * own : 0);

  Task task{in.shape, results, same_patch_of({in})};
  task.accumulate = [=](const Executor& exec, Variant variant, const Notes& /*notes*/) {
    return std::make_unique<Reducer>(exec, op, in, results, variant);
  };
  task.state_bytes = [=](Variant /*variant*/) { return states * bytes_each + scratch_mean_bytes(*op, own); };
  task.workspace_bytes = [=](Variant variant, const Chunk& chunk) {
    return kernels::ReductionAccumulator::workspace_bytes(whole, chunk.inputs[0], variant);
  };
  task.overhead = [=, kept = op->kept_axes()](const Patch& patch) {
    auto bytes = static_cast<double>(4 * bytes_each);  // A chunk writes States of its own, and merges them.
    for (const std::size_t a : kept) bytes *= static_cast<double>(patch.shape[a]);
    return bytes;
  };
  return task;
}

// A chunk is a patch of the results, with all their terms.
Task mapping_reduce_task(const SharedReduce& op, const Array& in, const std::vector<Array>& results) {
  Task task{op->shape(), results};
  task.needs = [in, kept = op->kept_axes()](const Patch& patch) {
    Patch terms = Patch::whole(in.shape);
    for (std::size_t k = 0; k < kept.size(); ++k) {
      const std::size_t a = patch.shape.size() == in.rank() ? kept[k] : k;
      terms.first[kept[k]] = patch.first[a];
      terms.shape[kept[k]] = patch.shape[a];
    }
    return std::vector{patch_view(in, terms)};
  };
  task.map = [op](const Executor& exec, Variant variant, const Chunk& chunk) {
    op->run(exec, reduction_for(*op, chunk.inputs[0], chunk.outputs, &exec), variant);
    return Index{0};
  };
  task.workspace_bytes = [op](Variant variant, const Chunk& chunk) {
    return ops::ReduceOp::workspace_bytes(reduction_for(*op, chunk.inputs[0], chunk.outputs), variant) +
           scratch_mean_bytes(*op, chunk.patch.size());
  };
  return task;
}

Task reduce_task(const Array& in, const ops::ReduceOptions& settings, const std::vector<Node>& names,
                 Context& context) {
  const auto op = std::make_shared<const ops::ReduceOp>(in, settings);
  std::vector<Array> results;
  for (std::size_t i = 0; i < names.size(); ++i) results.push_back(context.result(names[i], op->result(i)));
  const kernels::Reduction whole = reduction_for(*op, in, results);
  const double state_bytes = static_cast<double>(results[0].size()) *
                             static_cast<double>(kernels::ReductionAccumulator::bytes_per_result(whole));
  const bool is_first_reduced = in.rank() > 0 && whole.reduced[first_long_axis(in.shape)];
  const bool accumulates =
      should_accumulate(in, static_cast<double>(op->terms()), is_first_reduced, state_bytes, context);
  Task task = (accumulates ? accumulating_reduce_task : mapping_reduce_task)(op, in, results);
  task.tolerance = tolerance_of(op);
  return task;
}

Tasks plan_reduce(const Options& options, Context& context) {
  const Array in = context.input(options["in"]);
  const ops::SummaryOptions wanted = read_summary_options(options, false, context);
  ops::ReduceOptions settings{{}, false, wanted.skip_nan, wanted.ddof, {}};
  read_option(options, "axes", settings.axes);
  read_option(options, "keepdims", settings.keepdims);
  const ops::ReduceOp layout(in, settings);
  const ops::SummaryOp op(in, layout.reduced_axes(), wanted, context.deferred());

  std::vector<Node> names;
  for (std::size_t i = 0; i < wanted.out.size(); ++i) names.push_back(result_name(options, i));
  if (const auto statistics = ops::plain_statistics(wanted)) {
    settings.out = *statistics;
    return {reduce_task(in, settings, names, context)};
  }
  const ops::Combiner combiner = ops::reduce_combiner(
      layout, [&](const Array& values, const ops::ReduceOptions& step) { return reduced(context, values, step); },
      [&](const ops::QuantilesOp& step) { return quantiles_of(context, step); });
  plan_summaries(options, op, combiner, context);
  return {};
}

}  // namespace

std::vector<Array> reduced(Context& context, const Array& in, const ops::ReduceOptions& settings) {
  std::vector<Array> results;
  context.plan_helper([&](Context& helper) {
    Tasks tasks{reduce_task(in, settings, std::vector(settings.out.size(), no_name()), helper)};
    results = tasks[0].results;
    return tasks;
  });
  return results;
}

Stage reduce_stage() {
  const ops::ReduceOptions defaults;
  return {"reduce",
          "Statistics over some axes, with the same bits on every run",
          {Option("in", "array", "the values", Option::required),
           Option("axes", "list", "the axes to reduce, by name or position; all by default"),
           Option("keepdims", "bool", "keep each reduced axis, with one cell")
               .with_default(default_text(defaults.keepdims)),
           Option("where", "array", "bool: the values to use; a 1-D one finds its axis"), weight_option(),
           skip_nan_option(defaults.skip_nan), ddof_option(defaults.ddof), q_option(),
           out_option(ops::summary_choices(false), summary_help)},
          with_options<plan_reduce>};
}

}  // namespace miniapp::stages
