// A value that is left out is replaced by one that changes nothing: 0 in a sum, and the greatest number in a minimum. A
// weighted variance takes two passes, of which the first finds the mean.
#include "ops/tensors/summariser.hpp"

#include <fmt/format.h>

#include <map>

#include "core/slice.hpp"

namespace miniapp::ops {
namespace {

// Returns a view with other axes of one cell.
Array with_shape(Array array, const Shape& shape) {
  Shape strides;
  std::size_t from = 0;
  for (const Index extent : shape) {
    while (extent != 1 && array.shape[from] == 1) ++from;
    strides.push_back(extent == 1 ? 0 : array.strides[from++]);
  }
  array.shape = shape;
  array.strides = strides;
  return unlabelled(array);
}

// Returns the greatest or the least value of a dtype, as a formula.
std::string extreme_value(DType dtype, bool is_greatest) {
  if (dtype == DType::boolean) return is_greatest ? "True" : "False";
  if (is_integer(dtype))
    return fmt::format(fmt::runtime(is_greatest ? "(2**{} - 1)" : "(-2**{})"), 8 * size_bytes(dtype) - 1);
  const std::string infinity = is_greatest ? "inf" : "-inf";
  return is_complex(dtype) ? fmt::format("complex({0}, {0})", infinity) : infinity;
}

// The intermediate arrays have the names by which the formulas refer to them. Each is made when it is first needed.
class Summariser {
 public:
  Summariser(const SummaryOp& op, const Combiner& combiner, const SummarySteps& steps)
      : op_(op),
        options_(op.options()),
        combiner_(combiner),
        steps_(steps),
        dtype_(op.in().dtype),
        wide_(is_complex(dtype_) ? "complex128(x)" : "float64(x)") {
    named_["x"] = unlabelled(op.in());
    if (options_.weight) named_["w"] = unlabelled(*options_.weight);
    if (options_.where) named_["keep"] = unlabelled(*options_.where);
    if (options_.where) conditions_.emplace_back("keep");
    if (options_.skip_nan && is_inexact(dtype_)) conditions_.emplace_back("~isnan(x)");
    if (options_.skip_nan && has_inexact_weights()) conditions_.emplace_back("~isnan(w)");
    if (!options_.weight && !options_.where) fold_together();
  }

  Array result(Summary kind) {
    if (const auto found = folded_.find(kind); found != folded_.end()) return found->second;
    switch (kind) {
      case Summary::count: return get("n");
      case Summary::sum: return options_.weight ? get("total") : sum_of(masked("x", "0"));
      case Summary::mean: return get("mean");
      case Summary::var: return get("variance");
      case Summary::std: return compute("sqrt(variance)");
      case Summary::anomaly: named_["usual"] = combiner_.spread(result(Summary::mean)); return compute("x - usual");
      case Summary::median:
        return slice_axis(get("levels"), get("levels").rank() - 1, length(options_.q.values),
                          length(options_.q.values) + 1);
      case Summary::quantile: return slice_axis(get("levels"), get("levels").rank() - 1, 0, length(options_.q.values));
      default: return extremum(kind);
    }
  }

 private:
  bool has_inexact_weights() const { return options_.weight && is_inexact(options_.weight->dtype); }

  // Without a mask or weights, one fold gives all the statistics that it has.
  void fold_together() {
    std::vector<Summary> kinds;
    std::vector<kernels::Statistic> statistics;
    for (const Summary kind : options_.out) {
      const Summary needed = kind == Summary::anomaly && !op_.wants(Summary::mean) ? Summary::mean : kind;
      if (!statistic_of(needed)) continue;
      kinds.push_back(needed);
      statistics.push_back(statistic_of(needed).value());
    }
    if (kinds.empty()) return;
    const std::vector<Array> results = combiner_.fold(named_.at("x"), statistics, options_.skip_nan, options_.ddof);
    for (std::size_t i = 0; i < kinds.size(); ++i) folded_[kinds[i]] = results[i];
  }

  Array compute(const std::string& formula) {
    for (const std::string_view word : expression::words_in(formula)) make_if_needed(std::string(word));
    return steps_.evaluate(formula, named_);
  }
  Array get(const std::string& name) { return compute(name); }

  std::string masked(const std::string& formula, const std::string& otherwise) const {
    return conditions_.empty() ? formula : fmt::format("where(used, {}, {})", formula, otherwise);
  }

  std::vector<Array> fold(const std::string& formula, const std::vector<kernels::Statistic>& statistics,
                          bool skip_nan = false) {
    return combiner_.fold(broadcast_to(compute(formula), op_.in().shape), statistics, skip_nan, options_.ddof);
  }
  Array sum_of(const std::string& formula) { return fold(formula, {kernels::Statistic::sum})[0]; }

  void make_if_needed(const std::string& name) {
    if (named_.count(name) > 0) return;
    const bool is_weighted = options_.weight.has_value();
    std::optional<Array> array;
    if (name == "used")
      array = compute(conditions_.empty() ? "True" : fmt::format("{}", fmt::join(conditions_, " & ")));
    if (name == "n")
      array = conditions_.empty() && combiner_.terms
                  ? broadcast_to(compute(std::to_string(*combiner_.terms)), combiner_.shape)
                  : sum_of("used");
    if (name == "weight") array = is_weighted ? sum_of(masked("float64(w)", "0")) : get("n");
    if (name == "total") array = sum_of(masked(is_weighted ? "w * " + wide_ : wide_, "0"));
    if (name == "mean") array = compute("total / weight");
    if (name == "variance") array = is_weighted ? weighted_variance() : masked_variance();
    if (name == "levels") array = levels();
    if (array) named_[name] = *array;
  }

