// Chooses a covariance kernel, and defines the plain one, which makes two passes over each window in double precision.
#include "kernels/covariance/covariance.hpp"

#include "device/loop.hpp"
#include "kernels/covariance/job.hpp"
#include "kernels/support/axis_swap.hpp"
#include "kernels/support/cpu_moving_fold.hpp"

namespace miniapp::kernels {
namespace covariance_field {
namespace {

// The loops over bands run to the constant `Capacity`, so that a GPU can keep the sums of a few bands in registers.
template <class T, int Capacity>
struct PlainCovariance {
  using BandValues = Wide<T>[Capacity];

  BandViews<T, Capacity> bands;
  View<T*****> out;  // The shape is planes x rows x columns x N x N.
  FlattenedAxes planes;
  AxisWindow rows;
  AxisWindow columns;
  int n;
  bool centered;
  bool skip_nan;
  Index ddof;
  T fill;

  // Calls use(values) with the bands' values in each cell of a window, except the cells that `skip_nan` leaves out.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_cell(Index plane, Index row, Index column, const Use& use) const {
    for (Index dz = 0; dz < planes.size(); ++dz) {
      const Index z = planes.source_index(plane, dz);
      for (Index dy = 0; dy < rows.size; ++dy) {
        for (Index dx = 0; dx < columns.size; ++dx) {
          const Index y = source_index(rows, row, dy);
          const Index x = source_index(columns, column, dx);
          BandValues values = {};
          bool any_nan = false;
          for (int i = 0; i < Capacity && i < n; ++i) {
            values[i] = convert<Wide<T>>(bands.cell(i, z, y, x, fill));
            any_nan = any_nan || is_nan(values[i]);
          }
          if (!(skip_nan && any_nan)) use(values);
        }
      }
    }
  }

  KOKKOS_FUNCTION void operator()(Index plane, Index row, Index column) const {
    // The mean is kept as origin + offset, where the origin is the first cell. A large constant in the data then causes
    // no cancellation.
    BandValues origin = {};
    BandValues offset = {};
    double count = 0;
    for_each_cell(plane, row, column, [&](const BandValues& b) {
      for (int i = 0; centered && i < Capacity; ++i) {
        if (count == 0) origin[i] = b[i];
        offset[i] += b[i] - origin[i];
      }
      count += 1;
    });
    for (int i = 0; centered && i < Capacity; ++i) offset[i] /= count;

    Wide<T> sums[Capacity][Capacity] = {};
    for_each_cell(plane, row, column, [&](const BandValues& b) {
      for (int i = 0; i < Capacity && i < n; ++i) {
        for (int j = 0; j <= i; ++j) {
          sums[i][j] += (b[i] - origin[i] - offset[i]) * conjugate(b[j] - origin[j] - offset[j]);
        }
      }
    });

    const double divisor = count > static_cast<double>(ddof) ? count - static_cast<double>(ddof) : not_a_number;
    for (int i = 0; i < Capacity && i < n; ++i) {
      out(plane, row, column, i, i) = convert<T>(convert<double>(sums[i][i]) / divisor);
      for (int j = 0; j < i; ++j) {
        out(plane, row, column, i, j) = convert<T>(sums[i][j] / divisor);
        out(plane, row, column, j, i) = convert<T>(conjugate(sums[i][j] / divisor));
      }
    }
  }
};

template <class T, int Capacity>
void launch_plain(const Executor& exec, const CovarianceJob& job) {
  const int n = static_cast<int>(job.bands.size());
  const PlainCovariance<T, Capacity> kernel{
      BandViews<T, Capacity>(job),
      device::view<T*****>(job.out, job.planes.results(), job.rows.results, job.columns.results, n, n),
      job.planes,
      job.rows,
      job.columns,
      n,
      job.options.centered,
      job.options.skip_nan,
      job.options.ddof,
      convert<T>(job.options.fill)};
  device::for_each(exec, "miniapp::covariance::plain", job.planes.results(), job.rows.results, job.columns.results,
                   kernel);
}

}  // namespace

void compute_plain(const Executor& exec, const CovarianceJob& job) {
  device::with_inexact_type(job.out.dtype, [&](auto zero) {
    using T = decltype(zero);
    (job.bands.size() <= 3 ? launch_plain<T, 3> : launch_plain<T, max_bands>)(exec, job);
  });
}

namespace {

CovarianceJob make_job(const std::vector<Array>& bands, const Covariance& options, const Array& out) {
  const Window window = collapse_axes(options.window, 2);
  return {bands, out, FlattenedAxes(window.begin(), window.end() - 2), window.end()[-2], window.back(), options};
}

bool uses_narrow_kernel(const CovarianceJob& job) { return job.is_specialised() && is_narrow(job.rows, job.columns); }

std::optional<AxisSwap> plan_axis_swap(Index bands, const Covariance& options, Variant variant) {
  if (uses_narrow_kernel(make_job(std::vector<Array>(to_size(bands)), options, {}))) return {};
  return AxisSwap::plan(options.window, variant);
}

void dispatch(const Executor& exec, const std::vector<Array>& bands, const Covariance& options, const Array& out,
              Variant variant) {
  const CovarianceJob job = make_job(bands, options, out);
  if (variant == Variant::gpu && uses_narrow_kernel(job)) return compute_narrow_on_gpu(exec, job);
  if (variant == Variant::gpu && can_march_on_gpu(job)) return march_on_gpu(exec, job);
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu && uses_narrow_kernel(job)) return compute_narrow_on_cpu(exec, job);
    if (variant == Variant::cpu && job.is_specialised()) return march_on_cpu(exec, job);
    if (variant == Variant::cpu && suits_moving_fold(options.window)) return fold_on_cpu(exec, job);
  }
  (variant == Variant::plain ? compute_plain : fold_on_gpu)(exec, job);
}

