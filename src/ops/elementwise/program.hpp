// Runs the programs that expressions are compiled to.
#pragma once

#include "kernels/expression/program.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::ops {

// Throws if an integer result of the program is wrong, as after an overflow.
void run_program(const Executor& exec, const kernels::Program& program, Variant variant);

}  // namespace miniapp::ops
