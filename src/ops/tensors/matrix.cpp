#include "ops/tensors/matrix.hpp"

#include <cmath>
#include <utility>

namespace miniapp::ops {
namespace {

constexpr Index max_matrix_order = 32;

// Returns the order of the matrices, and whether each lies on one axis.
std::pair<Index, bool> matrix_layout(const Array& in, std::optional<Index> size) {
  if (size && (*size < 2 || *size > max_matrix_order)) throw option_error("size", "must be 2 to {}", max_matrix_order);
  const Index last = in.rank() > 0 ? in.shape.back() : 0;
  const auto root = static_cast<Index>(std::lround(std::sqrt(static_cast<double>(last))));
  const auto is_allowed = [&](Index order) {
    return order >= 2 && order <= max_matrix_order && order == size.value_or(order);
  };
  const bool is_flat = root * root == last && is_allowed(root);
  const bool is_square = in.rank() > 1 && in.shape.end()[-2] == last && is_allowed(last);
  if (!is_flat && !is_square) {
    throw option_error(
        "in", "has shape {}; it must end in N x N or in N^2, {}", describe(in.shape),
        size ? fmt::format("where N is the size {}", *size) : fmt::format("with N from 2 to {}", max_matrix_order));
  }
  if (is_flat && is_square && !(in.axes.back().component && !in.axes.end()[-2].component)) {
    throw option_error(
        "in", "has shape {0}, which may hold matrices of {1} x {1} or of {2} x {2}; give size: {1} or size: {2}",
        describe(in.shape), root, last);
  }
  return {is_flat ? root : last, is_flat};
}

// Describes the input as ... x n x n matrices. This cannot be an Array, which at rank 8 would need one axis too many.
kernels::MatrixField matrix_field_of(const Array& in, std::optional<Index> size) {
  const auto [order, is_flat] = matrix_layout(in, size);
  kernels::MatrixField field;
  field.order = order;
  field.column_stride = in.strides.back();
  field.row_stride = is_flat ? field.order * field.column_stride : in.strides.end()[-2];
  field.first_entries = in;
  const std::size_t rank = in.rank() - (is_flat ? 1 : 2);
  field.first_entries.shape.resize(rank);
  field.first_entries.strides.resize(rank);
  field.first_entries.axes.resize(rank);
  return field;
}

}  // namespace

Choices<MatrixResult> matrix_result_choices() {
  return {{"trace", MatrixResult::trace},
          {"determinant", MatrixResult::determinant},
          {"inverse", MatrixResult::inverse},
          {"eigenvalues", MatrixResult::eigenvalues},
          {"eigenvectors", MatrixResult::eigenvectors}};
}

MatrixOp::MatrixOp(const Array& in, const MatrixOptions& options)
    : in_(in), field_(matrix_field_of(in, options.size)), out_(options.out) {}

Array MatrixOp::result(std::size_t index) const {
  const MatrixResult kind = out_[index];
  const DType dtype = inexact(in_.dtype);
  Shape shape = field_.first_entries.shape;
  std::vector<Axis> axes = field_.first_entries.axes;
  if (kind == MatrixResult::trace) return Array::make(dtype, shape, axes, in_.units.of_sum());
  if (kind == MatrixResult::determinant) return Array::make(dtype, shape, axes);
  if (kind == MatrixResult::eigenvalues) {
    shape.push_back(field_.order);
    axes.emplace_back().component = true;
    return Array::make(real_part(dtype), shape, axes, in_.units.unnamed());
  }
  axes = in_.axes;
  for (std::size_t a = shape.size(); a < in_.rank(); ++a) axes[a].component = true;
  return Array::make(dtype, in_.shape, axes);
}

kernels::MatrixField MatrixOp::job(const Array& in, const std::vector<Array>& results) const {
  kernels::MatrixField job = matrix_field_of(in, field_.order);
  for (std::size_t i = 0; i < out_.size(); ++i) job.results[out_[i]] = results[i];
  return job;
}

Index MatrixOp::run(const Executor& exec, const kernels::MatrixField& job, Variant variant) {
  return kernels::analyse_matrices(exec, job, variant);
}

void MatrixOp::refuse_asymmetric(Index count) const {
  if (count == 0) return;
  throw data_error(
      "{} of {} matrices are not {}, which eigenvalues and eigenvectors need; to use that part of them, average each "
      "with its {}transpose",
      count, field_.first_entries.size(), is_complex(in_.dtype) ? "Hermitian" : "symmetric",
      is_complex(in_.dtype) ? "conjugate " : "");
}

}  // namespace miniapp::ops
