// Computes the element-wise formulas that are steps of an operation.
#pragma once

#include <string>

#include "expression/expression.hpp"

namespace miniapp::detail {

// Returns a new contiguous array, unless the formula is only the name of one of `arrays`.
Array evaluate_now(const Executor& exec, const std::string& formula, const expression::Arrays& arrays);

}  // namespace miniapp::detail
