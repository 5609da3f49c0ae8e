// The arithmetic that the marching covariance kernels share.
//
// Those kernels march down the rows. In each input row they compute the moments of the cells that a window covers
// there. They keep the moments of the last few rows in a ring buffer, and merge the ring into a result. Both steps take
// two passes, the first for the mean and the second for the deviations from it, and no term is ever removed from a
// running sum. The array's own precision is therefore enough: a constant offset or a bright pixel outside the window
// costs no accuracy, and a variance is a sum of squares, so it is never negative.
#pragma once

#include "kernels/covariance/job.hpp"

namespace miniapp::kernels::covariance_field {

// T is the bands' type. V is one real number of T's precision or, on a CPU, a pack of them for neighbouring columns. A
// real band has one component, and a complex band has two.
//
// The moments of a group of cells are size() values of V, in this order:
// - the sums of the products of deviations, on and above the diagonal;
// - if `Centered`, each component's origin (the value of one of the cells), then each mean's offset from its origin.
template <class T, class V, int Bands, bool Centered>
class CovarianceMoments {
 public:
  using R = Real<T>;
  static constexpr int reals_per_band = is_complex_v<T> ? 2 : 1;

  KOKKOS_FORCEINLINE_FUNCTION constexpr int bands() const { return Bands; }
  KOKKOS_FORCEINLINE_FUNCTION constexpr int components() const { return bands() * reals_per_band; }
  KOKKOS_FORCEINLINE_FUNCTION constexpr int size() const { return products() + (Centered ? 2 * components() : 0); }

  // Computes the moments of a group of `cells` cells, where cell(k, p) is component p of cell k.
  template <class Cell>
  KOKKOS_FORCEINLINE_FUNCTION void from_cells(int cells, const Cell& cell, V* moments) const {
    V origin[max_components] = {};
    V offset[max_components] = {};
    if constexpr (Centered) {
      for_each_component([&](int p) { origin[p] = cell(cells / 2, p); });
      MINIAPP_UNROLL_ON_GPU
      for (int k = 0; k < cells; ++k) for_each_component([&](int p) { offset[p] += cell(k, p) - origin[p]; });
      for_each_component([&](int p) { offset[p] *= R{1} / static_cast<R>(cells); });
    }

    V sums[max_products];
    for_each_product([&](int m) { sums[m] = V{}; });
    MINIAPP_UNROLL_ON_GPU
    for (int k = 0; k < cells; ++k) {
      V deviation[max_components];
      for_each_component([&](int p) { deviation[p] = Centered ? cell(k, p) - origin[p] - offset[p] : cell(k, p); });
      add_products(deviation, deviation, sums);
    }
    for_each_product([&](int m) { moments[m] = sums[m]; });
    if constexpr (Centered) {
      for_each_component([&](int p) {
        moments[origin_index(p)] = origin[p];
        moments[offset_index(p)] = offset[p];
      });
    }
  }

  // Merges `groups` groups of `cells` cells each, where group(k) gives the moments of group k. Then calls put(i, j,
  // real, imaginary) for every entry of the covariance matrix.
  template <class Group, class Put>
  KOKKOS_FORCEINLINE_FUNCTION void merge(int groups, int cells, const Group& group, R ddof, const Put& put) const {
    const V count = V{} + static_cast<R>(groups * cells);
    V sums[max_products];
    for_each_product([&](int m) { sums[m] = V{}; });
    if constexpr (Centered) add_between_group_term(groups, cells, group, sums);
    MINIAPP_UNROLL_ON_GPU
    for (int k = 0; k < groups; ++k) for_each_product([&](int m) { sums[m] += group(k)[m]; });

    put_matrix(sums, count > ddof ? R{1} / (count - ddof) : V{} + static_cast<R>(not_a_number), put);
  }

