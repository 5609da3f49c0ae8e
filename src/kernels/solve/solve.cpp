// Turns both equations into A x = b. Values and spacings are scaled by powers of two, which is exact, so that no
// product overflows whatever their units.
#include "kernels/solve/solve.hpp"

#include "core/error.hpp"
#include "kernels/compare.hpp"
#include "kernels/solve/gradients.hpp"
#include "kernels/solve/multigrid.hpp"
#include "kernels/solve/vectors.hpp"

namespace miniapp::kernels {
namespace solver {
namespace {

int exponent_of(double x) { return x == 0 ? 0 : std::clamp(std::ilogb(x), -1000, 1000); }

bool takes_part(const SolveAxis& axis) { return axis.cells > 1 || axis.wall == Wall::dirichlet; }

int spacing_exponent(const Problem& problem) {
  double least = infinity;
  for (const SolveAxis& axis : problem.axes) {
    if (takes_part(axis)) least = std::min(least, std::abs(axis.spacing));
  }
  return exponent_of(least);
}

// Axes of one cell come first, which moves no element and makes the last axis a long one.
Grid grid_of(const Problem& problem) {
  std::vector<SolveAxis> axes = problem.axes;
  axes.resize(dimensions);
  std::stable_partition(axes.begin(), axes.end(), [](const SolveAxis& axis) { return axis.cells == 1; });
  Grid grid;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const double spacing = std::ldexp(axes[a].spacing, -spacing_exponent(problem));
    grid.lines[a] = {axes[a].cells, takes_part(axes[a]) ? 1 / (spacing * spacing) : 0, axes[a].wall, 0};
  }
  return grid;
}

View<double*> flat(const Array& array) { return device::view<double*>(array, array.size()); }

void check_values(const Problem& problem) {
  const View<const double*> in = flat(problem.in);
  const bool takes_nan = problem.equation == Equation::fill;
  Index first = 0;
  device::reduce(
      "miniapp::solve::check", problem.in.size(),
      KOKKOS_LAMBDA(Index i, Index & least) {
        if (!is_finite(in(i)) && !(takes_nan && is_nan(in(i)))) least = lesser(least, i);
      },
      Kokkos::Min<Index>(first));
  if (first >= problem.in.size()) return;
  const std::string position = describe_position(problem.in, first);
  if (takes_nan)
    throw data_error("\"in\" is infinite at {}; make that cell finite, or NaN to have it filled", position);
  throw data_error("the source is NaN or infinite at {}; make it finite, as with where(isfinite(f), f, 0)", position);
}

Convergence solve_poisson(const Problem& problem, int exponent, Variant variant) {
  const auto is_fixed = [](const SolveAxis& axis) { return axis.wall == Wall::dirichlet; };
  const bool floats = std::none_of(problem.axes.begin(), problem.axes.end(), is_fixed);
  const Array b = device::temporary(DType::float64, {problem.in.size()});
  axpby(-std::ldexp(1.0, -exponent), problem.in, 0, b);
  for (int pass = 0; floats && pass < 2; ++pass) remove_mean(b);  // The second takes what rounding left of a large one.
  const Operator a({grid_of(problem), {}}, variant);
  const Convergence reached = conjugate_gradients(a, problem.out, b, floats, problem);

  const int back = std::clamp(exponent + 2 * spacing_exponent(problem), -2000, 2000);
  const double factors[] = {std::ldexp(1.0, back / 2), std::ldexp(1.0, back - back / 2)};
  const View<double*> out = flat(problem.out);
  for_each_row(
      "miniapp::solve::scale", b.size(), KOKKOS_LAMBDA(Index i) { out(i) = out(i) * factors[0] * factors[1]; });
  return reached;
}

// Sets b to what the known cells drive through the gaps when those stand at one level, and returns the level that makes
// it least. An offset of the data then does not loosen the tolerance.
double drive_gaps(const Operator& a, const Problem& problem, double scale, const Array& b) {
  const View<const double*> in = flat(problem.in);
  const View<double*> x = flat(problem.out);
  for_each_row(
      "miniapp::solve::known", b.size(), KOKKOS_LAMBDA(Index i) { x(i) = is_nan(in(i)) ? 0 : in(i)*scale; });
  a.multiply(b, problem.out, -1);
  for_each_row(
      "miniapp::solve::gaps", b.size(), KOKKOS_LAMBDA(Index i) { x(i) = is_nan(in(i)) ? 1 : 0; });
  const Array leaks = device::temporary(DType::float64, {b.size()});
  a.multiply(leaks, problem.out);
  const double square = dot(leaks, leaks);
  const double level = square > 0 ? dot(b, leaks) / square : 0;
  axpby(-level, leaks, 1, b);
  return level;
}

Convergence fill_gaps(const Problem& problem, int exponent, Variant variant) {
  const Index n = problem.in.size();
  const View<const double*> in = flat(problem.in);
  const Array mask = device::temporary(DType::boolean, {n});
  const auto unknown = device::view<Bool*>(mask, n);
  Index gaps = 0;
  device::reduce(
      "miniapp::solve::mask", n,
      KOKKOS_LAMBDA(Index i, Index & count) {
        unknown(i) = is_nan(in(i)) ? 1 : 0;
        count += unknown(i);
      },
      Kokkos::Sum<Index>(gaps));
  if (gaps == n) throw data_error("every cell of \"in\" is NaN; equation: fill needs at least one finite cell");

  const Grid grid = grid_of(problem);
  const Operator a({grid, grid.view<const Bool>(mask)}, variant);
  const Array b = device::temporary(DType::float64, {n});
  const double level = drive_gaps(a, problem, std::ldexp(1.0, -exponent), b);
  const Convergence reached = conjugate_gradients(a, problem.out, b, false, problem);

  const double factor = std::ldexp(1.0, exponent);
  const View<double*> out = flat(problem.out);
  for_each_row(
      "miniapp::solve::merge", n,
      KOKKOS_LAMBDA(Index i) { out(i) = is_nan(in(i)) ? (out(i) + level) * factor : in(i); });
  return reached;
}

}  // namespace
}  // namespace solver

Convergence solve(const Problem& problem, Variant variant) {
  using namespace solver;
  if (problem.in.size() == 0) return {};
  check_values(problem);
  const int exponent = exponent_of(largest_finite(problem.in));
  return (problem.equation == Equation::poisson ? solve_poisson : fill_gaps)(problem, exponent, variant);
}

Index workspace_bytes(const Problem& problem, bool knows_spacing) {
  using namespace solver;
  const Index n = problem.in.size();
  if (n == 0) return 0;
  const Index mask = problem.equation == Equation::fill ? n : 0;
  return (1 + gradient_vectors) * problem.in.size_bytes() + mask + Multigrid::bytes(grid_of(problem), knows_spacing);
}

}  // namespace miniapp::kernels
