#include "ops/tensors/contract.hpp"

#include <map>

#include "device/memory.hpp"
#include "ops/support/axes.hpp"
#include "ops/support/statistics.hpp"
#include "ops/tensors/einsum.hpp"

namespace miniapp::ops {
namespace {

// Returns for each label a frame of one axis, in which all the axes with that label meet. The spec pairs those axes, so
// their names may differ.
std::map<int, BroadcastFrame> frames_of(const std::vector<kernels::EinsumOperand>& operands) {
  std::map<int, BroadcastFrame> frames;
  for (const auto& [array, labels] : operands) {
    for (std::size_t a = 0; a < labels.size(); ++a) frames[labels[a]].pair_with(array, a);
  }
  return frames;
}

}  // namespace

ContractOp::ContractOp(const std::vector<NamedArray>& in, const ContractOptions& options, DeferredActions& deferred) {
  const Einsum einsum = blame("spec", [&] { return Einsum(options.spec, in); });
  result_labels_ = einsum.result;
  for (std::size_t i = 0; i < in.size(); ++i) {
    operands_.push_back({in[i].array, einsum.operands[i]});
    dtype_ = promote(dtype_, in[i].array.dtype);
  }

  std::map<int, BroadcastFrame> frames = frames_of(operands_);
  for (const auto& entry : frames) deferred.check_coordinates(entry.second);
  for (const int label : result_labels_) {
    shape_.push_back(frames[label].shape[0]);
    axes_.push_back(frames[label].axes[0]);
    frames.erase(label);
  }
  for (const auto& summed : frames) terms_ *= static_cast<double>(summed.second.shape[0]);
  make_names_distinct(axes_);
  if (in.size() == 1) units_ = frames.empty() ? in[0].array.units : in[0].array.units.of_sum();
}

Array ContractOp::result() const { return Array::make(dtype_, shape_, axes_, units_); }

// Products in int64 are not checked. They wrap round, as they do in `compute`.
bool ContractOp::may_overflow() const {
  return operands_.size() == 1 ? is_integer(dtype_) && terms_ > 1 : dtype_ == DType::int32;
}

void ContractOp::run(const Executor& exec, const Array& out, Variant variant) const {
  if (out.size() == 0) return;
  kernels::Contraction(operands_, labelled(out)).run(exec, variant);
  if (!may_overflow()) return;
  const Array estimates = device::temporary(exec, DType::float64, out.shape);
  kernels::Contraction(operands_, labelled(estimates)).run(exec, variant);
  refuse_overflow(exec, out, estimates);
}

void ContractOp::permute_result(const std::vector<std::size_t>& order) {
  const ContractOp before = *this;
  for (std::size_t a = 0; a < order.size(); ++a) {
    result_labels_[a] = before.result_labels_[order[a]];
    shape_[a] = before.shape_[order[a]];
    axes_[a] = before.axes_[order[a]];
  }
}

Rounding ContractOp::tolerance(const LargestFinite& largest, std::size_t /*index*/, const Array& /*plain*/) const {
  auto largest_term = static_cast<double>(operands_.size());  // Each factor rounds a term again.
  for (const kernels::EinsumOperand& operand : operands_) largest_term *= largest(operand.array);
  return statistic_tolerance(kernels::Statistic::sum, dtype_, terms_, largest_term);
}

}  // namespace miniapp::ops
