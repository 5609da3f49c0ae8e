#include "kernels/expression/elementary.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/support/simd.hpp"

// SLEEF's "finz" functions choose their method for each lane. Its others choose one for the whole vector, which would
// make a result depend on its neighbours.
#if defined(MINIAPP_SLEEF) && defined(__AVX512F__)
#define MINIAPP_SLEEF_FLOAT(name, accuracy) Sleef_finz_##name##f16_##accuracy##avx512f
#define MINIAPP_SLEEF_DOUBLE(name, accuracy) Sleef_finz_##name##d8_##accuracy##avx512f
#elif defined(MINIAPP_SLEEF) && defined(__AVX2__) && defined(__FMA__)
#define MINIAPP_SLEEF_FLOAT(name, accuracy) Sleef_finz_##name##f8_##accuracy##avx2
#define MINIAPP_SLEEF_DOUBLE(name, accuracy) Sleef_finz_##name##d4_##accuracy##avx2
#endif

#ifdef MINIAPP_SLEEF_FLOAT
#include <sleef.h>
#endif

namespace miniapp::kernels::expression {
namespace {

#ifdef __FMA__
constexpr bool has_fma = true;
#else
constexpr bool has_fma = false;
#endif

template <class T>
struct ElementaryCall {
  const T* a;
  const T* b;
  T* out;
  Index count;

  template <class OfPacks>
  void on_packs(const OfPacks& function) const {
    Index i = 0;
    for (; i + pack_width<T> <= count; i += pack_width<T>)
      store_pack<T>(function(load_pack<T>(a + i), load_pack<T>(b + i)), out + i);
    if (i == count) return;
    Pack<T> x = Pack<T>{} + 1;
    Pack<T> y = x;
    for (Index lane = 0; i + lane < count; ++lane) {
      x[lane] = a[i + lane];
      y[lane] = b[i + lane];
    }
    const Pack<T> last = function(x, y);
    for (Index lane = 0; i + lane < count; ++lane) out[i + lane] = last[lane];
  }

  // Where the squares can neither overflow nor underflow, the hypotenuse takes a root and one step of Newton's method
  // on the exact residual. That is as accurate as SLEEF's function, which scales every argument and takes twice as
  // long.
  static bool is_moderate(T x, T y) {
    constexpr T limit = static_cast<T>(sizeof(T) == 4 ? 0x1p40 : 0x1p400);
    const T sum = std::fabs(x) + std::fabs(y);
    return has_fma & (sum > 1 / limit) & (sum < limit);
  }
  static T fast_hypot(T a, T b) {
    const T x = std::fabs(a) < std::fabs(b) ? b : a;
    const T y = std::fabs(a) < std::fabs(b) ? a : b;
    const T root = std::sqrt(std::fma(x, x, y * y));
    const T square = root * root;
    const T x_square = x * x;
    const T excess = std::fma(-y, y, square - x_square) + std::fma(root, root, -square) - std::fma(x, x, -x_square);
    return root - excess / (2 * root);
  }
  bool try_hypot() const {
    int are_moderate = 1;
    for (Index i = 0; i < count; ++i) are_moderate &= is_moderate(a[i], b[i]) ? 1 : 0;
    if (are_moderate == 0) return false;
    const ElementaryCall local = *this;
#pragma omp simd
    for (Index i = 0; i < local.count; ++i) local.out[i] = fast_hypot(local.a[i], local.b[i]);
    return true;
  }
  // A result must not depend on whether its neighbours are moderate.
  void prefer_fast_hypot() const {
#pragma omp simd
    for (Index i = 0; i < count; ++i) out[i] = is_moderate(a[i], b[i]) ? fast_hypot(a[i], b[i]) : out[i];
  }

