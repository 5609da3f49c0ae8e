// A common interface to FFTW and cuFFT.
#pragma once

#include "core/array.hpp"
#include "device/executor.hpp"

namespace miniapp::kernels::fourier {

// A batch of transforms over the middle axes of an array of the shape (outer, extents..., inner).
struct FftBatch {
  static constexpr std::size_t max_axes = 3;  // cuFFT transforms at most this many axes at once.

  Index outer = 1;
  Shape extents;
  Index inner = 1;
};

// Returns whether the libraries transform this length at their full speed.
inline bool has_small_factors(Index n) {
  for (const Index factor : {2, 3, 5, 7, 11, 13}) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

// Transforms a contiguous complex array in place. The inverse is not divided by the number of cells.
void run_library(const Executor& exec, const Array& array, const FftBatch& batch, bool inverse);

// Transforms `rows` lines of n real numbers each into their first n / 2 + 1 coefficients. Both arrays are contiguous.
void run_real_library(const Executor& exec, const Array& in, const Array& out, Index rows, Index n);
Index real_library_workspace_bytes(DType out, Index rows, Index n);

Index library_workspace_bytes(DType dtype, const FftBatch& batch);

// Transforms from real numbers to real numbers, which are not normalised.
enum class RealTransform { sine_1, cosine_2, cosine_3, hartley };

// Transforms the columns of `in`, of the shape n x count, into the rows of `out`, of the shape count x n. Both are
// contiguous float64 arrays. Only FFTW provides this.
void transform_columns_to_rows(RealTransform kind, const Array& in, const Array& out);

}  // namespace miniapp::kernels::fourier
