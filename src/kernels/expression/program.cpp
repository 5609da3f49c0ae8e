#include "kernels/expression/program.hpp"

#include <algorithm>

#include "kernels/expression/dispatch.hpp"

namespace miniapp::kernels {
namespace {

// Returns whether the program is just one load and one store, both of contiguous arrays.
bool is_plain_copy(const Program& program) {
  return program.code.size() == 2 && program.code[0].op == Op::load &&
         std::all_of(program.operands.begin(), program.operands.end(),
                     [](const Array& a) { return a.is_contiguous(); });
}

}  // namespace

Index Program::workspace_bytes() const {
  return 2 * length(code) * Index{sizeof(Instruction)} + length(operands) * Index{sizeof(Operand)} + Index{sizeof(int)};
}

int evaluate(const Executor& exec, const Program& program, Variant variant) {
  if (variant != Variant::plain && is_plain_copy(program)) {
    device::copy_bytes(exec, program.operands[to_size(program.code[0].immediate)],
                       program.operands[to_size(program.code[1].immediate)]);
    return no_fault;
  }
  const device::DeviceVector<Instruction> instructions(exec, program.code);
  const device::DeviceVector<Operand> operands(exec,
                                               std::vector<Operand>(program.operands.begin(), program.operands.end()));
  const Array fault = device::temporary(exec, DType::int32, {});
  const bool can_fault =
      std::any_of(program.code.begin(), program.code.end(), [](const Instruction& i) { return i.checked; });
  if (can_fault) device::fill_bytes(exec, *fault.buffer, 0);

  const expression::DeviceProgram code{instructions.view(), operands.view(), device::view<int>(fault),
                                       element_count(program.shape)};
  if (variant == Variant::plain) {
    expression::evaluate_plain(exec, code);
  } else if (variant == Variant::gpu) {
    expression::evaluate_on_gpu(exec, code, program);
  } else if constexpr (!device::is_gpu) {
    expression::evaluate_on_cpu(exec, code);
  }

  int faults = no_fault;
  if (can_fault) device::copy_to_host(exec, fault, &faults);
  return faults;
}

#ifdef MINIAPP_GPU
std::string describe_math_library() { return {}; }
#endif

void copy(const Executor& exec, const Array& from, const Array& to, Variant variant) {
  Program program{from.shape, {{Op::load, from.dtype, from.dtype, no_slot, no_slot, no_slot, 0}}, {from, to}};
  if (from.dtype != to.dtype) program.code.push_back({Op::cast, from.dtype, to.dtype, 0, no_slot, no_slot, 1});
  program.code.push_back(
      {Op::store, to.dtype, to.dtype, program.code.back().result, no_slot, no_slot, no_slot, false, 1});
  evaluate(exec, program, variant);
}

}  // namespace miniapp::kernels
