#include "ops/elementwise/program.hpp"

namespace miniapp::ops {

void run_program(const Executor& exec, const kernels::Program& program, Variant variant) {
  const int faults = kernels::evaluate(exec, program, variant);
  if ((faults & kernels::negative_power) != 0)
    throw data_error("an integer is raised to a negative integer power; cast the base with float64()");
  if ((faults & kernels::int32_overflow) != 0)
    throw data_error("int32 arithmetic overflows; cast an operand with int64() or float64()");
  if ((faults & kernels::no_date) != 0)
    throw data_error("a time is NaN or too large, and so has no date; leave such rows out with filter");
  if ((faults & kernels::cast_out_of_range) != 0) {
    throw data_error(
        "a value that is cast to an integer is NaN or too large for it; use int64 or float64, or leave such values "
        "out, as in where(isfinite(x), int32(x), 0)");
  }
}

}  // namespace miniapp::ops
