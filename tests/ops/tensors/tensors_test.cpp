// The operations that rearrange, reduce and contract arrays, called without a deck.
#include "ops/fixture.hpp"
#include "ops/tensors/contract.hpp"
#include "ops/tensors/matrix.hpp"
#include "ops/tensors/permute.hpp"
#include "ops/tensors/reduce.hpp"
#include "ops/tensors/reshape.hpp"
#include "ops/tensors/stack.hpp"

namespace miniapp::test {
namespace {

class TensorOps : public OperationTest {
 protected:
  Array u = input({0, 1, 2, 10, 11, 12}, {2, 3}, {"y", "x"}, DType::int32);
};

TEST_F(TensorOps, PermuteMovesNamesWithTheirAxes) {
  const ops::PermuteOp op(u, {});
  const Array out = allocated(op.result());
  EXPECT_EQ(describe(out), "(x: 3, y: 2) int32");
  ops::copy_in_c_order(exec, op.source(), out, kernels::tuned);
  EXPECT_TRUE(near(download(out), {0, 10, 1, 11, 2, 12}, 0));
  EXPECT_EQ(path_at_fault([&] { return ops::PermuteOp(u, {ops::AxisList{"x", "-1"}}); }), "axes[1]");
}

TEST_F(TensorOps, ReshapeInCOrderIsAView) {
  ops::ReshapeOptions options;
  options.shape = {2, 1, -1};
  const Array out = ops::ReshapeOp(u, options).result();
  EXPECT_EQ(describe(out), "(y: 2, 1, x: 3) int32");
  EXPECT_EQ(out.buffer, u.buffer);
  options.shape = {4};
  EXPECT_EQ(path_at_fault([&] { return ops::ReshapeOp(u, options); }), "shape");
}

TEST_F(TensorOps, StackPromotesItsParts) {
  const std::vector<Array> parts{input({1, 2}, {2}, {"x"}, DType::int32), input({0.5, 4}, {2}, {"x"})};
  const ops::StackOp op(parts, {-1, "band"}, deferred);
  const Array out = allocated(op.result());
  EXPECT_EQ(describe(out), "(x: 2, band: 2) float64");
  op.run(exec, parts, out, kernels::tuned);
  EXPECT_TRUE(near(download(out), {1, 0.5, 2, 4}, 0));
  EXPECT_EQ(path_at_fault([&] { return ops::StackOp(parts, {0, "x"}, deferred); }), "name");
}

TEST_F(TensorOps, ReduceSumsIntegersInInt64) {
  ops::ReduceOptions options;
  options.axes = ops::AxisList{"x"};
  options.out = {kernels::Statistic::sum};
  const ops::ReduceOp op(u, options);
  const Array out = allocated(op.result(0));
  EXPECT_EQ(describe(out), "(y: 2) int64");
  op.run(exec, op.job(u, {out}), kernels::tuned);
  EXPECT_TRUE(near(download(out), {3, 33}, 0));
}

TEST_F(TensorOps, ContractGivesRepeatedAxesDistinctNames) {
  const std::vector<ops::NamedArray> in{{"a", u}, {"b", u}};
  const ops::ContractOp op(in, {"ij,kj->ik"}, deferred);
  const Array out = allocated(op.result());
  EXPECT_EQ(describe(out), "(y: 2, y_1: 2) int32");
  op.run(exec, out, kernels::tuned);
  EXPECT_TRUE(near(download(out), {5, 35, 35, 365}, 0));
  EXPECT_THAT(error_from([&] { return ops::ContractOp(in, {"ij,ji->"}, deferred); }),
              contains_all({"spec: ", "3 cells in a and 2 in b"}));
}

TEST_F(TensorOps, MatrixTakesFlatMatrices) {
  const Array in = input({1, 2, 3, 4}, {1, 4}, {"x", ""});
  const ops::MatrixOptions options{{MatrixResult::determinant}};
  const ops::MatrixOp op(in, options);
  const Array out = allocated(op.result(0));
  EXPECT_EQ(describe(out), "(x: 1) float64");
  EXPECT_EQ(ops::MatrixOp::run(exec, op.job(in, {out}), kernels::tuned), 0);
  EXPECT_TRUE(near(download(out), {-2}, 1e-12));
  EXPECT_EQ(path_at_fault([&] { return ops::MatrixOp(u, options); }), "in");
}

}  // namespace
}  // namespace miniapp::test
