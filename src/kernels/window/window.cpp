#include "kernels/window/window.hpp"

#include "kernels/support/axis_swap.hpp"
#include "kernels/window/median.hpp"

namespace miniapp::kernels {
namespace {

bool has_no_results(const MovingWindow& job) { return element_count(result_shape(job.window)) == 0; }

std::vector<FoldPass> fold_passes_of(const MovingWindow& job) {
  return fold_passes(job.statistics, job.in.dtype, cell_count(job.window));
}

// Axes are never swapped for a gather, which would reorder its cells, or for the median alone of a small square on a
// GPU, whose kernel handles narrow rows itself.
std::optional<AxisSwap> plan_axis_swap(const MovingWindow& job, Variant variant) {
  const bool is_square_median =
      variant == Variant::gpu && job.statistics.results.empty() && windows::SquareWindow::of(job);
  return job.gather || is_square_median ? std::nullopt : AxisSwap::plan(job.window, variant);
}

std::vector<Array*> results_of(MovingWindow& job) {
  std::vector<Array*> results;
  for (auto& result : job.statistics.results) results.push_back(&result.second);
  if (job.median) results.push_back(&*job.median);
  return results;
}

void compute_results(const Executor& exec, const MovingWindow& job, Variant variant) {
  for (const FoldPass& fold_pass : fold_passes_of(job)) windows::fold_windows(exec, job, fold_pass, variant);
  if (job.median) windows::compute_medians(exec, job, variant);
  if (job.gather) windows::gather_cells(exec, job, variant);
}

Index kernel_workspace_bytes(const MovingWindow& job, Variant variant) {
  Index bytes = job.median ? windows::median_workspace_bytes(job, variant) : 0;
  for (const FoldPass& fold_pass : fold_passes_of(job))
    bytes = std::max(bytes, windows::fold_workspace_bytes(job, fold_pass, variant));
  return bytes;
}

}  // namespace

void window_statistics(const Executor& exec, const MovingWindow& job, Variant variant) {
  if (has_no_results(job)) return;
  const std::optional<AxisSwap> axis_swap = plan_axis_swap(job, variant);
  if (!axis_swap) return compute_results(exec, job, variant);
  MovingWindow whole = job;
  AxisSwap::Arrays whole_results;
  for (const Array* result : results_of(whole)) whole_results.push_back(*result);
  axis_swap->run(exec, {job.in}, whole_results,
                 [&](const Executor& slab_exec, const auto& inputs, const Window& window, const auto& results,
                     bool /*is_swapped*/) {
                   MovingWindow slab = job;
                   const std::vector<Array*> slab_results = results_of(slab);
                   slab.in = inputs[0];
                   slab.window = window;
                   for (std::size_t r = 0; r < slab_results.size(); ++r) *slab_results[r] = results[r];
                   compute_results(slab_exec, slab, variant);
                 });
}

Index workspace_bytes(const MovingWindow& job, Variant variant) {
  if (has_no_results(job)) return 0;
  const std::optional<AxisSwap> axis_swap = plan_axis_swap(job, variant);
  if (!axis_swap) return kernel_workspace_bytes(job, variant);
  MovingWindow slab = job;
  slab.window = axis_swap->swapped_window();
  Index result_bytes = 0;
  for (const Array* result : results_of(slab)) result_bytes += size_bytes(result->dtype);
  return std::max(
      kernel_workspace_bytes(job, variant),
      axis_swap->workspace_bytes(size_bytes(job.in.dtype), result_bytes) + kernel_workspace_bytes(slab, variant));
}

}  // namespace miniapp::kernels
