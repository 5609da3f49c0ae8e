#include "kernels/bin/bin.hpp"

#include <algorithm>

#include "support/support.hpp"

namespace miniapp::test {
namespace {

using kernels::Binning;
using kernels::BinStatistic;

kernels::BinAxis even_bin_axis(const Numbers& x, DType dtype, Index bins, double low, double high) {
  kernels::BinAxis axis{upload(x, dtype, {length(x)}), bins, {}, true};
  for (Index i = 0; i < bins; ++i)
    axis.edges.push_back(static_cast<double>(i) * ((high - low) / static_cast<double>(bins)) + low);
  axis.edges.push_back(high);
  return axis;
}

Index reference_bin(double x, const kernels::BinAxis& axis) {
  const double period = axis.edges.back() - axis.edges.front();
  while (axis.periodic && x < axis.edges.front()) x += period;
  while (axis.periodic && x >= axis.edges.back()) x -= period;
  if (!(x >= axis.edges.front() && x <= axis.edges.back())) return -1;
  return std::min(std::upper_bound(axis.edges.begin(), axis.edges.end(), x) - axis.edges.begin(), axis.bins) - 1;
}

// The reference for one statistic of one cell, whose points are given as pairs of value and weight.
double reference_bin_statistic(BinStatistic kind, std::vector<std::pair<double, double>> points, Index ddof) {
  std::sort(points.begin(), points.end());
  long double weight = 0;
  long double squared = 0;
  long double sum = 0;
  long double squared_deviations = 0;
  for (const auto& [v, w] : points) {
    weight += w;
    squared += w * w;
    sum += static_cast<long double>(w) * v;
  }
  for (const auto& [v, w] : points) squared_deviations += w * (v - sum / weight) * (v - sum / weight);
  const std::size_t n = points.size();
  const double var =
      n > to_size(ddof) ? static_cast<double>(squared_deviations / (weight - ddof * squared / weight)) : NAN;
  if (kind <= BinStatistic::sum)
    return static_cast<double>(kind == BinStatistic::count ? n : kind == BinStatistic::weight ? weight : sum);
  if (n == 0) return NAN;
  switch (kind) {
    case BinStatistic::mean: return static_cast<double>(sum / weight);
    case BinStatistic::covariance:
    case BinStatistic::var: return var;
    case BinStatistic::std: return std::sqrt(var);
    case BinStatistic::min: return points.front().first;
    case BinStatistic::max: return points.back().first;
    default: break;
  }
  std::size_t middle = 0;
  long double cumulative = points[0].second;
  while (2 * cumulative < weight) cumulative += points[++middle].second;
  return 2 * cumulative == weight ? (points[middle].first + points[middle + 1].first) / 2 : points[middle].first;
}

// Checks the statistics `kinds` and the number of points left out against the reference, in every variant.
void check_binning(Binning job, const std::vector<BinStatistic>& kinds, double tolerance) {
  const auto values = [&](const std::optional<Array>& array) {
    return array ? download(*array) : Numbers(to_size(job.points()), 1);
  };
  const Numbers value = values(job.values.empty() ? std::nullopt : std::optional(job.values[0]));
  const Numbers weight = values(job.weight);
  const Numbers where = values(job.where);
  Numbers cells(value.size());
  for (const kernels::BinAxis& axis : job.axes) {
    const Numbers x = download(axis.of);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const auto at = static_cast<double>(reference_bin(x[i].real(), axis));
      const bool used =
          cells[i] != -1.0 && at >= 0 && where[i] != 0.0 && !std::isnan(value[i].real() + weight[i].real());
      cells[i] = used ? cells[i] * static_cast<double>(axis.bins) + at : -1;
    }
  }
  std::vector<std::vector<std::pair<double, double>>> members(to_size(job.cells()));
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != -1.0)
      members[static_cast<std::size_t>(cells[i].real())].emplace_back(value[i].real(), weight[i].real());
  }

  for (const Variant variant : variants()) {
    for (const BinStatistic kind : kinds) {
      job.results[kind] =
          poisoned(kind == BinStatistic::count || kind == BinStatistic::cell ? DType::int64 : DType::float64,
                   {kind == BinStatistic::cell ? job.points() : job.cells()});
    }
    EXPECT_EQ(kernels::bin(executor(), job, variant).left_out,
              std::count(cells.begin(), cells.end(), -1.0) - std::count(where.begin(), where.end(), 0.0));
    for (const BinStatistic kind : kinds) {
      Numbers want;
      for (const auto& points : members) want.emplace_back(reference_bin_statistic(kind, points, job.ddof));
      EXPECT_TRUE(near(download(job.results[kind]), kind == BinStatistic::cell ? cells : want, tolerance))
          << "statistic " << static_cast<int>(kind) << " variant " << static_cast<int>(variant);
    }
  }
}

