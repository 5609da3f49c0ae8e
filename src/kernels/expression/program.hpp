// Element-wise programs. A program is typed three-address code that runs once for each element of a shape.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "kernels/support/variant.hpp"

namespace miniapp::kernels {

// clang-format off
enum class Op : std::uint8_t {
  load,      // Reads the element of operand `immediate`.
  position,  // Gives that element's position in its buffer. Suitable strides make it a subscript or flat index.
  constant,  // Gives the value whose bytes are in `immediate`.
  store,     // Writes its argument to operand `immediate`.
  cast,
  add, subtract, multiply, divide, negate, abs, sqrt, minimum, maximum, where,
  less, less_equal, equal, not_equal, bit_and, bit_or, bit_xor, invert, shift_left, shift_right,
  floor, ceil, round, sign, isnan, isfinite, real, imag, conj, complex,
  // The remaining operations compile to much code, so GPU programs that use none of them get a smaller kernel.
  floor_divide, remainder, power, exp, log, log10, sin, cos, tan, arcsin, arccos, arctan, arctan2, tanh, sinc, hypot,
  log2, log1p, expm1, sinh, cosh, cbrt, erf,
  date_part,        // Its arguments are the seconds since the start of a day, and a date_code().
  uniform, normal,  // Their arguments are a seed and a flat index.
};
// clang-format on

constexpr bool is_expensive(Op op) { return op >= Op::floor_divide; }

// Bit flags for the ways in which an integer result can be wrong.
enum Fault : int { no_fault = 0, negative_power = 1, int32_overflow = 2, cast_out_of_range = 4, no_date = 8 };

// Packs the day from which Op::date_part counts, its calendar and the wanted part into one number.
constexpr Index date_code(Index day_number, Calendar calendar, DatePart part) {
  return 64 * day_number + 8 * static_cast<Index>(calendar) + static_cast<Index>(part);
}

// A slot is a virtual register of the interpreter.
using Slot = std::uint8_t;
inline constexpr int max_slots = 24;
inline constexpr Slot no_slot = 255;

// An instruction reads up to three slots, and writes a slot that differs from all of them.
struct alignas(16) Instruction {
  Op op = Op::constant;
  // The type of the arguments, apart from the condition of `where`. Without arguments, it is the type of the result.
  DType type = DType::float64;
  DType result_type = DType::float64;
  Slot a = no_slot;
  Slot b = no_slot;
  Slot c = no_slot;
  Slot result = no_slot;
  bool checked = false;  // Whether the arguments are tested for a Fault first.
  Index immediate = 0;
};

struct Program {
  Shape shape;
  std::vector<Instruction> code;
  std::vector<Array> operands;  // All have the shape `shape`. Those that are written are contiguous.

  Index workspace_bytes() const;
};

// Runs the program, and returns the Fault bits that its checked instructions found.
int evaluate(const Executor& exec, const Program& program, Variant variant);

// Returns a line for --version that names the library of vector functions, or an empty string if the build uses none.
std::string describe_math_library();

// Copies `from` into the contiguous array `to`, and casts it to the dtype of `to`.
void copy(const Executor& exec, const Array& from, const Array& to, Variant variant);
inline constexpr Index copy_workspace_bytes = 1024;

}  // namespace miniapp::kernels
