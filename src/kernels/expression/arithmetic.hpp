// NumPy's semantics for the operations that C++ defines differently, or not at all.
#pragma once

#ifdef MINIAPP_BACKEND_HIP  // Random123 marks its functions for the device only under CUDA.
#define R123_USE_SSE 0
#define R123_CUDA_DEVICE __attribute__((host)) __attribute__((device))
#endif
#include <Random123/philox.h>

#include "core/calendar_date.hpp"
#include "kernels/expression/elementary.hpp"
#include "kernels/support/scalar.hpp"

namespace miniapp::kernels::arithmetic {

inline constexpr double pi = 3.141592653589793;

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T negate(T x) {
  return static_cast<T>(-to_unsigned(x));
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T multiply(T a, T b) {
  return static_cast<T>(to_unsigned(a) * to_unsigned(b));
}

// Complex products and quotients are not inlined, so that every interpreter rounds them alike. When GCC 12 vectorises
// them it uses fused multiply-adds, even if contraction is turned off.
template <class R>
MINIAPP_OUT_OF_LINE Kokkos::complex<R> multiply(Kokkos::complex<R> a, Kokkos::complex<R> b) {
  return a * b;
}

// A negligible side is left out, because CUDA's own function can round the largest number up to infinity.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T hypot(T a, T b) {
  constexpr T negligible = T{0x1p-30};
  const T x = std::fabs(a);
  const T y = std::fabs(b);
  return y < x * negligible ? x : x < y * negligible ? y : std::hypot(x, y);
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION Real<T> abs(T x) {
  if constexpr (is_complex_v<T> && !device::is_gpu) {
    return expression::elementary(Op::hypot, x.real(), x.imag());
  } else if constexpr (is_complex_v<T>) {
    return hypot(x.real(), x.imag());
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::fabs(x);
  } else {
    return x < 0 ? negate(x) : x;
  }
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T divide(T a, T b) {
  return a / b;
}

// Divides by Smith's method, which squares nothing and so avoids premature overflow.
template <class R>
MINIAPP_OUT_OF_LINE Kokkos::complex<R> divide(Kokkos::complex<R> a, Kokkos::complex<R> b) {
  using T = Kokkos::complex<R>;
  if (b == T{}) return T(a.real() / abs(b.real()), a.imag() / abs(b.real()));
  // Multiplying both numbers by -i makes the real part of b the larger one.
  if (abs(b.real()) < abs(b.imag())) {
    a = T(a.imag(), -a.real());
    b = T(b.imag(), -b.real());
  }
  const R ratio = b.imag() / b.real();
  const R size = b.real() + b.imag() * ratio;
  return T((a.real() + a.imag() * ratio) / size, (a.imag() - a.real() * ratio) / size);
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION bool less(T a, T b) {
  return (!is_complex_v<T> || (!is_nan(a) && !is_nan(b))) && sorts_before(a, b);
}

// These two complete remainder() and floor_divide() for floats, given rest = std::fmod(a, b).
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T remainder_from(T rest, T b) {
  if (rest == 0) return std::copysign(T{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// floor(a / b) would be wrong where the quotient rounds up to a whole number, as 1 / 0.1 does.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T floor_divide_from(T rest, T a, T b) {
  if (b == 0) return a / b;
  const T quotient = std::rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? T{1} : T{0});
  return quotient == 0 ? std::copysign(T{0}, a / b) : quotient;
}

// The remainder has the sign of the divisor. An integer divisor of 0 gives 0.
template <class T>
KOKKOS_INLINE_FUNCTION T remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    const T rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  } else {
    return remainder_from(std::fmod(a, b), b);
  }
}

template <class T>
KOKKOS_INLINE_FUNCTION T floor_divide(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0 || b == -1) return multiply(a, b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  } else {
    return floor_divide_from(std::fmod(a, b), a, b);
  }
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION bool is_shift_out_of_range(T by) {
  return to_unsigned(by) >= 8 * sizeof(T);
}

// Applies a function of the C++ library to x. A complex x is evaluated in double precision.
template <class T, class OfReal, class OfComplex>
KOKKOS_FORCEINLINE_FUNCTION T call_library(T x, const OfReal& of_real, const OfComplex& of_complex) {
  if constexpr (is_complex_v<T>) {
    const auto z = of_complex(device::complex_math::complex<double>(x.real(), x.imag()));
    return convert<T>(Complex128(z.real(), z.imag()));
  } else {
    return of_real(x);
  }
}

#define MINIAPP_LIBRARY_FUNCTION(name)                                                                 \
  template <class T>                                                                                   \
  KOKKOS_INLINE_FUNCTION T name(T x) {                                                                 \
    return call_library(                                                                               \
        x, [](auto r) { return std::name(r); }, [](auto z) { return device::complex_math::name(z); }); \
  }
MINIAPP_LIBRARY_FUNCTION(sqrt)
MINIAPP_LIBRARY_FUNCTION(log)
MINIAPP_LIBRARY_FUNCTION(log10)
MINIAPP_LIBRARY_FUNCTION(sin)
MINIAPP_LIBRARY_FUNCTION(cos)
MINIAPP_LIBRARY_FUNCTION(tan)
MINIAPP_LIBRARY_FUNCTION(asin)
MINIAPP_LIBRARY_FUNCTION(acos)
MINIAPP_LIBRARY_FUNCTION(atan)
MINIAPP_LIBRARY_FUNCTION(sinh)
MINIAPP_LIBRARY_FUNCTION(cosh)
MINIAPP_LIBRARY_FUNCTION(tanh)
#undef MINIAPP_LIBRARY_FUNCTION

// Returns whether exp(z) is exp(x) * (cos(y) + i sin(y)) without overflow or a special case.
template <class R>
KOKKOS_FORCEINLINE_FUNCTION bool has_polar_exp(Kokkos::complex<R> z) {
  return std::fabs(z.real()) < 700 && is_finite(z.imag());
}

template <class T>
KOKKOS_INLINE_FUNCTION T exp(T x) {
  if constexpr (is_complex_v<T> && !device::is_gpu) {
    if (has_polar_exp(x)) {
      using expression::elementary;
      const auto modulus = elementary<double>(Op::exp, x.real());
      return convert<T>(
          Complex128(modulus * elementary<double>(Op::cos, x.imag()), modulus * elementary<double>(Op::sin, x.imag())));
    }
  }
  return call_library(
      x, [](auto r) { return std::exp(r); }, [](auto z) { return device::complex_math::exp(z); });
}

template <class T>
KOKKOS_INLINE_FUNCTION T sinc(T x) {
  const T angle = x * static_cast<Real<T>>(pi);
  return x == T{} ? T(1) : divide(sin(angle), angle);
}

// Rounds to the nearest whole number, with ties to even.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T round(T x) {
  if constexpr (is_complex_v<T>) {
    return T(std::rint(x.real()), std::rint(x.imag()));
  } else {
    return std::rint(x);
  }
}

template <class T>
KOKKOS_INLINE_FUNCTION T power_by_squaring(T base, Index exponent) {
  T result(1);
  for (; exponent > 0; exponent /= 2, base = multiply(base, base)) {
    if (exponent % 2 == 1) result = multiply(result, base);
  }
  return result;
}

template <class T>
KOKKOS_INLINE_FUNCTION T power(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return power_by_squaring(a, b);
  } else if constexpr (is_complex_v<T>) {
    if (b.imag() == 0 && abs(b.real()) < 100 && b.real() == std::rint(b.real())) {
      const T integer_power = power_by_squaring(a, static_cast<Index>(abs(b.real())));
      return b.real() < 0 ? divide(T(1), integer_power) : integer_power;
    }
    if (a == T{} && b.real() > 0) return T{};
    return convert<T>(exp(multiply(convert<Complex128>(b), log(convert<Complex128>(a)))));
  } else {
    return std::pow(a, b);
  }
}

KOKKOS_INLINE_FUNCTION bool has_date(double seconds) { return std::fabs(seconds) < CalendarDate::max_seconds; }

// `code` is a date_code().
MINIAPP_OUT_OF_LINE Index date_part(double seconds, double code) {
  const auto bits = static_cast<Index>(code);
  return CalendarDate(bits >> 6, has_date(seconds) ? seconds : 0, static_cast<Calendar>(bits >> 3 & 7))
      .part(static_cast<DatePart>(bits & 7));
}

struct TwoUniforms {
  double first;
  double second;
};

// Returns two numbers in [0, 1) with 53 random bits each. They come from the counter-based generator Philox4x32-10, and
// so depend only on the arguments.
KOKKOS_INLINE_FUNCTION TwoUniforms random_pair(Index seed, Index index, std::uint32_t stream) {
  const auto low = [](Index n) { return static_cast<std::uint32_t>(n); };
  const auto high = [](Index n) { return static_cast<std::uint32_t>(to_unsigned(n) >> 32U); };
  const auto unit = [](std::uint64_t upper, std::uint64_t lower) {
    return static_cast<double>(static_cast<Index>((upper << 32U | lower) >> 11U)) * 0x1p-53;
  };
  const philox4x32_ctr_t bits = philox4x32_R(10, {{low(index), high(index), stream, 0}}, {{low(seed), high(seed)}});
  return {unit(bits.v[0], bits.v[1]), unit(bits.v[2], bits.v[3])};
}

KOKKOS_INLINE_FUNCTION double uniform(Index seed, Index index) { return random_pair(seed, index, 0).first; }

// Returns a standard normal deviate, by the Box-Muller transform.
KOKKOS_INLINE_FUNCTION double normal(Index seed, Index index) {
  const TwoUniforms u = random_pair(seed, index, 1);
#ifdef MINIAPP_GPU
  return std::sqrt(-2 * std::log(1 - u.first)) * std::cos(2 * pi * u.second);
#else
  using expression::elementary;
  return std::sqrt(-2 * elementary(Op::log, 1 - u.first)) * elementary(Op::cos, 2 * pi * u.second);
#endif
}

}  // namespace miniapp::kernels::arithmetic
