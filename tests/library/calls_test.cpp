// What all the calls of the library share: errors, conversions, overlapping Views, memory and instances.
#include <array>
#include <stdexcept>

#include "device/gpu_api.hpp"
#include "library/views.hpp"

namespace miniapp::test {
namespace {

template <class DataType>
using DeviceView = Kokkos::View<DataType, ExecutionSpace>;

template <class T>
DeviceView<T*> view_with(const std::vector<T>& values) {
  DeviceView<T*> view("values", values.size());
  Kokkos::deep_copy(view, Kokkos::View<const T*, Kokkos::HostSpace>(values.data(), values.size()));
  return view;
}

template <class T>
std::vector<T> contents(const DeviceView<T*>& view) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  return {host.data(), host.data() + host.size()};
}

std::string thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::invalid_argument& error) {
    return std::string("invalid_argument: ") + error.what();
  } catch (const std::runtime_error& error) {
    return std::string("runtime_error: ") + error.what();
  }
  return "nothing";
}

StencilOptions box_of(Index size) {
  StencilOptions options;
  options.kernel = StencilKernel::box;
  options.size = size;
  return options;
}

TEST(LibraryCalls, AWrongShapeOrOptionIsAnInvalidArgument) {
  const ExecutionSpace space;
  const DeviceView<float**> band("band", 4, 5);
  const DeviceView<float** [4]> field("field", 4, 6);
  CovarianceOptions options;
  EXPECT_EQ(thrown_by([&] {
              covariance(space, {band, band}, field, options);
            }),
            "invalid_argument: miniapp::covariance: size is missing");
  options.size = 3;
  EXPECT_EQ(thrown_by([&] {
              covariance(space, {band, band}, field, options);
            }),
            "invalid_argument: miniapp::covariance: out has shape (4, 6, 4), but the result has shape (4, 5, 4)");
  options.axes = {2};
  EXPECT_THAT(thrown_by([&] { covariance(space, {band, band}, field, options); }), contains_all({"no axis 2"}));
  EXPECT_EQ(thrown_by([&] {
              scan(space, band, {{Statistic::mean, band}});
            }),
            "invalid_argument: miniapp::scan: out \"mean\" is not one of sum, min, max");
  EXPECT_THAT(thrown_by([&] {
                scan(space, band, {{Statistic::sum, band}, {Statistic::sum, band}});
              }),
              contains_all({"is given twice"}));
  EXPECT_THAT(thrown_by([&] { scan(space, band, {}); }), contains_all({"at least one entry"}));
  EXPECT_THAT(thrown_by([&] { solve(space, band, band, {}); }), contains_all({"equation is missing"}));
}

TEST(LibraryCalls, ABinnerChecksItsPoints) {
  const ExecutionSpace space;
  const auto x = view_with<double>({0.1, 0.6, 0.7, 5});
  const std::vector<BinAxis> axes{BinAxis::regular(2, 0, 1)};
  EXPECT_THAT(thrown_by([&] { Binner(space, axes, {Statistic::median}); }), contains_all({"call miniapp::bin"}));
  EXPECT_THAT(thrown_by([&] {
                Binner(space, {BinAxis{2, {}, {}, false, {}}}, {Statistic::count});
              }),
              contains_all({"axes[0].range is missing"}));
  Binner binner(space, axes, {Statistic::count, Statistic::sum});
  EXPECT_THAT(thrown_by([&] { binner.add({x}); }), contains_all({"needs a \"value\""}));
  EXPECT_THAT(thrown_by([&] { binner.add({x, x}, x); }), contains_all({"lists 2 Views for 1 axes"}));
  binner.add({x}, x);
  EXPECT_THAT(thrown_by([&] { binner.add({x}, x, x); }), contains_all({"as they were in the first call"}));
  const DeviceView<int*> counts("counts", 2);
  EXPECT_THAT(thrown_by([&] { binner.result(Statistic::max, counts); }), contains_all({"is not one of count, sum"}));
  EXPECT_THAT(thrown_by([&] { binner.result(Statistic::sum, counts); }),
              contains_all({"out holds int32, but the result is float64"}));
  EXPECT_EQ(binner.result(Statistic::count, counts), 1);
  EXPECT_EQ(contents(counts), (std::vector{1, 2}));
}

TEST(LibraryCalls, ANumberThatDoesNotFitItsOutputIsARuntimeError) {
  const DeviceView<int*> out("out", 2);
  const auto large = view_with<int>({2'000'000'000, 2'000'000'000});
  EXPECT_THAT(thrown_by([&] {
                scan(ExecutionSpace(), large, {{Statistic::sum, out}});
              }),
              contains_all({"runtime_error: miniapp::scan", "too large"}));
  EXPECT_THAT(thrown_by([&] {
                contract(ExecutionSpace(), {large, large}, out, {"i,i->i"});
              }),
              contains_all({"runtime_error: miniapp::contract", "overflows"}));
}

TEST(LibraryCalls, AnOutputMayBeItsInput) {
  const auto u = view_with<double>({0, 0, 9, 0, 0, 3});
  stencil(ExecutionSpace(), u, u, box_of(3));
  EXPECT_THAT(contents(u), testing::Pointwise(testing::DoubleEq(), {0.0, 3.0, 3.0, 3.0, 1.0, 2.0}));

  const auto flat = view_with<int>({1, 2, 3, 4});
  const DeviceView<int**> square(flat.data(), 2, 2);
  permute(ExecutionSpace(), square, square);
  EXPECT_EQ(contents(flat), (std::vector{1, 3, 2, 4}));
}

