// The semantics of each instruction. All interpreters decode through this header, so they share their arithmetic.
//
// An interpreter holds the values of some elements at a time, and provides these members:
//   value_bytes                  is the size of the widest type that it supports.
//   has_expensive_ops            says whether it supports the operations for which is_expensive() is true.
//   map<A[, B[, C]]>(function)   computes result = function(a[, b[, c]]), for arguments of those types.
//   check<A[, B]>(function)      reports the Fault bits that function(a[, b]) returns.
//   load<T>(), store<T>(), fill(value) and position() execute Op::load, Op::store, Op::constant and Op::position.
#pragma once

#include "kernels/expression/arithmetic.hpp"
#include "kernels/expression/program.hpp"
#include "kernels/support/operand.hpp"

namespace miniapp::kernels::expression {

// A program in device memory.
struct DeviceProgram {
  View<const Instruction*> instructions;
  View<const Operand*> operands;
  View<int> fault;
  Index elements;

  KOKKOS_FORCEINLINE_FUNCTION void report(int faults) const {
    if (faults != no_fault) Kokkos::atomic_fetch_or(&fault(), faults);
  }
};

void evaluate_plain(const Executor& exec, const DeviceProgram& code);
void evaluate_on_cpu(const Executor& exec, const DeviceProgram& code);
void evaluate_on_gpu(const Executor& exec, const DeviceProgram& code, const Program& program);

// Sets of dtypes, as bit masks.
enum TypeSet : unsigned {
  bools = 1,
  integers = 2,
  floats = 4,
  complexes = 8,
  bitwise_types = bools | integers,
  real_numbers = integers | floats,
  inexact_numbers = floats | complexes,
  numbers = integers | inexact_numbers,
  any_type = bools | numbers,
};

// Calls `use` with a zero of the type that stores `dtype`, if that type is in the set `Accepted` and the interpreter
// supports its size.
template <class Interpreter, unsigned Accepted, class Use>
KOKKOS_FORCEINLINE_FUNCTION void with_kind(DType dtype, const Use& use) {
  constexpr bool fits_8 = Interpreter::value_bytes >= 8;
  constexpr bool fits_16 = Interpreter::value_bytes >= 16;
  // clang-format off
  if constexpr ((Accepted & floats) != 0 && fits_8) { if (dtype == DType::float64) return use(double{}); }
  if constexpr ((Accepted & floats) != 0) { if (dtype == DType::float32) return use(float{}); }
  if constexpr ((Accepted & integers) != 0 && fits_8) { if (dtype == DType::int64) return use(std::int64_t{}); }
  if constexpr ((Accepted & integers) != 0) { if (dtype == DType::int32) return use(std::int32_t{}); }
  if constexpr ((Accepted & bools) != 0) { if (dtype == DType::boolean) return use(Bool{}); }
  if constexpr ((Accepted & complexes) != 0 && fits_16) { if (dtype == DType::complex64) return use(Complex64{}); }
  if constexpr ((Accepted & complexes) != 0 && fits_16) { if (dtype == DType::complex128) return use(Complex128{}); }
  // clang-format on
}

// These macros generate one case of the switches below from a formula in `a` (and `b`), which have the type T.
#define MINIAPP_UNARY(name, kinds, ...)                                     \
  case Op::name:                                                            \
    return with_kind<Interpreter, kinds>(instruction.type, [&](auto zero) { \
      using T = decltype(zero);                                             \
      interpreter.template map<T>([](T a) { return __VA_ARGS__; });         \
    })
#define MINIAPP_BINARY(name, kinds, ...)                                    \
  case Op::name:                                                            \
    return with_kind<Interpreter, kinds>(instruction.type, [&](auto zero) { \
      using T = decltype(zero);                                             \
      interpreter.template map<T, T>([](T a, T b) { return __VA_ARGS__; }); \
    })

// Makes a GPU interpreter call a function for each of its elements, instead of inlining it as often. Inlined functions
// would take twice the registers, and make the kernel too large for nvcc to inline into the one that Kokkos launches.
template <class Interpreter>
struct OutOfLineCalls {
  static constexpr std::size_t value_bytes = Interpreter::value_bytes;
  Interpreter& interpreter;

