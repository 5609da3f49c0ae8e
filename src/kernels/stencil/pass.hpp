// A pass is one sweep of a stencil over memory. This header describes the two kinds of pass, and declares the kernels
// that run them.
#pragma once

#include "kernels/stencil/stencil.hpp"
#include "kernels/support/neighbourhood.hpp"
#include "kernels/support/scalar.hpp"

namespace miniapp::kernels::stencil {

// Says what a pass loads from a cell: its value, its value with NaN replaced by 0, or its validity, which is 0 for NaN
// and 1 otherwise. `skip_nan` divides the filtered `value_or_zero` by the filtered `validity`.
enum class LoadMode : std::uint8_t { value, value_or_zero, validity };

template <class Stored>
using ResultOf = std::conditional_t<std::is_integral_v<Stored>, double, Stored>;

template <class Stored>
KOKKOS_FORCEINLINE_FUNCTION Wide<Stored> load_value(Stored cell, LoadMode load_mode) {
  const auto value = convert<Wide<Stored>>(cell);
  if (load_mode == LoadMode::value) return value;
  if (is_nan(value)) return {};
  return load_mode == LoadMode::validity ? Wide<Stored>(1) : value;
}

// A pass with arbitrary taps. It accumulates in double precision.
struct TapPass {
  Window window;
  std::vector<Tap> taps;
  LoadMode load_mode;
  double fill;  // `load_mode` has already been applied to this value.
};

void correlate_plain(const Executor& exec, const Array& in, const TapPass& pass, const Array& out);
void correlate_on_cpu(const Executor& exec, const Array& in, const TapPass& pass, const Array& out);
void correlate_on_gpu(const Executor& exec, const Array& in, const TapPass& pass, const Array& out);

// Returns false, and does nothing, unless the pass is a seven-point stencil on real numbers that the kernel supports.
bool correlate_star_on_gpu(const Executor& exec, const Array& in, const TapPass& pass, const Array& out);

// A pass that applies two factors of a separable filter to the last two axes of planes x rows x columns. It accumulates
// in the array's own precision, which is enough because the weights are few and positive.
struct SeparablePass {
  static constexpr Index max_size = 129;  // The most weights that a factor may have.

  Index planes;
  AxisWindow rows;
  AxisWindow columns;
  std::vector<double> vertical;    // The factor of the window `rows`.
  std::vector<double> horizontal;  // The factor of the window `columns`.
  double fill;
  bool skip_nan = false;  // This needs real numbers, and on a GPU float32 or float64.
};

void filter_planes_on_cpu(const Executor& exec, const Array& in, const SeparablePass& pass, const Array& out);
void filter_planes_on_gpu(const Executor& exec, const Array& in, const SeparablePass& pass, const Array& out);

// Applies only the vertical factor, to float32 or float64. The columns are not filtered, and both factors must be
// equal.
void filter_axis_on_gpu(const Executor& exec, const Array& in, const SeparablePass& pass, LoadMode load_mode,
                        const Array& out);

// These three require narrow rows (see is_narrow()) of float32 or float64, and LoadMode::value.
void correlate_narrow_on_cpu(const Executor& exec, const Array& in, const TapPass& pass, const Array& out);
void filter_narrow_planes_on_cpu(const Executor& exec, const Array& in, const SeparablePass& pass, const Array& out);
void filter_narrow_planes_on_gpu(const Executor& exec, const Array& in, const SeparablePass& pass, const Array& out);

// A tap whose position in the window is given as a row and a column.
struct RowTap {
  Index row;
  Index column;
  double weight;
};

inline std::vector<RowTap> taps_by_row(const std::vector<Tap>& taps, Index width) {
  std::vector<RowTap> result;
  result.reserve(taps.size());
  for (const Tap& tap : taps) result.push_back({tap.cell / width, tap.cell % width, tap.weight});
  return result;
}

}  // namespace miniapp::kernels::stencil
