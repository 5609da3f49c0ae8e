#include "kernels/window/window.hpp"

#include <algorithm>

#include "support/support.hpp"

namespace miniapp::test {
namespace {

double window_median_oracle(const Numbers& cells, bool skip_nan) {
  std::vector<double> values;
  for (const Number x : cells) {
    if (!std::isnan(x.real())) values.push_back(x.real());
  }
  if (values.empty() || (!skip_nan && values.size() < cells.size())) return NAN;
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

// Runs `job` with every variant, and compares the median, the gathered cells and `statistics` with the oracles.
void check_window(kernels::MovingWindow job, const Numbers& values, const std::vector<kernels::Statistic>& statistics) {
  const DType dtype = job.in.dtype;
  const Shape shape = result_shape(job.window);
  std::map<kernels::Statistic, Numbers> want;
  for (const kernels::Statistic statistic : statistics) want[statistic] = {};
  Numbers medians;
  Numbers gathered;
  for (Index i = 0; i < element_count(shape); ++i) {
    const Numbers cells = window_values(values, job.window, i, job.fill);
    for (auto& [statistic, numbers] : want)
      numbers.push_back(reference_statistic(statistic, cells, job.statistics.skip_nan, job.statistics.ddof));
    medians.push_back(window_median_oracle(cells, job.statistics.skip_nan));
    gathered.insert(gathered.end(), cells.begin(), cells.end());
  }
  for (std::size_t a = 0; a < shape.size(); ++a) job.gather_order.push_back(a);
  for (const Variant variant : variants()) {
    SCOPED_TRACE(fmt::format("{} to {}, variant {}", describe(job.in), describe(shape), static_cast<int>(variant)));
    for (const kernels::Statistic statistic : statistics)
      job.statistics.results[statistic] = poisoned(statistic_dtype(statistic, dtype), shape);
    if (!is_complex(dtype)) job.median = poisoned(inexact(dtype), shape);
    job.gather = poisoned(dtype, {length(gathered)});
    kernels::window_statistics(executor(), job, variant);
    const double rounding = is_single(dtype) ? 1e-6 : 1e-13;
    for (const auto& [statistic, result] : job.statistics.results) {
      const double scale = statistic == kernels::Statistic::sum  ? static_cast<double>(cell_count(job.window))
                           : statistic < kernels::Statistic::min ? 10
                                                                 : 0;
      ASSERT_TRUE(near(download(result), want[statistic], scale * rounding))
          << "statistic " << static_cast<int>(statistic);
    }
    ASSERT_TRUE(!job.median || near(download(*job.median), medians, is_single(dtype) ? 1e-7 : 0));
    ASSERT_TRUE(near(download(*job.gather), gathered, 0));
  }
}

TEST(Window, MatchesTheOracleOnAnyRankBoundaryAndStride) {
  Random random(1);
  for (int trial = 0; trial < 250; ++trial) {
    const DType dtype = random.dtype();
    const Shape shape = random.shape(trial % 10 == 0 ? 8 : 1 + trial % 4, 1500);
    const Numbers values = random.numbers(element_count(shape), dtype, random.pick({0.0, 0.02, 0.6}));
    kernels::MovingWindow job{
        random.upload_strided(values, dtype, shape), {}, 1, {{}, random.coin(), random.between(0, 1)}, {}, {}, {}};
    for (const Index extent : shape) {
      const Index size = std::min(random.pick<Index>({1, 1, 2, 3, 4, 7, 12}), 100 / cell_count(job.window));
      job.window.push_back(random.window(extent, size, random.pick<Index>({1, 1, 1, 2, 5})));
    }
    const auto any = [&] { return static_cast<kernels::Statistic>(random.between(0, 5)); };
    ASSERT_NO_FATAL_FAILURE(check_window(job, values, {any(), any()})) << "trial " << trial;
  }
}

TEST(Window, MediansOfSquareWindows) {
  Random random(2);
  for (int trial = 0; trial < 45; ++trial) {
    const DType dtype = random.pick({DType::float32, DType::float64, DType::int32});
    const Shape shape = random.pick<Shape>({{2, 37, 21}, {1, 9, 530}, {3, 1, 4}, {1, 66, 7}});
    Numbers values = random.numbers(element_count(shape), dtype, random.pick({0.0, 0.01}));
    for (int n = 0; n < 20 && is_inexact(dtype); ++n) values[to_size(random.between(0, length(values) - 1))] = INFINITY;
    const Index side = 3 + 2 * (trial % 3);
    const Window window{AxisWindow::identity(shape[0]), random.window(shape[1], side), random.window(shape[2], side)};
    ASSERT_NO_FATAL_FAILURE(
        check_window({random.upload_strided(values, dtype, shape), window, -1, {}, {}, {}, {}}, values, {}))
        << "trial " << trial;
  }
}

// The arrays span several tiles of the CPU's kernels. A NaN is absent, rare or common.
TEST(Window, LargeWindowsOverSeveralTiles) {
  Random random(4);
  const std::vector<std::pair<Shape, Shape>> forms{
      {{110, 45}, {9, 9}},       {{5, 1100}, {2, 7}},      {{1300}, {101}},     {{2, 700}, {1, 40}},
      {{130, 19, 3}, {6, 5, 1}}, {{9, 20, 35}, {3, 3, 3}}, {{600, 2}, {37, 1}}, {{40, 40}, {17, 19}},
      {{3, 70, 40}, {1, 5, 5}},  {{12, 3, 40}, {8, 1, 2}}};
  for (int trial = 0; trial < 30; ++trial) {
    const auto& [shape, sizes] = forms[to_size(trial % 10)];
    const DType dtype = random.pick({DType::float32, DType::float32, DType::float64, DType::int32});
    const Numbers values = random.numbers(element_count(shape), dtype, random.pick({0.0, 0.001, 0.4}));
    kernels::MovingWindow job{random.upload_strided(values, dtype, shape), {}, 1, {{}, random.coin(), 1}, {}, {}, {}};
    for (std::size_t a = 0; a < shape.size(); ++a) {
      job.window.push_back(sizes[a] == 1 ? AxisWindow::identity(shape[a])
                                         : random.window(shape[a], sizes[a], trial < 20 ? 1 : random.between(1, 3)));
    }
    using kernels::Statistic;
    ASSERT_NO_FATAL_FAILURE(check_window(job, values,
                                         {random.pick({Statistic::min, Statistic::max}), Statistic::mean,
                                          random.pick({Statistic::sum, Statistic::std})}))
        << "trial " << trial;
  }
}

// On a GPU these fold one, two or three axes apart before their last pass, and their medians slide in global memory.
TEST(Window, LongWindowsOnEveryAxis) {
  Random random(5);
  const std::vector<std::pair<Shape, Shape>> forms{
      {{700}, {601}},      {{90, 3}, {200, 1}},       {{50, 13}, {520, 2}},
      {{3, 70}, {3, 530}}, {{5, 6, 14}, {35, 33, 2}}, {{4, 3, 5, 13}, {4, 5, 6, 7}},
      {{20, 21}, {45, 41}}};
  for (int trial = 0; trial < 14; ++trial) {
    const auto& [shape, sizes] = forms[to_size(trial % 7)];
    const DType dtype = random.pick({DType::float32, DType::float64, DType::int64});
    const Numbers values = random.numbers(element_count(shape), dtype, trial < 7 ? 0.002 : 0.3);
    kernels::MovingWindow job{upload(values, dtype, shape), {}, 1, {{}, trial >= 7, 1}, {}, {}, {}};
    for (std::size_t a = 0; a < shape.size(); ++a) {
      const auto boundary = trial % 2 == 0 ? Boundary::constant : static_cast<Boundary>(random.between(0, 3));
      job.window.push_back(
          AxisWindow::centred(shape[a], sizes[a], boundary, sizes[a] == 1 ? 1 : random.pick({1, 1, 3})));
    }
    using kernels::Statistic;
    ASSERT_NO_FATAL_FAILURE(check_window(job, values, {Statistic::min, Statistic::mean, Statistic::std}))
        << "trial " << trial;
  }
}

// Equal values share a range of ranks, and an infinity must not be taken for a NaN or for padding.
TEST(Window, MediansOfTiesAndInfinities) {
  Random random(6);
  for (const Shape& sizes : {Shape{2, 3}, {4, 7}, {6, 6}, {9, 11}, {1, 70}, {40, 37}}) {
    Numbers values(30 * 41);
    for (Number& value : values) value = random.pick<double>({-HUGE_VAL, 1, 2, 2, HUGE_VAL, HUGE_VAL, HUGE_VAL, NAN});
    const Window window{random.window(30, sizes[0]), random.window(41, sizes[1])};
    ASSERT_NO_FATAL_FAILURE(
        check_window({upload(values, DType::float32, {30, 41}), window, 0, {{}, true}, {}, {}, {}}, values, {}))
        << describe(sizes);
  }
}

// The first window is too large for the CPU's kernels, and the second for a GPU's. They leave it to the plain one.
TEST(Window, MediansOfHugeWindows) {
  for (const Index side : {730, 2100}) {
    const Window window{AxisWindow::centred(1, side, Boundary::nearest),
                        AxisWindow::centred(2, side, Boundary::nearest, 2)};
    const kernels::MovingWindow job{upload({3, 5}, DType::float64, {1, 2}), window, 0, {},
                                    poisoned(DType::float64, {1, 1}),       {},     {}};
    if (device::is_gpu && side > 730) continue;  // One thread of a GPU would take seconds.
    kernels::window_statistics(executor(), job, side > 730 ? Variant::gpu : kernels::tuned);
    EXPECT_EQ(download(*job.median), Numbers{3}) << side;
  }
}

TEST(Window, MediansOfEveryCount) {
  Random random(3);
  const Numbers values = random.numbers(40, DType::float64);
  for (Index size = 1; size < 5000; size += size < 70 ? 1 : size) {
    const Window window{random.window(40, size)};
    ASSERT_NO_FATAL_FAILURE(check_window({upload(values, DType::float64, {40}), window, 0, {}, {}, {}, {}}, values, {}))
        << size;
  }
}

}  // namespace
}  // namespace miniapp::test
