// A moving window as its kernels see it. The array is planes x axis x inner, and the window moves over the first two of
// these. A "row" is the `inner` results that have the same plane and the same position on the axis.
#pragma once

#include "kernels/support/neighbourhood.hpp"
#include "kernels/support/operand.hpp"
#include "kernels/window/window.hpp"

namespace miniapp::kernels::windows {

// Locates the same cell in the windows of `count` consecutive results.
struct InputRun {
  Index cell;    // The flat position of the cell in the window.
  Index offset;  // The position of the first result in the caller's block of results.
  Index count;
  Index first;  // The flat position in the input for the first result, or `outside` if the run has the fill value.
  Index step;   // The distance in the input from one result's cell to the next one's.
};

struct WindowSweep {
  FlattenedAxes planes;
  AxisWindow axis;
  Index inner = 1;

  // Sweeps over the axes of `window` up to and including `last`. The later axes are not filtered, and form `inner`.
  WindowSweep(const Window& window, std::size_t last)
      : planes(window.begin(), window.begin() + static_cast<Index>(last)), axis(window[last]) {
    for (std::size_t a = last + 1; a < window.size(); ++a) inner *= window[a].extent;
  }

  // Sweeps over every axis that the window moves along.
  static WindowSweep whole(const Window& window) {
    const Window collapsed = collapse_axes(window, 1);
    return {collapsed, collapsed.size() - (collapsed.size() > 1 && collapsed.back().is_identity() ? 2 : 1)};
  }

  KOKKOS_FORCEINLINE_FUNCTION Index rows() const { return planes.results() * axis.results; }
  KOKKOS_FORCEINLINE_FUNCTION Index cells() const { return planes.size() * axis.size; }

  // Calls use(flat) for each cell of one result's window, in C order. `flat` is the cell's flat position in the input,
  // or `outside`.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_cell(Index row, Index column, const Use& use) const {
    const Index position = pop_subscript(row, axis.results);
    for (Index dz = 0; dz < planes.size(); ++dz) {
      const Index plane = planes.source_index(row, dz);
      for (Index k = 0; k < axis.size; ++k) {
        const Index cell = source_index(axis, position, k);
        use(plane == outside || cell == outside ? outside : (plane * axis.extent + cell) * inner + column);
      }
    }
  }

  // Calls use(InputRun) until every cell of the windows of the results [first, first + count) is covered. Each result
  // receives its cells in C order. This is for CPU kernels.
  template <class Use>
  void for_each_run(Index first, Index count, const Use& use) const {
    const Index results_per_plane = axis.results * inner;
    for (Index offset = 0; offset < count;) {
      const Index start = (first + offset) % results_per_plane;
      const Index n = std::min(count - offset, results_per_plane - start);
      for (Index dz = 0; dz < planes.size(); ++dz) {
        const Index plane = planes.source_index((first + offset) / results_per_plane, dz);
        for (Index k = 0; k < axis.size; ++k) {
          for (Index i = 0; i < n;) {
            InputRun run = run_from(plane, start + i, k, n - i);
            run.cell += dz * axis.size;
            run.offset = offset + i;
            use(run);
            i += run.count;
          }
        }
      }
      offset += n;
    }
  }

 private:
  // Returns the longest run for cell k of the axis that starts at `result` of one plane and has at most `max_count`
  // results.
  InputRun run_from(Index plane, Index result, Index k, Index max_count) const {
    if (plane == outside) return {k, 0, max_count, outside, 1};
    const Index column = inner == 1 ? 0 : pop_subscript(result, inner);
    const Index cell = source_index(axis, result, k);
    InputRun run{k, 0, inner - column, cell == outside ? outside : (plane * axis.extent + cell) * inner + column, 1};
    const bool is_inside = cell != outside && cell == axis.first + result * axis.stride + k;
    if (is_inside && axis.stride == 1) {
      run.count = (axis.extent - cell) * inner - column;
    } else if (is_inside && inner == 1) {
      run.count = device::ceil_div(axis.extent - cell, axis.stride);
      run.step = axis.stride;
    }
    run.count = std::min(run.count, max_count);
    return run;
  }
};

// The input, padded with the fill value.
struct PaddedInput {
  Operand in;
  double fill;

  explicit PaddedInput(const MovingWindow& job) : in(job.in), fill(job.fill) {}

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T at(Index flat) const {
    return flat == outside ? convert<T>(fill) : in.read<T>(flat);
  }

  // Returns the values of a run as contiguous T, either in the input itself or in `buffer`. This is for CPU kernels.
  template <class T>
  const T* at(const InputRun& run, T* buffer) const {
    if (run.first != outside) return in.read_run(run.first, run.step, run.count, buffer);
    std::fill_n(buffer, run.count, convert<T>(fill));
    return buffer;
  }
};

void fold_windows(const Executor& exec, const MovingWindow& job, const FoldPass& fold_pass, Variant variant);
Index fold_workspace_bytes(const MovingWindow& job, const FoldPass& fold_pass, Variant variant);
void fold_windows_on_cpu(const Executor& exec, const MovingWindow& job, const FoldPass& fold_pass);
void fold_windows_on_gpu(const Executor& exec, const MovingWindow& job, const FoldPass& fold_pass);
Index gpu_fold_workspace_bytes(const MovingWindow& job, const FoldPass& fold_pass);
Index cpu_fold_workspace_bytes(const MovingWindow& job, const FoldPass& fold_pass);

void compute_medians(const Executor& exec, const MovingWindow& job, Variant variant);
Index median_workspace_bytes(const MovingWindow& job, Variant variant);

void gather_cells(const Executor& exec, const MovingWindow& job, Variant variant);

}  // namespace miniapp::kernels::windows
