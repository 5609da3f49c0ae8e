// Eigenvalues and eigenvectors. Each matrix is scaled by a power of two, made real by a unitary change of basis, and
// diagonalised. The definition takes one matrix at a time, which is also what suits a GPU; a CPU takes a vector's
// worth.
#include <cmath>

#include "kernels/matrix/jacobi.hpp"

namespace miniapp::kernels::matrices {
namespace {

// z = magnitude * phase, for |z| of at most about 1.
struct Polar {
  double magnitude = 0;
  Complex128 phase = 1;

  KOKKOS_FORCEINLINE_FUNCTION explicit Polar(Complex128 z) {
    if (squared_magnitude(z) < 0x1p-1000) return;
    magnitude = std::sqrt(squared_magnitude(z));
    phase = z / magnitude;
  }
};

// Replaces the lower triangle of a Hermitian `a` by that of the real, tridiagonal conj(basis)^T a basis.
template <int N>
MINIAPP_ONE_COPY void make_real(Matrix<Complex128, N>& a, Matrix<Complex128, N>& basis) {
  for_each_entry<N>([&](int i, int j) { basis[i][j] = i == j ? 1.0 : 0.0; });
  const Polar first(a[1][0]);
  if constexpr (N == 2) {
    a[1][0] = first.magnitude;
    basis[1][1] = first.phase;
  } else {  // Phases make the first column real, a rotation clears its last entry, and a phase makes the rest real.
    const Polar second(a[2][0]);
    const Polar column(Complex128(first.magnitude, second.magnitude));
    const double c = column.phase.real();
    const double s = column.phase.imag();
    const Complex128 z = conjugate(second.phase) * a[2][1] * first.phase;
    const double x = a[1][1].real();
    const double y = a[2][2].real();
    const Polar last(Complex128(c * s * (y - x) + (c * c - s * s) * z.real(), z.imag()));
    a[1][0] = column.magnitude;
    a[2][0] = 0.0;
    a[1][1] = c * c * x + 2 * c * s * z.real() + s * s * y;
    a[2][2] = s * s * x - 2 * c * s * z.real() + c * c * y;
    a[2][1] = last.magnitude;
    basis[1][1] = c * first.phase;
    basis[2][1] = s * second.phase;
    basis[1][2] = -s * first.phase * last.phase;
    basis[2][2] = c * second.phase * last.phase;
  }
}

// Turns each column so that its largest component is real and positive.
template <class T, int N>
MINIAPP_ONE_COPY void fix_phases(Matrix<T, N>& v) {
  MINIAPP_UNROLL
  for (int j = 0; j < N; ++j) {
    T largest = v[0][j];
    MINIAPP_UNROLL
    for (int i = 1; i < N; ++i) largest = squared_magnitude(v[i][j]) > squared_magnitude(largest) ? v[i][j] : largest;
    MINIAPP_UNROLL
    for (int i = 0; i < N; ++i) {
      if constexpr (is_complex_v<T>) {
        const Polar polar(largest);
        v[i][j] = v[i][j] == largest ? T(polar.magnitude) : v[i][j] * conjugate(polar.phase);
      } else {
        v[i][j] = largest < 0 ? 0 - v[i][j] : v[i][j];
      }
    }
  }
}

// A power of two near x, whose reciprocal is finite and normal too.
KOKKOS_FORCEINLINE_FUNCTION double power_of_two_near(double x) {
  constexpr std::uint64_t exponent = std::uint64_t{0x7FF} << 52U;
  return reinterpret<double>(reinterpret<std::uint64_t>(lesser(greater(x, 0x1p-1022), 0x1p1022)) & exponent);
}

KOKKOS_FORCEINLINE_FUNCTION double reciprocal_of_power(double power) {
  return reinterpret<double>((std::uint64_t{0x7FE} << 52U) - reinterpret<std::uint64_t>(power));
}

template <class T, int N, int Lanes, bool WithVectors>
struct Diagonalise {
  Field field;
  Index count;
  double slack;  // The relative difference of mirrored entries that rounding explains.
  View<unsigned long long> lopsided;

  struct Frame {
    double scale;  // NaN if an entry is not finite.
    Matrix<T, N> basis;
  };

