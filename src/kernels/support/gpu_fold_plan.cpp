#include "kernels/support/gpu_fold_plan.hpp"

#include <cmath>

#include "device/loop.hpp"

namespace miniapp::kernels {
namespace {

// The most consecutive windows that have a cell in common.
Index overlapping_windows(const AxisWindow& axis) { return std::min((axis.size - 1) / axis.stride + 1, axis.results); }

// A run of R results of the last pass reads size + stride * R * (R - 1) / 2 rows. This R minimises that for each
// result.
Index best_run(const AxisWindow& rows) {
  const double best = std::sqrt(2 * static_cast<double>(rows.size) / static_cast<double>(rows.stride));
  return std::clamp<Index>(std::lround(best), 1, overlapping_windows(rows));
}

// Whether the last pass can fold `axes`, which are those before the columns, and read each cell at most `max_reads`
// times.
bool suits_last_pass(const Window& axes, double max_reads) {
  if (axes.empty()) return true;
  double reads = 1;
  for (const AxisWindow& axis : axes) {
    const Index run = &axis == &axes.back() ? best_run(axis) : 1;
    const Index rows = axis.size + axis.stride * run * (run - 1) / 2;
    reads *= std::max(static_cast<double>(rows) / static_cast<double>(run * axis.stride), 1.0);
  }
  return reads <= max_reads && cell_count(axes) <= LineTiling::max_lines / 2;
}

}  // namespace

LineTiling LineTiling::of(const Window& window, Index width) {
  Window axes = collapse_axes(window, 1);
  const ColumnAxis columns = ColumnAxis::pop_from(axes);
  if (axes.empty()) axes.emplace_back();
  const FlattenedAxes planes(axes.begin(), axes.end() - 1);
  const AxisWindow rows = axes.back();
  const Index max_cells = (width / columns.inner - columns.axis.size) / columns.axis.stride + 1;
  const Index across = device::ceil_div(columns.axis.results, max_cells);
  const Index run = best_run(rows);
  // A taller tile spreads the cost of starting a team over more results, as long as the teams still fill a GPU.
  const Index lines = planes.results() * rows.results * across;
  const Index step = std::min(rows.stride, rows.size) * planes.size();
  const Index max_height = (LineTiling::max_lines - rows.size * planes.size()) / step + 1;
  const Index runs = std::min(device::ceil_div(std::clamp<Index>(lines / 4096, 1, 32), run), max_height / run);
  return {planes,
          rows,
          columns,
          static_cast<int>(run),
          static_cast<int>(runs * run),
          static_cast<int>(rows.size * planes.size()),
          static_cast<int>(step),
          device::ceil_div(columns.axis.results, across),
          device::ceil_div(rows.results, runs * run),
          across};
}

GpuFoldPlan::GpuFoldPlan(const Window& window, Index width, Index max_terms) : rest(collapse_axes(window, 1)) {
  const auto fold_apart = [&](std::size_t a) {
    AxisFoldPass pass{1, rest[a], 1, 1};
    for (std::size_t other = 0; other < rest.size(); ++other) {
      if (other != a) (other < a ? pass.outer : pass.inner) *= rest[other].extent;
    }
    constexpr Index enough_threads = device::is_gpu ? 1 << 16 : 16;
    pass.run =
        std::clamp<Index>(pass.results() / enough_threads, 1, std::min(overlapping_windows(pass.axis), max_terms));
    axis_passes.push_back(pass);
    rest[a] = AxisWindow::identity(pass.axis.results);
  };

  for (;; rest = collapse_axes(rest, 1)) {
    Window axes = rest;
    const ColumnAxis columns = ColumnAxis::pop_from(axes);
    // A pass through memory costs about as much as reading a cell, or the larger State, this often.
    if (!suits_last_pass(axes, axis_passes.empty() ? 24 : 8)) {
      const auto is_shorter = [](const AxisWindow& a, const AxisWindow& b) { return a.size < b.size; };
      fold_apart(to_size(std::max_element(axes.begin(), axes.end(), is_shorter) - axes.begin()));
    } else if (columns.axis.size * columns.inner > width / 2) {
      fold_apart(axes.size());
    } else {
      return;
    }
  }
}

Index GpuFoldPlan::buffer_states() const {
  Index states = 0;
  for (const AxisFoldPass& pass : axis_passes) states = std::max(states, pass.results());
  return states;
}

}  // namespace miniapp::kernels