  template <class Function, class... Arguments>
  MINIAPP_OUT_OF_LINE static auto call(Function function, Arguments... arguments) {
    return function(arguments...);
  }

  template <class... Arguments, class Function>
  KOKKOS_FORCEINLINE_FUNCTION void map(const Function& function) {
    interpreter.template map<Arguments...>([&](Arguments... arguments) { return call(function, arguments...); });
  }
};

template <class Interpreter>
KOKKOS_FORCEINLINE_FUNCTION void execute_expensive(const Instruction& instruction, Interpreter& interpreter) {
  namespace np = arithmetic;
  if constexpr (!device::is_gpu) {
    if (is_elementary(instruction.op) && is_inexact(instruction.type) && !is_complex(instruction.type)) {
      return with_kind<Interpreter, floats>(instruction.type, [&](auto zero) {
        using T = decltype(zero);
        const Op op = instruction.op;
        if (instruction.b == no_slot) return interpreter.template map<T>([op](T a) { return elementary(op, a); });
        interpreter.template map<T, T>([op](T a, T b) { return elementary(op, a, b); });
      });
    }
  }
  switch (instruction.op) {
    MINIAPP_BINARY(floor_divide, real_numbers, np::floor_divide(a, b));
    MINIAPP_BINARY(remainder, real_numbers, np::remainder(a, b));
    MINIAPP_BINARY(power, numbers, np::power(a, b));
    MINIAPP_UNARY(exp, inexact_numbers, np::exp(a));
    MINIAPP_UNARY(log, inexact_numbers, np::log(a));
    MINIAPP_UNARY(log10, inexact_numbers, np::log10(a));
    MINIAPP_UNARY(sin, inexact_numbers, np::sin(a));
    MINIAPP_UNARY(cos, inexact_numbers, np::cos(a));
    MINIAPP_UNARY(tan, inexact_numbers, np::tan(a));
    MINIAPP_UNARY(arcsin, inexact_numbers, np::asin(a));
    MINIAPP_UNARY(arccos, inexact_numbers, np::acos(a));
    MINIAPP_UNARY(arctan, inexact_numbers, np::atan(a));
    MINIAPP_UNARY(tanh, inexact_numbers, np::tanh(a));
    MINIAPP_UNARY(sinc, inexact_numbers, np::sinc(a));
    MINIAPP_BINARY(arctan2, floats, std::atan2(a, b));
    MINIAPP_BINARY(hypot, floats, np::hypot(a, b));
    MINIAPP_UNARY(log2, floats, std::log2(a));
    MINIAPP_UNARY(log1p, floats, std::log1p(a));
    MINIAPP_UNARY(expm1, floats, std::expm1(a));
    MINIAPP_UNARY(sinh, inexact_numbers, np::sinh(a));
    MINIAPP_UNARY(cosh, inexact_numbers, np::cosh(a));
    MINIAPP_UNARY(cbrt, floats, std::cbrt(a));
    MINIAPP_UNARY(erf, floats, std::erf(a));
    case Op::date_part:
      return interpreter.template map<double, double>([](double a, double b) { return np::date_part(a, b); });
    case Op::uniform: return interpreter.template map<Index, Index>([](Index a, Index b) { return np::uniform(a, b); });
    case Op::normal: return interpreter.template map<Index, Index>([](Index a, Index b) { return np::normal(a, b); });
    default: return;
  }
}

// Returns whether `x`, without its fractional part, is in the range of the integer type To.
template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION bool fits_in(From x) {
  if constexpr (is_complex_v<From>) {
    return fits_in<To>(x.real());
  } else if constexpr (std::is_integral_v<From>) {
    return static_cast<To>(x) == x;
  } else {
    constexpr auto limit = static_cast<From>(std::uint64_t{1} << (8 * sizeof(To) - 1));
    return x >= -limit && x < limit;
  }
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION int overflow_of(T exact) {
  return fits_in<std::int32_t>(exact) ? no_fault : int32_overflow;
}

// This test and the next use only 32-bit types, so that a vector register holds twice as many values. A sum has
// overflowed if its sign differs from the signs of both terms.
KOKKOS_FORCEINLINE_FUNCTION int overflow_of_sum(std::int32_t a, std::int32_t b, std::int32_t sum) {
  return ((a ^ sum) & (b ^ sum)) < 0 ? int32_overflow : no_fault;
}

// A product that has overflowed differs from the true one by a multiple of 2^32, which single precision can detect.
KOKKOS_FORCEINLINE_FUNCTION int overflow_of_product(std::int32_t a, std::int32_t b) {
  const auto product = static_cast<std::int32_t>(to_unsigned(a) * to_unsigned(b));
  const float error = static_cast<float>(a) * static_cast<float>(b) - static_cast<float>(product);
  return std::fabs(error) > 0x1p31F ? int32_overflow : no_fault;
}

// Tests the arguments of a cast to an integer, an integer power, a date, or int32 arithmetic, and reports any Fault.
template <class Interpreter>
KOKKOS_FORCEINLINE_FUNCTION void check(const Instruction& instruction, Interpreter& interpreter) {
  using I = std::int32_t;
  switch (instruction.op) {
    case Op::add:
      return interpreter.template check<I, I>(
          [](I a, I b) { return overflow_of_sum(a, b, static_cast<I>(to_unsigned(a) + to_unsigned(b))); });
    case Op::subtract:
      return interpreter.template check<I, I>(
          [](I a, I b) { return overflow_of_sum(a, ~b, static_cast<I>(to_unsigned(a) - to_unsigned(b))); });
    case Op::multiply: return interpreter.template check<I, I>([](I a, I b) { return overflow_of_product(a, b); });
    case Op::floor_divide:
      return interpreter.template check<I, I>([](I a, I b) { return overflow_of(b == -1 ? -Index{a} : 0); });
    case Op::negate:
    case Op::abs: return interpreter.template check<I>([](I a) { return overflow_of(-Index{a}); });
    case Op::cast:
      return with_kind<Interpreter, numbers>(instruction.type, [&](auto from) {
        using From = decltype(from);
        const bool narrow = instruction.result_type == DType::int32;
        interpreter.template check<From>(
            [=](From a) { return (narrow ? fits_in<I>(a) : fits_in<Index>(a)) ? no_fault : cast_out_of_range; });
      });
    default:
      if constexpr (Interpreter::has_expensive_ops) {
        if (instruction.op == Op::date_part)
          return interpreter.template check<double>(
              [](double a) { return arithmetic::has_date(a) ? no_fault : no_date; });
        if (instruction.type == DType::int64)
          return interpreter.template check<Index, Index>(
              [](Index, Index b) { return b < 0 ? negative_power : no_fault; });
        interpreter.template check<I, I>([](I a, I b) {
          return b < 0 ? int{negative_power} : overflow_of(arithmetic::power_by_squaring(static_cast<double>(a), b));
        });
      }
  }
}

template <class Interpreter>
KOKKOS_FORCEINLINE_FUNCTION void execute(const Instruction& instruction, Interpreter& interpreter) {
  namespace np = arithmetic;
  if (instruction.checked) check(instruction, interpreter);
  switch (instruction.op) {
    case Op::load:
      return with_kind<Interpreter, any_type>(instruction.type,
                                              [&](auto zero) { interpreter.template load<decltype(zero)>(); });
    case Op::store:
      return with_kind<Interpreter, any_type>(instruction.type,
                                              [&](auto zero) { interpreter.template store<decltype(zero)>(); });
    case Op::constant:
      return with_kind<Interpreter, bools | real_numbers>(
          instruction.type, [&](auto zero) { interpreter.fill(reinterpret<decltype(zero)>(instruction.immediate)); });
    case Op::position: return interpreter.position();
    case Op::cast:
      return with_kind<Interpreter, any_type>(instruction.type, [&](auto from) {
        using From = decltype(from);
        with_kind<Interpreter, any_type>(instruction.result_type, [&](auto to) {
          using To = decltype(to);
          interpreter.template map<From>([](From a) { return convert<To>(a); });
        });
      });
    case Op::where:
      return with_kind<Interpreter, any_type>(instruction.type, [&](auto zero) {
        using T = decltype(zero);
        interpreter.template map<Bool, T, T>([](Bool condition, T a, T b) { return condition != 0 ? a : b; });
      });
    case Op::complex:
      return with_kind<Interpreter, complexes>(instruction.result_type, [&](auto zero) {
        using T = decltype(zero);
        interpreter.template map<Real<T>, Real<T>>([](Real<T> a, Real<T> b) { return T(a, b); });
      });
      MINIAPP_BINARY(add, numbers, static_cast<T>(to_unsigned(a) + to_unsigned(b)));
      MINIAPP_BINARY(subtract, numbers, static_cast<T>(to_unsigned(a) - to_unsigned(b)));
      MINIAPP_BINARY(multiply, numbers, np::multiply(a, b));
      MINIAPP_BINARY(divide, inexact_numbers, np::divide(a, b));
      MINIAPP_UNARY(negate, numbers, np::negate(a));
      MINIAPP_UNARY(abs, numbers, np::abs(a));
      MINIAPP_UNARY(sqrt, inexact_numbers, np::sqrt(a));
      MINIAPP_BINARY(minimum, any_type, np::less(b, a) || is_nan(b) ? b : a);
      MINIAPP_BINARY(maximum, any_type, np::less(a, b) || is_nan(b) ? b : a);
      MINIAPP_BINARY(less, any_type, static_cast<Bool>(np::less(a, b)));
      MINIAPP_BINARY(less_equal, any_type, static_cast<Bool>(np::less(a, b) || a == b));
      MINIAPP_BINARY(equal, any_type, static_cast<Bool>(a == b));
      MINIAPP_BINARY(not_equal, any_type, static_cast<Bool>(a != b));
      MINIAPP_BINARY(bit_and, bitwise_types, static_cast<T>(a & b));
      MINIAPP_BINARY(bit_or, bitwise_types, static_cast<T>(a | b));
      MINIAPP_BINARY(bit_xor, bitwise_types, static_cast<T>(a ^ b));
      MINIAPP_UNARY(invert, bitwise_types, static_cast<T>(std::is_same_v<T, Bool> ? a ^ 1 : ~a));
      MINIAPP_BINARY(shift_left, integers, np::is_shift_out_of_range(b) ? T{0} : static_cast<T>(to_unsigned(a) << b));
      MINIAPP_BINARY(shift_right, integers, a >> (np::is_shift_out_of_range(b) ? T{8 * sizeof(T) - 1} : b));
      MINIAPP_UNARY(floor, floats, std::floor(a));
      MINIAPP_UNARY(ceil, floats, std::ceil(a));
      MINIAPP_UNARY(round, inexact_numbers, np::round(a));
      MINIAPP_UNARY(sign, real_numbers, a > 0 ? T{1} : a < 0 ? T{-1} : a + T{0});
      MINIAPP_UNARY(isnan, inexact_numbers, static_cast<Bool>(is_nan(a)));
      MINIAPP_UNARY(isfinite, inexact_numbers, static_cast<Bool>(is_finite(a)));
      MINIAPP_UNARY(real, complexes, a.real());
      MINIAPP_UNARY(imag, complexes, a.imag());
      MINIAPP_UNARY(conj, complexes, T(a.real(), -a.imag()));
    default:
      if constexpr (Interpreter::has_expensive_ops) {
        std::conditional_t<device::is_gpu, OutOfLineCalls<Interpreter>, Interpreter&> caller{interpreter};
        execute_expensive(instruction, caller);
      }
  }
}

#undef MINIAPP_UNARY
#undef MINIAPP_BINARY

// Storage for one value of any dtype.
struct alignas(16) AnyValue {
  std::uint64_t low;
  std::uint64_t high;
};

}  // namespace miniapp::kernels::expression
