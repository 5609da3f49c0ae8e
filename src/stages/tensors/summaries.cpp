#include "stages/tensors/summaries.hpp"

#include "stages/elementwise/elementwise.hpp"
#include "stages/framework/helpers.hpp"
#include "stages/framework/shared_options.hpp"
#include "stages/tensors/statistics.hpp"

namespace miniapp::stages {

using ops::Summary;

ops::SummaryOptions read_summary_options(const Options& options, bool for_groups, Context& context) {
  ops::SummaryOptions settings;
  if (options.has("where")) settings.where = context.input(options["where"]);
  if (options.has("weight")) settings.weight = context.input(options["weight"]);
  read_option(options, "skip_nan", settings.skip_nan);
  read_option(options, "ddof", settings.ddof);
  settings.q = read_quantile_levels(options);
  settings.out = read_result_kinds(options, ops::summary_choices(for_groups));
  return settings;
}

const char* summary_help(Summary kind) {
  switch (kind) {
    case Summary::count: return "the number of values that are used";
    case Summary::sum: return "in int64 for integers and bool without weights, else accumulated in double precision";
    case Summary::median: return "the quantile at 0.5";
    case Summary::quantile: return "at the levels q; without weights, as numpy.quantile";
    case Summary::anomaly: return "each value less the mean of its group, shaped like the input";
    default: return statistic_help(ops::statistic_of(kind).value());
  }
}

Option weight_option() {
  return {"weight", "array", "of each value, for sum, mean, var, std and the quantiles; a 1-D one finds its axis"};
}

void plan_summaries(const Options& options, const ops::SummaryOp& op, const ops::Combiner& combiner, Context& context) {
  const std::vector<Array> results = ops::summarise(
      op, combiner,
      {[&](const std::string& formula, const expression::Arrays& arrays) { return evaluate(context, formula, arrays); },
       [&](const Array& condition, const std::string& message) { refuse_any(context, condition, message); }});
  for (std::size_t i = 0; i < results.size(); ++i) context.helper_result(result_name(options, i), results[i]);
}

}  // namespace miniapp::stages
