// The folds that the tuned kernels of a moving window use.
#pragma once

#include "kernels/support/folds.hpp"

namespace miniapp::kernels::windows {

// Only the minimum or only the maximum of real numbers, in their own type. This State is a half or a quarter of that of
// MinMax, and so takes that share of the time.
template <class T, Statistic Which>
struct Extremum : Fold<T> {
  struct State {
    T value;
  };

  // V is T or, on a CPU, a pack of them.
  template <class V>
  KOKKOS_FORCEINLINE_FUNCTION V merge_values(V a, V b) const {
    const V extremum = (Which == Statistic::max ? a < b : b < a) ? b : a;
    const V deciding = this->skip_nan ? a : b;
    return deciding != deciding ? b : extremum;  // NOLINT(misc-redundant-expression)
  }

  KOKKOS_FORCEINLINE_FUNCTION State identity() const {
    if constexpr (std::is_integral_v<T>) {
      constexpr auto largest = static_cast<T>(~std::make_unsigned_t<T>{} >> 1U);
      return {Which == Statistic::max ? -largest - 1 : largest};
    } else {
      return {static_cast<T>(this->skip_nan ? not_a_number : Which == Statistic::max ? -infinity : infinity)};
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION State state_of(T x, T /*position*/) const { return {x}; }
  KOKKOS_FORCEINLINE_FUNCTION State merge(const State& a, const State& b) const {
    return {merge_values(a.value, b.value)};
  }

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_statistic(const Visit& visit) const {
    visit(Which, [](const State& s) { return s.value; });
  }
};

// Calls `use` with each of the folds that together give the results of a pass over an input of `dtype`.
template <class Use>
void with_window_folds(const FoldPass& fold_pass, DType dtype, const Use& use) {
  const auto with_extrema = [&](auto zero) {
    using T = decltype(zero);
    const Fold<T> options{fold_pass.skip_nan, 0, 0};
    if (fold_pass.results.count(Statistic::min) > 0) use(Extremum<T, Statistic::min>{options});
    if (fold_pass.results.count(Statistic::max) > 0) use(Extremum<T, Statistic::max>{options});
  };
  with_fold<false>(fold_pass, [&](auto fold) {
    if constexpr (std::is_same_v<decltype(fold), MinMax<double>>) {
      dtype == DType::float32 ? with_extrema(float{}) : with_extrema(double{});
    } else if constexpr (std::is_same_v<decltype(fold), MinMax<Index>>) {
      dtype == DType::int64 ? with_extrema(Index{}) : with_extrema(std::int32_t{});
    } else {
      use(fold);
    }
  });
}

}  // namespace miniapp::kernels::windows
