#include "kernels/covariance/covariance.hpp"

#include "support/support.hpp"

namespace miniapp::test {
namespace {

// Returns each band's values in the window of one result, less their mean if the covariance is centred.
std::vector<Numbers> window_deviations(const std::vector<Numbers>& bands, const kernels::Covariance& options,
                                       Index result) {
  std::vector<Numbers> cells;
  cells.reserve(bands.size());
  for (const Numbers& band : bands) cells.push_back(window_values(band, options.window, result, options.fill));
  for (Index k = length(cells[0]); options.skip_nan && k-- > 0;) {
    if (std::none_of(cells.begin(), cells.end(), [&](const Numbers& b) { return std::isnan(b[to_size(k)].real()); }))
      continue;
    for (Numbers& band : cells) band.erase(band.begin() + k);
  }
  for (Numbers& band : cells) {
    const Number mean = std::accumulate(band.begin(), band.end(), Number{}) / static_cast<double>(band.size());
    for (Number& value : band) value -= options.centered ? mean : 0;
  }
  return cells;
}

Numbers covariance_oracle(const std::vector<Numbers>& bands, const kernels::Covariance& options) {
  Numbers want;
  for (Index result = 0; result < element_count(result_shape(options.window)); ++result) {
    const std::vector<Numbers> cells = window_deviations(bands, options, result);
    const Index divisor = length(cells[0]) - options.ddof;
    for (const Numbers& a : cells) {
      for (const Numbers& b : cells) {
        Number sum;
        for (std::size_t k = 0; k < a.size(); ++k) sum += a[k] * std::conj(b[k]);
        want.push_back(divisor > 0 ? sum / static_cast<double>(divisor) : NAN);
      }
    }
  }
  return want;
}

Numbers run_covariance(const std::vector<Numbers>& bands, DType dtype, const kernels::Covariance& options,
                       Variant variant) {
  Shape shape;
  for (const AxisWindow& axis : options.window) shape.push_back(axis.extent);
  std::vector<Array> arrays;
  arrays.reserve(bands.size());
  for (const Numbers& band : bands) arrays.push_back(upload(band, dtype, shape));
  shape = result_shape(options.window);
  shape.push_back(length(bands) * length(bands));
  const Array out = poisoned(dtype, shape);
  kernels::covariance(executor(), arrays, options, out, variant);
  return download(out);
}

// Compares every variant with the oracle on `count` random bands. Each matrix must also be exactly Hermitian, with no
// negative variance.
void check_covariance(Random& random, Index count, DType dtype, const kernels::Covariance& options) {
  Index cells = 1;
  for (const AxisWindow& axis : options.window) cells *= axis.extent;
  std::vector<Numbers> bands(to_size(count));
  for (Numbers& band : bands)
    band = random.numbers(cells, dtype, options.skip_nan ? 0.5 / static_cast<double>(count) : 0.001);
  const Numbers want = covariance_oracle(bands, options);
  for (const Variant variant : variants()) {
    SCOPED_TRACE(static_cast<int>(variant));
    const Numbers got = run_covariance(bands, dtype, options, variant);
    EXPECT_TRUE(near(got, want, is_single(dtype) ? 5e-6 : 1e-13));
    Numbers adjoint;
    for (Index e = 0; e < length(got); ++e) {
      const Shape at = unravel(e, {length(got), count, count});
      adjoint.push_back(std::conj(got[to_size((at[0] * count + at[2]) * count + at[1])]));
      ASSERT_FALSE(at[1] == at[2] && got[to_size(e)].real() < 0);
    }
    EXPECT_TRUE(near(got, adjoint, 0));
  }
}

TEST(Covariance, RandomWindowsBandsAndOptions) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    kernels::Covariance options{
        {}, random.coin(), random.between(0, 3) == 0, random.between(0, 1), random.pick({0.0, 0.5})};
    const Index rank = random.between(1, 4);
    for (Index a = 0; a < rank; ++a) {
      const Index extent = rank < 3 ? random.pick({1, 2, 9, a == rank - 1 ? 140 : 17}) : random.pick({1, 2, 5});
      options.window.push_back(
          random.window(extent, random.between(1, rank < 3 ? 6 : 3), random.pick({1, 1, 1, 2, 5})));
    }
    check_covariance(random, random.coin() ? 3 : random.between(1, 8), static_cast<DType>(random.between(3, 6)),
                     options);
  }
}

