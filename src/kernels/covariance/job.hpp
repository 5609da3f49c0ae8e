// The arguments that all covariance kernels take. They see each band as planes x rows x columns.
#pragma once

#include "kernels/covariance/covariance.hpp"
#include "kernels/support/neighbourhood.hpp"
#include "kernels/support/scalar.hpp"

namespace miniapp::kernels::covariance_field {

struct CovarianceJob {
  std::vector<Array> bands;
  Array out;
  FlattenedAxes planes;  // These are all the axes before the last two.
  AxisWindow rows;
  AxisWindow columns;
  Covariance options;

  // Whether the job is the common case, for which kernels of fixed size are compiled: three bands without `skip_nan`,
  // and a square window of side 3, 5 or 7 with stride 1.
  bool is_specialised() const {
    return bands.size() == 3 && !options.skip_nan && planes.size() == 1 && planes.results() == planes.extent() &&
           (rows.size == 3 || rows.size == 5 || rows.size == 7) && columns.size == rows.size && rows.stride == 1 &&
           columns.stride == 1;
  }
};

// For a specialised job, calls use(zero, centered, size). `zero` has the bands' type, and the other two are integral
// constants that hold the option `centered` and the side of the window.
template <class Use>
void dispatch_specialised(const CovarianceJob& job, const Use& use) {
  device::with_inexact_type(job.out.dtype, [&](auto zero) {
    const auto with_size = [&](auto centered) {
      if (job.rows.size == 3) return use(zero, centered, std::integral_constant<int, 3>());
      if (job.rows.size == 5) return use(zero, centered, std::integral_constant<int, 5>());
      use(zero, centered, std::integral_constant<int, 7>());
    };
    job.options.centered ? with_size(std::true_type()) : with_size(std::false_type());
  });
}

// Views of up to `Capacity` bands.
template <class T, int Capacity>
struct BandViews {
  View<const T***> band[Capacity];

  explicit BandViews(const CovarianceJob& job) {
    for (std::size_t b = 0; b < job.bands.size(); ++b) {
      band[b] = device::view<const T***>(job.bands[b], job.planes.extent(), job.rows.extent, job.columns.extent);
    }
  }

  // Returns a cell of band b, or `fill` if any subscript is `outside`.
  KOKKOS_FORCEINLINE_FUNCTION T cell(int b, Index plane, Index row, Index column, T fill) const {
    return plane == outside || row == outside || column == outside ? fill : band[b](plane, row, column);
  }
};

void compute_plain(const Executor& exec, const CovarianceJob& job);

// These two require a specialised job. On a GPU, the sums of a window's rows must also fit in registers.
void march_on_cpu(const Executor& exec, const CovarianceJob& job);
void march_on_gpu(const Executor& exec, const CovarianceJob& job);
bool can_march_on_gpu(const CovarianceJob& job);

// These take any job.
void fold_on_cpu(const Executor& exec, const CovarianceJob& job);
void fold_on_gpu(const Executor& exec, const CovarianceJob& job);
Index gpu_fold_workspace_bytes(const Covariance& options, Index bands, DType dtype);
Index cpu_fold_workspace_bytes(const Covariance& options, Index bands, DType dtype);

// These two require a specialised job whose rows are narrow (see is_narrow()).
void compute_narrow_on_cpu(const Executor& exec, const CovarianceJob& job);
void compute_narrow_on_gpu(const Executor& exec, const CovarianceJob& job);

}  // namespace miniapp::kernels::covariance_field
