// The covariance matrix of several bands over a moving window.
#pragma once

#include <vector>

#include "core/array.hpp"
#include "core/window.hpp"
#include "kernels/support/variant.hpp"

namespace miniapp::kernels {

inline constexpr int max_bands = 8;

// For N bands b_i, entry N * i + j of a result is sum((b_i - m_i) * conj(b_j - m_j)) / (n - ddof). The sum is over the
// n cells of the window, and m_i is the mean of b_i over them, or 0 unless `centered`. The result is NaN where n <=
// ddof. `skip_nan` leaves out the cells in which any band is NaN.
struct Covariance {
  Window window;
  bool centered = true;
  bool skip_nan = false;
  Index ddof = 0;
  double fill = 0;
};

// The bands are contiguous and have the dtype of `out`, which is a float or complex type. `out` has one more axis than
// the bands, of extent N * N. It is contiguous, or if can_write_planes() it may be so with that axis moved to the
// front.
void covariance(const Executor& exec, const std::vector<Array>& bands, const Covariance& options, const Array& out,
                Variant variant);
bool can_write_planes(const Covariance& options, Index bands, DType dtype, Variant variant);
Index workspace_bytes(const Covariance& options, Index bands, DType dtype, Variant variant);

}  // namespace miniapp::kernels
