#include "kernels/stencil/stencil.hpp"

#include "support/support.hpp"

namespace miniapp::test {
namespace {

Shape stencil_input_shape(const Window& window) {
  Shape shape;
  for (const AxisWindow& axis : window) shape.push_back(axis.extent);
  return shape;
}

// Returns the weight of every cell of the window, in C order.
std::vector<double> dense_stencil_weights(const kernels::Stencil& stencil) {
  std::vector<double> weights{1};
  for (std::size_t a = 0; a < stencil.window.size(); ++a) {
    std::vector<double> longer;
    for (const double w : weights) {
      for (Index k = 0; k < stencil.window[a].size; ++k)
        longer.push_back(stencil.factors.empty() ? 0 : w * stencil.factors[a][to_size(k)]);
    }
    weights = longer;
  }
  for (const kernels::Tap& tap : stencil.taps) weights[to_size(tap.cell)] = tap.weight;
  return weights;
}

Numbers stencil_oracle(const Numbers& input, const kernels::Stencil& stencil) {
  const std::vector<double> weights = dense_stencil_weights(stencil);
  Numbers want;
  for (Index i = 0; i < element_count(result_shape(stencil.window)); ++i) {
    const Numbers cells = window_values(input, stencil.window, i, stencil.fill);
    Number sum;
    double used = 0;
    double total = 0;
    for (std::size_t k = 0; k < cells.size(); ++k) {
      total += weights[k];
      if (weights[k] == 0 || (stencil.skip_nan && std::isnan(cells[k].real()))) continue;
      sum += weights[k] * cells[k];
      used += weights[k];
    }
    want.push_back(stencil.skip_nan ? sum * (total / used) : sum);
  }
  return want;
}

Numbers run_stencil(const Array& in, const kernels::Stencil& stencil, Variant variant) {
  const Array out = poisoned(inexact(in.dtype), result_shape(stencil.window));
  kernels::correlate(executor(), in, stencil, out, variant);
  return download(out);
}

// Compares every variant with the oracle on a random input.
void check_stencil(Random& random, const kernels::Stencil& stencil, DType dtype, double nan_fraction) {
  const Shape shape = stencil_input_shape(stencil.window);
  const Numbers input = random.numbers(element_count(shape), dtype, nan_fraction);
  const Numbers want = stencil_oracle(input, stencil);
  for (const Variant variant : variants()) {
    EXPECT_TRUE(near(run_stencil(upload(input, dtype, shape), stencil, variant), want, is_single(dtype) ? 1e-5 : 1e-12))
        << describe(shape) << " " << name_of(dtype) << " variant " << static_cast<int>(variant);
  }
}

std::vector<double> random_stencil_factor(Random& random, Index size) {
  std::vector<double> factor;
  double total = 0;
  for (Index k = 0; k < size; ++k) total += factor.emplace_back(1.1 + random.number());
  for (double& weight : factor) weight /= total;
  return factor;
}

kernels::Stencil random_stencil(Random& random, bool separable) {
  kernels::Stencil stencil;
  stencil.skip_nan = random.between(0, 3) == 0;
  stencil.fill = random.pick({0.0, 0.75, double{NAN}});
  const Index rank = random.between(1, 5);
  Index cells = 1;
  for (Index a = 0; a < rank; ++a) {
    const Index extent = rank < 3 ? random.pick({1, 2, 7, 33, 70}) : random.pick({1, 2, 3, rank == 3 ? 35 : 5});
    const Index size = random.between(0, 2) == 0 ? 1 : random.between(2, rank < 3 ? 10 : 3);
    stencil.window.push_back(random.window(extent, size));
    if (separable) stencil.factors.push_back(random_stencil_factor(random, size));
    cells *= size;
  }
  for (Index cell = 0; !separable && cell < cells; ++cell) {
    if (cell == 0 || random.coin())
      stencil.taps.push_back({cell, stencil.skip_nan ? 0.6 + random.number() / 2 : random.number()});
  }
  return stencil;
}

TEST(Stencil, EveryBoundaryOnTinyAxes) {
  Random random(1);
  for (Index extent = 1; extent <= 4; ++extent) {
    for (int boundary = 0; boundary < 5; ++boundary) {
      for (const Index size : {2, 3, 26}) {
        kernels::Stencil stencil{{AxisWindow::centred(extent, size, static_cast<Boundary>(boundary))}, {}, {}, 0.5};
        for (Index k = 0; k < size; ++k) stencil.taps.push_back({k, random.number()});
        check_stencil(random, stencil, DType::float64, 0);
      }
    }
  }
}

TEST(Stencil, RandomWeightsAndFactors) {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    const kernels::Stencil stencil = random_stencil(random, trial % 2 == 0);
    check_stencil(random, stencil, static_cast<DType>(random.between(0, 6)), stencil.skip_nan ? 0.4 : 0.005);
  }
}

TEST(Stencil, LongLinesInFewBands) {
  Random random(8);
  for (const Index bands : {1, 3}) {
    for (const Index components : {1, 2}) {
      kernels::Stencil stencil{
          {AxisWindow::identity(bands), random.window(900, 12), AxisWindow::identity(components)}, {}, {}, 0.5};
      for (Index k = 0; k < 12; ++k) stencil.taps.push_back({k, random.number()});
      check_stencil(random, stencil, DType::float64, 0.002);
    }
  }
}

TEST(Stencil, LongBoxes) {
  Random random(6);
  for (const Shape& sizes : {Shape{1, 45}, {70, 61}, {33, 1}}) {
    for (const DType dtype : {DType::int32, DType::float32, DType::complex128}) {
      kernels::Stencil stencil{
          {random.window(9, sizes[0]), random.window(20, sizes[1])}, {}, {}, 0.5, random.coin(), true};
      for (const Index size : sizes) stencil.factors.emplace_back(to_size(size), 1 / static_cast<double>(size));
      check_stencil(random, stencil, dtype, stencil.skip_nan ? 0.3 : 0);
    }
  }
}

TEST(Stencil, SkipsNansAndConvertsIntegersAcrossStrips) {
  Random random(7);
  for (const DType dtype : {DType::boolean, DType::int64, DType::float32, DType::float64}) {
    for (const Index planes : {1, 3}) {
      kernels::Stencil stencil{
          {random.window(planes, planes), random.window(7, 3), random.window(1100, 4)}, {}, {}, 0.5, is_inexact(dtype)};
      for (const AxisWindow& axis : stencil.window) stencil.factors.push_back(random_stencil_factor(random, axis.size));
      check_stencil(random, stencil, dtype, 0.5);
    }
  }
}

TEST(Stencil, SevenPointsOverSeveralBandsAndSlabs) {
  Random random(4);
  for (int trial = 0; trial < 20; ++trial) {
    kernels::Stencil stencil{
        {random.window(19, 3), random.window(random.pick({1, 3, 135}), 3), random.window(random.pick({1, 2, 5}), 3)}};
    for (const Index cell : {4, 10, 12, 13, 14, 16, 22}) stencil.taps.push_back({cell, random.number()});
    check_stencil(random, stencil, random.pick({DType::float32, DType::float64}), 0.002);
  }
}

TEST(Stencil, NarrowRowsOverSeveralBands) {
  Random random(5);
  for (int trial = 0; trial < 80; ++trial) {
    SCOPED_TRACE(trial);
    const Index size = random.between(2, 7);
    const Index columns = random.pick({1, 2, 3, 3, 5, 12});
    kernels::Stencil stencil{{random.window(random.between(1, 2), random.between(1, 2)),
                              random.window(2500 / columns + 200, random.coin() ? size : random.between(1, 4)),
                              AxisWindow::centred(columns, size, static_cast<Boundary>(trial / 2 % 5))}};
    stencil.fill = random.pick({0.75, 0.75, double{NAN}});
    for (const AxisWindow& axis : stencil.window) {
      if (trial % 2 == 0) stencil.factors.push_back(random_stencil_factor(random, axis.size));
    }
    for (Index cell = 0; trial % 2 == 1 && cell < cell_count(stencil.window); ++cell) {
      if (cell == 0 || random.coin()) stencil.taps.push_back({cell, random.number()});
    }
    check_stencil(random, stencil, random.pick({DType::float32, DType::float64}), 0.002);
  }
}

TEST(Stencil, AnInfiniteCellUnderOppositeWeightsIsNan) {
  const kernels::Stencil stencil{{AxisWindow::identity(200), AxisWindow::centred(3, 3, Boundary::nearest)},
                                 {{0, 1}, {1, -2}, {2, 1}}};
  Numbers input(600);
  input[300] = INFINITY;
  Numbers want(600);
  want[300] = NAN;
  want[301] = INFINITY;
  for (const Variant variant : variants())
    EXPECT_TRUE(near(run_stencil(upload(input, DType::float64, {200, 3}), stencil, variant), want, 0));
}

TEST(Stencil, SquareFactorsOfEveryOddSize) {
  Random random(6);
  for (Index size = 3; size <= 27; size += 2) {
    for (const DType dtype : {DType::float32, DType::float64}) {
      const Shape shape = size < 9 ? Shape{45, 270} : Shape{70, 27};
      const kernels::Stencil stencil{{random.window(shape[0], size), random.window(shape[1], size)},
                                     {},
                                     {random_stencil_factor(random, size), random_stencil_factor(random, size)},
                                     0.5};
      check_stencil(random, stencil, dtype, 0.0001);
    }
  }
}

// These arrays are cut into tiles and slabs, along the first axis or another one. Some of the windows are too wide for
// two factors to be applied in one pass.
TEST(Stencil, LargeSeparableFiltersMatchThePlainVariant) {
  Random random(3);
  const Index scale = device::is_gpu ? 9 : 1;  // A GPU's slabs are larger.
  const std::vector<std::pair<Shape, Shape>> cases{{{70, 4500}, {17, 17}},
                                                   {{150, 300}, {129, 128}},
                                                   {{140, 300}, {3, 131}},
                                                   {{50 * scale, 110, 120}, {5, 4, 3}},
                                                   {{3, 500 * scale, 420}, {3, 3, 5}},
                                                   {{2, 330000 * scale}, {3, 4}},
                                                   {{250 * scale, 280, 9}, {3, 5, 1}}};
  for (const auto& [shape, sizes] : cases) {
    for (const bool skip_nan : {false, true}) {
      kernels::Stencil stencil{{}, {}, {}, 0.25, skip_nan};
      for (std::size_t a = 0; a < shape.size(); ++a) {
        stencil.window.push_back(random.window(shape[a], sizes[a]));
        stencil.factors.push_back(random_stencil_factor(random, sizes[a]));
      }
      const Array in =
          upload(random.numbers(element_count(shape), DType::float32, skip_nan ? 0.3 : 1e-5), DType::float32, shape);
      const Numbers want = run_stencil(in, stencil, Variant::plain);
      for (const Variant variant : variants()) {
        if (variant != Variant::plain)
          EXPECT_TRUE(near(run_stencil(in, stencil, variant), want, 2e-6)) << describe(shape);
      }
    }
  }
}

TEST(Stencil, AGaussianNeedsNoFullSizeWorkspace) {
  for (const Shape& shape : std::vector<Shape>{{40000, 40000}, {1200, 1200, 1200}, {3, 30000, 30000}}) {
    for (const DType dtype : {DType::float64, DType::int64}) {
      kernels::Stencil stencil;
      for (const Index extent : shape) stencil.window.push_back(AxisWindow::centred(extent, 17, Boundary::reflect));
      stencil.factors.resize(shape.size());
      EXPECT_LE(kernels::workspace_bytes(stencil, dtype, kernels::tuned), element_count(shape)) << describe(shape);
    }
  }
}

}  // namespace
}  // namespace miniapp::test
