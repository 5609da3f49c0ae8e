// Batcher's sorting networks, which do not branch on the values. V is a number or, on a CPU, a
// pack of numbers.
#pragma once

#include "kernels/support/scalar.hpp"

namespace miniapp::kernels {

// min_of() and max_of() may return either argument if one is NaN. Their callers track NaNs separately.
template <class V>
KOKKOS_FORCEINLINE_FUNCTION V min_of(V a, V b) {
#ifdef MINIAPP_DEVICE_CODE
  return fmin(a, b);
#else
  return a < b ? a : b;
#endif
}

template <class V>
KOKKOS_FORCEINLINE_FUNCTION V max_of(V a, V b) {
#ifdef MINIAPP_DEVICE_CODE
  return fmax(a, b);
#else
  return b < a ? a : b;
#endif
}

// A list whose length is part of its type. The networks on such lists unroll completely, so the compiler can drop the
// comparisons that a median does not need.
template <class V, int N>
struct ValueList {
  V at[std::size_t{greater(N, 1)}];

  // Returns `Count` values, `Step` apart, starting at `First`.
  template <int First, int Step, int Count = (N - First + Step - 1) / Step>
  KOKKOS_FORCEINLINE_FUNCTION ValueList<V, Count> slice() const {
    ValueList<V, Count> part = {};
    MINIAPP_UNROLL
    for (int i = 0; i < Count; ++i) part.at[i] = at[First + i * Step];
    return part;
  }
};

// Merges two sorted lists by Batcher's odd-even merge.
template <class V, int A, int B>
KOKKOS_FORCEINLINE_FUNCTION ValueList<V, A + B> odd_even_merge(const ValueList<V, A>& a, const ValueList<V, B>& b) {
  if constexpr (A == 0) {
    return b;
  } else if constexpr (B == 0) {
    return a;
  } else if constexpr (A + B == 2) {
    return {{min_of(a.at[0], b.at[0]), max_of(a.at[0], b.at[0])}};
  } else {
    constexpr int odds = A / 2 + B / 2;
    constexpr int evens = A + B - odds;
    constexpr int pairs = lesser(odds, evens - 1);
    const ValueList<V, evens> even = odd_even_merge(a.template slice<0, 2>(), b.template slice<0, 2>());
    const ValueList<V, odds> odd = odd_even_merge(a.template slice<1, 2>(), b.template slice<1, 2>());
    ValueList<V, A + B> all;
    all.at[0] = even.at[0];
    all.at[A + B - 1] = evens == odds ? odd.at[odds - 1] : even.at[evens - 1];
    MINIAPP_UNROLL
    for (int i = 0; i < pairs; ++i) {
      all.at[2 * i + 1] = min_of(odd.at[i], even.at[i + 1]);
      all.at[2 * i + 2] = max_of(odd.at[i], even.at[i + 1]);
    }
    return all;
  }
}

template <class V, int N>
KOKKOS_FORCEINLINE_FUNCTION ValueList<V, N> sorted(const ValueList<V, N>& values) {
  if constexpr (N == 1) {
    return values;
  } else {
    return odd_even_merge(sorted(values.template slice<0, 1, N / 2>()), sorted(values.template slice<N / 2, 1>()));
  }
}

}  // namespace miniapp::kernels
