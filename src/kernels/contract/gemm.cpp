#include "kernels/contract/gemm.hpp"

#include <KokkosBlas3_gemm.hpp>
#include <climits>

#include "core/slice.hpp"
#include "device/kokkos_kernels.hpp"
#include "kernels/support/scalar.hpp"

// These are null unless the program is linked with BLIS.
extern "C" __attribute__((weak)) std::int64_t bli_thread_get_num_threads();
extern "C" __attribute__((weak)) void bli_thread_set_num_threads(std::int64_t count);

namespace miniapp::kernels::contracting {
namespace {

bool is_row_major(const Array& matrix) { return matrix.strides[1] == 1; }

// Returns a View of the matrix or of its transpose, whichever is row-major.
template <class T>
View<T**> rows_of(const Array& matrix) {
  const Array stored = is_row_major(matrix) ? matrix : transposed(matrix);
  return Kokkos::subview(device::view<T**>(stored, stored.shape[0], stored.strides[0]), Kokkos::ALL,
                         Kokkos::pair<Index, Index>(0, stored.shape[1]));
}

// BLIS uses one thread unless it is told otherwise. This scope guard gives it all of them, if it is the BLAS and has no
// setting of its own.
class BlisThreads {
 public:
  BlisThreads() : is_unset_(bli_thread_get_num_threads != nullptr && bli_thread_get_num_threads() < 1) {
    if (is_unset_) bli_thread_set_num_threads(device::concurrency());
  }
  ~BlisThreads() {
    if (is_unset_) bli_thread_set_num_threads(-1);
  }
  BlisThreads(const BlisThreads&) = delete;
  BlisThreads& operator=(const BlisThreads&) = delete;

 private:
  bool is_unset_;
};

template <class T>
void multiply(const Executor& exec, const Array& a, const Array& b, const Array& c, bool accumulates) {
  const BlisThreads threads;
  device::call_kokkos_kernels(exec, [&](const auto&... instance) {
    KokkosBlas::gemm(instance..., is_row_major(a) ? "N" : "T", is_row_major(b) ? "N" : "T", T(1), rows_of<const T>(a),
                     rows_of<const T>(b), T(accumulates ? 1 : 0), rows_of<T>(c));
  });
}

}  // namespace

bool prefers_gemm(double count, double m, double n, double k) {
  // For a smaller result, Kokkos Kernels uses a GPU kernel with atomic additions, whose rounding is not repeatable.
  constexpr double min_result = 100;
  constexpr double min_products_per_call = device::is_gpu ? 1 << 21 : 1 << 14;
  return std::min({m, n, k}) >= 8 && std::max({m, n, k}) <= INT_MAX && m * n >= min_result &&
         (count == 1 || m * n * k >= min_products_per_call);
}

bool is_blas_matrix(const Shape& shape, const Shape& strides) {
  const auto is_unit_stride_along = [&](std::size_t axis) {
    return strides[axis] == 1 && strides[1 - axis] >= shape[axis] && strides[1 - axis] <= INT_MAX;
  };
  return is_unit_stride_along(0) || is_unit_stride_along(1);
}

void gemm(const Executor& exec, const Array& a, const Array& b, const Array& c, bool accumulates) {
  if (!is_row_major(c)) return gemm(exec, transposed(b), transposed(a), transposed(c), accumulates);
  (is_complex(c.dtype) ? multiply<Complex128> : multiply<double>)(exec, a, b, c, accumulates);
}

}  // namespace miniapp::kernels::contracting
