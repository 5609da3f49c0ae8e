// Turns assignments of expressions into as few programs, and so passes over memory, as possible.
#pragma once

#include <vector>

#include "expression/expression.hpp"

namespace miniapp::expression {

struct Assignment {
  Expression expression;
  Array result;  // Contiguous. The expression's inputs broadcast to its shape, and may be earlier results.
};

std::vector<kernels::Program> fuse(const std::vector<Assignment>& assignments);

}  // namespace miniapp::expression
