// What the stages `reduce` and `group` share.
#pragma once

#include "ops/tensors/summariser.hpp"
#include "stages/tensors/quantiles.hpp"

namespace miniapp::stages {

// These are for the options that both stages have.
ops::SummaryOptions read_summary_options(const Options& options, bool for_groups, Context& context);
const char* summary_help(ops::Summary kind);
Option weight_option();

// Plans the helpers for all the results, and names these.
void plan_summaries(const Options& options, const ops::SummaryOp& op, const ops::Combiner& combiner, Context& context);

}  // namespace miniapp::stages
