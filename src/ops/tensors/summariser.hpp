// Builds the masked and weighted statistics of `reduce` and `group` from element-wise formulas and plain folds.
#pragma once

#include <functional>

#include "expression/expression.hpp"
#include "ops/tensors/quantiles.hpp"
#include "ops/tensors/reduce.hpp"
#include "ops/tensors/summary.hpp"

namespace miniapp::ops {

// The steps that the caller provides. A stage plans each as a helper, and the library runs it at once.
struct SummarySteps {
  std::function<Array(const std::string& formula, const expression::Arrays&)> evaluate;
  // This must make the run fail with the message if any element of the bool array is true.
  std::function<void(const Array& condition, const std::string& message)> refuse_any;
};

// How an operation combines values. The results of `fold` have the rank of the input, and no labels.
struct Combiner {
  std::function<std::vector<Array>(const Array& values, const std::vector<kernels::Statistic>&, bool skip_nan,
                                   Index ddof)>
      fold;
  // Returns an array that broadcasts to the input, and has at each value the result that the value belongs to.
  std::function<Array(const Array& results)> spread;
  // This has a last axis for q. Before that, it differs from the results of `fold` only by axes of one cell.
  std::function<Array(const QuantileRequest&)> quantiles;
  std::optional<Index> terms;  // The number of values in each result, if that is the same for all.
  Shape shape;                 // The shape and the axes of the results.
  std::vector<Axis> axes;
};

// Returns the combiner of `reduce`, whose axes are those of `layout`. `reduce` and `quantiles` are further steps.
Combiner reduce_combiner(const ReduceOp& layout,
                         const std::function<std::vector<Array>(const Array&, const ReduceOptions&)>& reduce,
                         const std::function<Array(const QuantilesOp&)>& quantiles);

// Returns the statistics of `options.out` if a single ReduceOp computes them all, and so no steps are needed.
std::optional<std::vector<kernels::Statistic>> plain_statistics(const SummaryOptions& options);

// Returns a contiguous, labelled array for each entry of the operation's `out`.
std::vector<Array> summarise(const SummaryOp& op, const Combiner& combiner, const SummarySteps& steps);

}  // namespace miniapp::ops
