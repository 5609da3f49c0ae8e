// Chooses a kernel for the moving median, and defines the plain one. That kernel stores no values, so it handles
// windows of any size.
#include "kernels/window/median.hpp"

namespace miniapp::kernels::windows {
namespace {

struct PlainMedian {
  MedianArguments job;

  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_value(Index row, Index column, const Use& use) const {
    job.sweep.for_each_cell(row, column, [&](Index flat) { use(job.cells.at<double>(flat)); });
  }

  // Finds the value of a given rank by quickselect. Each round counts the values below and up to a pivot, which narrows
  // the interval (low, high) that holds the answer. It also draws a random candidate for the next pivot on each side.
  KOKKOS_FUNCTION double select(Index row, Index column, Index rank) const {
    double low = -infinity;
    double high = infinity;
    double pivot = 0;
    for (std::uint32_t random = 1;;) {
      Index below = 0;
      Index up_to = 0;
      double candidates[2] = {low, high};
      std::uint32_t priorities[2] = {0, 0};
      for_each_value(row, column, [&](double x) {
        below += x < pivot ? 1 : 0;
        up_to += x <= pivot ? 1 : 0;
        random = random * 1664525U + 1013904223U;
        for (int side = 0; side < 2; ++side) {
          if (random < priorities[side] || !(side == 0 ? low < x && x < pivot : pivot < x && x < high)) continue;
          priorities[side] = random;
          candidates[side] = x;
        }
      });
      if (below <= rank && rank < up_to) return pivot;
      (rank < below ? high : low) = pivot;
      pivot = rank < below ? candidates[0] : candidates[1];
    }
  }

  KOKKOS_FUNCTION void operator()(Index row, Index column) const {
    Index valid_count = 0;
    for_each_value(row, column, [&](double x) { valid_count += is_nan(x) ? 0 : 1; });
    job.out.store(
        job.out.origin() + row * job.sweep.inner + column,
        median_of_sorted(job.effective_count(valid_count), [&](Index rank) { return select(row, column, rank); }));
  }
};

}  // namespace

std::optional<SquareWindow> SquareWindow::of(const MovingWindow& job) {
  const Window window = collapse_axes(job.window, 3);
  if (window.size() > 3 || !window[0].is_identity() || job.statistics.skip_nan) return {};
  const Index side = window[1].size;
  if ((side != 3 && side != 5 && side != 7) || window[2].size != side || window[1].stride > 1 || window[2].stride > 1)
    return {};
  return SquareWindow{window[1], window[2], window[0].extent};
}

void compute_medians(const Executor& exec, const MovingWindow& job, Variant variant) {
  if (variant == Variant::gpu && medians_on_gpu(exec, job)) return;
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu && medians_on_cpu(exec, job)) return;
  }
  const MedianArguments medians(job);
  device::for_each(exec, "miniapp::median::plain", medians.sweep.rows(), medians.sweep.inner, PlainMedian{medians});
}

Index median_workspace_bytes(const MovingWindow& job, Variant variant) {
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu) return cpu_median_workspace_bytes(job);
  }
  return variant == Variant::gpu ? gpu_median_workspace_bytes(job) : 0;
}

}  // namespace miniapp::kernels::windows
