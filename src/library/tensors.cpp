// reduce(), scan(), permute(), contract() and matrix().
#include "device/memory.hpp"
#include "library/call.hpp"
#include "library/formulas.hpp"
#include "library/storage_order.hpp"
#include "ops/tensors/contract.hpp"
#include "ops/tensors/matrix.hpp"
#include "ops/tensors/permute.hpp"
#include "ops/tensors/scan.hpp"
#include "ops/tensors/summariser.hpp"

namespace miniapp {
namespace {

using detail::Call;
using detail::StorageOrder;

Array allocated(const Executor& exec, const Array& array) {
  device::allocate(exec, *array.buffer);
  return array;
}

// `results` has memory for each entry of `out`, or is empty. Returns them, or else new arrays.
std::vector<Array> run_reduce(const Executor& exec, const Array& in, const ops::ReduceOptions& settings,
                              std::vector<Array> results = {}) {
  const ops::ReduceOp op(in, settings);
  while (results.size() < settings.out.size()) results.push_back(allocated(exec, op.result(results.size())));
  results.push_back(device::temporary(exec, DType::float64, {op.needs_scratch_mean() ? results[0].size() : 0}));
  if (results[0].size() > 0) op.run(exec, op.job(in, results), kernels::tuned);
  results.pop_back();
  return results;
}

// Takes the steps of statistics that have a mask, weights or quantiles.
std::vector<Array> summarise_now(const Executor& exec, const ops::ReduceOp& layout, const ops::SummaryOp& op) {
  const auto reduce = [&](const Array& in, const ops::ReduceOptions& step) { return run_reduce(exec, in, step); };
  const auto quantiles = [&](const ops::QuantilesOp& step) {
    Array out = allocated(exec, step.result());
    if (out.size() > 0) kernels::find_quantiles(exec, step.job(step.inputs(), out), kernels::tuned);
    return out;
  };
  const auto evaluate = [&](const std::string& formula, const expression::Arrays& arrays) {
    return detail::evaluate_now(exec, formula, arrays);
  };
  const auto refuse_any = [&](const Array& condition, const std::string& message) {
    Index count = 0;
    device::copy_to_host(exec, reduce(condition, {{}, false, false, 0, {kernels::Statistic::sum}})[0], &count);
    if (count > 0) throw data_error("{}", message);
  };
  return ops::summarise(op, ops::reduce_combiner(layout, reduce, quantiles), {evaluate, refuse_any});
}

}  // namespace

void reduce(const Workspace& space, const detail::In<detail::of_reduce>& in,
            const detail::Outs<Statistic, detail::of_reduce>& out, const ReduceOptions& options) {
  Call::run(space, "reduce", [&](Call& call) {
    const Array values = call.input(in);
    const ops::SummaryOptions wanted{call.input(options.where),
                                     call.input(options.weight),
                                     options.skip_nan,
                                     options.ddof,
                                     {options.q.items, options.q.is_list},
                                     detail::kinds_of(out, ops::summary_choices(false))};
    ops::ReduceOptions settings{
        detail::axes_option(options.axes), options.keepdims, options.skip_nan, options.ddof, {}};
    const ops::ReduceOp layout(values, settings);
    const ops::SummaryOp op(values, layout.reduced_axes(), wanted, call.deferred);
    std::vector<Array> targets;
    std::vector<DType> dtypes;
    for (std::size_t i = 0; i < out.size(); ++i) {
      const Array like = op.result(i, layout.shape(), layout.axes());
      targets.push_back(Call::output("out " + detail::name_of(out[i].first), out[i].second, like));
      dtypes.push_back(like.dtype);
    }

    const std::optional<std::vector<kernels::Statistic>> statistics = ops::plain_statistics(wanted);
    if (!statistics) {
      const std::vector<Array> results = summarise_now(call.exec, layout, op);
      for (std::size_t i = 0; i < out.size(); ++i) call.store(results[i], targets[i]);
      return;
    }
    // The kernel takes the axes in the order of the input's memory, unless a result is a position in their own order.
    const bool has_positions = op.wants(ops::Summary::argmin) || op.wants(ops::Summary::argmax);
    const StorageOrder order(has_positions ? values.like(values.dtype) : values, values.rank());
    const std::vector<std::size_t> kept = layout.kept_axes();
    std::vector<std::size_t> result_order;
    for (const std::size_t a : order.axes()) {
      const std::size_t position = to_size(std::find(kept.begin(), kept.end(), a) - kept.begin());
      if (options.keepdims || position < kept.size()) result_order.push_back(options.keepdims ? a : position);
    }
    for (std::size_t i = 0; i < out.size(); ++i)
      targets[i] = call.writable(permuted(targets[i], result_order), dtypes[i]);
    settings.axes = order.positions(options.axes);
    settings.out = *statistics;
    run_reduce(call.exec, order.apply(values), settings, targets);
  });
}

void scan(const Workspace& space, const detail::In<detail::of_scan>& in,
          const detail::Outs<Statistic, detail::of_scan>& out, const ScanOptions& options) {
  Call::run(space, "scan", [&](Call& call) {
    const Array values = call.input(in);
    ops::ScanOptions settings{std::to_string(options.axis), options.reverse, options.skip_nan,
                              detail::kinds_of(out, ops::scan_result_choices())};
    const ops::ScanOp checked(values, settings);
    std::vector<Array> targets;
    for (std::size_t i = 0; i < out.size(); ++i)
      targets.push_back(Call::output("out " + detail::name_of(out[i].first), out[i].second, checked.result(i)));
    for (std::size_t i = 0; i < out.size() && values.size() > 0; ++i) {
      const StorageOrder order(targets[i], values.rank());
      settings.axis = order.positions({options.axis})[0];
      const ops::ScanOp op(order.apply(values), settings);
      op.compose(i, [&](kernels::Scan job, const Array& like, bool is_of_totals) {
        if (job.carries) job.carries = slice_axis(*job.carries, job.axis, 0, job.carries->shape[job.axis] - 1);
        const bool is_last = !job.totals_only && !is_of_totals;
        job.out =
            is_last ? call.writable(op.in_direction(order.apply(targets[i])), like.dtype) : allocated(call.exec, like);
        ops::ScanOp::run(call.exec, job, kernels::tuned);
        return job.out;
      });
    }
  });
}

void permute(const Workspace& space, const detail::In<detail::of_permute>& in,
             const detail::Out<detail::of_permute>& out, const PermuteOptions& options) {
  Call::run(space, "permute", [&](Call& call) {
    const ops::PermuteOp op(call.input(in), {detail::axes_option(options.axes)});
    const Array target = Call::output("out", out, op.result());
    if (!call.overlaps_input(target)) return call.store(op.source(), target);
    ops::copy_in_c_order(call.exec, op.source(), call.writable(target, op.source().dtype), kernels::tuned);
  });
}

void contract(const Workspace& space, const std::vector<detail::In<detail::of_contract>>& in,
              const detail::Out<detail::of_contract>& out, const ContractOptions& options) {
  Call::run(space, "contract", [&](Call& call) {
    std::vector<ops::NamedArray> operands;
    for (const Array& array : call.inputs(in)) operands.push_back({ops::item_path("in", operands.size()), array});
    ops::ContractOp op(operands, {options.spec}, call.deferred);
    const Array target = Call::output("out", out, op.result());
    const StorageOrder order(target, target.rank());
    op.permute_result(order.axes());
    op.run(call.exec, call.writable(order.apply(target), op.result().dtype), kernels::tuned);
  });
}

void matrix(const Workspace& space, const detail::In<detail::of_matrix>& in,
            const detail::Outs<MatrixResult, detail::of_matrix, detail::inexact>& out, const MatrixOptions& options) {
  Call::run(space, "matrix", [&](Call& call) {
    const Array matrices = call.input(in);
    ops::MatrixOptions settings{{}, options.size};
    std::vector<std::string> names;
    for (const auto& entry : out)
      names.push_back(ops::matrix_result_choices().name_of(settings.out.emplace_back(entry.first)));
    detail::require_distinct(names);
    const ops::MatrixOp op(matrices, settings);
    std::vector<Array> results;
    for (std::size_t i = 0; i < out.size(); ++i)
      results.push_back(Call::output("out " + names[i], out[i].second, op.result(i)));
    if (results[0].size() == 0) return;

    const StorageOrder order(results[0], op.field_shape().size());
    for (std::size_t i = 0; i < out.size(); ++i)
      results[i] = call.writable(order.apply(results[i]), op.result(i).dtype);
    op.refuse_asymmetric(ops::MatrixOp::run(call.exec, op.job(order.apply(matrices), results), kernels::tuned));
  });
}

}  // namespace miniapp
