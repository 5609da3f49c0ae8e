// Tests the deposit, the gather and the binning of several values against the textbook shape functions.
#include <numeric>

#include "core/slice.hpp"
#include "kernels/bin/bin.hpp"
#include "kernels/particle_mesh/bucket_plan.hpp"
#include "kernels/sample/sample.hpp"
#include "support/support.hpp"

namespace miniapp::test {
namespace {

using kernels::Binning;
using kernels::BinStatistic;

// Returns the weight of a cell whose centre is `d` cells from the point.
double textbook_weight(ShapeFunction shape_function, double d) {
  d = std::abs(d);
  if (shape_function == ShapeFunction::ngp) return d < 0.5 ? 1 : 0;
  if (shape_function == ShapeFunction::cic) return std::max(0.0, 1 - d);
  return d < 0.5 ? 0.75 - d * d : std::pow(std::max(0.0, 1.5 - d), 2) / 2;
}

// Random points in and around a grid whose cells have the centres 0, 1, ...
struct ParticleCase {
  ShapeFunction shape_function;
  Shape shape;
  Index points;
  std::vector<bool> periodic;
  std::vector<Numbers> at;

  ParticleCase(Random& random, ShapeFunction kind)
      : ParticleCase{random, kind, random.shape(random.pick({1, 2, 3, 3, 4, 5}), 300), random.pick({1, 63, 200})} {}

  ParticleCase(Random& random, ShapeFunction kind, Shape extents, Index count)
      : shape_function(kind), shape(std::move(extents)), points(count) {
    for (const Index cells : shape) {
      periodic.push_back(random.coin());
      const double half_width = static_cast<double>(cells) * (periodic.back() ? 2 : 0.52);
      Numbers& x = at.emplace_back();
      for (Index i = 0; i < points; ++i)
        x.emplace_back(static_cast<double>(cells - 1) / 2 + half_width * random.number());
    }
  }

  Index cells() const { return element_count(shape); }

  bool is_on_grid(Index point, double margin) const {
    for (std::size_t a = 0; a < shape.size(); ++a) {
      const double x = at[a][to_size(point)].real();
      if (!periodic[a] && (x < -margin || x > static_cast<double>(shape[a] - 1) + margin)) return false;
    }
    return true;
  }

  // Returns the weight of a point in a cell. Beyond a boundary that is not periodic, the weight goes to the outermost
  // cell if `clamps` is true, and is lost otherwise.
  double weight_in_cell(Index point, Index cell, bool clamps) const {
    double product = 1;
    for (std::size_t a = shape.size(); a-- > 0; cell /= shape[a]) {
      const Index n = shape[a];
      const double x = at[a][to_size(point)].real();
      double sum = 0;
      for (Index i = std::lround(x) - 1; i <= std::lround(x) + 1; ++i) {
        const Index target = periodic[a] ? (i % n + n) % n : clamps ? std::clamp<Index>(i, 0, n - 1) : i;
        if (target == cell % n) sum += textbook_weight(shape_function, x - static_cast<double>(i));
      }
      product *= sum;
    }
    return product;
  }

  Binning binning(Random& random, const std::vector<Numbers>& values, const Numbers& weight) const {
    Binning job;
    job.shape_function = shape_function;
    for (std::size_t a = 0; a < shape.size(); ++a) {
      std::vector<double> edges(to_size(shape[a] + 1));
      std::iota(edges.begin(), edges.end(), -0.5);
      job.axes.push_back({random.upload_strided(at[a], DType::float64, {points}), shape[a], edges, true, periodic[a]});
    }
    for (const Numbers& value : values) job.values.push_back(random.upload_strided(value, DType::float64, {points}));
    job.weight = upload(weight, DType::float64, {points});
    return job;
  }

