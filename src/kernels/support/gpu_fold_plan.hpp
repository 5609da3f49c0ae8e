// Divides a moving fold on a GPU into passes, and the last pass into tiles. gpu_moving_fold.hpp has the kernels.
#pragma once

#include <vector>

#include "kernels/support/neighbourhood.hpp"

namespace miniapp::kernels {

// Folds along one axis of an array of the shape outer x axis x inner. A thread computes `run` consecutive results.
struct AxisFoldPass {
  Index outer;
  AxisWindow axis;
  Index inner;
  Index run;

  Index results() const { return outer * axis.results * inner; }
};

// The last pass sees the array as planes x rows x columns. A team computes `height` rows of `tile_cells` cells.
struct LineTiling {
  static constexpr int max_lines = 512;  // The most lines of the input that a tile covers.

  FlattenedAxes planes;
  AxisWindow rows;
  ColumnAxis columns;
  int run;  // This many consecutive rows of results share the rows that all their windows contain.
  int height;
  // A line is a row of one plane. A tile numbers those that it covers by row and then by plane, without the gaps that a
  // long stride leaves.
  int window_lines;
  int line_step;  // The distance from the first line of one window to that of the next.
  Index tile_cells;
  Index tiles_down;
  Index tiles_across;

  // A line has at most `width` columns, which must be enough for one window.
  static LineTiling of(const Window& window, Index width);
  Index line_columns() const { return ((tile_cells - 1) * columns.axis.stride + columns.axis.size) * columns.inner; }
  Index teams() const { return planes.results() * tiles_down * tiles_across; }
};

struct GpuFoldPlan {
  std::vector<AxisFoldPass> axis_passes;
  Window rest;  // What the axis passes leave to the last pass.

  // A line has `width` columns, and no State may take more than `max_terms` merges in sequence.
  GpuFoldPlan(const Window& window, Index width, Index max_terms);

  // The axis passes write to this many buffers in turn, each of which holds buffer_states().
  Index buffers() const { return std::min<Index>(length(axis_passes), 2); }
  Index buffer_states() const;
};

}  // namespace miniapp::kernels
