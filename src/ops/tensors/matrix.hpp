// Linear algebra on a field of square matrices. Every variant gives the same bits, so there is no tolerance.
#pragma once

#include <vector>

#include "core/choices.hpp"
#include "kernels/matrix/matrix.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::ops {

Choices<MatrixResult> matrix_result_choices();

struct MatrixOptions {
  std::vector<MatrixResult> out;
  std::optional<Index> size = {};  // The order of the matrices, where the shape does not tell it.
};

class MatrixOp {
 public:
  MatrixOp(const Array& in, const MatrixOptions& options);

  // The shape of the input without the axes of its matrices.
  const Shape& field_shape() const { return field_.first_entries.shape; }

  // Returns the array for out[index].
  Array result(std::size_t index) const;

  // `in` is the input or a patch of its field, and `results` has an array for each entry of `out`.
  kernels::MatrixField job(const Array& in, const std::vector<Array>& results) const;

  // Returns the number of matrices that are not Hermitian although their eigenvalues or eigenvectors were wanted. The
  // caller passes the total over all its jobs to refuse_asymmetric().
  static Index run(const Executor& exec, const kernels::MatrixField& job, Variant variant);
  void refuse_asymmetric(Index count) const;

 private:
  Array in_;
  kernels::MatrixField field_;
  std::vector<MatrixResult> out_;
};

}  // namespace miniapp::ops
