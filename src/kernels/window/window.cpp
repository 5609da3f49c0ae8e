#include "kernels/window/sweep.hpp"

namespace miniapp::kernels {
namespace {

bool is_empty(const MovingWindow& job) { return element_count(result_shape(job.window)) == 0; }

std::vector<Folding> foldings_of(const MovingWindow& job) {
  return foldings(job.measures, job.in.dtype, cell_count(job.window));
}

}  // namespace

void move_window(const MovingWindow& job, Variant variant) {
  if (is_empty(job)) return;
  for (const Folding& folding : foldings_of(job)) windows::fold_windows(job, folding, variant);
  if (job.median) windows::find_medians(job, variant);
  if (job.gather) windows::gather_cells(job, variant);
}

Index workspace_bytes(const MovingWindow& job, Variant variant) {
  if (is_empty(job)) return 0;
  Index most = job.median ? windows::median_workspace_bytes(job, variant) : 0;
  for (const Folding& folding : foldings_of(job))
    most = std::max(most, windows::fold_workspace_bytes(job, folding, variant));
  return most;
}

}  // namespace miniapp::kernels
