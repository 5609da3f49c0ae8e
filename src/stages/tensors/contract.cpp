#include <algorithm>
#include <utility>

#include "device/memory.hpp"
#include "kernels/reduce/reduce.hpp"
#include "ops/support/statistics.hpp"
#include "ops/tensors/contract.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

using kernels::EinsumOperand;

// Returns the cells of an operand that go with a patch, whose axes have the `labels`. A broadcast axis stays whole.
Patch cells_for(const EinsumOperand& operand, const std::vector<int>& labels, const Patch& patch) {
  Patch cells = Patch::whole(operand.array.shape);
  for (std::size_t a = 0; a < cells.shape.size(); ++a) {
    const auto axis = to_size(std::find(labels.begin(), labels.end(), operand.labels[a]) - labels.begin());
    if (axis == labels.size() || cells.shape[a] == 1) continue;
    cells.first[a] = patch.first[axis];
    cells.shape[a] = patch.shape[axis];
  }
  return cells;
}

// A contraction whose chunks are patches of the axes with some of its labels.
struct ChunkedContraction {
  std::shared_ptr<const ops::ContractOp> op;
  Array out;
  Index budget_bytes;
  std::vector<int> labels;
  Shape domain;

  Task task() const {
    return {domain, {out}, [op = op, labels = labels](const Patch& patch) {
              std::vector<Array> views;
              for (const EinsumOperand& operand : op->operands())
                views.push_back(patch_view(operand.array, cells_for(operand, labels, patch)));
              return views;
            }};
  }

  Patch results_of(const Patch& patch) const { return cells_for(op->labelled(out), labels, patch); }

  // Sums of integers are also computed in float64, which shows whether they have overflowed.
  std::vector<DType> dtypes_beside(DType dtype) const {
    return op->may_overflow() ? std::vector{dtype, DType::float64} : std::vector{dtype};
  }

  kernels::Contraction kernel(const Chunk& chunk, const Array& target) const {
    std::vector<EinsumOperand> operands = op->operands();
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i].array = chunk.inputs[i];
    return {operands, op->labelled(target), budget_bytes};
  }

  // Returns the sums of a chunk in a new array.
  Array sums_of(const Executor& exec, const Chunk& chunk, DType dtype, Variant variant) const {
    Array sums = device::temporary(exec, dtype, results_of(chunk.patch).shape);
    kernel(chunk, sums).run(exec, variant);
    return sums;
  }

  Index sums_bytes(const Chunk& chunk, DType dtype, Variant variant) const {
    const Array sums = Array::make(dtype, results_of(chunk.patch).shape);
    return sums.size_bytes() + kernel(chunk, sums).workspace_bytes(variant) +
           kernels::products_workspace_bytes(static_cast<double>(sums.size())) +
           kernels::comparison_workspace_bytes(sums.size());
  }
};

// Adds the contiguous `from` to a view of the same shape.
void add_to_view(const Executor& exec, const Array& from, const Array& to) {
  std::vector<kernels::SumOfProducts::Axis> axes;
  for (std::size_t a = 0; a < from.rank(); ++a) axes.push_back({from.shape[a], from.strides[a], 0, to.strides[a]});
  kernels::sum_products(exec, {from, {}, to, axes, {}, true}, kernels::tuned);
}

// Keeps the sums in the widest type of their kind.
class ProductSums : public Accumulator {
 public:
  ProductSums(const Executor& exec, ChunkedContraction job, Variant variant) : job_(std::move(job)), variant_(variant) {
    for (const DType dtype : job_.dtypes_beside(kernels::accumulator_dtype(job_.out.dtype)))
      device::fill_bytes(exec, *sums_.emplace_back(device::temporary(exec, dtype, job_.out.shape)).buffer, 0);
  }

  void add(const Executor& exec, const Chunk& chunk) override {
    for (const Array& sums : sums_)
      add_to_view(exec, job_.sums_of(exec, chunk, sums.dtype, variant_),
                  patch_view(sums, job_.results_of(chunk.patch)));
  }

  void finish(const Executor& exec) override {
    std::vector<Array> totals{parallel::local_elements(job_.out)};
    if (sums_.size() > 1) totals.push_back(device::temporary(exec, DType::float64, totals[0].shape));
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      Array parts = sums_[i].prefix_view({sums_[i].size(), 1});
      if (parallel::ranks() > 1)
        parts = parallel::alltoall_rows(exec, parts, Decomposition(job_.out.shape).rank_starts());
      const Index count = totals[i].size();
      kernels::sum_products(exec, {parts, {}, totals[i], {{count, 1, 0, 1}}, {{parallel::ranks(), count, 0, 0}}},
                            variant_);
    }
    if (sums_.size() > 1) ops::refuse_overflow(exec, totals[0], totals[1]);
  }

  std::vector<Array> partials(const Executor& /*exec*/) override { return sums_; }

  void merge(const Executor& exec, const std::vector<Array>& partials) override {
    for (std::size_t i = 0; i < sums_.size(); ++i) add_to_view(exec, partials[i], sums_[i]);
  }

 private:
  ChunkedContraction job_;
  Variant variant_;
  std::vector<Array> sums_;
};

