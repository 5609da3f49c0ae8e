// Sorting, selection and gathering, against the standard library.
#include <algorithm>
#include <numeric>

#include "device/memory.hpp"
#include "kernels/order/quantiles.hpp"
#include "kernels/order/sort.hpp"
#include "kernels/order/take.hpp"
#include "support/support.hpp"

namespace miniapp::test {
namespace {

// Returns keys that are spread evenly, over many magnitudes, in a few ties, or closely with rare outliers.
Numbers awkward_keys(Random& random, Index count, double nan_fraction) {
  Numbers keys = random.numbers(count, DType::float64, nan_fraction);
  const Index form = random.between(0, 3);
  for (Number& key : keys) {
    const double x = key.real();
    if (form == 1) key = x * std::pow(10.0, 300 * random.number());
    if (form == 2) key = std::round(2 * x);
    if (form == 3) key = random.between(0, 999) == 0 ? 1e200 * x : 1 + 1e-13 * x;
  }
  return keys;
}

Numbers stable_order(const Numbers& keys, bool descending) {
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t i, std::size_t j) {
    const double a = keys[i].real();
    const double b = keys[j].real();
    return std::isnan(b) ? !std::isnan(a) : descending ? a > b : a < b;
  });
  return {order.begin(), order.end()};
}

Numbers positions_of(const Array& pairs) {
  Shape all(to_size(pairs.size()));
  device::copy_to_host(executor(), pairs, all.data());
  Numbers positions;
  for (std::size_t i = 1; i < all.size(); i += 2) positions.emplace_back(all[i]);
  return positions;
}

TEST(Sort, IsStableInBothDirectionsWithNanLast) {
  Random random(1);
  for (int round = 0; round < 24; ++round) {
    const Index count = random.pick({0, 1, 33, 5000, 150001});
    const Numbers keys = awkward_keys(random, count, random.pick({0.0, 0.05}));
    const bool descending = random.coin();
    const Numbers want = stable_order(keys, descending);
    for (const Variant variant : variants()) {
      const Array pairs = poisoned(DType::int64, {count, 2});
      kernels::make_pairs(executor(), random.upload_strided(keys, DType::float64, {count}), descending, 0, pairs);
      kernels::sort_pairs(executor(), pairs, variant);
      ASSERT_TRUE(near(positions_of(pairs), want, 0)) << "round " << round;
    }
  }
}

TEST(Sort, TheLeastPairsDoNotDependOnTheOrderOfTheirParts) {
  Random random(2);
  for (int round = 0; round < 12; ++round) {
    const Index part = 3000;
    const Numbers keys = awkward_keys(random, 3 * part, 0.05);
    Numbers want = stable_order(keys, false);
    want.resize(to_size(random.pick({1, 100, 4000})));
    for (const Variant variant : variants()) {
      const kernels::LeastPairs least(executor(), length(want));
      for (const Index first : {part, 2 * part, Index{0}}) {
        const Array pairs = poisoned(DType::int64, {part, 2});
        const Numbers values(keys.begin() + first, keys.begin() + first + part);
        kernels::make_pairs(executor(), upload(values, DType::float64, {part}), false, first, pairs);
        least.add(executor(), pairs, variant);
      }
      ASSERT_TRUE(near(positions_of(least.pairs()), want, 0)) << "round " << round;
    }
  }
}

TEST(Take, FindsTheTrueElementsAfterThoseItSkips) {
  Random random(3);
  for (int round = 0; round < 20; ++round) {
    const Index count = random.pick({1, 70, 100003});
    const double share = random.pick({-0.99, 0.0, 2.0});
    Numbers mask;
    Numbers want;
    for (Index i = 0; i < count; ++i) {
      if (mask.emplace_back(random.number() < share ? 1 : 0) != 0.0) want.emplace_back(i + 7);
    }
    const Array array = random.upload_strided(mask, DType::boolean, {count});
    EXPECT_EQ(kernels::count_true(executor(), array), length(want));
    const Index skip = random.between(0, length(want));
    want.erase(want.begin(), want.begin() + skip);
    want.resize(to_size(random.between(0, length(want))));
    for (const Variant variant : variants()) {
      const Array positions = poisoned(DType::int64, {length(want)});
      kernels::find_true(executor(), array, skip, 7, positions, variant);
      ASSERT_TRUE(near(download(positions), want, 0)) << "round " << round;
    }
  }
}

// The contract's definitions, for points that are pairs of a value and a whole weight.
double reference_quantile(std::vector<std::pair<double, double>> points, double q, bool weighted) {
  if (points.empty()) return NAN;
  std::sort(points.begin(), points.end());
  const auto value = [&](std::size_t i) { return points[std::min(i, points.size() - 1)].first; };
  if (!weighted) {
    const double position = q * static_cast<double>(points.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return value(below) + (position - std::floor(position)) * (value(below + 1) - value(below));
  }
  double missing = 0;
  for (const auto& point : points) missing += q * point.second;
  std::size_t i = 0;
  while ((missing -= points[i].second) > 0) ++i;
  return missing == 0 ? (value(i) + value(i + 1)) / 2 : value(i);
}

TEST(Quantiles, ShortAndLongLinesWithWeightsAndGroups) {
  Random random(4);
  for (int round = 0; round < 40; ++round) {
    kernels::Quantiles job;
    job.terms = random.pick({1, 6, 100, 700, 120001});
    job.group_count = random.pick({1, 1, 3});
    job.skip_nan = true;
    job.q = {0.5, 0, 0.875, 1};
    const Shape shape{job.terms > 1000 ? 1 : 37, job.terms};
    const Numbers values = round % 3 == 0 ? random.numbers(element_count(shape), DType::float64, 0.05)
                                          : awkward_keys(random, element_count(shape), 0.05);
    Numbers weights(values.size(), 1);
    Numbers groups;
    job.values = random.upload_strided(values, DType::float64, shape);
    if (random.coin()) {
      for (Number& weight : weights) weight = static_cast<double>(random.between(0, 3));
      job.weight = upload(weights, DType::float32, shape);
    }
    for (Index i = 0; i < job.terms; ++i) groups.emplace_back(random.between(0, job.group_count - 1));
    if (job.group_count > 1) job.groups = upload(groups, DType::int64, {job.terms});

    std::vector<std::vector<std::pair<double, double>>> segments(to_size(shape[0] * job.group_count));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t line = i / groups.size();
      const auto group = static_cast<std::size_t>(groups[i % groups.size()].real());
      if (!std::isnan(values[i].real()) && weights[i] != 0.0)
        segments[line * to_size(job.group_count) + group].emplace_back(values[i].real(), weights[i].real());
    }
    std::vector<double> want;
    for (const auto& points : segments) {
      for (const double q : job.q) want.push_back(reference_quantile(points, q, job.weight.has_value()));
    }
    for (const Variant variant : variants()) {
      job.out = poisoned(DType::float64, {length(want)});
      kernels::find_quantiles(executor(), job, variant);
      const Numbers got = download(job.out);
      for (std::size_t i = 0; i < want.size(); ++i)
        ASSERT_TRUE(near({got[i]}, {want[i]}, 1e-14 * std::abs(want[i]))) << "round " << round << ", result " << i;
    }
  }
}

}  // namespace
}  // namespace miniapp::test
