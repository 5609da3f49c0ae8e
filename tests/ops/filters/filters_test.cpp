// The operations with a moving window, called without a deck.
#include "ops/filters/covariance.hpp"
#include "ops/filters/stencil.hpp"
#include "ops/filters/window.hpp"
#include "ops/fixture.hpp"

namespace miniapp::test {
namespace {

class FilterOps : public OperationTest {
 protected:
  Array u = input({0, 1, 4, 9, 16}, {5}, {"x"});
};

TEST_F(FilterOps, CovarianceHasAComponentForEachPairOfBands) {
  const std::vector<Array> bands{u, input({0, 2, 8, 18, 32}, {5}, {"x"})};
  ops::CovarianceOptions options;
  options.size = {2};
  options.stride = {2};
  options.boundary = {Boundary::valid};
  options.ddof = 1;
  const ops::CovarianceOp op(bands, options, deferred);
  const Array out = allocated(op.result());
  EXPECT_EQ(describe(out), "(x: 2, 4) float64");
  EXPECT_TRUE(out.axes[1].component);
  op.run(exec, bands, op.window(), out, kernels::tuned);
  EXPECT_TRUE(near(download(out), {0.5, 1, 1, 2, 12.5, 25, 25, 50}, 1e-12));
}

TEST_F(FilterOps, AWindowGivesItsResultsInTheOrderOfOut) {
  ops::WindowOptions options;
  options.size = {3};
  options.out = {ops::WindowResult::median, ops::WindowResult::sum};
  const ops::WindowOp op(u, options, deferred);
  const std::vector<Array> out{allocated(op.result(0)), allocated(op.result(1))};
  ops::WindowOp::run(exec, op.job(u, op.window(), out), kernels::tuned);
  EXPECT_TRUE(near(download(out[0]), {0, 1, 4, 9, 16}, 0));
  EXPECT_TRUE(near(download(out[1]), {1, 5, 14, 29, 41}, 0));
}

TEST_F(FilterOps, ADerivativeWaitsForItsCoordinates) {
  const auto known = std::make_shared<bool>(false);
  u.axes[0].coordinates.emplace(Coordinates::uniform(0, 0.5)).known = known;
  ops::StencilOptions options;
  options.kernel = StencilKernel::derivative;
  const ops::StencilOp op(u, options, deferred);
  const Array out = allocated(op.result());
  *known = true;
  deferred.run(exec);
  op.run(exec, 0, {op.reach(0), Patch::whole(out.shape)}, u, out, kernels::tuned);
  EXPECT_TRUE(near(download(out), {0, 4, 8, 12, 16}, 1e-12));
}

TEST_F(FilterOps, AnErrorNamesItsOption) {
  ops::CovarianceOptions options;
  const auto plan = [&] { return ops::CovarianceOp({u}, options, deferred); };
  EXPECT_EQ(error_from(plan), "exit 2: size is missing");
  options.size = {3, 3};
  EXPECT_THAT(error_from(plan), contains_all({"exit 2: size has 2 entries for 1 axes"}));
  options.size = {3};
  options.axes = ops::AxisList{"y"};
  EXPECT_THAT(error_from(plan), contains_all({"exit 2: axes[0]: the array (x: 5) float64 has no axis \"y\""}));
  options.axes.reset();
  options.fill = 1;
  EXPECT_EQ(error_from(plan), "exit 2: fill has no meaning without boundary: constant; remove it");
}

}  // namespace
}  // namespace miniapp::test
