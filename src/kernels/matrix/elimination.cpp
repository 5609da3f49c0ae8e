// Trace, determinant and inverse, by Gaussian elimination with partial pivoting as in LAPACK. A thread holds a whole
// matrix in registers, so the definition serves as the tuned kernel.
#include "kernels/matrix/field.hpp"

namespace miniapp::kernels::matrices {
namespace {

// Makes `u` upper triangular, does the same to the rows of `x`, and returns the determinant.
template <class T, int N>
KOKKOS_FORCEINLINE_FUNCTION T triangulate(Matrix<T, N>& u, Matrix<T, N>& x) {
  double sign = 1;
  MINIAPP_UNROLL
  for (int k = 0; k < N - 1; ++k) {
    MINIAPP_UNROLL
    for (int i = k + 1; i < N; ++i) {
      const bool is_larger = size_of(u[i][k]) > size_of(u[k][k]);
      MINIAPP_UNROLL
      for (int j = 0; j < N; ++j) {
        swap_if(is_larger, u[k][j], u[i][j]);
        swap_if(is_larger, x[k][j], x[i][j]);
      }
      sign = is_larger ? -sign : sign;
    }
    MINIAPP_UNROLL
    for (int i = k + 1; i < N; ++i) {
      const T factor = u[i][k] == T{} ? T{} : u[i][k] / u[k][k];
      MINIAPP_UNROLL
      for (int j = 0; j < N; ++j) {
        u[i][j] -= factor * u[k][j];
        x[i][j] -= factor * x[k][j];
      }
    }
  }
  if constexpr (N == 2) {
    return sign * u[0][0] * u[1][1];
  } else {  // A large pivot meets a small one first, so that only a determinant out of range overflows.
    const bool alike = (size_of(u[0][0]) > 1) == (size_of(u[1][1]) > 1);
    return sign * (alike ? u[0][0] * u[2][2] * u[1][1] : u[0][0] * u[1][1] * u[2][2]);
  }
}

template <class T, int N>
KOKKOS_FORCEINLINE_FUNCTION void substitute_back(const Matrix<T, N>& u, Matrix<T, N>& x) {
  MINIAPP_UNROLL
  for (int i = N - 1; i >= 0; --i) {
    const T reciprocal = T(1) / u[i][i];
    MINIAPP_UNROLL
    for (int j = 0; j < N; ++j) {
      MINIAPP_UNROLL
      for (int k = i + 1; k < N; ++k) x[i][j] -= u[i][k] * x[k][j];
      x[i][j] *= reciprocal;
    }
  }
}

template <class T, int N>
struct Eliminate {
  Field field;

  KOKKOS_FUNCTION void operator()(Index matrix) const {
    Matrix<T, N> a = {};
    Matrix<T, N> u;
    Matrix<T, N> x;
    field.load<T, N>(matrix, a);
    T trace{};
    for_each_entry<N>([&](int i, int j) {
      u[i][j] = a[i][j];
      x[i][j] = T(i == j ? 1 : 0);
      if (i == j) trace += a[i][i];
    });
    field.store<1>(MatrixResult::trace, matrix, [&](int /*k*/) { return trace; });
    if (!field.wants(MatrixResult::determinant) && !field.wants(MatrixResult::inverse)) return;
    const T determinant = triangulate<T, N>(u, x);
    field.store<1>(MatrixResult::determinant, matrix, [&](int /*k*/) { return determinant; });
    if (!field.wants(MatrixResult::inverse)) return;

    substitute_back<T, N>(u, x);
    // The relative change of the determinant for a relative change of the entries. No scaling of rows or columns alters
    // it.
    double condition = 0;
    for_each_entry<N>([&](int i, int j) { condition += size_of(x[j][i] * a[i][j]); });
    const bool is_regular = condition < 0x1p50;
    field.store<N * N>(MatrixResult::inverse, matrix,
                       [&](int k) { return is_regular ? x[k / N][k % N] : undefined<T>(); });
  }
};

}  // namespace

void eliminate(const MatrixField& job, const Field& field) {
  with_matrix_type(job, [&](auto zero, auto order) {
    device::for_each("miniapp::matrix::eliminate", job.corners.size(),
                     Eliminate<decltype(zero), decltype(order)::value>{field});
  });
}

}  // namespace miniapp::kernels::matrices