  // Some of SLEEF's functions overflow a little too early, so their infinite results are computed again.
  template <class OfNumbers>
  void check_overflows(const OfNumbers& function) const {
    int overflows = 0;
    for (Index i = 0; i < count; ++i) overflows |= std::fabs(out[i]) == INFINITY ? 1 : 0;
    for (Index i = 0; overflows != 0 && i < count; ++i) {
      if (std::isinf(out[i])) out[i] = function(a[i], b[i]);
    }
  }
};

// The arguments after `accuracy` are those of the function: x, or x and y.
#ifdef MINIAPP_SLEEF_FLOAT
#define MINIAPP_APPLY(name, accuracy, ...)                      \
  call.on_packs([](Pack<T> x, [[maybe_unused]] Pack<T> y) {     \
    if constexpr (std::is_same_v<T, float>) {                   \
      return MINIAPP_SLEEF_FLOAT(name, accuracy)(__VA_ARGS__);  \
    } else {                                                    \
      return MINIAPP_SLEEF_DOUBLE(name, accuracy)(__VA_ARGS__); \
    }                                                           \
  })
#else
#define MINIAPP_APPLY(name, accuracy, ...)                      \
  std::transform(call.a, call.a + call.count, call.b, call.out, \
                 [](T x, [[maybe_unused]] T y) { return std::name(__VA_ARGS__); })
#endif

template <class T>
void apply_function(Op op, const ElementaryCall<T>& call) {
  switch (op) {
    case Op::exp: MINIAPP_APPLY(exp, u10, x); return;
    case Op::expm1: MINIAPP_APPLY(expm1, u10, x); return;
    case Op::log: MINIAPP_APPLY(log, u10, x); return;
    case Op::log2: MINIAPP_APPLY(log2, u10, x); return;
    case Op::log10: MINIAPP_APPLY(log10, u10, x); return;
    case Op::sin: MINIAPP_APPLY(sin, u10, x); return;
    case Op::cos: MINIAPP_APPLY(cos, u10, x); return;
    case Op::tan: MINIAPP_APPLY(tan, u10, x); return;
    case Op::arcsin: MINIAPP_APPLY(asin, u10, x); return;
    case Op::arccos: MINIAPP_APPLY(acos, u10, x); return;
    case Op::arctan: MINIAPP_APPLY(atan, u10, x); return;
    case Op::arctan2: MINIAPP_APPLY(atan2, u10, x, y); return;
    case Op::tanh: MINIAPP_APPLY(tanh, u10, x); return;
    case Op::cbrt: MINIAPP_APPLY(cbrt, u10, x); return;
    case Op::erf: MINIAPP_APPLY(erf, u10, x); return;
    case Op::hypot:
      if (call.try_hypot()) return;
      MINIAPP_APPLY(hypot, u05, x, y);
      return call.prefer_fast_hypot();
    case Op::power: MINIAPP_APPLY(pow, u10, x, y); return call.check_overflows([](T x, T y) { return std::pow(x, y); });
    case Op::log1p:
      MINIAPP_APPLY(log1p, u10, x);
      return call.check_overflows([](T x, T /*y*/) { return std::log1p(x); });
    case Op::sinh: MINIAPP_APPLY(sinh, u10, x); return call.check_overflows([](T x, T /*y*/) { return std::sinh(x); });
    case Op::cosh: MINIAPP_APPLY(cosh, u10, x); return call.check_overflows([](T x, T /*y*/) { return std::cosh(x); });
    default: {  // This is sinc.
      const auto pi = static_cast<T>(M_PI);
      for (Index i = 0; i < call.count; ++i) call.out[i] = call.a[i] * pi;
      apply_function<T>(Op::sin, {call.out, call.out, call.out, call.count});
      for (Index i = 0; i < call.count; ++i) call.out[i] = call.a[i] == 0 ? 1 : call.out[i] / (call.a[i] * pi);
    }
  }
}

#undef MINIAPP_APPLY

}  // namespace

void apply_elementary(Op op, const float* a, const float* b, float* out, Index count) {
  apply_function<float>(op, {a, b, out, count});
}

void apply_elementary(Op op, const double* a, const double* b, double* out, Index count) {
  apply_function<double>(op, {a, b, out, count});
}

}  // namespace miniapp::kernels::expression

std::string miniapp::kernels::describe_math_library() {
#ifdef MINIAPP_SLEEF_FLOAT
  return "SLEEF " + std::to_string(SLEEF_VERSION_MAJOR) + "." + std::to_string(SLEEF_VERSION_MINOR) + "\n";
#else
  return {};
#endif
}