  // A NaN among the values that are used shows in their sum.
  Array masked_variance() {
    named_["spread"] = fold(masked(wide_, "nan"), {kernels::Statistic::var}, true)[0];
    return compute("where(isnan(total), nan, spread)");
  }

  // This is numpy.cov with aweights. The sum of the deviations corrects for the rounding of the mean.
  Array weighted_variance() {
    const Array squared_weights = options_.ddof > 0 ? sum_of(masked("float64(w)**2", "0")) : compute("0");
    named_["centre"] = combiner_.spread(get("mean"));
    named_["d"] = compute(wide_ + " - centre");
    const std::string square = is_complex(dtype_) ? "(real({0})**2 + imag({0})**2)" : "{0}**2";
    named_["first"] = sum_of(masked("w * d", "0"));
    named_["second"] = sum_of(masked("w * " + fmt::format(fmt::runtime(square), "d"), "0"));
    named_["w2"] = squared_weights;
    named_["freedom"] =
        compute(options_.ddof > 0 ? fmt::format("(weight * weight - {} * w2) / weight", options_.ddof) : "weight");
    return compute(fmt::format("where(freedom > 0, maximum(second - {} / weight, 0) / freedom, nan)",
                               fmt::format(fmt::runtime(square), "first")));
  }

  Array levels() {
    QuantileRequest request{named_.at("x"), options_.weight, options_.where, options_.skip_nan, options_.q.values};
    if (op_.wants(Summary::median)) request.q.push_back(0.5);
    return combiner_.quantiles(request);
  }

  Array extremum(Summary kind) {
    using kernels::Statistic;
    const bool is_least = kind == Summary::min || kind == Summary::argmin;
    const bool is_position = kind == Summary::argmin || kind == Summary::argmax;
    const std::string value = has_inexact_weights() && is_inexact(dtype_) ? "where(isnan(w), nan, x)" : "x";
    if (conditions_.empty()) return fold(value, {statistic_of(kind).value()})[0];
    const std::string neutral = extreme_value(dtype_, is_least);
    if (combiner_.terms == 0) {
      named_["best"] = named_["at"] = named_["first_used"] = get("n");
    } else {
      std::vector<Statistic> statistics{is_least ? Statistic::min : Statistic::max};
      if (is_position) statistics.push_back(statistic_of(kind).value());
      const std::vector<Array> found = fold(masked(value, neutral), statistics);
      named_["best"] = found[0];
      named_["at"] = found.back();
      if (is_position) named_["first_used"] = fold("used", {Statistic::argmax})[0];
    }
    // If the best value is the neutral one, all the values that are used equal it.
    if (is_position) return compute(fmt::format("where(n == 0, -1, where(best == {}, first_used, at))", neutral));
    if (is_inexact(dtype_)) return compute("where(n > 0, best, nan)");
    steps_.refuse_any(
        compute("n == 0"),
        "no value is left for a min or max of integers, which cannot be NaN; cast the input with float64()");
    return named_.at("best");
  }

  const SummaryOp& op_;
  const SummaryOptions& options_;
  const Combiner& combiner_;
  const SummarySteps& steps_;
  DType dtype_;
  std::string wide_;                     // The values in double precision, as a formula.
  std::vector<std::string> conditions_;  // A value is used where all of these hold.
  expression::Arrays named_;
  std::map<Summary, Array> folded_;
};

}  // namespace

Combiner reduce_combiner(const ReduceOp& layout,
                         const std::function<std::vector<Array>(const Array&, const ReduceOptions&)>& reduce,
                         const std::function<Array(const QuantilesOp&)>& quantiles) {
  const std::vector<std::size_t> axes = layout.reduced_axes();
  const auto fold = [=](const Array& values, const std::vector<kernels::Statistic>& out, bool skip_nan, Index ddof) {
    return reduce(values, {axis_list(axes), true, skip_nan, ddof, out});
  };
  return {fold,
          [](const Array& results) { return results; },
          [=](const QuantileRequest& request) { return quantiles(QuantilesOp(request, axes)); },
          layout.terms(),
          layout.shape(),
          layout.axes()};
}

std::optional<std::vector<kernels::Statistic>> plain_statistics(const SummaryOptions& options) {
  std::vector<kernels::Statistic> statistics;
  for (const Summary kind : options.out) {
    if (const std::optional<kernels::Statistic> statistic = statistic_of(kind)) statistics.push_back(*statistic);
  }
  if (statistics.size() < options.out.size() || options.where || options.weight) return std::nullopt;
  return statistics;
}

std::vector<Array> summarise(const SummaryOp& op, const Combiner& combiner, const SummarySteps& steps) {
  Summariser summariser(op, combiner, steps);
  std::vector<Array> results;
  for (std::size_t i = 0; i < op.options().out.size(); ++i) {
    const Array like = op.result(i, combiner.shape, combiner.axes);
    Array result = with_shape(summariser.result(op.options().out[i]), like.shape);
    if (result.dtype != like.dtype || !result.is_contiguous())
      result = steps.evaluate(fmt::format("{}(x)", name_of(like.dtype)), {{"x", result}});
    results.push_back(labelled_like(result, like));
  }
  return results;
}

}  // namespace miniapp::ops
