// On an axis of n cells, mode k of the second difference has the eigenvalue -4 * sin(t / 2)^2, and at cell j the value
//   sin(t * (j + 1))             with t = pi * (k + 1) / (n + 1)   between Dirichlet boundaries,
//   cos(t * (j + 1/2))           with t = pi * k / n               between Neumann boundaries,
//   cos(t * j) + sin(t * j)      with t = 2 * pi * k / n           on a periodic axis.
// A short axis is multiplied by the matrix of its modes, which is faster than an FFT, above all if n + 1 is a prime.
#include "kernels/solve/axis_modes.hpp"

#include "core/slice.hpp"
#include "kernels/contract/gemm.hpp"
#include "kernels/fft/real_transforms.hpp"

#ifndef MINIAPP_GPU
#include "kernels/solve/cpu_mode_matrix.hpp"
#endif

namespace miniapp::kernels::solver {
namespace {

// The number of cells in which every mode of the axis repeats.
Index mode_period(const LevelAxis& axis) {
  const Index n = axis.cells();
  return axis.boundary == BoundaryCondition::periodic  ? n
         : axis.boundary == BoundaryCondition::neumann ? 2 * n
                                                       : 2 * n + 2;
}

fourier::RealTransform transform_of(const LevelAxis& axis, bool inverse) {
  using Kind = fourier::RealTransform;
  if (axis.boundary == BoundaryCondition::neumann) return inverse ? Kind::cosine_3 : Kind::cosine_2;
  return axis.boundary == BoundaryCondition::periodic ? Kind::hartley : Kind::sine_1;
}

// The matrix must also be small beside the grid, or computing it would cost more than it saves.
bool uses_matrix(const LevelAxis& axis, Index grid_size, [[maybe_unused]] Variant variant) {
  const Index n = axis.cells();
  const bool has_fast_fft = fourier::has_small_factors(mode_period(axis));
#ifndef MINIAPP_GPU
  if (variant == Variant::cpu)
    return n >= pack_width<double> && n <= (has_fast_fft ? 32 : 80) * pack_width<double> && 2 * n * n <= grid_size;
#endif
  const auto size = static_cast<double>(n);
  const Index lines = grid_size / n;
  return n <= (has_fast_fft ? 1024 : 4096) && n * n <= 4 * grid_size &&
         contracting::prefers_gemm(1, static_cast<double>(lines), size, size);
}

Array eigenvalues_of(const Executor& exec, const LevelAxis& axis) {
  Array array = device::temporary(exec, DType::float64, {axis.cells()});
  const auto values = device::view<double*>(array, array.size());
  const Index period = mode_period(axis);
  device::for_each(
      exec, "miniapp::solve::eigenvalues", array.size(), KOKKOS_LAMBDA(Index k) {
        const Index waves = axis.boundary == BoundaryCondition::dirichlet ? k + 1 : lesser(k, period - k);
        const double chord = 2 * std::sin(M_PI * static_cast<double>(waves) / static_cast<double>(period));
        values(k) = axis.conductance * chord * chord;
      });
  return array;
}

// Phases count eighths of a cell's share of the period, so that half a cell and an eighth of a wave are whole numbers.
Array orthonormal_modes(const Executor& exec, const LevelAxis& axis) {
  const Index n = axis.cells();
  const Index turn = 8 * mode_period(axis);
  const Array table = device::temporary(exec, DType::float64, {turn});
  const auto cosines = device::view<double*>(table, turn);
  device::for_each(
      exec, "miniapp::solve::cosines", turn,
      KOKKOS_LAMBDA(Index i) { cosines(i) = std::cos(2 * M_PI * static_cast<double>(i) / static_cast<double>(turn)); });
  Array array = device::temporary(exec, DType::float64, {n, n});
  const auto modes = device::view<double**>(array, n, n);
  const BoundaryCondition boundary = axis.boundary;
  const double norm = std::sqrt(2 / static_cast<double>(boundary == BoundaryCondition::dirichlet ? n + 1 : n));
  device::for_each(
      exec, "miniapp::solve::modes", n, n, KOKKOS_LAMBDA(Index j, Index k) {
        Index phase = 8 * j * k + 7 * turn / 8;
        if (boundary == BoundaryCondition::dirichlet) phase = 8 * (j + 1) * (k + 1) + 3 * turn / 4;
        if (boundary == BoundaryCondition::neumann) phase = k == 0 ? turn / 8 : (8 * j + 4) * k;
        modes(j, k) = norm * cosines(phase % turn);
      });
  return array;
}

}  // namespace

AxisModes::AxisModes(const Executor& exec, const LevelAxis& axis, Index grid_size, Variant variant)
    : axis_(axis), variant_(variant), eigenvalues_(eigenvalues_of(exec, axis)) {
  if (uses_matrix(axis, grid_size, variant)) modes_ = orthonormal_modes(exec, axis);
#ifndef MINIAPP_GPU
  if (modes_ && variant == Variant::cpu) cpu_modes_ = std::make_shared<const ModeMatrix>(exec, *modes_);
#endif
}

double AxisModes::gain() const { return modes_ ? 1 : static_cast<double>(mode_period(axis_)); }

void AxisModes::transform(const Executor& exec, const Array& from, const Array& to, Index count, bool inverse) const {
  if (count == 0) return;
  const Array columns = flat_view(from, 0, {axis_.cells(), count});
  const Array rows = flat_view(to, 0, {count, axis_.cells()});
#ifndef MINIAPP_GPU
  if (cpu_modes_) return cpu_modes_->multiply(exec, columns, rows, inverse);
#endif
  if (modes_) return contracting::gemm(exec, transposed(columns), inverse ? transposed(*modes_) : *modes_, rows, false);
  if (variant_ == Variant::cpu) return fourier::transform_columns_to_rows(transform_of(axis_, inverse), columns, rows);
  fourier::transform_by_extension(exec, transform_of(axis_, inverse), columns, rows);
}

Index AxisModes::size_bytes(const LevelAxis& axis, Index grid_size, Variant variant) {
  const Index n = axis.cells();
  Index doubles = n;
  if (uses_matrix(axis, grid_size, variant)) {
    doubles += n * n + 8 * mode_period(axis);
#ifndef MINIAPP_GPU
    if (variant == Variant::cpu) doubles += element_count(ModeMatrix::storage_shape(n));
#endif
  }
  return doubles * Index{sizeof(double)};
}

Index AxisModes::workspace_bytes(const LevelAxis& axis, Index grid_size, Index count, Variant variant) {
  if (count == 0 || uses_matrix(axis, grid_size, variant)) return 0;
  if (variant == Variant::cpu) return fourier::library_workspace_bytes(DType::float64, {count, {mode_period(axis)}, 1});
  return fourier::extension_workspace_bytes(transform_of(axis, false), axis.cells(), count);
}

}  // namespace miniapp::kernels::solver