TEST(Covariance, SquareWindowsOverSeveralTiles) {
  Random random(2);
  for (const Index size : {3, 5, 7}) {
    for (int kind = 0; kind < 8; ++kind) {
      SCOPED_TRACE(testing::Message() << size << " " << kind);
      const auto boundary = static_cast<Boundary>((kind + size) % 6);
      const Window window{AxisWindow::identity(kind == 0 ? 2 : 1),
                          AxisWindow::centred(kind % 3 == 0 ? 75 : 9, size, boundary),
                          AxisWindow::centred(kind % 3 == 0 ? 15 : 137, size, boundary)};
      check_covariance(random, 3, static_cast<DType>(3 + kind % 4), {window, kind < 4, false, 0, 0.5});
    }
  }
}

TEST(Covariance, SquareWindowsOverNarrowRows) {
  Random random(5);
  for (int kind = 0; kind < 24; ++kind) {
    SCOPED_TRACE(kind);
    const Index size = 3 + 2 * (kind % 3);
    const Window window{AxisWindow::identity(random.between(1, 2)), random.window(300, size),
                        AxisWindow::centred(random.pick({1, 2, 3, 7, 12}), size, static_cast<Boundary>(kind % 5))};
    check_covariance(random, 3, static_cast<DType>(3 + kind % 4), {window, kind < 12, false, kind % 2, 0.5});
  }
}

TEST(Covariance, AnyBandsAndSidesOverSeveralTiles) {
  Random random(6);
  for (Index bands = 1; bands <= 8; ++bands) {
    SCOPED_TRACE(bands);
    const bool is_tall = bands % 2 == 0;
    const Window window{random.window(is_tall ? 110 : 3, is_tall ? 9 : 2),
                        random.window(is_tall ? 14 : 300, is_tall ? 3 : random.pick({12, 13, 27}))};
    check_covariance(random, bands, static_cast<DType>(random.between(3, 6)),
                     {window, bands != 5, bands % 3 == 0, 1, 0.5});
  }
}

TEST(Covariance, WindowsLongerThanTheArray) {
  Random random(3);
  check_covariance(random, 2, DType::float32, {{random.window(40, 35), random.window(5, 2)}});
  check_covariance(random, 2, DType::float32, {{random.window(30, 1100)}});
  for (const DType dtype : {DType::complex64, DType::complex128}) {
    const Window window{AxisWindow::centred(4, 40, Boundary::constant), AxisWindow::centred(3, 3, Boundary::reflect),
                        AxisWindow::centred(14, 19, Boundary::constant)};
    check_covariance(random, 7, dtype, {window, true, true, 1, 0.5});
  }
}

TEST(Covariance, AnOffsetOrABrightPixelCostsNoAccuracy) {
  Random random(4);
  std::vector<Numbers> bands(3);
  for (Numbers& band : bands) {
    band = random.numbers(1200, DType::float32);
    for (std::size_t i = 0; i < band.size(); ++i)
      band[i] = static_cast<float>(band[i].real() + (i % 60 < 25 ? 1e6 : 0));
    band[640] = 0x1p40;
  }
  for (const Index size : {5, 15}) {
    const kernels::Covariance options{
        {AxisWindow::centred(20, size, Boundary::reflect), AxisWindow::centred(60, size, Boundary::reflect)}};
    const Numbers want = covariance_oracle(bands, options);
    for (const Variant variant : variants()) {
      const Numbers got = run_covariance(bands, DType::float32, options, variant);
      for (std::size_t e = 0; e < want.size(); ++e) {
        ASSERT_NEAR(got[e].real(), want[e].real(), 2e-6 * want[e / 9 * 9].real())
            << e << " " << static_cast<int>(variant);
      }
    }
  }
}

}  // namespace
}  // namespace miniapp::test
