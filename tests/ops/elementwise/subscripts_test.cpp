// The conversion between flat indices and subscripts, called without a deck.
#include "ops/elementwise/subscripts.hpp"
#include "ops/fixture.hpp"

namespace miniapp::test {
namespace {

class SubscriptOps : public OperationTest {};

TEST_F(SubscriptOps, RavelInvertsUnravelInFortranOrder) {
  const ops::RavelOptions options{{4, 3}, Order::fortran, 1, {}};
  const Array flat = input({1, 6, 12}, {3}, {"n"}, DType::int64);
  const ops::UnravelOp unravel_op({"flat", flat}, options);
  const std::vector<Array> subscripts{allocated(unravel_op.result()), allocated(unravel_op.result())};
  EXPECT_FALSE(unravel_op.run(exec, flat, subscripts, kernels::tuned));
  EXPECT_TRUE(near(download(subscripts[0]), {1, 2, 4}, 0));
  EXPECT_TRUE(near(download(subscripts[1]), {1, 2, 3}, 0));

  const ops::RavelOp ravel_op({{"i", subscripts[0]}, {"j", subscripts[1]}}, options, deferred);
  const Array back = allocated(ravel_op.result());
  EXPECT_EQ(describe(back), "(n: 3) int64");
  EXPECT_FALSE(ravel_op.run(exec, subscripts, back, kernels::tuned));
  EXPECT_TRUE(near(download(back), {1, 6, 12}, 0));
}

TEST_F(SubscriptOps, AnErrorNamesTheItemOfAList) {
  const Array flat = input({0}, {1}, {"n"}, DType::int64);
  ops::RavelOptions options;
  options.shape = {4, 0};
  EXPECT_EQ(error_from([&] { return ops::UnravelOp({"flat", flat}, options); }), "exit 2: shape[1] must be at least 1");
}

}  // namespace
}  // namespace miniapp::test
