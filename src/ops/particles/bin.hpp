// Points onto a grid: the counts and statistics of each cell.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "ops/particles/bin_axis.hpp"
#include "ops/support/operation.hpp"
#include "ops/tensors/summary.hpp"

namespace miniapp::ops {

Choices<ShapeFunction> bin_method_choices();
Choices<kernels::BinStatistic> bin_result_choices();

// The arrays of the points are among the options. They are real, and broadcast to one shape.
struct BinOptions {
  std::vector<BinAxisOptions> axes;
  std::vector<Array> value;
  bool value_is_list = false;  // A list, even of one array, gives the statistics of the values a component axis.
  std::optional<Array> weight;
  std::optional<Array> where;
  ShapeFunction method = ShapeFunction::ngp;
  Index ddof = 0;
  QuantileLevels q;
  std::vector<kernels::BinStatistic> out;
};

// The lowest and the highest coordinate of the points on each axis.
using PointExtents = std::vector<std::array<double, 2>>;

class BinOp {
 public:
  BinOp(const BinOptions& options, DeferredActions& deferred);

  const std::vector<BinAxisPlan>& axes() const { return axes_; }
  const Shape& points_shape() const { return points_.shape; }

  // Returns the array for out[index]. That of `cell` has the shape of the points, and the others that of the grid.
  Array result(std::size_t index) const;

  // Returns a job with all the points, and without edges. `results` has an array for each entry of `out`.
  kernels::Binning job(const std::vector<Array>& results) const;

  // Binning has these steps. The extents of all the points give the edges, which are then added to each job. The
  // summary of all the points gives a warning if any were left out. Only the axes that follow the points need their
  // extents.
  bool needs_extents() const;
  PointExtents extents(const Executor& exec, const kernels::Binning& job, Variant variant) const;
  void compute_edges(const Executor& exec, const PointExtents& extents) const;
  kernels::Binning with_edges(kernels::Binning job) const;
  std::optional<std::string> conclude(const kernels::BinSummary& summary);

  // Takes all those steps for a job that has all the points.
  std::optional<std::string> run(const Executor& exec, const kernels::Binning& job, Variant variant);

  // The host memory that a job takes for the edges, beside the workspace of the kernel.
  Index edge_bytes() const;

  // This is valid once the plain variant has run, which finds the largest count.
  Rounding tolerance(const LargestFinite& largest, std::size_t index, const Array& plain) const;

 private:
  void check_method() const;
  void broadcast_points(const BinOptions& options, DeferredActions& deferred);
  void check_result(std::size_t index) const;
  Units units_of(kernels::BinStatistic statistic) const;

  std::vector<BinAxisPlan> axes_;
  std::vector<kernels::BinStatistic> out_;
  QuantileLevels q_;
  bool value_is_list_;
  kernels::Binning job_;
  BroadcastFrame points_;
  Shape grid_shape_;
  std::vector<Axis> grid_axes_;
  Index max_count_ = 0;
};

}  // namespace miniapp::ops