TEST(Bin, PointsOnAndBesideEveryEdge) {
  const std::vector<std::tuple<Index, double, double>> grids{
      {4, -1, 1}, {49, 0.1, 0.7}, {1000, 1e9, 1e9 + 1}, {997, -0.3, 1e-3}, {64, 1, 1 + 1e-14}};
  for (const auto& [bins, low, high] : grids) {
    Numbers x{NAN, HUGE_VAL, -HUGE_VAL, 1e300, -1e300};
    for (const double edge : even_bin_axis({}, DType::float64, bins, low, high).edges) {
      x.insert(x.end(), {edge, std::nextafter(edge, 1e300), std::nextafter(edge, -1e300)});
    }
    Binning job;
    job.axes = {even_bin_axis(x, DType::float64, bins, low, high)};
    check_binning(job, {BinStatistic::count, BinStatistic::cell}, 0);
  }
}

TEST(Bin, RandomGridsAndStatistics) {
  Random random(1);
  for (int trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const Index points = random.pick({0, 1, 130, 3001});
    const Index rank = random.between(1, 7);
    const auto array = [&](DType dtype) { return upload(random.numbers(points, dtype, 0.02), dtype, {points}); };
    Binning job;
    for (Index a = 0; a < rank; ++a) {
      const auto dtype = static_cast<DType>(random.between(0, 4));
      auto& axis = job.axes.emplace_back(
          even_bin_axis(random.numbers(points, dtype, 0.01), dtype, random.between(1, 1 + 12 / rank), -1, 0.75));
      axis.even = random.between(0, 3) > 0;
      axis.periodic = axis.even && random.coin();
    }
    job.values = {array(static_cast<DType>(random.between(1, 4)))};
    if (random.coin()) job.where = array(DType::boolean);
    if (random.coin()) {
      Numbers weights = random.numbers(points, DType::float64, 0.02);
      for (Number& weight : weights) weight += 1.5;
      job.weight = upload(weights, DType::float64, {points});
    }
    job.ddof = random.between(0, 1);
    job.q = {0.5};
    std::vector<BinStatistic> kinds{static_cast<BinStatistic>(trial % 12)};
    for (int kind = 0; trial >= 40 && kind < 12; ++kind) {
      if (random.coin()) kinds.push_back(static_cast<BinStatistic>(kind));
    }
    check_binning(job, kinds, 1e-10);
  }
}

TEST(Bin, VarianceIsAccurateWithAnOffsetAndALeadingOutlierOfTinyWeight) {
  Numbers x;
  Numbers value;
  Numbers weight;
  for (int i = 0; i < 6000; ++i) {
    x.emplace_back(i % 2);
    value.emplace_back(i < 64 && i % 2 == 1 ? 1e12 : (i % 2 == 0 ? 1e9 : 0) + i % 3);
    weight.emplace_back(value.back() == 1e12 ? 1e-40 : 1);
  }
  Binning job;
  job.axes = {even_bin_axis(x, DType::int32, 2, 0, 2)};
  job.values = {upload(value, DType::float64, {6000})};
  job.weight = upload(weight, DType::float64, {6000});
  check_binning(job, {BinStatistic::var}, 1e-12);
}

// The first copy of the grid takes an ordinary point as its origin, and the other copies take outliers.
TEST(Bin, VarianceIsAccurateWhenOtherThreadsStartFromOutliersOfTinyWeight) {
  Numbers value;
  Numbers weight;
  for (int i = 0; i < 6000; ++i) {
    value.emplace_back(i < 5000 && i % 32 != 0 ? 1e12 : i % 3);
    weight.emplace_back(value.back() == 1e12 ? 1e-40 : 1);
  }
  Binning job;
  job.axes = {even_bin_axis(Numbers(6000), DType::int32, 1, 0, 1)};
  job.values = {upload(value, DType::float64, {6000})};
  job.weight = upload(weight, DType::float64, {6000});
  check_binning(job, {BinStatistic::var}, 1e-12);
}

