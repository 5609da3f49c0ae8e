#include "kernels/fft/library.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "core/error.hpp"
#include "device/views.hpp"
#include "kernels/fft/fft.hpp"

#if defined(MINIAPP_FFTW)

#include <fftw3.h>

namespace miniapp::kernels {
namespace fourier {
namespace {

// FFTW has a set of functions for each precision.
template <class Complex, class MakePlan, class Execute, class Destroy>
void run_with(MakePlan make_plan, Execute execute, Destroy destroy, const Array& array, const Batch& batch, int sign) {
  std::vector<fftw_iodim64> axes(batch.extents.size());
  Index stride = batch.inner;
  for (std::size_t a = axes.size(); a-- > 0; stride *= batch.extents[a]) axes[a] = {batch.extents[a], stride, stride};
  const fftw_iodim64 loops[] = {{batch.outer, stride, stride}, {batch.inner, 1, 1}};
  auto* data = static_cast<Complex*>(array.data());
  // An estimated plan leaves the data alone, and is the same on every run.
  auto* plan = make_plan(static_cast<int>(axes.size()), axes.data(), 2, loops, data, data, sign, FFTW_ESTIMATE);
  if (plan == nullptr) throw data_error("FFTW cannot transform {}", describe(array));
  execute(plan);
  destroy(plan);
}

bool has_small_factors(Index n) {
  for (const Index factor : {2, 3, 5, 7, 11, 13}) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

}  // namespace

void run_library(const Array& array, const Batch& batch, bool inverse) {
#ifdef MINIAPP_BACKEND_OpenMP
  if (fftw_init_threads() == 0 || fftwf_init_threads() == 0) throw data_error("FFTW cannot start its threads");
  fftw_plan_with_nthreads(static_cast<int>(device::concurrency()));
  fftwf_plan_with_nthreads(static_cast<int>(device::concurrency()));
#endif
  const int sign = inverse ? FFTW_BACKWARD : FFTW_FORWARD;
  if (array.dtype == DType::complex64) {
    run_with<fftwf_complex>(fftwf_plan_guru64_dft, fftwf_execute, fftwf_destroy_plan, array, batch, sign);
  } else {
    run_with<fftw_complex>(fftw_plan_guru64_dft, fftw_execute, fftw_destroy_plan, array, batch, sign);
  }
}

// FFTW does not tell. It takes tables and buffers of a line's length, and more of them for a large prime factor.
Index library_workspace_bytes(DType dtype, const Batch& batch) {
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

void check(cufftResult result) {
  if (result != CUFFT_SUCCESS) throw data_error("cuFFT failed with cufftResult {}", static_cast<int>(result));
}

struct Handle {
  cufftHandle value = 0;

  Handle() { check(cufftCreate(&value)); }
  ~Handle() { cufftDestroy(value); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
};

// cuFFT loops over one axis. It gets the longer of `outer` and `inner`, and is called for each cell of the other.
class Plan {
 public:
  Plan(DType dtype, const Batch& batch) {
    const Index block = element_count(batch.extents) * batch.inner;
    const bool loops_outside = batch.outer >= batch.inner;
    calls_ = loops_outside ? batch.inner : batch.outer;
    call_stride_ = loops_outside ? 1 : block;
    const Index distance = loops_outside ? block : 1;
    std::vector<long long> n(batch.extents.begin(), batch.extents.end());
    check(cufftSetAutoAllocation(handle_.value, 0));
    check(cufftMakePlanMany64(handle_.value, static_cast<int>(n.size()), n.data(), n.data(), batch.inner, distance,
                              n.data(), batch.inner, distance, dtype == DType::complex64 ? CUFFT_C2C : CUFFT_Z2Z,
                              std::max(batch.outer, batch.inner), &work_bytes_));
  }

  Index work_bytes() const { return static_cast<Index>(work_bytes_); }

  template <class Complex, class Execute>
  void run(Execute execute, const Array& array, int sign) const {
    const Array work = device::temporary(DType::boolean, {work_bytes()});
    if (work_bytes() > 0) check(cufftSetWorkArea(handle_.value, work.data()));
    check(cufftSetStream(handle_.value, device::Space().cuda_stream()));
    for (Index call = 0; call < calls_; ++call) {
      Complex* data = static_cast<Complex*>(array.data()) + call * call_stride_;
      check(execute(handle_.value, data, data, sign));
    }
    device::fence();
  }

 private:
  Handle handle_;
  Index calls_ = 1;
  Index call_stride_ = 1;
  std::size_t work_bytes_ = 0;
};

}  // namespace

void run_library(const Array& array, const Batch& batch, bool inverse) {
  const Plan plan(array.dtype, batch);
  const int sign = inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
  if (array.dtype == DType::complex64) {
    plan.run<cufftComplex>(cufftExecC2C, array, sign);
  } else {
    plan.run<cufftDoubleComplex>(cufftExecZ2Z, array, sign);
  }
}

Index library_workspace_bytes(DType dtype, const Batch& batch) { return Plan(dtype, batch).work_bytes(); }

}  // namespace fourier

std::string describe_fft_library() { return fmt::format("cuFFT {}.{}\n", CUFFT_VER_MAJOR, CUFFT_VER_MINOR); }

}  // namespace miniapp::kernels

#else

namespace miniapp::kernels {

void fourier::run_library(const Array& /*array*/, const Batch& /*batch*/, bool /*inverse*/) {
  throw data_error("this build has no FFT library");
}

Index fourier::library_workspace_bytes(DType /*dtype*/, const Batch& /*batch*/) { return 0; }

std::string describe_fft_library() { return {}; }

}  // namespace miniapp::kernels

#endif
