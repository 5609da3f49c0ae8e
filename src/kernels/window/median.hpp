// The types that the median kernels share.
#pragma once

#include "kernels/window/sliding_median.hpp"
#include "kernels/window/sweep.hpp"

namespace miniapp::kernels::windows {

// Returns the median of `count` values, where sorted(k) is the value of rank k. The median of no values is NaN.
template <class Sorted>
KOKKOS_FORCEINLINE_FUNCTION double median_of_sorted(Index count, const Sorted& sorted) {
  if (count == 0) return not_a_number;
  const double upper = sorted(count / 2);
  if (count % 2 == 1) return upper;
  const double below = sorted(count / 2 - 1);
  return is_finite(below + upper) ? (below + upper) / 2 : below / 2 + upper / 2;
}

// The arguments of the kernels that handle any window.
struct MedianArguments {
  WindowSweep sweep;
  PaddedInput cells;
  Storage out;
  bool skip_nan;

  explicit MedianArguments(const MovingWindow& job)
      : sweep(WindowSweep::whole(job.window)), cells(job), out(*job.median), skip_nan(job.statistics.skip_nan) {}

  // Returns the number of values to take the median of, given that `valid_count` of the window's cells are not NaN. It
  // is 0, which gives a NaN median, if the window has a NaN that is not skipped.
  KOKKOS_FORCEINLINE_FUNCTION Index effective_count(Index valid_count) const {
    return skip_nan || valid_count == sweep.cells() ? valid_count : 0;
  }
};

// A window that SlidingMedian handles: a square of side 3, 5 or 7 with stride 1, on the last two axes of planes x rows
// x columns.
struct SquareWindow {
  AxisWindow rows;
  AxisWindow columns;
  Index planes;

  // Returns nothing if the job has another kind of window, or skips NaNs.
  static std::optional<SquareWindow> of(const MovingWindow& job);

  // Calls use(zero, side), where `zero` has the result's type and `side` is an integral constant.
  template <class Use>
  void with_types(const MovingWindow& job, const Use& use) const {
    const auto with_side = [&](auto zero) {
      if (rows.size == 3) return use(zero, std::integral_constant<int, 3>());
      if (rows.size == 5) return use(zero, std::integral_constant<int, 5>());
      use(zero, std::integral_constant<int, 7>());
    };
    if (job.median->dtype == DType::float32) return with_side(float{});
    with_side(double{});
  }
};

// These two return false, and do nothing, if the window is too large for them.
bool medians_on_cpu(const Executor& exec, const MovingWindow& job);
bool medians_on_gpu(const Executor& exec, const MovingWindow& job);
void square_medians_on_cpu(const Executor& exec, const MovingWindow& job, const SquareWindow& square);
Index cpu_median_workspace_bytes(const MovingWindow& job);
Index gpu_median_workspace_bytes(const MovingWindow& job);

}  // namespace miniapp::kernels::windows