  kernels::Sampling sampling(Random& random, const Array& grid) const {
    kernels::Sampling job{grid, {}, shape_function, -7, {}};
    for (std::size_t a = 0; a < shape.size(); ++a) {
      const double margin = periodic[a] ? 0.5 : 0;
      job.axes.push_back({random.upload_strided(at[a], DType::float64, {points}),
                          shape[a],
                          periodic[a],
                          false,
                          {},
                          -margin,
                          static_cast<double>(shape[a] - 1) + margin});
    }
    return job;
  }
};

// The reference for the deposit. It computes weighted sums in each cell over the points that are on the grid and have
// no NaN.
struct ReferenceDeposit {
  const ParticleCase& particles;
  std::vector<Numbers> values;
  Numbers weight;

  ReferenceDeposit(Random& random, const ParticleCase& source)
      : particles(source), weight(random.numbers(source.points, DType::float64, 0.02)) {
    for (Number& w : weight) w = std::abs(w) + 0.5;
    for (Index v = random.pick({1, 2, 3, 8}); v > 0; --v)
      values.push_back(random.numbers(source.points, DType::float64, 0.02));
  }

  bool uses(Index point) const {
    Number sum = weight[to_size(point)];
    for (const Numbers& value : values) sum += value[to_size(point)];
    return particles.is_on_grid(point, 0.5) && !std::isnan(sum.real());
  }

  double sum(Index cell, const std::function<double(std::size_t)>& term) const {
    double total = 0;
    for (Index i = 0; i < particles.points; ++i) {
      if (uses(i)) total += particles.weight_in_cell(i, cell, false) * weight[to_size(i)].real() * term(to_size(i));
    }
    return total;
  }

