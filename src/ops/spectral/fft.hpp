// The discrete Fourier transform, and the frequencies that label its result.
#pragma once

#include <optional>
#include <vector>

#include "kernels/fft/fft.hpp"
#include "ops/support/axes.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::ops {

// Returns the units of a frequency: "m" gives "1/m", "days since 2000-01-01" gives "1/days", and "1/m" gives "m".
Units reciprocal_units(const Units& units);

Rounding fft_tolerance(const kernels::FftJob& job, const LargestFinite& largest, const Array& plain);

struct FftOptions {
  std::optional<AxisList> axes;  // By default, all but the component axes are transformed.
  bool inverse = false;
  PerAxis<double> spacing;
};

class FftOp {
 public:
  FftOp(const Array& in, const FftOptions& options, DeferredActions& deferred);

  // The result is complex. An axis "x" becomes "freq_x", and the inverse transform gives "x" back.
  Array result() const;

  kernels::FftJob job(const Array& out) const;
  static void run(const Executor& exec, const kernels::FftJob& job, Variant variant);

  Rounding tolerance(const LargestFinite& largest, std::size_t index, const Array& plain) const;

 private:
  DType dtype() const { return is_single(job_.in.dtype) ? DType::complex64 : DType::complex128; }

  kernels::FftJob job_;  // This has no result.
  std::vector<Axis> axes_;
};

}  // namespace miniapp::ops
