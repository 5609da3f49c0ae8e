// Applies one factor of a separable stencil on a GPU. A thread computes a run of consecutive results from a sliding
// window of registers, so it loads a cell once for the run instead of once for each tap.
#pragma once

#include "device/loop.hpp"
#include "kernels/stencil/pass.hpp"

namespace miniapp::kernels::stencil {

// A factor whose length is known only at run time. Its weights are applied a chunk at a time.
template <class R>
struct DynamicWeights {
  View<const R*> weights;
  bool are_equal;

  // Adds weights(k) * cell(j + k) to sums[j], for all j and k.
  template <int RunLength, class T, class Cell>
  KOKKOS_FORCEINLINE_FUNCTION void slide(const Cell& cell, T (&sums)[RunLength]) const {
    constexpr int chunk = lesser(RunLength + 1, 9);  // The chunk is odd, because most windows are.
    const int taps = static_cast<int>(weights.extent(0));
    if (are_equal && taps >= RunLength) return slide_box(cell, sums);
    T registers[RunLength + chunk - 1];
    MINIAPP_UNROLL
    for (int j = 0; j < RunLength - 1; ++j) registers[j] = cell(j);
    for (int first = 0; first < taps; first += chunk) {
      MINIAPP_UNROLL
      for (int k = 0; k < chunk; ++k)
        registers[RunLength - 1 + k] = first + k < taps ? cell(RunLength - 1 + first + k) : T{};
      MINIAPP_UNROLL
      for (int k = 0; k < chunk; ++k) {
        if (first + k >= taps) break;
        const R weight = weights(first + k);
        MINIAPP_UNROLL
        for (int j = 0; j < RunLength; ++j) sums[j] += weight * registers[j + k];
      }
      MINIAPP_UNROLL
      for (int j = 0; j < RunLength - 1; ++j) registers[j] = registers[j + chunk];
    }
  }

  // Equal weights let all the windows of a run share the sum of the cells that they have in common.
  template <int RunLength, class T, class Cell>
  KOKKOS_FORCEINLINE_FUNCTION void slide_box(const Cell& cell, T (&sums)[RunLength]) const {
    const int taps = static_cast<int>(weights.extent(0));
    const R weight = weights(0);
    T suffix{};
    for (int k = RunLength - 1; k < taps; ++k) suffix += weight * cell(k);
    sums[RunLength - 1] += suffix;
    MINIAPP_UNROLL
    for (int j = RunLength - 2; j >= 0; --j) sums[j] += suffix += weight * cell(j);
    T prefix{};
    MINIAPP_UNROLL
    for (int j = 1; j < RunLength; ++j) sums[j] += prefix += weight * cell(taps - 1 + j);
  }
};

// Owns the memory of DynamicWeights.
template <class R>
struct DeviceFactor {
  device::DeviceVector<R> memory;
  DynamicWeights<R> weights;

  DeviceFactor(const Executor& exec, const std::vector<double>& factor)
      : memory(exec, std::vector<R>(factor.begin(), factor.end())),
        weights{memory.view(), std::equal(factor.begin() + 1, factor.end(), factor.begin())} {}
};

// A factor whose length is known at compile time. Its weights are kernel arguments, so they need no loads, and the
// loads of all the cells are in flight together.
template <class R, int Taps>
struct FixedWeights {
  R weights[Taps] = {};

  explicit FixedWeights(const std::vector<double>& factor) {
    std::transform(factor.begin(), factor.end(), weights, [](double weight) { return static_cast<R>(weight); });
  }

