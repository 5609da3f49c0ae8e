// The Fourier transform and the Poisson solver, called without a deck.
#include "ops/fixture.hpp"
#include "ops/spectral/fft.hpp"
#include "ops/spectral/solve.hpp"

namespace miniapp::test {
namespace {

class SpectralOps : public OperationTest {};

TEST_F(SpectralOps, FftLabelsItsFrequencies) {
  if (kernels::describe_fft_library().empty()) GTEST_SKIP() << "built with MINIAPP_FFT=OFF";
  ops::FftOptions options;
  options.spacing = {0.5};
  const ops::FftOp op(input({1, 2, 0, 0}, {4}, {"x"}), options, deferred);
  const Array out = allocated(op.result());
  EXPECT_EQ(describe(out), "(freq_x: 4) complex128");
  EXPECT_EQ(out.axes[0].coordinates.value_or(Coordinates{}).values(4), (std::vector<double>{0, 0.5, -1, -0.5}));
  ops::FftOp::run(exec, op.job(out), kernels::tuned);
  EXPECT_TRUE(near(download(out), {3, Number(1, -2), -1, Number(1, 2)}, 1e-12));
}

TEST_F(SpectralOps, SolveInvertsTheLaplacian) {
  const Array source = input({-2, -2, -2}, {3}, {"x"});
  ops::SolveOptions options;
  options.boundary = {BoundaryCondition::dirichlet};
  const ops::SolveOp op(source, options, deferred);
  const Array out = allocated(op.result());
  ops::SolveOp::run(exec, op.job(source, out), kernels::tuned);
  EXPECT_TRUE(near(download(out), {3, 4, 3}, 1e-8));
  options.spacing = {0};
  EXPECT_EQ(path_at_fault([&] { return ops::SolveOp(source, options, deferred); }), "spacing[0]");
}

}  // namespace
}  // namespace miniapp::test
