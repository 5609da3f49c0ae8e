// Holds the functions of an expression to the C library in extended precision, and the interpreters to each other.
#include <cmath>
#include <limits>

#include "kernels/expression/program.hpp"
#include "support/support.hpp"

namespace miniapp::test {
namespace {

using kernels::Op;

Numbers apply_op(Op op, int arity, const Numbers& a, const Numbers& b, DType dtype, Variant variant) {
  using kernels::no_slot;
  const Shape shape{length(a)};
  const Array out = poisoned(dtype, shape);
  const kernels::Slot second = arity == 2 ? 1 : no_slot;
  kernels::evaluate(executor(),
                    {shape,
                     {{Op::load, dtype, dtype, no_slot, no_slot, no_slot, 0, false, 0},
                      {Op::load, dtype, dtype, no_slot, no_slot, no_slot, 1, false, 1},
                      {op, dtype, dtype, 0, second, no_slot, 2},
                      {Op::store, dtype, dtype, 2, no_slot, no_slot, no_slot, false, 2}},
                     {upload(a, dtype, shape), upload(b, dtype, shape), out}},
                    variant);
  return download(out);
}

// Returns every pair of some awkward numbers, then ordinary ones, and then numbers of any magnitude.
template <class T>
std::pair<Numbers, Numbers> argument_pairs() {
  using Limits = std::numeric_limits<T>;
  const T overflows_exp = std::log(Limits::max()) + T{0.5};
  const std::vector<T> awkward{0,
                               -T{0},
                               1,
                               -1,
                               2,
                               3,
                               T{0.1},
                               T{1e22},
                               overflows_exp,
                               -overflows_exp,
                               Limits::min(),
                               Limits::max(),
                               Limits::lowest(),
                               Limits::infinity(),
                               -Limits::infinity(),
                               Limits::quiet_NaN()};
  std::pair<Numbers, Numbers> pairs;
  for (const T a : awkward) {
    for (const T b : awkward) {
      pairs.first.emplace_back(a);
      pairs.second.emplace_back(b);
    }
  }
  Random random(1);
  for (int i = 0; i < 3001; ++i) {
    const Index reach = i < 2000 ? 5 : Limits::max_exponent - 30;
    for (Numbers* list : {&pairs.first, &pairs.second})
      list->emplace_back(static_cast<T>(std::ldexp(random.number(), static_cast<int>(random.between(-reach, reach)))));
  }
  return pairs;
}

template <class T>
void check_functions(DType dtype) {
  using Exact = long double;
  struct Function {
    Op op;
    Exact (*of_one)(Exact);
    Exact (*of_two)(Exact, Exact) = nullptr;
  };
  const auto [a, b] = argument_pairs<T>();
  // SLEEF is within 1 ulp, but the C library and CUDA are up to 4 ulp off for some functions.
  const double ulps = kernels::describe_math_library().empty() ? 4 : 1;
  for (const Function& f : std::vector<Function>{{Op::exp, expl},
                                                 {Op::expm1, expm1l},
                                                 {Op::log, logl},
                                                 {Op::log2, log2l},
                                                 {Op::log10, log10l},
                                                 {Op::log1p, log1pl},
                                                 {Op::sin, sinl},
                                                 {Op::cos, cosl},
                                                 {Op::tan, tanl},
                                                 {Op::arcsin, asinl},
                                                 {Op::arccos, acosl},
                                                 {Op::arctan, atanl},
                                                 {Op::sinh, sinhl},
                                                 {Op::cosh, coshl},
                                                 {Op::tanh, tanhl},
                                                 {Op::cbrt, cbrtl},
                                                 {Op::erf, erfl},
                                                 {Op::power, nullptr, powl},
                                                 {Op::arctan2, nullptr, atan2l},
                                                 {Op::hypot, nullptr, hypotl}}) {
    SCOPED_TRACE(fmt::format("operation {} on {}", static_cast<int>(f.op), name_of(dtype)));
    const int arity = f.of_one != nullptr ? 1 : 2;
    const Numbers got = apply_op(f.op, arity, a, b, dtype, Variant::plain);
    for (const Variant variant : variants()) EXPECT_TRUE(near(apply_op(f.op, arity, a, b, dtype, variant), got, 0));
    for (std::size_t i = 0; i < a.size(); ++i) {
      const auto want = static_cast<T>(arity == 1 ? f.of_one(a[i].real()) : f.of_two(a[i].real(), b[i].real()));
      const double tolerance =
          std::isfinite(want) ? ulps * (std::abs(want) * epsilon(dtype) + std::numeric_limits<T>::denorm_min()) : 0;
      const testing::AssertionResult is_near = near({got[i]}, {want}, tolerance);
      EXPECT_TRUE(is_near) << a[i].real() << ", " << b[i].real();
      if (!is_near) break;
    }
  }
  for (const Op op : {Op::remainder, Op::floor_divide, Op::sinc}) {
    const int arity = op == Op::sinc ? 1 : 2;
    EXPECT_TRUE(
        near(apply_op(op, arity, a, b, dtype, kernels::tuned), apply_op(op, arity, a, b, dtype, Variant::plain), 0));
  }
}

TEST(Functions, AreAccurateOverTheirWholeRangeAndAlikeInEveryVariant) {
  check_functions<float>(DType::float32);
  check_functions<double>(DType::float64);
}

// These quotients round up to a whole number, though the true ones are just below it.
TEST(Functions, ARemainderIsExactWhereTheQuotientRounds) {
  Numbers multiples;
  Numbers want;
  for (int i = 1; i <= 128; ++i) want.emplace_back(std::fmod(multiples.emplace_back(i).real(), 0.1));
  EXPECT_TRUE(near(apply_op(Op::remainder, 2, multiples, Numbers(128, 0.1), DType::float64, kernels::tuned), want, 0));
}

TEST(Functions, BroadcastsOfShortRowsSpanManyBlocks) {
  EXPECT_TRUE(holds(R"yaml(
  - generate: {shape: [3001, 3], dims: [i, k], arrays: {p: 7 * i + k, want: 7 * i + k - 10 * k + 7 * i + 1 + 7 * i + 2 - k}}
  - generate: {shape: [3], dims: [k], arrays: {c: 10 * k}}
  - compute: {r: "p - c + p[:, 1][:, None] + p[:, ::-1]"}
  - expect: {in: r, equals: want})yaml"));
}

}  // namespace
}  // namespace miniapp::test
