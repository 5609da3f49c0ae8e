// A covariance job as its kernels see it: bands of planes x rows x columns.
#pragma once

#include "kernels/covariance/covariance.hpp"
#include "kernels/neighbourhood.hpp"
#include "kernels/scalar.hpp"

namespace miniapp::kernels::covariance_field {

struct Job {
  std::vector<Array> bands;
  Array out;
  Rows planes;  // All the axes before the last two.
  AxisWindow rows;
  AxisWindow columns;
  Covariance options;
};

template <class T, int Capacity>
struct Bands {
  View<const T***> band[Capacity];

  explicit Bands(const Job& job) {
    for (std::size_t b = 0; b < job.bands.size(); ++b) {
      band[b] = device::view<const T***>(job.bands[b], job.planes.extent(), job.rows.extent, job.columns.extent);
    }
  }

  // Any subscript may be `outside`.
  KOKKOS_FORCEINLINE_FUNCTION T cell(int b, Index plane, Index row, Index column, T fill) const {
    return plane == outside || row == outside || column == outside ? fill : band[b](plane, row, column);
  }
};

void compute_plain(const Job& job);

// These return false, and do nothing, if the job is not of a kind they are built for.
bool compute_on_cpu(const Job& job);
bool compute_on_gpu(const Job& job);

}  // namespace miniapp::kernels::covariance_field