  std::map<BinStatistic, Numbers> expected() const {
    std::map<BinStatistic, Numbers> want;
    for (Index cell = 0; cell < particles.cells(); ++cell) {
      const double total = sum(cell, [](std::size_t /*point*/) { return 1; });
      want[BinStatistic::weight].emplace_back(total);
      std::vector<double> means;
      for (const Numbers& value : values) {
        means.push_back(
            want[BinStatistic::sum].emplace_back(sum(cell, [&](std::size_t i) { return value[i].real(); })).real() /
            total);
        want[BinStatistic::mean].emplace_back(means.back());
      }
      for (std::size_t entry = 0; particles.shape_function == ShapeFunction::ngp && entry < means.size() * means.size();
           ++entry) {
        const std::size_t a = entry / means.size();
        const std::size_t b = entry % means.size();
        const auto product = [&](std::size_t i) {
          return (values[a][i].real() - means[a]) * (values[b][i].real() - means[b]);
        };
        want[BinStatistic::covariance].emplace_back(total > 0 ? sum(cell, product) / total : NAN);
        if (a == b) want[BinStatistic::var].push_back(want[BinStatistic::covariance].back());
      }
    }
    return want;
  }
};

TEST(ParticleMesh, DepositVectorsOnRandomGrids) {
  Random random(1);
  for (int round = 0; round < 45; ++round) {
    const ParticleCase particles(random, static_cast<ShapeFunction>(round % 3 + 1));
    const ReferenceDeposit deposit(random, particles);
    const std::map<BinStatistic, Numbers> want = deposit.expected();
    Index left_out = 0;
    for (Index i = 0; i < particles.points; ++i) left_out += deposit.uses(i) ? 0 : 1;
    Binning job = particles.binning(random, deposit.values, deposit.weight);
    for (const Variant variant : variants()) {
      for (const auto& [kind, values] : want) job.results[kind] = poisoned(DType::float64, {length(values)});
      EXPECT_EQ(kernels::bin(executor(), job, variant).left_out, left_out);
      for (const auto& [kind, values] : want) {
        EXPECT_TRUE(near(download(job.results[kind]), values, 1e-10))
            << "round " << round << " statistic " << static_cast<int>(kind) << " variant " << static_cast<int>(variant);
      }
    }
  }
}

TEST(ParticleMesh, SampleComponentsOnRandomGrids) {
  Random random(2);
  for (int round = 0; round < 60; ++round) {
    const ParticleCase particles(random, static_cast<ShapeFunction>(round % 3 + 1));
    const DType dtype = random.pick({DType::float32, DType::float64, DType::complex64, DType::complex128});
    const Index components = random.between(1, 3);
    const Numbers grid = random.numbers(particles.cells() * components, dtype);
    Numbers want(to_size(particles.points * components));
    for (Index entry = 0; entry < length(want); ++entry) {
      for (Index cell = 0; cell < particles.cells(); ++cell) {
        want[to_size(entry)] += particles.weight_in_cell(entry / components, cell, true) *
                                grid[to_size(cell * components + entry % components)];
      }
      if (!particles.is_on_grid(entry / components, 0)) want[to_size(entry)] = -7;
    }

    kernels::Sampling job = particles.sampling(random, upload(grid, dtype, {particles.cells(), components}));
    for (const Variant variant : variants()) {
      job.result = poisoned(dtype, {particles.points, components});
      kernels::sample(executor(), job, variant);
      EXPECT_TRUE(near(download(job.result), want, is_single(dtype) ? 1e-6 : 1e-12))
          << "round " << round << " variant " << static_cast<int>(variant);
    }
  }
}

// There are so many points that a GPU copies the grid into bricks. The axes ascend or descend.
TEST(ParticleMesh, SamplesFromBricksMatchThePlainVariant) {
  Random random(5);
  for (int round = 0; round < 8; ++round) {
    const ParticleCase particles(random, ShapeFunction::cic, round < 4 ? Shape{7, 10} : Shape{5, 6, 9}, 2001);
    const auto dtype = static_cast<DType>(3 + round % 4);
    const Index components = random.between(1, 2);
    const Numbers grid = random.numbers(particles.cells() * components, dtype, 0.02);
    kernels::Sampling job = particles.sampling(random, upload(grid, dtype, {particles.cells(), components}));
    job.axes.front().descending = round % 3 == 0;
    job.axes.back().descending = round % 3 == 1;
    const auto sample = [&](Variant variant) {
      job.result = poisoned(dtype, {particles.points, components});
      kernels::sample(executor(), job, variant);
      return download(job.result);
    };
    EXPECT_TRUE(near(sample(Variant::gpu), sample(Variant::plain), is_single(dtype) ? 1e-6 : 1e-12)) << round;
  }
}

// Makes enough points for the CPU threads to queue them by bucket, on a grid of 2 to 2.5 MiB. Some runs of points lie
// close together, which `sample` does not queue. Others cluster in the first and last buckets, whose queues then fill
// early.
ParticleCase clustered_particles(Random& random, ShapeFunction shape_function, const Shape& shape, Index cell_bytes) {
  const Index threads = std::min<Index>(device::is_gpu ? 1 : device::concurrency(), 16);
  ParticleCase particles(random, shape_function, shape, 330'001 * threads);
  if (threads == device::concurrency()) {
    EXPECT_GT(kernels::particle_mesh::BucketPlan(particles.points, particles.cells(), cell_bytes, 1).queues, 0);
  }
  for (std::size_t i = 0; i < particles.at[0].size(); ++i) {
    if (i / 1000 % 5 == 0) particles.at[0][i] = 3 + random.number();
    if (i / 20'000 % 4 == 1)
      particles.at[0][i] = static_cast<double>(random.coin() ? 2 : shape[0] - 3) + random.number();
  }
  return particles;
}

TEST(ParticleMesh, BucketedDepositsMatchThePlainVariant) {
  Random random(3);
  for (const auto& [shape_function, shape, sums] :
       {std::tuple{ShapeFunction::cic, Shape{67, 65, 63}, 0},
        {ShapeFunction::tsc, device::is_gpu ? Shape{1100, 1090} : Shape{265, 271}, 3}}) {
    const ParticleCase particles = clustered_particles(random, shape_function, shape, 8 * (sums + 1));
    std::vector<Numbers> values(to_size(sums));
    for (Numbers& value : values) value = random.numbers(particles.points, DType::float64, 0.02);
    Binning job = particles.binning(random, values, random.numbers(particles.points, DType::float64, 0.02));
    if (sums == 0) job.weight.reset();
    const auto deposit = [&, kind = sums == 0 ? BinStatistic::weight : BinStatistic::sum,
                          size = particles.cells() * std::max(sums, 1)](Variant variant) {
      job.results[kind] = poisoned(DType::float64, {size});
      const Index left_out = kernels::bin(executor(), job, variant).left_out;
      return std::pair(download(job.results[kind]), left_out);
    };
    const auto want = deposit(Variant::plain);
    for (const Variant variant : {kernels::tuned, Variant::gpu}) {
      const auto got = deposit(variant);
      EXPECT_TRUE(near(got.first, want.first, 1e-10)) << sums << " sums";
      EXPECT_EQ(got.second, want.second);
    }
  }
}

// The grid is small beside its boundary, so many stencils wrap around or are cut off. The queues are short, so they are
// drained within parts, and hold points from one part to the next and at the checkpoint.
TEST(ParticleMesh, QueuedDepositsLastThroughPartsAndCheckpoints) {
  Random random(5);
  for (int trial = 0; trial < 8; ++trial) {
    const Shape shape = trial < 6 ? Shape{3000, 11, 12} : Shape{400'000};
    ParticleCase particles(random, trial % 2 == 0 ? ShapeFunction::cic : ShapeFunction::tsc, shape, 30'000);
    for (std::size_t i = 0; i < particles.at[0].size(); i += 7)
      particles.at[0][i] = static_cast<double>(random.coin() ? 0 : shape[0] - 1) + random.pick({0.5, random.number()});
    Numbers weights = random.numbers(particles.points, DType::float64, 0.02);
    weights[100] = INFINITY;
    Binning whole = particles.binning(random, {}, weights);
    const Array& grid = whole.results[BinStatistic::weight] = poisoned(DType::float64, {particles.cells()});
    const Index want_left_out = kernels::bin(executor(), whole, Variant::plain).left_out;
    const Numbers want = download(grid);

    const kernels::BinAccumulator before(executor(), whole, kernels::tuned);
    const kernels::BinAccumulator after(executor(), whole, kernels::tuned);
    Index left_out = 0;
    for (Index first = 0; first < particles.points; first += 5000) {
      Binning part = whole;
      for (kernels::BinAxis& axis : part.axes) axis.of = slice_axis(axis.of, 0, first, first + 5000);
      part.weight = slice_axis(*part.weight, 0, first, first + 5000);
      if (first == 15'000) after.merge(executor(), before.partials(executor()));
      left_out += (first < 15'000 ? before : after).add(executor(), part);
    }
    EXPECT_EQ(left_out + after.finish(executor(), whole).left_out, want_left_out);
    EXPECT_TRUE(near(download(grid), want, 1e-11)) << "trial " << trial;
  }
}

TEST(ParticleMesh, BucketedSamplesMatchThePlainVariant) {
  Random random(4);
  for (const auto& [shape_function, shape, dtype, components] :
       {std::tuple{ShapeFunction::cic, Shape{67, 65, 63}, DType::float64, 1},
        {ShapeFunction::tsc, {140'001}, DType::complex64, 2}}) {
    const ParticleCase particles = clustered_particles(random, shape_function, shape, components * size_bytes(dtype));
    const Numbers grid = random.numbers(particles.cells() * components, dtype, 0.001);
    kernels::Sampling job = particles.sampling(random, upload(grid, dtype, {particles.cells(), components}));
    std::vector<Numbers> results;
    for (const Variant variant : {Variant::plain, kernels::tuned}) {
      job.result = poisoned(dtype, {particles.points, components});
      kernels::sample(executor(), job, variant);
      results.push_back(download(job.result));
    }
    EXPECT_TRUE(near(results[1], results[0], is_single(dtype) ? 1e-6 : 1e-12)) << name_of(dtype);
  }
}

}  // namespace
}  // namespace miniapp::test
