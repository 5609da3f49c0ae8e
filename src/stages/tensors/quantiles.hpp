// Quantiles as a step of `reduce`, `group` and `window`.
#pragma once

#include "ops/tensors/quantiles.hpp"
#include "stages/framework/stage.hpp"

namespace miniapp::stages {

// Plans a helper, and returns its result.
Array quantiles_of(Context& context, const ops::QuantilesOp& op);

}  // namespace miniapp::stages
