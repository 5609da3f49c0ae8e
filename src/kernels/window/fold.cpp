// Chooses a kernel for the sums, variances and extrema of windows, and defines the plain one, which folds each window
// cell by cell.
#include "kernels/support/cpu_moving_fold.hpp"
#include "kernels/support/folds.hpp"
#include "kernels/window/sweep.hpp"

namespace miniapp::kernels::windows {
namespace {

template <class AnyFold>
struct PlainFold {
  AnyFold fold;
  WindowSweep sweep;
  PaddedInput cells;
  FoldOutputs outputs;

  KOKKOS_FUNCTION void operator()(Index row, Index column) const {
    auto state = fold.identity();
    sweep.for_each_cell(row, column, [&](Index flat) {
      state = fold.merge(state, fold.state_of(cells.at<typename AnyFold::Value>(flat), 0));
    });
    outputs.store(fold, state, row * sweep.inner + column);
  }
};

}  // namespace

void fold_windows(const Executor& exec, const MovingWindow& job, const FoldPass& fold_pass, Variant variant) {
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu && suits_moving_fold(job.window)) return fold_windows_on_cpu(exec, job, fold_pass);
  }
  if (variant != Variant::plain) return fold_windows_on_gpu(exec, job, fold_pass);
  const WindowSweep sweep = WindowSweep::whole(job.window);
  with_fold<false>(fold_pass, [&](auto fold) {
    device::for_each(exec, "miniapp::window::plain", sweep.rows(), sweep.inner,
                     PlainFold<decltype(fold)>{fold, sweep, PaddedInput(job), FoldOutputs(fold_pass)});
  });
}

Index fold_workspace_bytes(const MovingWindow& job, const FoldPass& fold_pass, Variant variant) {
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu && suits_moving_fold(job.window)) return cpu_fold_workspace_bytes(job, fold_pass);
  }
  return variant == Variant::plain ? 0 : gpu_fold_workspace_bytes(job, fold_pass);
}

}  // namespace miniapp::kernels::windows
