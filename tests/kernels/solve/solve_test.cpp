#include "kernels/solve/solve.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/fft/fft.hpp"
#include "support/support.hpp"

namespace miniapp::test {
namespace {

using kernels::SolveAxis;
using SolveAxes = std::vector<SolveAxis>;

Shape grid_shape_of(const SolveAxes& axes) {
  Shape shape;
  for (const SolveAxis& axis : axes) shape.push_back(axis.cells);
  return shape;
}

Numbers reference_laplacian(const Numbers& u, const SolveAxes& axes) {
  Numbers result(u.size());
  Index stride = length(u);
  for (const SolveAxis& axis : axes) {
    stride /= axis.cells;
    for (Index cell = 0; cell < length(u); ++cell) {
      const Index i = cell / stride % axis.cells;
      for (const Index next : {i - 1, i + 1}) {
        const Index within = axis.boundary == BoundaryCondition::periodic ? (next + axis.cells) % axis.cells
                                                                          : std::clamp<Index>(next, 0, axis.cells - 1);
        const bool is_zero = axis.boundary == BoundaryCondition::dirichlet && within != next;
        const Number value = is_zero ? 0 : u[to_size(cell + (within - i) * stride)];
        result[to_size(cell)] += (value - u[to_size(cell)]) / (axis.spacing * axis.spacing);
      }
    }
  }
  return result;
}

double two_norm(const Numbers& values) {
  return std::sqrt(
      std::accumulate(values.begin(), values.end(), 0.0, [](double sum, Number x) { return sum + std::norm(x); }));
}

Number grid_mean(const Numbers& values) {
  return std::accumulate(values.begin(), values.end(), Number{}) / static_cast<double>(values.size());
}

struct LaplaceSolution {
  Numbers u;
  kernels::Convergence convergence;
};

LaplaceSolution run_solver(Equation equation, const SolveAxes& axes, const Numbers& in,
                           Variant variant = kernels::tuned, bool iterates = false) {
  kernels::LaplaceProblem problem{equation, axes, upload(in, DType::float64, grid_shape_of(axes)),
                                  poisoned(DType::float64, grid_shape_of(axes))};
  if (iterates) problem.may_use_fft = false;
  const kernels::Convergence convergence = kernels::solve(executor(), problem, variant);
  return {download(problem.out), convergence};
}

SolveAxes random_solve_axes(Random& random) {
  SolveAxes axes;
  for (const Index cells : random.shape(random.between(1, 3), 3000)) {
    axes.push_back(
        {std::min<Index>(cells, 150), random.pick({0.25, 1.0, 1.0, -1.5, 3.0}),
         random.pick({BoundaryCondition::periodic, BoundaryCondition::dirichlet, BoundaryCondition::neumann})});
  }
  return axes;
}

void check_poisson(const SolveAxes& axes, Numbers source, Variant variant, Index max_iterations,
                   bool iterates = false) {
  const auto [u, convergence] = run_solver(Equation::poisson, axes, source, variant, iterates);
  const auto is_fixed = [](const SolveAxis& axis) { return axis.boundary == BoundaryCondition::dirichlet; };
  if (std::none_of(axes.begin(), axes.end(), is_fixed)) {
    const Number mean = grid_mean(source);
    for (Number& value : source) value -= mean;
    EXPECT_LE(std::abs(grid_mean(u)), 1e-14 * two_norm(u));
  }
  Numbers residual = reference_laplacian(u, axes);
  for (std::size_t i = 0; i < u.size(); ++i) residual[i] -= source[i];
  EXPECT_LE(convergence.residual, 1e-10);
  EXPECT_NEAR(two_norm(residual), convergence.residual * two_norm(source), 2e-12 * two_norm(source));
  EXPECT_LE(convergence.iterations, max_iterations);
}

TEST(Solve, PoissonOnRandomGridsBoundariesAndSpacings) {
  Random random(1);
  for (int round = 0; round < 60; ++round) {
    const SolveAxes axes = random_solve_axes(random);
    SCOPED_TRACE(round);
    const Numbers source = random.numbers(element_count(grid_shape_of(axes)), DType::float64);
    for (const Variant variant : variants()) {
      for (const bool iterates : {false, true}) check_poisson(axes, source, variant, 22, iterates);
    }
  }
}

TEST(Solve, IterationsGrowWithNeitherSizeNorAnisotropy) {
  Random random(2);
  for (const BoundaryCondition boundary :
       {BoundaryCondition::periodic, BoundaryCondition::dirichlet, BoundaryCondition::neumann}) {
    for (const SolveAxes& axes : {SolveAxes{{32, 1, boundary}, {32, 1, boundary}, {32, 1, boundary}},
                                  SolveAxes{{65, 1, boundary}, {50, 1, boundary}, {63, 1, boundary}},
                                  SolveAxes{{96, 1, boundary}, {50, 20, boundary}, {3, 0.3, boundary}},
                                  SolveAxes{{33, 1, boundary}, {2100, 9, boundary}}}) {
      SCOPED_TRACE(fmt::format("{} cells, boundary {}", axes[0].cells, static_cast<int>(boundary)));
      check_poisson(axes, random.numbers(element_count(grid_shape_of(axes)), DType::float64), kernels::tuned, 20, true);
    }
  }
}

// Between them, these shapes have axes that take a matrix, with and without a partial block, and axes that take an FFT.
TEST(Solve, TransformsSolvePoissonInOneStep) {
  if (kernels::describe_fft_library().empty()) GTEST_SKIP() << "This build has no direct solver.";
  Random random(4);
  for (const Shape& shape : {Shape{16, 24, 33}, {21, 3, 50}, {700, 40}, {1, 9, 171}, {301}, {1}, {2100, 9}}) {
    for (int round = 0; round < 6; ++round) {
      SolveAxes axes;
      for (const Index cells : shape) {
        const auto boundary = static_cast<BoundaryCondition>(round < 3 ? round : random.between(0, 2));
        axes.push_back({cells, random.pick({0.5, 1.0, 2.0}), boundary});
      }
      SCOPED_TRACE(fmt::format("{}, round {}", describe(shape), round));
      const Numbers source = random.numbers(element_count(shape), DType::float64);
      for (const Variant variant : {kernels::tuned, Variant::gpu}) check_poisson(axes, source, variant, 1);
    }
  }
}

TEST(Solve, FillKeepsKnownCellsAndIsHarmonicInTheRest) {
  Random random(3);
  for (int round = 0; round < 60; ++round) {
    const SolveAxes axes = random_solve_axes(random);
    SCOPED_TRACE(round);
    Numbers in = random.numbers(element_count(grid_shape_of(axes)), DType::float64, random.pick({0.0, 0.3, 0.9, 1.0}));
    in[to_size(random.between(0, length(in) - 1))] = 0.5;
    for (const Variant variant : variants()) {
      const auto [u, convergence] = run_solver(Equation::fill, axes, in, variant);
      const Numbers curvature = reference_laplacian(u, axes);
      for (std::size_t i = 0; i < u.size(); ++i) {
        ASSERT_TRUE(std::isnan(in[i].real()) ? std::abs(curvature[i]) < 1e-7 : u[i] == in[i]) << i;
      }
      EXPECT_LE(convergence.residual, 1e-10);
      EXPECT_LE(convergence.iterations, 40);
    }
  }
}

TEST(Solve, FillLosesNoAccuracyToALargeOffset) {
  Numbers in(201, NAN);
  in.front() = 1e6;
  in.back() = 1e6 + 1;
  Numbers want;
  for (int i = 0; i <= 200; ++i) want.emplace_back(1e6 + i / 200.0);
  EXPECT_TRUE(near(run_solver(Equation::fill, {{201}}, in).u, want, 1e-8));
}

TEST(Solve, HandlesExtremeValuesAndSpacings) {
  for (const auto& [value, spacing] : {std::pair{1e-300, 1e150}, {1e300, 1e-150}, {1e160, 1e-80}}) {
    EXPECT_TRUE(
        near(run_solver(Equation::poisson, {{3, spacing, BoundaryCondition::dirichlet}}, {-value, -value, -value}).u,
             {1.5, 2, 1.5}, 1e-9));
  }
}

TEST(Solve, AConstantSourceWithNeumannBoundariesGivesZero) {
  const auto [u, convergence] = run_solver(Equation::poisson, {{7}, {11}}, Numbers(77, 0.1));
  EXPECT_EQ(u, Numbers(77));
  EXPECT_EQ(convergence.iterations, 0);
}

}  // namespace
}  // namespace miniapp::test
