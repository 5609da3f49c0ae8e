// Sums of products of any number of arrays, as numpy.einsum.
#pragma once

#include <string>
#include <vector>

#include "kernels/contract/contract.hpp"
#include "ops/support/inputs.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::ops {

struct ContractOptions {
  std::string spec;
};

class ContractOp {
 public:
  ContractOp(const std::vector<NamedArray>& in, const ContractOptions& options, DeferredActions& deferred);

  Array result() const;

  // The arguments of the kernel: the inputs, and an array for the result, each with the labels of its axes.
  const std::vector<kernels::EinsumOperand>& operands() const { return operands_; }
  kernels::EinsumOperand labelled(const Array& out) const { return {out, result_labels_}; }

  // The number of terms in each sum.
  double terms() const { return terms_; }

  // Whether the result is an integer sum whose overflow must be refused. The caller then also runs the contraction into
  // a float64 array, and passes both to refuse_overflow().
  bool may_overflow() const;

  // Gives the result its axes in another order.
  void permute_result(const std::vector<std::size_t>& order);

  // `out` is contiguous, and has the dtype of result(). This makes the check for overflow too.
  void run(const Executor& exec, const Array& out, Variant variant) const;

  Rounding tolerance(const LargestFinite& largest, std::size_t index, const Array& plain) const;

 private:
  std::vector<kernels::EinsumOperand> operands_;
  std::vector<int> result_labels_;
  DType dtype_ = DType::boolean;
  Shape shape_;
  std::vector<Axis> axes_;
  Units units_;
  double terms_ = 1;
};

}  // namespace miniapp::ops
