#include "library/formulas.hpp"

#include "core/broadcast.hpp"
#include "device/memory.hpp"
#include "expression/fusion.hpp"
#include "ops/elementwise/program.hpp"

namespace miniapp::detail {

Array evaluate_now(const Executor& exec, const std::string& formula, const expression::Arrays& arrays) {
  if (const auto named = arrays.find(formula); named != arrays.end()) return named->second;
  const expression::Expression expression = expression::compile(formula, arrays);
  BroadcastFrame frame;
  for (const Array& input : expression.inputs) frame.include(input);
  Array result = device::temporary(exec, expression.dtype(), frame.shape);
  if (result.size() == 0) return result;
  for (const kernels::Program& program : expression::fuse({{expression, result}}))
    ops::run_program(exec, program, kernels::tuned);
  return result;
}

}  // namespace miniapp::detail
