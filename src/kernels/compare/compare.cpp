#include "kernels/compare/compare.hpp"

#include <KokkosBlas1_nrminf.hpp>

#include "device/kokkos_kernels.hpp"
#include "kernels/support/operand.hpp"

namespace miniapp::kernels {
namespace {

constexpr Index norm_chunk = Index{1} << 20;

KOKKOS_INLINE_FUNCTION double magnitude(Complex128 z) {
  return z.imag() == 0 ? std::fabs(z.real()) : std::hypot(z.real(), z.imag());
}

// Returns |got - want| for an element that does not match, and 0 for one that does.
struct MismatchDistance {
  Operand got;
  Operand want;
  Tolerance tolerance;
  bool integers;

  KOKKOS_FUNCTION double operator()(Index i) const {
    const auto wanted = want.read<Complex128>(i);
    double distance = 0;
    if (integers) {
      const auto a = got.read<Index>(i);
      const auto b = want.read<Index>(i);
      distance =
          static_cast<double>(static_cast<std::uint64_t>(greater(a, b)) - static_cast<std::uint64_t>(lesser(a, b)));
    } else {
      const auto value = got.read<Complex128>(i);
      if (value == wanted || (is_nan(value) && is_nan(wanted))) return 0;
      if (!is_finite(value) || !is_finite(wanted)) return tolerance.finite_only ? 0 : infinity;
      distance = magnitude(value - wanted);
    }
    return distance <= tolerance.absolute + tolerance.relative * magnitude(wanted) ? 0 : distance;
  }
};

// Returns the magnitude of an element. A NaN counts as 0, and an infinity as `of_infinity`.
struct ElementMagnitude {
  Operand array;
  double of_infinity;

  KOKKOS_FUNCTION double operator()(Index i) const {
    const auto value = array.read<Complex128>(i);
    return is_finite(value) ? magnitude(value) : is_nan(value) ? 0 : of_infinity;
  }
};

// Returns the infinity norm of value(0), ..., value(n - 1). It works in chunks, so it needs no vector of length n.
template <class Value>
double infinity_norm(const Executor& exec, Index n, const Value& value) {
  const Array workspace = device::temporary(exec, DType::float64, {std::min(n, norm_chunk)});
  double norm = 0;
  for (Index first = 0; first < n; first += norm_chunk) {
    const View<double*> part = device::view<double*>(workspace, std::min(norm_chunk, n - first));
    device::for_each(
        exec, "miniapp::compare::magnitudes", device::extent(part, 0),
        KOKKOS_LAMBDA(Index i) { part(i) = value(first + i); });
    device::call_kokkos_kernels(
        exec, [&](const auto&... instance) { norm = std::max(norm, KokkosBlas::nrminf(instance..., part)); });
  }
  return norm;
}

}  // namespace

Mismatch compare(const Executor& exec, const Array& got, const Array& want, Tolerance tolerance) {
  const MismatchDistance distance_of{Operand(got), Operand(want), tolerance,
                                     !is_inexact(promote(got.dtype, want.dtype))};
  Mismatch mismatch;
  device::reduce(
      exec, "miniapp::compare::count", got.size(),
      KOKKOS_LAMBDA(Index i, Index & count) { count += distance_of(i) > 0 ? 1 : 0; },
      Kokkos::Sum<Index>(mismatch.count));
  if (mismatch.count == 0) return mismatch;
  device::reduce(
      exec, "miniapp::compare::first", got.size(),
      KOKKOS_LAMBDA(Index i, Index & first) {
        if (i < first && distance_of(i) > 0) first = i;
      },
      Kokkos::Min<Index>(mismatch.first));
  mismatch.max_error = infinity_norm(exec, got.size(), distance_of);
  return mismatch;
}

double largest_finite(const Executor& exec, const Array& array) {
  return infinity_norm(exec, array.size(), ElementMagnitude{Operand(array), 0});
}

double largest_magnitude(const Executor& exec, const Array& array) {
  return infinity_norm(exec, array.size(), ElementMagnitude{Operand(array), infinity});
}

double largest_overflow(const Executor& exec, const Array& sums, const Array& estimates, double scale) {
  const Operand sum(sums);
  const auto estimate = device::view<const double*>(estimates, estimates.size());
  const double half_range = sums.dtype == DType::int32 ? 0x1p31 : 0x1p63;
  double largest = 0;
  device::reduce(
      exec, "miniapp::compare::overflow", sums.size(),
      KOKKOS_LAMBDA(Index i, double& partial) {
        const double value = scale * estimate(i);
        if (std::fabs(value - sum.read<double>(i)) > half_range) partial = greater(partial, std::fabs(value));
      },
      Kokkos::Max<double>(largest));
  return std::max(largest, 0.0);
}

Index comparison_workspace_bytes(Index elements) { return std::min(elements, norm_chunk) * Index{sizeof(double)}; }

}  // namespace miniapp::kernels
