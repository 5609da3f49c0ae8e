#include "kernels/fft/library.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "core/error.hpp"
#include "device/views.hpp"
#include "kernels/fft/fft.hpp"

#if defined(MINIAPP_FFTW)

#include <fftw3.h>

namespace miniapp::kernels {
namespace fourier {
namespace {

// FFTW's planner is global, so the threads of a program take turns with it. This scope guard also makes it plan for all
// the threads of the execution space, and afterwards for as many as the program had chosen for its own transforms.
class FftwPlanner {
 public:
  FftwPlanner() : lock_(mutex()) {
#ifdef MINIAPP_BACKEND_OpenMP
    if (fftw_init_threads() == 0 || fftwf_init_threads() == 0) throw data_error("FFTW cannot start its threads");
#ifdef MINIAPP_FFTW_TELLS_THREADS
    before_ = {fftw_planner_nthreads(), fftwf_planner_nthreads()};
#endif
#endif
    set_threads({static_cast<int>(device::concurrency()), static_cast<int>(device::concurrency())});
  }
  ~FftwPlanner() { set_threads(before_); }
  FftwPlanner(const FftwPlanner&) = delete;
  FftwPlanner& operator=(const FftwPlanner&) = delete;

 private:
  static std::mutex& mutex() {
    static std::mutex shared;
    return shared;
  }

  // The counts are for double and for single precision.
  static void set_threads([[maybe_unused]] std::pair<int, int> counts) {
#ifdef MINIAPP_BACKEND_OpenMP
    fftw_plan_with_nthreads(counts.first);
    fftwf_plan_with_nthreads(counts.second);
#endif
  }

  std::lock_guard<std::mutex> lock_;
  std::pair<int, int> before_{1, 1};
};

// FFTW has separate functions for each precision, so they are passed as arguments.
template <class Complex, class MakePlan, class Execute, class Destroy>
void run_fftw(MakePlan make_plan, Execute execute, Destroy destroy, const Array& array, const FftBatch& batch,
              int sign) {
  std::vector<fftw_iodim64> axes(batch.extents.size());
  Index stride = batch.inner;
  for (std::size_t a = axes.size(); a-- > 0; stride *= batch.extents[a]) axes[a] = {batch.extents[a], stride, stride};
  const fftw_iodim64 loops[] = {{batch.outer, stride, stride}, {batch.inner, 1, 1}};
  auto* data = static_cast<Complex*>(array.data());
  // Planning with FFTW_ESTIMATE does not overwrite the data, and gives the same plan in every run.
  auto* plan = make_plan(static_cast<int>(axes.size()), axes.data(), 2, loops, data, data, sign, FFTW_ESTIMATE);
  if (plan == nullptr) throw data_error("FFTW cannot transform {}", describe(array));
  execute(plan);
  destroy(plan);
}

template <class Real, class Complex, class MakePlan, class Execute, class Destroy>
void run_real_fftw(MakePlan make_plan, Execute execute, Destroy destroy, const Array& in, const Array& out, Index rows,
                   Index n) {
  const fftw_iodim64 axis{n, 1, 1};
  const fftw_iodim64 loop{rows, n, n / 2 + 1};
  auto* plan =
      make_plan(1, &axis, 1, &loop, static_cast<Real*>(in.data()), static_cast<Complex*>(out.data()), FFTW_ESTIMATE);
  if (plan == nullptr) throw data_error("FFTW cannot transform {}", describe(in));
  execute(plan);
  destroy(plan);
}

}  // namespace

void run_real_library(const Executor& /*exec*/, const Array& in, const Array& out, Index rows, Index n) {
  const FftwPlanner planner;
  if (out.dtype == DType::complex64) {
    run_real_fftw<float, fftwf_complex>(fftwf_plan_guru64_dft_r2c, fftwf_execute, fftwf_destroy_plan, in, out, rows, n);
  } else {
    run_real_fftw<double, fftw_complex>(fftw_plan_guru64_dft_r2c, fftw_execute, fftw_destroy_plan, in, out, rows, n);
  }
}

Index real_library_workspace_bytes(DType out, Index rows, Index n) {
  return library_workspace_bytes(out, {rows, {n}, 1});
}

void run_library(const Executor& /*exec*/, const Array& array, const FftBatch& batch, bool inverse) {
  const FftwPlanner planner;
  const int sign = inverse ? FFTW_BACKWARD : FFTW_FORWARD;
  if (array.dtype == DType::complex64) {
    run_fftw<fftwf_complex>(fftwf_plan_guru64_dft, fftwf_execute, fftwf_destroy_plan, array, batch, sign);
  } else {
    run_fftw<fftw_complex>(fftw_plan_guru64_dft, fftw_execute, fftw_destroy_plan, array, batch, sign);
  }
}

void transform_columns_to_rows(RealTransform kind, const Array& in, const Array& out) {
  const FftwPlanner planner;
  const fftw_r2r_kind fftw_kind = kind == RealTransform::sine_1     ? FFTW_RODFT00
                                  : kind == RealTransform::cosine_2 ? FFTW_REDFT10
                                  : kind == RealTransform::cosine_3 ? FFTW_REDFT01
                                                                    : FFTW_DHT;
  const fftw_iodim64 axis{in.shape[0], in.shape[1], 1};
  const fftw_iodim64 loop{in.shape[1], 1, in.shape[0]};
  auto* plan = fftw_plan_guru64_r2r(1, &axis, 1, &loop, static_cast<double*>(in.data()),
                                    static_cast<double*>(out.data()), &fftw_kind, FFTW_ESTIMATE | FFTW_PRESERVE_INPUT);
  if (plan == nullptr) throw data_error("FFTW cannot transform {}", describe(in));
  fftw_execute(plan);
  fftw_destroy_plan(plan);
}

// FFTW does not report its memory use, so this is an estimate. It allocates tables and buffers of the length of a
// transform, and more of them if that length has a large prime factor.
Index library_workspace_bytes(DType dtype, const FftBatch& batch) {
  const Index elements = batch.outer * element_count(batch.extents) * batch.inner;
  Index bytes = 0;
  for (const Index n : batch.extents) {
    bytes += (has_small_factors(n) ? 2 : 10) * std::min<Index>(n * device::concurrency(), elements) * size_bytes(dtype);
  }
  return bytes;
}

}  // namespace fourier

std::string describe_fft_library() {
  return fmt::format("{}, which puts this program under the GNU GPL, version 2 or later\n", &fftw_version[0]);
}

}  // namespace miniapp::kernels

