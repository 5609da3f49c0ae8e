// A particle-mesh simulation of a cold plasma that oscillates, with its analysis in situ. The electrons start slightly
// displaced along x, in a periodic box of uniform ions. In these units they are back after the time 2 pi.
#include <miniapp/miniapp.hpp>

#include "check.hpp"

using miniapp::Index;
using miniapp::Statistic;
using Space = miniapp::ExecutionSpace;

constexpr double pi = 3.141592653589793;
constexpr Index cells = 64;
constexpr Index side = 4 * cells;  // The particles start on a square lattice of this side.
constexpr Index count = side * side;
constexpr int steps = 100;
constexpr double dt = 2 * pi / steps;
constexpr double amplitude = 0.05;  // The relative amplitude of the density.

struct Plasma {
  Space space;
  miniapp::Workspace workspace{space};  // It keeps the temporary memory from one step to the next.
  std::vector<miniapp::BinAxis> grid{2, miniapp::BinAxis::circular(cells, 0, 2 * pi)};
  Kokkos::View<double* [2]> position { "position", count };
  Kokkos::View<double* [2]> velocity { "velocity", count };
  Kokkos::View<double*> force{"force", count};
  Kokkos::View<double**> density{"density", cells, cells};
  Kokkos::View<double**> potential{"potential", cells, cells};
  Kokkos::View<double**> field{"field", cells, cells};

  auto along(int axis) const { return Kokkos::subview(position, Kokkos::ALL, axis); }

  void start() const {
    const auto at = position;
    const miniapp::IndexSpace<2> lattice({side, side});
    Kokkos::parallel_for(
        "start", Kokkos::RangePolicy<Space>(space, 0, count), KOKKOS_LAMBDA(Index p) {
          const Kokkos::Array<Index, 2> site = miniapp::unravel(lattice, p);
          for (int a = 0; a < 2; ++a) at(p, a) = (static_cast<double>(site[a]) + 0.5) * 2 * pi / side;
          at(p, 0) -= amplitude * sin(at(p, 0));
        });
  }

  // Deposits the particles in each cell, and solves for their potential. The solver removes the mean, as the ions do.
  void find_potential() const {
    miniapp::BinOptions deposit;
    deposit.method = miniapp::ShapeFunction::cic;
    miniapp::bin(workspace, grid, {along(0), along(1)}, {}, {{Statistic::weight, density}}, deposit);
    miniapp::SolveOptions poisson;
    poisson.equation = miniapp::Equation::poisson;
    poisson.boundary = miniapp::BoundaryCondition::periodic;
    poisson.spacing = 2 * pi / cells;
    miniapp::solve(workspace, density, potential, poisson);
  }

  // Changes the velocities by the force over `kick`, and then the positions by the velocities over one step.
  void push(double kick) const {
    miniapp::StencilOptions gradient;
    gradient.kernel = miniapp::StencilKernel::derivative;
    gradient.boundary = miniapp::Boundary::periodic;
    gradient.spacing = 2 * pi / cells;
    miniapp::SampleOptions gather;
    gather.grid = grid;
    const auto x = position;
    const auto v = velocity;
    const auto f = force;
    const Kokkos::RangePolicy<Space> particles(space, 0, count);
    for (int a = 0; a < 2; ++a) {
      gradient.axes = {a};
      miniapp::stencil(workspace, potential, field, gradient);
      miniapp::sample(workspace, field, {along(0), along(1)}, force, gather);
      Kokkos::parallel_for(
          "kick", particles, KOKKOS_LAMBDA(Index p) { v(p, a) += kick * f(p) * cells * cells / count; });
    }
    Kokkos::parallel_for(
        "drift", particles, KOKKOS_LAMBDA(Index p) {
          for (int a = 0; a < 2; ++a) x(p, a) += dt * v(p, a);
        });
  }

  // Returns the relative excess of the smoothed density at x = 0.
  double smoothed_excess() const {
    miniapp::StencilOptions smooth;
    smooth.kernel = miniapp::StencilKernel::gaussian;
    smooth.sigma = 1.5;
    smooth.boundary = miniapp::Boundary::periodic;
    miniapp::stencil(workspace, density, field, smooth);
    return on_host(field)(0, 0) * cells * cells / count - 1;
  }
};

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Plasma plasma;
  miniapp::Binner profile(plasma.workspace, {plasma.grid[0]}, {Statistic::std});
  bool is_right = true;
  plasma.start();
  for (int step = 0; step <= steps; ++step) {
    plasma.find_potential();
    if (step % (steps / 4) == 0) {
      const double expected = amplitude * std::cos(step * dt);
      is_right =
          check("excess of the density at x = 0", plasma.smoothed_excess(), expected, 0.1 * amplitude) && is_right;
    }
    plasma.push(step == 0 ? dt / 2 : dt);
    profile.add({plasma.along(0)}, Kokkos::subview(plasma.velocity, Kokkos::ALL, 0));
  }
  const Kokkos::View<double*> spread("spread", cells);
  profile.result(Statistic::std, spread);
  const double expected = amplitude / std::sqrt(2.0);
  is_right =
      check("spread of the velocity at x = pi / 2", on_host(spread)(cells / 4), expected, 0.05 * expected) && is_right;
  return is_right ? 0 : 1;
}
