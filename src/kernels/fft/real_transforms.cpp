// A line x of n numbers is extended to a line z of period(), whose Fourier coefficients are Z.
//   sine_1     z = (0, x, 0, -reversed x), and the result k is -Im Z[k + 1].
//   cosine_2   z = (x, reversed x), and the result k is Re(Z[k] * exp(-i * p)), where p = pi * k / (2 * n).
//   cosine_3   z[k] and z[2 * n - k] are x[k] * (cos(p) -+ sin(p)), and the result is the Hartley transform of z.
//   hartley    z = x, and the result k is Re Z[k] - Im Z[k].
#include "kernels/fft/real_transforms.hpp"

#include "device/loop.hpp"
#include "kernels/support/scalar.hpp"

namespace miniapp::kernels::fourier {
namespace {

Index period(RealTransform kind, Index n) {
  return kind == RealTransform::hartley ? n : kind == RealTransform::sine_1 ? 2 * n + 2 : 2 * n;
}

// The lines are taken a batch at a time, which bounds the workspace.
Index batch_lines(RealTransform kind, Index n, Index count) {
  const Index max_values = device::is_gpu ? 1 << 25 : 1 << 14;
  return device::even_share(count, std::max<Index>(max_values / period(kind, n), 1));
}

KOKKOS_FORCEINLINE_FUNCTION double quarter_phase(Index k, Index n) {
  return M_PI / 2 * static_cast<double>(k) / static_cast<double>(n);
}

}  // namespace

void transform_by_extension(const Executor& exec, RealTransform kind, const Array& in, const Array& out) {
  const Index n = in.shape[0];
  const Index count = in.shape[1];
  const Index length = period(kind, n);
  const Index batch = batch_lines(kind, n, count);
  const Array extensions = device::temporary(exec, DType::float64, {batch, length});
  const Array spectra = device::temporary(exec, DType::complex128, {batch, length / 2 + 1});
  const auto columns = device::view<const double**>(in, n, count);
  const auto rows = device::view<double**>(out, count, n);
  const auto z = device::view<double**>(extensions, batch, length);
  const auto coefficients = device::view<const Complex128**>(spectra, batch, length / 2 + 1);
  for (Index first = 0; first < count; first += batch) {
    const Index lines = std::min(batch, count - first);
    device::for_each(
        exec, "miniapp::fft::extend", lines, n, KOKKOS_LAMBDA(Index line, Index k) {
          const double x = columns(k, first + line);
          if (kind == RealTransform::sine_1) {
            z(line, k + 1) = x;
            z(line, length - 1 - k) = -x;
            if (k == 0) z(line, 0) = z(line, n + 1) = 0;
          } else if (kind == RealTransform::cosine_3) {
            const double cosine = std::cos(quarter_phase(k, n));
            const double sine = std::sin(quarter_phase(k, n));
            z(line, k) = x * (cosine - sine);
            z(line, k == 0 ? n : length - k) = k == 0 ? 0 : x * (cosine + sine);
          } else {
            z(line, k) = x;
            if (kind == RealTransform::cosine_2) z(line, length - 1 - k) = x;
          }
        });
    run_real_library(exec, extensions, spectra, lines, length);
    device::for_each(
        exec, "miniapp::fft::extract", lines, n, KOKKOS_LAMBDA(Index line, Index k) {
          const bool is_stored = k <= length / 2;
          const Complex128 c = coefficients(line, kind == RealTransform::sine_1 ? k + 1 : is_stored ? k : length - k);
          double value = is_stored ? c.real() - c.imag() : c.real() + c.imag();
          if (kind == RealTransform::sine_1) value = -c.imag();
          if (kind == RealTransform::cosine_2)
            value = c.real() * std::cos(quarter_phase(k, n)) + c.imag() * std::sin(quarter_phase(k, n));
          rows(first + line, k) = value;
        });
  }
}

Index extension_workspace_bytes(RealTransform kind, Index n, Index count) {
  const Index length = period(kind, n);
  const Index batch = batch_lines(kind, n, count);
  const Index last = (count - 1) % batch + 1;
  return batch * (2 * length + 2) * Index{sizeof(double)} +
         std::max(real_library_workspace_bytes(DType::complex128, batch, length),
                  real_library_workspace_bytes(DType::complex128, last, length));
}

}  // namespace miniapp::kernels::fourier