#elif defined(MINIAPP_CUFFT)

#include <cufft.h>

namespace miniapp::kernels {
namespace fourier {
namespace {

void check_cufft(cufftResult result) {
  if (result != CUFFT_SUCCESS) throw data_error("cuFFT failed with cufftResult {}", static_cast<int>(result));
}

struct CufftHandle {
  cufftHandle value = 0;

  CufftHandle() { check_cufft(cufftCreate(&value)); }
  ~CufftHandle() { cufftDestroy(value); }
  CufftHandle(const CufftHandle&) = delete;
  CufftHandle& operator=(const CufftHandle&) = delete;
};

// A cuFFT plan has only one batch axis. The longer of `outer` and `inner` becomes that axis, and the plan is executed
// once for each index of the other.
class CufftPlan {
 public:
  CufftPlan(DType dtype, const FftBatch& batch) {
    const Index block = element_count(batch.extents) * batch.inner;
    const bool batches_outer = batch.outer >= batch.inner;
    calls_ = batches_outer ? batch.inner : batch.outer;
    call_stride_ = batches_outer ? 1 : block;
    const Index distance = batches_outer ? block : 1;
    std::vector<long long> n(batch.extents.begin(), batch.extents.end());
    check_cufft(cufftSetAutoAllocation(handle_.value, 0));
    check_cufft(cufftMakePlanMany64(
        handle_.value, static_cast<int>(n.size()), n.data(), n.data(), batch.inner, distance, n.data(), batch.inner,
        distance, dtype == DType::complex64 ? CUFFT_C2C : CUFFT_Z2Z, std::max(batch.outer, batch.inner), &work_bytes_));
  }

  Index work_bytes() const { return static_cast<Index>(work_bytes_); }