  // Calls put(i, j, real, imaginary) for every entry of the matrix of the sums of products times `scale`.
  template <class Put>
  KOKKOS_FORCEINLINE_FUNCTION void put_matrix(const V* sums, V scale, const Put& put) const {
    for_each_pair([&](int i, int j, int m) {
      const V real = sums[m] * scale;
      const V imaginary = is_complex_v<T> && i != j ? sums[m + 1] * scale : V{};
      put(i, j, real, imaginary);
      if (i != j) put(j, i, real, -imaginary);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION constexpr int products() const {
    return is_complex_v<T> ? bands() * bands() : bands() * (bands() + 1) / 2;
  }
  KOKKOS_FORCEINLINE_FUNCTION constexpr int origin_index(int p) const { return products() + p; }
  KOKKOS_FORCEINLINE_FUNCTION constexpr int offset_index(int p) const { return products() + components() + p; }

  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void unrolled_for(int n, const Body& body) {
    MINIAPP_UNROLL
    for (int i = 0; i < n; ++i) body(i);
  }
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_component(const Body& body) const {
    unrolled_for(components(), body);
  }
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_product(const Body& body) const {
    unrolled_for(products(), body);
  }

  // Calls body(i, j, m) for i <= j, where m is the index of the product of bands i and j among the moments. For complex
  // bands with i < j, the imaginary part is at m + 1.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_pair(const Body& body) const {
    int m = 0;
    unrolled_for(bands(), [&](int i) {
      unrolled_for(bands(), [&](int j) {
        if (j < i) return;
        body(i, j, m);
        m += i == j ? 1 : reals_per_band;
      });
    });
  }

  // Adds a_i * conj(b_j) to the sum of each pair i <= j.
  KOKKOS_FORCEINLINE_FUNCTION void add_products(const V* a, const V* b, V* sums) const {
    for_each_pair([&](int i, int j, int m) {
      sums[m] += a[i * reals_per_band] * b[j * reals_per_band];
      if constexpr (is_complex_v<T>) {
        sums[m] += a[2 * i + 1] * b[2 * j + 1];
        if (i == j) return;
        sums[m + 1] += a[2 * i + 1] * b[2 * j];
        sums[m + 1] -= a[2 * i] * b[2 * j + 1];
      }
    });
  }

 private:
  static constexpr int max_components = Bands * reals_per_band;
  static constexpr int max_products = Bands * Bands;

  // Computes the between-group term, the sum over k of n_k * (m_k - m) * conj(m_k - m), where group k has n_k cells and
  // mean m_k, and m is the mean of all cells. `sums` must be zero on entry.
  template <class Group>
  KOKKOS_FORCEINLINE_FUNCTION void add_between_group_term(int groups, int cells, const Group& group, V* sums) const {
    V origin[max_components];
    V offset[max_components] = {};
    for_each_component([&](int p) { origin[p] = group(groups / 2)[origin_index(p)]; });
    const auto mean = [&](int k, int p) { return group(k)[origin_index(p)] - origin[p] + group(k)[offset_index(p)]; };

    MINIAPP_UNROLL_ON_GPU
    for (int k = 0; k < groups; ++k) for_each_component([&](int p) { offset[p] += mean(k, p); });
    const V inverse_count = V{} + R{1} / static_cast<R>(groups);
    for_each_component([&](int p) { offset[p] *= inverse_count; });
    MINIAPP_UNROLL_ON_GPU
    for (int k = 0; k < groups; ++k) {
      V deviation[max_components];
      for_each_component([&](int p) { deviation[p] = mean(k, p) - offset[p]; });
      add_products(deviation, deviation, sums);
    }
    for_each_product([&](int m) { sums[m] *= static_cast<R>(cells); });
  }
};

// Returns the real part of a complex value for even p and its imaginary part for odd p. A real value is returned as it
// is.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION Real<T> component_of(T value, [[maybe_unused]] int p) {
  if constexpr (is_complex_v<T>) {
    return p % 2 == 0 ? value.real() : value.imag();
  } else {
    return value;
  }
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T from_components(Real<T> real, [[maybe_unused]] Real<T> imaginary) {
  if constexpr (is_complex_v<T>) {
    return T(real, imaginary);
  } else {
    return real;
  }
}

}  // namespace miniapp::kernels::covariance_field
