// Turns both equations into a linear system A x = b. Values and spacings are scaled by powers of two, which is exact,
// so that no product overflows whatever their units.
#include "kernels/solve/solve.hpp"

#include "core/error.hpp"
#include "kernels/solve/blas.hpp"
#include "kernels/solve/cg.hpp"
#include "kernels/solve/direct.hpp"
#include "kernels/solve/multigrid.hpp"

namespace miniapp::kernels {
namespace solver {
namespace {

int exponent_of(double x) { return x == 0 ? 0 : std::clamp(std::ilogb(x), -1000, 1000); }

// An axis of one cell adds nothing to the Laplacian, unless it has a Dirichlet boundary.
bool contributes(const SolveAxis& axis) { return axis.cells > 1 || axis.boundary == BoundaryCondition::dirichlet; }

int spacing_exponent(const LaplaceProblem& problem) {
  double min_spacing = infinity;
  for (const SolveAxis& axis : problem.axes) {
    if (contributes(axis)) min_spacing = std::min(min_spacing, std::abs(axis.spacing));
  }
  return exponent_of(min_spacing);
}

// Axes of one cell are moved to the front, though not before an axis that is split among ranks. This moves no element,
// and makes the last axis a long one. A split axis has two ghost planes, because the last child of a coarse cell may be
// a ghost cell, and the conductance of its upper face depends on the cell beyond it.
LevelGrid grid_of(const LaplaceProblem& problem) {
  std::vector<SolveAxis> ordered = problem.axes;
  ordered.resize(dimensions);
  std::stable_partition(ordered.begin() + (problem.slabs ? 1 : 0), ordered.end(),
                        [](const SolveAxis& axis) { return axis.cells == 1; });
  LevelGrid grid;
  for (std::size_t a = 0; a < ordered.size(); ++a) {
    const double spacing = std::ldexp(ordered[a].spacing, -spacing_exponent(problem));
    grid.axes[a] = {ordered[a].cells, contributes(ordered[a]) ? 1 / (spacing * spacing) : 0, ordered[a].boundary, 0};
  }
  if (const std::optional<SlabDecomposition>& slabs = problem.slabs) {
    LevelAxis& split_axis = grid.axes[0];
    split_axis.ghosts = 2;
    split_axis.origin = slabs->rank_offsets[slabs->rank] - split_axis.ghosts;
    split_axis.num_owned = slabs->rank_offsets[slabs->rank + 1] - slabs->rank_offsets[slabs->rank];
  }
  return grid;
}

// Returns the array for the vector x. That is the output itself, unless x needs ghost planes.
Array unknowns_of(const Executor& exec, const LaplaceProblem& problem, const LevelGrid& grid) {
  return problem.slabs ? grid.allocate(exec) : problem.out.prefix_view({grid.size()});
}

View<double*> flat(const Array& array) { return device::view<double*>(array, array.size()); }

// Returns the largest magnitude among this rank's values, ignoring NaNs.
double local_max_abs(const Executor& exec, const Array& array) {
  const View<const double*> values = flat(array);
  double largest = 0;
  device::reduce(
      exec, "miniapp::solve::largest", array.size(),
      KOKKOS_LAMBDA(Index i, double& partial) {
        partial = std::fabs(values(i)) > partial ? std::fabs(values(i)) : partial;
      },
      Kokkos::Max<double>(largest));
  return std::max(largest, 0.0);
}

bool is_empty(const LaplaceProblem& problem) {
  return std::any_of(problem.axes.begin(), problem.axes.end(), [](const SolveAxis& axis) { return axis.cells == 0; });
}

// The plain variant always iterates, so that it checks the transforms. Each rank must get whole lines of the first
// axis.
bool solves_directly(const LaplaceProblem& problem, const LevelGrid& grid, Variant variant) {
  const bool has_lines_for_all =
      !problem.slabs || (grid.cells(0) > 1 && grid.plane_size() >= length(problem.slabs->rank_offsets) - 1);
  return problem.equation == Equation::poisson && variant != Variant::plain && problem.may_use_fft && has_lines_for_all;
}

Convergence solve_poisson(const Executor& exec, const LaplaceProblem& problem, int exponent, Variant variant) {
  const auto is_fixed = [](const SolveAxis& axis) { return axis.boundary == BoundaryCondition::dirichlet; };
  const bool is_singular = std::none_of(problem.axes.begin(), problem.axes.end(), is_fixed);
  const LevelGrid grid = grid_of(problem);
  const FineOperator a({grid, {}}, SlabCommunicator(problem), variant);
  const Array b = grid.allocate(exec);
  const Array x = unknowns_of(exec, problem, grid);
  scale(exec, problem.in, -1, std::ldexp(1.0, -exponent), b);
  // The second pass removes what rounding has left of a large mean.
  for (int pass = 0; is_singular && pass < 2; ++pass) remove_mean(exec, a, b);
  const Convergence convergence = solves_directly(problem, grid, variant)
                                      ? solve_directly(exec, a, x, b, problem, variant)
                                      : conjugate_gradients(exec, a, x, b, is_singular, problem);

  // The scaling is undone with two factors, because a single power of two might not be representable.
  const int unscale_exponent = std::clamp(exponent + 2 * spacing_exponent(problem), -2000, 2000);
  scale(exec, x, std::ldexp(1.0, unscale_exponent / 2), std::ldexp(1.0, unscale_exponent - unscale_exponent / 2),
        problem.out);
  return convergence;
}

// Writes the unknowns as level + x, and sets b to the right-hand side for x, which comes from the known neighbours of
// the gaps. Returns the constant level that minimises |b|, so that an offset in the data does not loosen the relative
// tolerance. `work` is a scratch vector.
double assemble_fill_rhs(const Executor& exec, const FineOperator& a, const LaplaceProblem& problem, double factor,
                         const Array& work, const Array& b) {
  const View<const double*> in = flat(problem.in);
  const View<double*> x = flat(work);
  for_each_row(
      exec, "miniapp::solve::known", b.size(), KOKKOS_LAMBDA(Index i) { x(i) = is_nan(in(i)) ? 0 : in(i)*factor; });
  a.multiply(exec, b, work, -1);
  for_each_row(
      exec, "miniapp::solve::gaps", b.size(), KOKKOS_LAMBDA(Index i) { x(i) = is_nan(in(i)) ? 1 : 0; });
  const Array unit_response = a.finest().grid.allocate(exec);
  a.multiply(exec, unit_response, work);
  const double square = dot(exec, a, unit_response, unit_response);
  const double level = square > 0 ? dot(exec, a, b, unit_response) / square : 0;
  axpby(exec, -level, unit_response, 1, b);
  return level;
}

Convergence fill_gaps(const Executor& exec, const LaplaceProblem& problem, int exponent, Variant variant) {
  const Index n = problem.in.size();
  const View<const double*> in = flat(problem.in);
  const LevelGrid grid = grid_of(problem);
  const SlabCommunicator comm(problem);
  const Array mask = grid.allocate(exec, DType::boolean);
  const auto unknown = device::view<Bool*>(mask, n);
  Index gaps = 0;
  device::reduce(
      exec, "miniapp::solve::mask", n,
      KOKKOS_LAMBDA(Index i, Index & count) {
        unknown(i) = is_nan(in(i)) ? 1 : 0;
        count += unknown(i);
      },
      Kokkos::Sum<Index>(gaps));
  if (comm.allreduce_sum(static_cast<double>(n - gaps)) == 0)
    throw data_error("every cell of \"in\" is NaN; equation: fill needs at least one finite cell");

  comm.fill_ghosts(exec, grid, mask, 2);
  const FineOperator a({grid, grid.view<const Bool>(mask)}, comm, variant);
  const Array b = grid.allocate(exec);
  const Array x = unknowns_of(exec, problem, grid);
  const double level = assemble_fill_rhs(exec, a, problem, std::ldexp(1.0, -exponent), x, b);
  const Convergence convergence = conjugate_gradients(exec, a, x, b, false, problem);

  const double factor = std::ldexp(1.0, exponent);
  const View<const double*> scaled = flat(x);
  const View<double*> out = flat(problem.out);
  for_each_row(
      exec, "miniapp::solve::merge", n,
      KOKKOS_LAMBDA(Index i) { out(i) = is_nan(in(i)) ? (scaled(i) + level) * factor : in(i); });
  return convergence;
}

}  // namespace
}  // namespace solver

std::optional<Index> first_invalid_value(const Executor& exec, const Array& in, Equation equation) {
  const View<const double*> values = solver::flat(in);
  const bool accepts_nan = equation == Equation::fill;
  Index first = 0;
  device::reduce(
      exec, "miniapp::solve::check", in.size(),
      KOKKOS_LAMBDA(Index i, Index & partial) {
        if (!is_finite(values(i)) && !(accepts_nan && is_nan(values(i)))) partial = lesser(partial, i);
      },
      Kokkos::Min<Index>(first));
  return first < in.size() ? std::optional(first) : std::nullopt;
}

Convergence solve(const Executor& exec, const LaplaceProblem& problem, Variant variant) {
  using namespace solver;
  if (is_empty(problem)) return {};
  const int exponent = exponent_of(SlabCommunicator(problem).allreduce_max(local_max_abs(exec, problem.in)));
  return (problem.equation == Equation::poisson ? solve_poisson : fill_gaps)(exec, problem, exponent, variant);
}

Index workspace_bytes(const LaplaceProblem& problem, bool knows_spacing, Variant variant) {
  using namespace solver;
  if (is_empty(problem)) return 0;
  const LevelGrid grid = grid_of(problem);
  if (solves_directly(problem, grid, variant))
    return (problem.slabs ? 2 : 1) * grid.stored() * Index{sizeof(double)} +
           direct_workspace_bytes(grid, problem, variant);
  const Index vectors = cg_vectors + (problem.slabs ? 2 : 1);
  const Index mask = problem.equation == Equation::fill ? 1 : 0;
  return (vectors * Index{sizeof(double)} + mask) * grid.stored() + Multigrid::bytes(grid, knows_spacing);
}

}  // namespace miniapp::kernels