  KOKKOS_FUNCTION void operator()(Index group) const {
    Jacobi<N, Lanes, WithVectors> jacobi;
    Frame frames[std::size_t{Lanes}];
    const auto used = static_cast<int>(lesser<Index>(Lanes, count - group * Lanes));
    for (int lane = 0; lane < Lanes; ++lane) {
      Matrix<T, N> a = {};
      if (lane < used) field.load<T, N>(group * Lanes + lane, a);
      prepare(a, frames[lane]);
      for_each_entry<N>([&](int i, int j) {
        if (j <= i) jacobi.a[i][j][lane] = convert<double>(a[i][j]);
        if (WithVectors) jacobi.v[i][j][lane] = i == j ? 1 : 0;
      });
    }
    jacobi.diagonalise();
    for (int lane = 0; lane < Lanes; ++lane) {
      if (lane < used) finish(jacobi, lane, frames[lane], group * Lanes + lane);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void prepare(Matrix<T, N>& a, Frame& frame) const {
    double largest = 0;
    double mismatch = 0;
    bool finite = true;
    for_each_entry<N>([&](int i, int j) {
      finite = finite & is_finite(a[i][j]);
      if (j <= i) largest = greater(largest, size_of(a[i][j]));
      if (j < i || (j == i && is_complex_v<T>)) mismatch = greater(mismatch, size_of(a[i][j] - conjugate(a[j][i])));
    });
    if (finite && mismatch > slack * largest) Kokkos::atomic_add(&lopsided(), 1ULL);
    frame.scale = finite ? power_of_two_near(largest) : not_a_number;
    const double reciprocal = reciprocal_of_power(frame.scale);
    for_each_entry<N>([&](int i, int j) { a[i][j] = finite ? a[i][j] * reciprocal : T{}; });
    if constexpr (is_complex_v<T>) make_real<N>(a, frame.basis);
  }

  KOKKOS_FORCEINLINE_FUNCTION void finish(const Jacobi<N, Lanes, WithVectors>& jacobi, int lane, const Frame& frame,
                                          Index matrix) const {
    double values[std::size_t{N}];
    Matrix<T, N> v = {};
    for_each_entry<N>([&](int i, int j) {
      values[i] = jacobi.a[i][i][lane];
      if constexpr (WithVectors && is_complex_v<T>) {
        MINIAPP_UNROLL
        for (int k = 0; k < N; ++k) v[i][j] += frame.basis[i][k] * jacobi.v[k][j][lane];
      } else if constexpr (WithVectors) {
        v[i][j] = jacobi.v[i][j][lane];
      }
    });
    field.store<N>(MatrixResult::eigenvalues, matrix, [&](int k) { return values[k] * frame.scale; });
    if constexpr (WithVectors) {
      fix_phases<T, N>(v);
      field.store<N * N>(MatrixResult::eigenvectors, matrix,
                         [&](int k) { return is_nan(frame.scale) ? undefined<T>() : v[k / N][k % N]; });
    }
  }
};

template <int Lanes, bool WithVectors>
void launch(const MatrixField& job, const Field& field, const Array& lopsided) {
  const Index count = job.corners.size();
  const double slack = std::sqrt(epsilon(job.corners.dtype));
  with_matrix_type(job, [&](auto zero, auto order) {
    using Kernel = Diagonalise<decltype(zero), decltype(order)::value, Lanes, WithVectors>;
    device::for_each_thread<0>("miniapp::matrix::diagonalise", device::ceil_div(count, Lanes),
                               Kernel{field, count, slack, device::view<unsigned long long>(lopsided)});
  });
}

}  // namespace

Index diagonalise(const MatrixField& job, const Field& field, Variant variant) {
  constexpr int cpu_lanes = device::is_gpu ? 1 : 32;  // Several vectors, to hide the latency of roots and quotients.
  const Array counter = device::temporary(DType::int64, {});
  device::fill_bytes(*counter.buffer, 0);
  if (field.wants(MatrixResult::eigenvectors)) {
    (variant == Variant::cpu ? launch<cpu_lanes, true> : launch<1, true>)(job, field, counter);
  } else {
    (variant == Variant::cpu ? launch<cpu_lanes, false> : launch<1, false>)(job, field, counter);
  }
  Index lopsided = 0;
  device::copy_to_host(counter, &lopsided);
  return lopsided;
}

}  // namespace miniapp::kernels::matrices