TEST(Bin, CountsOfScatteredAndClusteredPointsOnGridsOfEverySize) {
  Random random(3);
  for (const Index bins : {8192, 8193, 300001, 8388609}) {
    SCOPED_TRACE(bins);
    Numbers x = random.numbers(bins > 1000000 ? 9001 : 290001, DType::float64, 0.01);
    std::fill_n(x.begin() + 1000, x.size() / 2, 0.3);
    Binning job;
    job.axes = {even_bin_axis(x, DType::float64, bins, -0.9, 1)};
    Numbers want(to_size(bins));
    for (const Number point : x) {
      if (const Index cell = reference_bin(point.real(), job.axes[0]); cell >= 0) want[to_size(cell)] += 1;
    }
    job.results[BinStatistic::count] = poisoned(DType::int64, {bins});
    kernels::bin(executor(), job, Variant::gpu);
    EXPECT_TRUE(download(job.results[BinStatistic::count]) == want);
  }
}

TEST(Bin, SumsOfManySortedPoints) {
  Random random(4);
  Numbers x(70001);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = i % 97 == 0 ? NAN : static_cast<double>(i) / 70000;
  Binning job;
  job.axes = {even_bin_axis(x, DType::float64, 37, 0, 1)};
  job.values = {upload(random.numbers(length(x), DType::float64), DType::float64, {length(x)})};
  check_binning(job, {BinStatistic::count, BinStatistic::mean, BinStatistic::std, BinStatistic::max}, 1e-11);
}

TEST(Bin, GridTooLargeToPrivatise) {
  Random random(2);
  Binning job;
  job.axes = {even_bin_axis(random.numbers(5000, DType::float64), DType::float64, 1500000, -1, 999)};
  job.values = {upload(random.numbers(5000, DType::float64), DType::float64, {5000})};
  check_binning(job, {BinStatistic::var, BinStatistic::min, BinStatistic::max}, 1e-12);
}

// The queues fill many times, and those for the cluster far sooner than the others.
TEST(Bin, ThreadsShareOneGridIfMemoryIsShort) {
  Random random(5);
  Numbers x = random.numbers(90001, DType::float64, 0.01);
  std::fill_n(x.begin() + 1000, 30000, 0.3);
  Binning job;
  job.max_replica_bytes = 0;
  job.axes = {even_bin_axis(x, DType::float64, 3000, -0.9, 1)};
  job.values = {upload(random.numbers(length(x), DType::float32, 0.01), DType::float32, {length(x)})};
  check_binning(job, {BinStatistic::count, BinStatistic::std, BinStatistic::min, BinStatistic::cell}, 1e-11);
  for (Number& weight : x) weight = 2 + random.number();
  job.weight = upload(x, DType::float64, {length(x)});
  check_binning(job, {BinStatistic::weight, BinStatistic::mean, BinStatistic::covariance}, 1e-8);
}

TEST(Bin, PointsOnAndBesideUnevenEdges) {
  std::vector<double> squares;
  for (int i = 0; i <= 3000; ++i) squares.push_back(i * i * 1e-3 - 7);
  for (const std::vector<double>& edges :
       {squares, {0, 1}, {1e-300, 1e-200, 1e-3, 0.5, 1}, {-1e308, -1, 0, 1, 1e308}, {0, 1e-320, 3e-320}}) {
    Numbers x{NAN, HUGE_VAL, -HUGE_VAL};
    for (const double edge : edges)
      x.insert(x.end(), {edge, std::nextafter(edge, HUGE_VAL), std::nextafter(edge, -HUGE_VAL), edge / 3});
    Binning job;
    job.axes = {{upload(x, DType::float64, {length(x)}), length(edges) - 1, edges}};
    check_binning(job, {BinStatistic::count, BinStatistic::cell}, 0);
  }
}

}  // namespace
}  // namespace miniapp::test