// A chunk is a patch of the largest operand, and adds some terms to some of the results.
Task accumulating_contract_task(ChunkedContraction job, const EinsumOperand& largest) {
  for (std::size_t a = 0; a < largest.labels.size(); ++a) {
    if (largest.array.shape[a] == 1 || std::count(job.labels.begin(), job.labels.end(), largest.labels[a]) > 0)
      continue;
    job.labels.push_back(largest.labels[a]);
    job.domain.push_back(largest.array.shape[a]);
  }
  const DType wide = kernels::accumulator_dtype(job.out.dtype);
  const Index own = Decomposition(job.out.shape).count();
  const Index sums = length(job.dtypes_beside(wide)) * job.out.size() + (parallel::ranks() + 1) * own;

  Task task = job.task();
  task.accumulate = [job](const Executor& exec, Variant variant, const Notes& /*notes*/) {
    return std::make_unique<ProductSums>(exec, job, variant);
  };
  task.state_bytes = [=](Variant /*variant*/) {
    return sums * size_bytes(wide) + kernels::products_workspace_bytes(static_cast<double>(sums)) +
           kernels::comparison_workspace_bytes(own);
  };
  task.workspace_bytes = [=](Variant variant, const Chunk& chunk) {
    Index bytes = 0;
    for (const DType dtype : job.dtypes_beside(wide)) bytes = std::max(bytes, job.sums_bytes(chunk, dtype, variant));
    return bytes;
  };
  task.overhead = [=](const Patch& patch) {
    return static_cast<double>(4 * job.results_of(patch).size() * size_bytes(wide));
  };
  return task;
}

// A chunk is a patch of the result, with all its terms.
Task mapping_contract_task(ChunkedContraction job) {
  job.labels = job.op->labelled(job.out).labels;
  job.domain = job.out.shape;
  Task task = job.task();
  task.map = [job](const Executor& exec, Variant variant, const Chunk& chunk) {
    job.kernel(chunk, chunk.outputs[0]).run(exec, variant);
    if (job.op->may_overflow())
      ops::refuse_overflow(exec, chunk.outputs[0], job.sums_of(exec, chunk, DType::float64, variant));
    return Index{0};
  };
  task.workspace_bytes = [job](Variant variant, const Chunk& chunk) {
    return std::max(job.kernel(chunk, chunk.outputs[0]).workspace_bytes(variant),
                    job.op->may_overflow() ? job.sums_bytes(chunk, DType::float64, variant) : 0);
  };
  return task;
}

Tasks plan_contract(const Options& options, Context& context) {
  std::vector<NamedArray> in;
  for (const Node& reference : options["in"].one_or_more()) in.push_back(named_input(reference, context));
  ops::ContractOptions settings;
  read_option(options, "spec", settings.spec);
  const auto op = std::make_shared<const ops::ContractOp>(in, settings, context.deferred());

  const Array out = context.result(options["out"], op->result());
  const ChunkedContraction job{
      op, out, std::min(kernels::Contraction::min_budget_bytes, context.budget().memory_bytes / 8), {}, {}};

  // Only the terms that the largest operand has for each result count, since its chunks are the ones to accumulate.
  const EinsumOperand& largest = *std::max_element(
      op->operands().begin(), op->operands().end(),
      [](const EinsumOperand& a, const EinsumOperand& b) { return a.array.size_bytes() < b.array.size_bytes(); });
  const std::vector<int> kept = op->labelled(out).labels;
  const auto is_summed = [&](std::size_t a) { return std::count(kept.begin(), kept.end(), largest.labels[a]) == 0; };
  double terms = out.size() == 0 || out.size() > largest.array.size() || op->terms() == 0 ? 0 : 1;
  for (std::size_t a = 0; a < largest.labels.size(); ++a)
    terms *= is_summed(a) ? static_cast<double>(largest.array.shape[a]) : 1;
  const bool accumulates =
      should_accumulate(largest.array, terms, terms > 1 && is_summed(first_long_axis(largest.array.shape)),
                        16 * static_cast<double>(out.size()), context);
  Task task = accumulates ? accumulating_contract_task(job, largest) : mapping_contract_task(job);
  task.tolerance = tolerance_of(op);
  return {task};
}

}  // namespace

Stage contract_stage() {
  return {
      "contract",
      "Sums of products of any number of arrays, as numpy.einsum",
      {Option("spec", "text", "a letter for each axis, as in \"abcdefg,efg->abcd\"; those not in the result are summed",
              Option::required),
       Option("in", "array list", "the operands", Option::required), out_option()},
      with_options<plan_contract>};
}

}  // namespace miniapp::stages
