// A small square matrix that multiplies very many vectors on the CPU. A BLAS would do for this, but a build need not
// have one, and one that does not know the processor takes four times as long.
#pragma once

#include <vector>

#include "device/loop.hpp"
#include "device/views.hpp"
#include "kernels/support/prefetch.hpp"
#include "kernels/support/simd.hpp"

namespace miniapp::kernels::solver {

class ModeMatrix {
 public:
  // The matrix and its transpose are stored as panels of columns, each of which is contiguous.
  static Shape storage_shape(Index n) { return {2, device::ceil_div(n, width), n, width}; }

  ModeMatrix(const Executor& exec, const Array& matrix)
      : n_(matrix.shape[0]),
        storage_(device::temporary(exec, DType::float64, storage_shape(n_))),
        panels_(device::view<double****>(storage_, 2, storage_.shape[1], n_, width)) {
    const auto entries = device::view<const double**>(matrix, n_, n_);
    std::fill_n(panels_.data(), panels_.size(), 0.0);
    for (Index j = 0; j < n_; ++j) {
      for (Index k = 0; k < n_; ++k)
        panels_(0, k / width, j, k % width) = panels_(1, j / width, k, j % width) = entries(j, k);
    }
  }

  // Sets rows[i, k] to the sum over j of columns[j, i] * M[j, k], or of columns[j, i] * M[k, j] if `transposed`.
  void multiply(const Executor& exec, const Array& columns, const Array& rows, bool transposed) const {
    const Index count = columns.shape[1];
    const auto in = device::view<const double**>(columns, n_, count);
    const auto out = device::view<double**>(rows, count, n_);
    const auto run = [&](Index /*part*/, Index begin, Index end) {
      std::vector<double> copies(to_size(n_ * batch));
      for (Index first = begin * batch; first < std::min(end * batch, count); first += batch) {
        const Index used = std::min(batch, count - first);
        for (Index j = 0; j < n_; ++j) {
          if (first + 2 * batch <= count) prefetch(&in(j, first + batch), batch);
          for (Index i = 0; i < used; ++i) copies[to_size(j * batch + i)] = in(j, first + i);
        }
        for (Index k = 0; k < n_; k += width) {
          for (Index i = 0; i < used; i += height) {
            multiply_block(&copies[to_size(i)], &panels_(transposed ? 1 : 0, k / width, 0, 0), &out(first + i, k),
                           std::min(height, used - i), std::min(width, n_ - k));
          }
        }
      }
    };
    device::for_each_subrange(exec, "miniapp::solve::transform", device::ceil_div(count, batch), device::concurrency(),
                              run);
  }

 private:
  // The sums of a block of results fill most of the vector registers.
  static constexpr Index lanes = pack_width<double>;
  static constexpr Index width = 2 * lanes;
  static constexpr Index height = lanes == 8 ? 8 : 6;
  static constexpr Index batch = 24;

  void multiply_block(const double* vectors, const double* panel, double* out, Index rows, Index columns) const {
    Pack<double> sums[height][2] = {};
    for (Index j = 0; j < n_; ++j) {
      const Pack<double> left = load_pack<double>(panel + j * width);
      const Pack<double> right = load_pack<double>(panel + j * width + lanes);
      MINIAPP_UNROLL
      for (Index i = 0; i < height; ++i) {
        sums[i][0] += vectors[j * batch + i] * left;
        sums[i][1] += vectors[j * batch + i] * right;
      }
    }
    double block[height][width];
    const bool is_full = rows == height && columns == width;
    MINIAPP_UNROLL
    for (Index i = 0; i < 2 * height; ++i)
      store_pack<double>(sums[i / 2][i % 2], (is_full ? out + i / 2 * n_ : block[i / 2]) + i % 2 * lanes);
    for (Index i = 0; !is_full && i < rows; ++i) std::copy_n(block[i], columns, out + i * n_);
  }

  Index n_;
  Array storage_;
  device::View<double****> panels_;
};

}  // namespace miniapp::kernels::solver