  template <class Complex, class Execute>
  void run(const Executor& exec, Execute execute, const Array& array, int sign) const {
    const Array work = device::temporary(exec, DType::boolean, {work_bytes()});
    if (work_bytes() > 0) check_cufft(cufftSetWorkArea(handle_.value, work.data()));
    check_cufft(cufftSetStream(handle_.value, device::space(exec).cuda_stream()));
    for (Index call = 0; call < calls_; ++call) {
      Complex* data = static_cast<Complex*>(array.data()) + call * call_stride_;
      check_cufft(execute(handle_.value, data, data, sign));
    }
    exec.fence();
  }

 private:
  CufftHandle handle_;
  Index calls_ = 1;
  Index call_stride_ = 1;
  std::size_t work_bytes_ = 0;
};

// Returns the size of the work area.
Index plan_real_lines(const CufftHandle& handle, DType out, Index rows, long long n) {
  std::size_t work_bytes = 0;
  check_cufft(cufftSetAutoAllocation(handle.value, 0));
  check_cufft(cufftMakePlanMany64(handle.value, 1, &n, nullptr, 1, n, nullptr, 1, n / 2 + 1,
                                  out == DType::complex64 ? CUFFT_R2C : CUFFT_D2Z, rows, &work_bytes));
  return static_cast<Index>(work_bytes);
}

}  // namespace

void run_real_library(const Executor& exec, const Array& in, const Array& out, Index rows, Index n) {
  const CufftHandle handle;
  const Array work = device::temporary(exec, DType::boolean, {plan_real_lines(handle, out.dtype, rows, n)});
  if (work.size() > 0) check_cufft(cufftSetWorkArea(handle.value, work.data()));
  check_cufft(cufftSetStream(handle.value, device::space(exec).cuda_stream()));
  check_cufft(
      out.dtype == DType::complex64
          ? cufftExecR2C(handle.value, static_cast<float*>(in.data()), static_cast<cufftComplex*>(out.data()))
          : cufftExecD2Z(handle.value, static_cast<double*>(in.data()), static_cast<cufftDoubleComplex*>(out.data())));
  exec.fence();
}

Index real_library_workspace_bytes(DType out, Index rows, Index n) {
  return plan_real_lines(CufftHandle(), out, rows, n);
}

void run_library(const Executor& exec, const Array& array, const FftBatch& batch, bool inverse) {
  const CufftPlan plan(array.dtype, batch);
  const int sign = inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
  if (array.dtype == DType::complex64) {
    plan.run<cufftComplex>(exec, cufftExecC2C, array, sign);
  } else {
    plan.run<cufftDoubleComplex>(exec, cufftExecZ2Z, array, sign);
  }
}

Index library_workspace_bytes(DType dtype, const FftBatch& batch) { return CufftPlan(dtype, batch).work_bytes(); }

}  // namespace fourier

std::string describe_fft_library() { return fmt::format("cuFFT {}.{}\n", CUFFT_VER_MAJOR, CUFFT_VER_MINOR); }

}  // namespace miniapp::kernels

#else

namespace miniapp::kernels {

void fourier::run_library(const Executor& /*exec*/, const Array& /*array*/, const FftBatch& /*batch*/,
                          bool /*inverse*/) {
  throw data_error("this build has no FFT library");
}

void fourier::run_real_library(const Executor& exec, const Array& in, const Array& /*out*/, Index /*rows*/,
                               Index /*n*/) {
  run_library(exec, in, {}, false);
}

Index fourier::real_library_workspace_bytes(DType /*out*/, Index /*rows*/, Index /*n*/) { return 0; }

Index fourier::library_workspace_bytes(DType /*dtype*/, const FftBatch& /*batch*/) { return 0; }

std::string describe_fft_library() { return {}; }

}  // namespace miniapp::kernels

#endif

#ifndef MINIAPP_FFTW

namespace miniapp::kernels::fourier {

void transform_columns_to_rows(RealTransform /*kind*/, const Array& /*in*/, const Array& /*out*/) {
  throw data_error("this build has no library for sine and cosine transforms");
}

}  // namespace miniapp::kernels::fourier

#endif