Index kernel_workspace_bytes(const Covariance& options, Index bands, DType dtype, Variant variant) {
  constexpr Index table_bytes = 1024;
  if (variant == Variant::plain || make_job(std::vector<Array>(to_size(bands)), options, {}).is_specialised())
    return table_bytes;
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu && suits_moving_fold(options.window))
      return cpu_fold_workspace_bytes(options, bands, dtype);
  }
  return gpu_fold_workspace_bytes(options, bands, dtype);
}

}  // namespace
}  // namespace covariance_field

void covariance(const Executor& exec, const std::vector<Array>& bands, const Covariance& options, const Array& out,
                Variant variant) {
  if (out.size() == 0) return;
  const std::optional<AxisSwap> axis_swap = covariance_field::plan_axis_swap(length(bands), options, variant);
  if (!axis_swap) return covariance_field::dispatch(exec, bands, options, out, variant);
  Covariance slab = options;
  axis_swap->run(exec, bands, {out},
                 [&](const Executor& slab_exec, const AxisSwap::Arrays& inputs, const Window& window,
                     const AxisSwap::Arrays& results, bool /*is_swapped*/) {
                   slab.window = window;
                   covariance_field::dispatch(slab_exec, inputs, slab, results[0], variant);
                 });
}

bool can_write_planes(const Covariance& options, Index bands, DType dtype, Variant variant) {
  using namespace covariance_field;
  const CovarianceJob job = make_job(std::vector<Array>(to_size(bands)), options, Array::make(dtype, {0}));
  return variant == Variant::gpu && can_march_on_gpu(job) && !uses_narrow_kernel(job) &&
         !plan_axis_swap(bands, options, variant);
}

Index workspace_bytes(const Covariance& options, Index bands, DType dtype, Variant variant) {
  const std::optional<AxisSwap> axis_swap = covariance_field::plan_axis_swap(bands, options, variant);
  const Index bytes = covariance_field::kernel_workspace_bytes(options, bands, dtype, variant);
  if (!axis_swap) return bytes;
  Covariance slab = options;
  slab.window = axis_swap->swapped_window();
  return std::max(bytes, axis_swap->workspace_bytes(bands * size_bytes(dtype), bands * bands * size_bytes(dtype)) +
                             covariance_field::kernel_workspace_bytes(slab, bands, dtype, variant));
}

}  // namespace miniapp::kernels
