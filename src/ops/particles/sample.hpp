// A grid's values at points, which is the adjoint of binning.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/choices.hpp"
#include "kernels/sample/sample.hpp"
#include "ops/support/axes.hpp"
#include "ops/support/inputs.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::ops {

Choices<ShapeFunction> sample_method_choices();

struct SampleOptions {
  ShapeFunction method = ShapeFunction::cic;
  std::optional<double> fill;    // The result beyond the grid. By default it is NaN, and there is a warning.
  std::optional<AxisList> axes;  // The axes that the points address. By default they are all but the component axes.
};

class SampleOp {
 public:
  // `at` has the coordinates of the points: an array for each sampled axis of `in`.
  SampleOp(const Array& in, const std::vector<NamedArray>& at, const SampleOptions& options, DeferredActions& deferred);

  // A view of the input with the sampled axes first.
  const Array& grid() const { return grid_; }
  const Shape& points_shape() const { return points_.shape; }

  // The host memory for the nodes of the axes, and for the centres and edges from which they are made.
  Index coordinate_bytes() const;

  // The result has the axes that are not sampled, and those of the points after the first leading_axes() of them.
  Array result() const;
  Index leading_axes() const { return leading_axes_; }

  // The job has its nodes once the deferred actions have run. `grid` is a contiguous copy of grid() in the dtype of the
  // result. `at` are the coordinates of all the points or of a patch of them, broadcast to one shape.
  kernels::Sampling job(const Array& grid, const std::vector<Array>& at, const Array& out) const;

  // Returns the number of points that are outside the grid or NaN.
  static Index run(const Executor& exec, const kernels::Sampling& job, Variant variant);

  // Returns the warning for that many points in all, if one is due.
  std::optional<std::string> warning(Index outside) const;

  Rounding tolerance(const LargestFinite& largest, std::size_t index, const Array& plain) const;

 private:
  Array grid_;
  bool has_fill_;
  Index leading_axes_ = 0;
  BroadcastFrame points_;
  Index point_count_;
  std::shared_ptr<kernels::Sampling> job_ = std::make_shared<kernels::Sampling>();
};

}  // namespace miniapp::ops
