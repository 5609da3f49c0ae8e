// The covariance matrix of some bands over a moving window.
#pragma once

#include <vector>

#include "kernels/covariance/covariance.hpp"
#include "ops/filters/neighbourhood.hpp"

namespace miniapp::ops {

struct CovarianceOptions : StridedWindowOptions {
  bool centered = true;
  Index ddof = 0;
  bool skip_nan = false;
};

class CovarianceOp {
 public:
  CovarianceOp(const std::vector<Array>& bands, const CovarianceOptions& options, DeferredActions& deferred);

  // The dtype of the result, to which the bands must be converted.
  DType dtype() const { return dtype_; }
  const Window& window() const { return job_.window; }

  // For N bands, the result has a last axis of N * N components.
  Array result() const;

  // `bands` are contiguous and of dtype(). `window` is window(), or the part of it that covers `bands` and `out`.
  void run(const Executor& exec, const std::vector<Array>& bands, const Window& window, const Array& out,
           Variant variant) const;
  // Whether `out` may instead be contiguous with its component axis as the slowest.
  bool can_write_planes(Variant variant) const { return kernels::can_write_planes(job_, bands_, dtype_, variant); }
  Index workspace_bytes(const Window& window, Variant variant) const;

  Rounding tolerance(const LargestFinite& largest, std::size_t index, const Array& plain) const;

 private:
  kernels::Covariance job(const Window& window) const;

  Index bands_;
  DType dtype_ = DType::boolean;
  std::vector<Axis> axes_;
  kernels::Covariance job_;
};

}  // namespace miniapp::ops