  template <int RunLength, class Cell>
  KOKKOS_FORCEINLINE_FUNCTION void slide(const Cell& cell, R (&sums)[RunLength]) const {
    R registers[RunLength + Taps - 1];
    MINIAPP_UNROLL_ON_GPU
    for (int j = 0; j < RunLength + Taps - 1; ++j) registers[j] = cell(j);
    MINIAPP_UNROLL_ON_GPU
    for (int j = 0; j < RunLength; ++j) {
      MINIAPP_UNROLL_ON_GPU
      for (int k = 0; k < Taps; ++k) sums[j] += weights[k] * registers[j + k];
    }
  }
};

// Calls `use` with FixedWeights and returns true, if the window is a square whose side is one of the listed sizes.
template <class R, int Taps, int... Others, class Use>
bool try_fixed_weights(const SeparablePass& pass, const Use& use) {
  if (pass.vertical.size() == Taps && pass.horizontal.size() == Taps) {
    use(FixedWeights<R, Taps>(pass.vertical), FixedWeights<R, Taps>(pass.horizontal));
    return true;
  }
  if constexpr (sizeof...(Others) > 0) return try_fixed_weights<R, Others...>(pass, use);
  return false;
}

// Calls use(vertical, horizontal) with the two factors of a pass, as FixedWeights or DynamicWeights.
template <class T, class Stored = T, class Use>
void with_weights(const Executor& exec, const SeparablePass& pass, const Use& use) {
  using R = Real<T>;
  if constexpr (std::is_floating_point_v<Stored> && !is_complex_v<T>) {
    // These are the sizes of small box filters, and of Gaussians whose sigma is 0.5, 1, 1.5, 2 or 3.
    if (try_fixed_weights<R, 3, 5, 7, 9, 13, 17, 25>(pass, use)) return;
  }
  const DeviceFactor<R> vertical(exec, pass.vertical);
  const DeviceFactor<R> horizontal(exec, pass.horizontal);
  use(vertical.weights, horizontal.weights);
}

// With `skip_nan`, a real cell becomes a complex number, whose parts are the two values that LoadMode describes.
template <class T, class Stored>
inline constexpr bool pairs_with_validity = is_complex_v<T> && !is_complex_v<Stored>;

// Applies the vertical factor to one column of the input, whose cells it converts from `Stored` to T.
template <class T, class Weights, class Stored = T>
struct VerticalFilter {
  static constexpr int run_length = 64 / sizeof(T);

  View<const Stored***> in;
  Weights weights;
  AxisWindow rows;
  T fill;

  VerticalFilter(const Array& array, const SeparablePass& pass, const Weights& vertical)
      : in(device::view<const Stored***>(array, pass.planes, pass.rows.extent, pass.columns.extent)),
        weights(vertical),
        rows(pass.rows),
        fill(value_of(pass.fill)) {}

  template <class Cell>
  KOKKOS_FORCEINLINE_FUNCTION static T value_of(Cell cell) {
    if constexpr (pairs_with_validity<T, Stored>) {
      return is_nan(cell) ? T{} : T(static_cast<Real<T>>(cell), 1);
    } else {
      return convert<T>(cell);
    }
  }

  // Adds to `sums` the results of the rows from `top` on. `column` may be `outside`.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index plane, Index top, Index column, T (&sums)[run_length]) const {
    filter(plane, top, column, sums, [](Stored cell) { return value_of(cell); });
  }

  // Does the same with load(cell) as the value of a cell.
  template <class Load>
  KOKKOS_FORCEINLINE_FUNCTION void filter(Index plane, Index top, Index column, T (&sums)[run_length],
                                          const Load& load) const {
    const Index first = rows.first + top;
    const Index pitch = device::extent(in, 2);
    if (column != outside && first >= 0 && first + run_length + rows.size - 1 <= rows.extent) {
      const View<const Stored*> cells =
          device::vector_at(&in(plane, first, column), (run_length + rows.size - 2) * pitch + 1);
      return weights.slide([&](int k) { return load(cells(k * pitch)); }, sums);
    }
    const Index last = rows.results - top + rows.size - 2;  // This is the last cell that any result needs.
    const auto cell = [&](int k) {
      const Index row = source_index(rows, top, lesser<Index>(k, last));
      return row == outside || column == outside ? fill : load(in(plane, row, column));
    };
    weights.slide(cell, sums);
  }
};

}  // namespace miniapp::kernels::stencil