TEST(LibraryCalls, ASubviewLeavesTheRestAloneAndWeightsMayBeOnTheHost) {
  const auto out = view_with<float>({-1, -1, -1, -1, -1});
  const std::array<float, 3> weights{1, 0, 10};
  StencilOptions options;
  options.weights = Kokkos::View<const float*, Kokkos::HostSpace>(weights.data(), 3);
  options.boundary = Boundary::periodic;
  stencil(ExecutionSpace(), view_with<int>({1, 2, 3}), Kokkos::subview(out, std::pair(1, 4)), options);
  EXPECT_EQ(contents(out), (std::vector<float>{-1, 23, 31, 12, -1}));
}

TEST(LibraryCalls, EmptyViews) {
  const ExecutionSpace space;
  const DeviceView<double**> none("none", 0, 3);
  const auto sums = view_with<double>({7, 7, 7});
  stencil(space, none, none, box_of(3));
  scan(space, none, {{Statistic::sum, none}});
  permute(space, none, none, {{0, 1}});
  ReduceOptions options;
  options.axes = {0};
  reduce(space, none, {{Statistic::sum, sums}}, options);
  EXPECT_EQ(contents(sums), (std::vector<double>{0, 0, 0}));
}

Index allocated_bytes = 0;

// Returns the memory that `action` allocates, as Kokkos Tools see it.
Index bytes_allocated_by(const std::function<void()>& action) {
  allocated_bytes = 0;
  Kokkos::Tools::Experimental::set_allocate_data_callback(
      [](Kokkos::Tools::SpaceHandle, const char* label, const void*, std::uint64_t bytes) {
        if (std::string(label) == "miniapp::array") allocated_bytes += static_cast<Index>(bytes);
      });
  action();
  Kokkos::Tools::Experimental::set_allocate_data_callback(nullptr);
  return allocated_bytes;
}

TEST(LibraryCalls, LayoutLeftIsNotCopiedAndAWorkspaceIsReused) {
  const Kokkos::View<double**, Kokkos::LayoutLeft, ExecutionSpace> in("in", 900, 700);
  const Kokkos::View<double**, Kokkos::LayoutLeft, ExecutionSpace> out("out", 900, 700);
  const Index array_bytes = 900 * 700 * 8;
  StencilOptions options = box_of(3);
  EXPECT_LT(bytes_allocated_by([&] { stencil(ExecutionSpace(), in, out, options); }), array_bytes / 4);

  options.steps = 2;
  const Workspace workspace{ExecutionSpace()};
  EXPECT_GE(bytes_allocated_by([&] { stencil(workspace, in, out, options); }), array_bytes);
  EXPECT_EQ(bytes_allocated_by([&] { stencil(workspace, in, out, options); }), 0);
}

#ifdef MINIAPP_GPU

// Every step depends on the one before, so a kernel on any other stream would read values that are not there yet.
TEST(LibraryCalls, WorkIsQueuedOnTheCallersStream) {
  MINIAPP_GPU_API(Stream_t) stream = nullptr;
  ASSERT_EQ(MINIAPP_GPU_API(StreamCreateWithFlags)(&stream, MINIAPP_GPU_API(StreamNonBlocking)), 0);
  {
    const ExecutionSpace space(stream);
    const DeviceView<double**> a("a", 2000, 2000);
    const DeviceView<double**> b("b", 2000, 2000);
    const DeviceView<double**> c("c", 2000, 2000);
    const DeviceView<double*> sum("sum", 1);
    Kokkos::deep_copy(a, 1.0);
    StencilOptions options = box_of(3);
    options.steps = 200;
    stencil(space, a, b, options);
    contract(space, {b, b}, c, {"ij,jk->ik"});
    reduce(space, c, {{Statistic::mean, Kokkos::subview(sum, 0)}});
    space.fence();
    EXPECT_NEAR(contents(sum)[0], 2000, 1e-6);
  }
  EXPECT_EQ(MINIAPP_GPU_API(StreamDestroy)(stream), 0);
}

#endif

TEST(Indexing, TheBoundaryRuleIsThatOfTheReference) {
  for (const Boundary boundary :
       {Boundary::periodic, Boundary::reflect, Boundary::mirror, Boundary::nearest, Boundary::constant}) {
    for (const Numbers& cells : {Numbers{0}, Numbers{0, 1, 2, 3}}) {
      const Index n = length(cells);
      const Numbers wanted = window_values(cells, {{n, 1, 41, -20, 1, boundary}}, 0, outside);
      for (Index i = -20; i <= 20; ++i)
        EXPECT_EQ(static_cast<double>(boundary_index(i, n, boundary)), wanted[to_size(i + 20)].real());
    }
  }
  EXPECT_EQ(boundary_index(4, 4, Boundary::valid), outside);
}

TEST(Indexing, RavelAndUnravel) {
  IndexSpace<3> space({100'000, 7, 300'000});
  EXPECT_EQ(ravel(space, 99'999, 6U, Index{299'999}), 209'999'999'999);
  space = IndexSpace<3>({4, 5, 6}, Order::fortran, 1);
  EXPECT_EQ(ravel(space, 2, 3, 4), 70);
  space.lower = {-2, 0, 10};
  const Kokkos::Array<Index, 3> subscripts = unravel(space, 70);
  EXPECT_EQ((Shape{subscripts[0], subscripts[1], subscripts[2]}), (Shape{-1, 2, 13}));

  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_DEATH(ravel(space, 2, 0, 10), "a subscript is out of range");
  EXPECT_DEATH(unravel(space, 0), "the index is out of range");
  EXPECT_DEATH(unravel(space, 121), "the index is out of range");
}

}  // namespace
}  // namespace miniapp::test
