// Linear algebra on fields of small square matrices, in double precision whatever the dtype.
#pragma once

#include <map>

#include "core/array.hpp"
#include "kernels/support/variant.hpp"

namespace miniapp::kernels {

struct MatrixField {
  Array first_entries;  // Entry (0, 0) of each matrix. It may have any dtype and strides.
  Index order = 3;
  Index row_stride = 3;
  Index column_stride = 1;
  std::map<MatrixResult, Array> results;  // The requested results, which are contiguous.
};

// Computes the requested results. An inverse is NaN where rounding the entries to double precision could make the
// matrix singular. Eigenvalues and eigenvectors are computed from the lower triangle, and are NaN if any entry is not
// finite. The largest component of each eigenvector is real and positive.
// Returns the number of matrices that are not Hermitian, or 0 if neither eigenvalues nor eigenvectors are requested.
// All variants give the same bits. Otherwise their eigenvectors could not be compared at a repeated eigenvalue.
Index analyse_matrices(const Executor& exec, const MatrixField& field, Variant variant);
Index workspace_bytes(const MatrixField& field);

}  // namespace miniapp::kernels
