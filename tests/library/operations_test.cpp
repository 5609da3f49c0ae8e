// Each operation of the library must give what its stage gives, whatever the layouts of its Views. The options that a
// call leaves out are left out of the deck too, which also compares the defaults.
#include "core/slice.hpp"
#include "kernels/fft/fft.hpp"
#include "library/views.hpp"

namespace miniapp::test {
namespace {

using Arrays = std::vector<Array>;
using Complex = Kokkos::complex<double>;

struct InputSpec {
  Shape shape;
  DType dtype = DType::float64;
  double nan_fraction = 0;
};

// The deck calls its inputs a, b, c and d, and its results p, q, r and s. `call` gets both in that order.
void expect_as_stages(const std::string& stages, const std::vector<InputSpec>& inputs, std::size_t results,
                      const std::function<void(const Workspace&, const Arrays&, const Arrays&)>& call,
                      double tolerance = 1e-11) {
  Random random(17);
  const Workspace kept{ExecutionSpace()};
  for (const Layout in_layout : {Layout::right, Layout::left, Layout::with_gaps}) {
    Arrays in;
    pipeline::Settings settings;
    settings.variant = Variant::plain;
    for (const InputSpec& spec : inputs) {
      const Array& array = in.emplace_back(random_array(random, in_layout, spec.dtype, spec.shape, spec.nan_fraction));
      settings.inputs.push_back({std::string(1, "abcd"[in.size() - 1]),
                                 borrowed_array(array.buffer->memory, array.dtype, array.shape, array.strides)});
    }
    for (std::size_t i = 0; i < results; ++i) settings.outputs.emplace_back(1, "pqrs"[i]);
    const Arrays wanted = run_deck("stages:\n" + stages, settings).outputs;

    for (const Layout out_layout : {Layout::right, Layout::left, Layout::shuffled, Layout::with_gaps}) {
      Arrays out;
      for (const Array& like : wanted) out.push_back(random_array(random, out_layout, like.dtype, like.shape));
      call(random.coin() ? kept : Workspace(ExecutionSpace()), in, out);
      for (std::size_t i = 0; i < results; ++i) {
        ASSERT_TRUE(near(values_of(out[i]), values_of(wanted[i]), tolerance))
            << stages << "\nresult " << i << ", layouts " << static_cast<int>(in_layout) << " and "
            << static_cast<int>(out_layout);
      }
    }
  }
}

TEST(Library, Covariance) {
  const InputSpec band{{70, 131}, DType::float32};
  expect_as_stages(
      "- covariance: {bands: [a, b, c], size: 5, out: p}", {band, band, band}, 1,
      [](const Workspace& space, const Arrays& in, const Arrays& out) {
        CovarianceOptions options;
        options.size = {5};
        covariance(space, {as_view<2, float>(in[0]), as_view<2, float>(in[1]), as_view<2, float>(in[2])},
                   as_view<3, float>(out[0]), options);
      },
      1e-5);
  expect_as_stages(
      "- covariance: {bands: [a, b], size: [2, 3], axes: [-1, 0], stride: [2, 1], boundary: [constant, periodic], "
      "fill: 2, centered: false, ddof: 1, skip_nan: true, out: p}",
      {{{5, 4, 9}, DType::complex128, 0.1}, {{5, 4, 9}, DType::int32}}, 1,
      [](const Workspace& space, const Arrays& in, const Arrays& out) {
        covariance(space, {as_view<3, Complex>(in[0]), as_view<3, int>(in[1])}, as_view<4, Complex>(out[0]),
                   {{2, 3}, {-1, 0}, {2, 1}, {Boundary::constant, Boundary::periodic}, 2, false, 1, true});
      });
}

TEST(Library, Stencil) {
  const auto check = [](const std::string& text, const std::function<void(StencilOptions&, const Array&)>& set) {
    expect_as_stages("- stencil: {in: a, out: p, " + text + "}", {{{11, 9, 13}}, {{2, 3}}}, 1,
                     [&](const Workspace& space, const Arrays& in, const Arrays& out) {
                       StencilOptions options;
                       set(options, in[1]);
                       stencil(space, as_view<3>(in[0]), as_view<3>(out[0]), options);
                     });
  };
  check("weights: b, axes: [2, 0], steps: 2", [](StencilOptions& options, const Array& weights) {
    options.weights = as_view<2>(weights);
    options.axes = {2, 0};
    options.steps = 2;
  });
  check("kernel: box, size: [3, 1, 2], boundary: valid, steps: 4", [](StencilOptions& options, const Array&) {
    options.kernel = StencilKernel::box;
    options.size = {3, 1, 2};
    options.boundary = Boundary::valid;
    options.steps = 4;
  });
  check("kernel: gaussian, sigma: [1, 0.5, 2], steps: 3", [](StencilOptions& options, const Array&) {
    options.kernel = StencilKernel::gaussian;
    options.sigma = {1, 0.5, 2};
    options.steps = 3;
  });
  check("kernel: derivative, axes: [0], spacing: 0.5, accuracy: 4", [](StencilOptions& options, const Array&) {
    options.kernel = StencilKernel::derivative;
    options.axes = {0};
    options.spacing = 0.5;
    options.accuracy = 4;
  });
}

TEST(Library, Window) {
  expect_as_stages(
      "- window: {in: a, size: [3, 2], stride: [1, 2], skip_nan: true, q: [0.2, 0.9], "
      "out: {std: p, median: q, gather: r, quantile: s}}",
      {{{12, 17}, DType::float64, 0.1}}, 4, [](const Workspace& space, const Arrays& in, const Arrays& out) {
        WindowOptions options;
        options.size = {3, 2};
        options.stride = {1, 2};
        options.skip_nan = true;
        options.q = {0.2, 0.9};
        window(space, as_view<2>(in[0]),
               {{Statistic::std, as_view<2>(out[0])},
                {Statistic::median, as_view<2>(out[1])},
                {Statistic::gather, as_view<3>(out[2])},
                {Statistic::quantile, as_view<3>(out[3])}},
               options);
      });
}

TEST(Library, WindowQuantilesOfSeveralParts) {
  Random random(3);
  const Array in = random_array(random, Layout::right, DType::float64, {device::is_gpu ? 700 : 90, 301});
  const Array quantile = random_array(random, Layout::right, DType::float64, in.shape);
  const Array median = random_array(random, Layout::right, DType::float64, in.shape);
  WindowOptions options;
  options.size = 9;
  options.boundary = Boundary::periodic;
  options.q = 0.5;
  window(ExecutionSpace(), as_view<2>(in),
         {{Statistic::quantile, as_view<2>(quantile)}, {Statistic::median, as_view<2>(median)}}, options);
  EXPECT_TRUE(near(values_of(quantile), values_of(median), 0));
}

TEST(Library, Bin) {
  const InputSpec points{{20, 30}};
  expect_as_stages(
      "- bin: {axes: [{of: a, bins: 4}, {of: b, edges: [-1, 0, 0.2, 0.8]}], value: [c, a], where: d, q: 0.3, "
      "out: {count: p, covariance: q, quantile: r, cell: s}}",
      {points, points, points, {{30}, DType::boolean}}, 4,
      [](const Workspace& space, const Arrays& in, const Arrays& out) {
        BinAxis automatic;
        automatic.bins = 4;
        BinOptions options;
        options.where = as_view<1, bool>(in[3]);
        options.q = 0.3;
        const BinReport report = bin(space, {automatic, BinAxis::variable({-1, 0, 0.2, 0.8})},
                                     {as_view<2>(in[0]), as_view<2>(in[1])}, {as_view<2>(in[2]), as_view<2>(in[0])},
                                     {{Statistic::count, as_view<2, Index>(out[0])},
                                      {Statistic::covariance, as_view<3>(out[1])},
                                      {Statistic::quantile, as_view<3>(out[2])},
                                      {Statistic::cell, as_view<2, Index>(out[3])}},
                                     options);
        EXPECT_GT(report.left_out, 0);
        EXPECT_EQ(report.edges[0].size(), 5U);
      });
}

// A result between two calls of add() must not disturb the sums.
TEST(Library, BinnerTakesPointsInParts) {
  const auto check = [](const std::string& text, ShapeFunction method, bool is_list, Statistic second) {
    const InputSpec points{{3000}};
    expect_as_stages(
        "- bin: {axes: [{of: a, bins: 5, range: [0, 1], periodic: true}, {of: b, bins: 7, range: [-1, 0.5]}], " + text +
            "}",
        {points, points, points}, 2, [&](const Workspace& space, const Arrays& in, const Arrays& out) {
          Binner binner(space, {BinAxis::circular(5, 0, 1), BinAxis::regular(7, -1, 0.5)}, {Statistic::mean, second},
                        {method});
          binner.add({as_view<1>(in[1]), as_view<1>(in[0])}, {as_view<1>(in[2])});
          binner.reset();
          for (const auto& [begin, end] : {std::pair{0, 0}, {0, 0}, {0, 10}, {10, 1700}, {1700, 3000}}) {
            const auto part = [&, begin = begin, end = end](std::size_t i) {
              return as_view<1>(slice_axis(in[i], 0, begin, end));
            };
            if (is_list) {
              binner.result(Statistic::mean, as_view<3>(out[0]));
              binner.add({part(0), part(1)}, {part(2), part(0)});
              binner.result(Statistic::mean, as_view<3>(out[0]));
              binner.result(second, as_view<3>(out[1]));
            } else {
              binner.result(second, as_view<2>(out[1]));
              binner.add({part(0), part(1)}, part(2));
              binner.result(Statistic::mean, as_view<2>(out[0]));
              binner.result(second, as_view<2>(out[1]));
            }
          }
        });
  };
  check("value: c, out: {mean: p, max: q}", ShapeFunction::ngp, false, Statistic::max);
  check("value: c, out: {mean: p, var: q}", ShapeFunction::ngp, false, Statistic::var);
  check("value: c, method: tsc, out: {mean: p, weight: q}", ShapeFunction::tsc, false, Statistic::weight);
  check("value: [c, a], out: {mean: p, covariance: q}", ShapeFunction::ngp, true, Statistic::covariance);
}

TEST(Library, Sample) {
  expect_as_stages(
      "- bin: {axes: [{of: b, name: y, bins: 6, range: [0, 1], periodic: true}, {of: c, name: x, bins: 9, range: "
      "[-0.9, 1]}], "
      "out: {count: n}}\n"
      "- compute: {grid: a + 0 * n}\n"
      "- sample: {in: grid, at: [b, c], out: p}",
      {{{6, 9}}, {{10, 4}}, {{10, 4}}}, 1, [](const Workspace& space, const Arrays& in, const Arrays& out) {
        SampleOptions options;
        options.grid = {BinAxis::circular(6, 0, 1), BinAxis::regular(9, -0.9, 1)};
        sample(space, as_view<2>(in[0]), {as_view<2>(in[1]), as_view<2>(in[2])}, as_view<2>(out[0]), options);
      });
  expect_as_stages("- sample: {in: a, at: [b, c], axes: [2, 1], method: tsc, fill: 7, out: p}",
                   {{{3, 4, 5, 2}}, {{30}}, {{30}}}, 1,
                   [](const Workspace& space, const Arrays& in, const Arrays& out) {
                     EXPECT_GT(sample(space, as_view<4>(in[0]), {as_view<1>(in[1]), as_view<1>(in[2])},
                                      as_view<3>(out[0]), {{}, {2, 1}, ShapeFunction::tsc, 7}),
                               0);
                   });
}

TEST(Library, Reduce) {
  for (const auto& [keeps, kind] : {std::pair{false, "var"}, {true, "var"}, {false, "argmax"}}) {
    const bool keepdims = keeps;
    const bool is_position = kind == std::string("argmax");
    expect_as_stages(fmt::format("- reduce: {{in: a, axes: [3, 1], keepdims: {}, out: {{{}: p}}}}", keepdims, kind),
                     {{{3, 4, 5, 6, 2}}}, 1, [&](const Workspace& space, const Arrays& in, const Arrays& out) {
                       ReduceOptions options;
                       options.axes = {3, 1};
                       options.keepdims = keepdims;
                       const auto values = as_view<5>(in[0]);
                       if (is_position)
                         return reduce(space, values, {{Statistic::argmax, as_view<3, Index>(out[0])}}, options);
                       if (keepdims) return reduce(space, values, {{Statistic::var, as_view<5>(out[0])}}, options);
                       reduce(space, values, {{Statistic::var, as_view<3>(out[0])}}, options);
                     });
  }
  expect_as_stages(
      "- reduce: {in: a, axes: [1], weight: b, where: c, skip_nan: true, ddof: 1, q: [0.1, 0.7], "
      "out: {count: p, std: q, quantile: r, min: s}}",
      {{{4, 50, 3}, DType::float64, 0.1}, {{50}, DType::boolean}, {{4, 50, 3}, DType::boolean}}, 4,
      [](const Workspace& space, const Arrays& in, const Arrays& out) {
        reduce(space, as_view<3>(in[0]),
               {{Statistic::count, as_view<2, Index>(out[0])},
                {Statistic::std, as_view<2>(out[1])},
                {Statistic::quantile, as_view<3>(out[2])},
                {Statistic::min, as_view<2>(out[3])}},
               {{1}, false, as_view<3, bool>(in[2]), as_view<1, bool>(in[1]), true, 1, {0.1, 0.7}});
      });
  expect_as_stages("- reduce: {in: a, out: {sum: p, count: q}}", {{{7, 9}, DType::int64}}, 2,
                   [](const Workspace& space, const Arrays& in, const Arrays& out) {
                     reduce(
                         space, as_view<2, Index>(in[0]),
                         {{Statistic::sum, as_view<0, Index>(out[0])}, {Statistic::count, as_view<0, Index>(out[1])}});
                   });
}

TEST(Library, Scan) {
  expect_as_stages("- scan: {in: a, out: {sum: p, max: q}}", {{{40000, 2}, DType::int32}}, 2,
                   [](const Workspace& space, const Arrays& in, const Arrays& out) {
                     scan(space, as_view<2, int>(in[0]),
                          {{Statistic::sum, as_view<2, Index>(out[0])}, {Statistic::max, as_view<2, int>(out[1])}});
                   });
  expect_as_stages("- scan: {in: a, axis: -1, reverse: true, skip_nan: true, out: {sum: p}}",
                   {{{3, 5, 8}, DType::float64, 0.2}}, 1,
                   [](const Workspace& space, const Arrays& in, const Arrays& out) {
                     scan(space, as_view<3>(in[0]), {{Statistic::sum, as_view<3>(out[0])}}, {-1, true, true});
                   });
}

TEST(Library, PermuteOfRankEight) {
  expect_as_stages("- permute: {in: a, axes: [7, 0, 3, 1, 6, 2, 5, 4], out: p}", {{{2, 3, 1, 4, 2, 3, 2, 5}}}, 1,
                   [](const Workspace& space, const Arrays& in, const Arrays& out) {
                     permute(space, as_view<8>(in[0]), as_view<8>(out[0]), {{7, 0, 3, 1, 6, 2, 5, 4}});
                   });
}

TEST(Library, Contract) {
  expect_as_stages("- contract: {spec: 'bij,jk->kbi', in: [a, b], out: p}", {{{2, 40, 30}}, {{30, 50}}}, 1,
                   [](const Workspace& space, const Arrays& in, const Arrays& out) {
                     contract(space, {as_view<3>(in[0]), as_view<2>(in[1])}, as_view<3>(out[0]), {"bij,jk->kbi"});
                   });
}

TEST(Library, Matrix) {
  expect_as_stages(
      "- matrix: {in: a, out: {determinant: p, inverse: q}}", {{{5, 7, 9}}}, 2,
      [](const Workspace& space, const Arrays& in, const Arrays& out) {
        matrix(space, as_view<3>(in[0]),
               {{MatrixResult::determinant, as_view<2>(out[0])}, {MatrixResult::inverse, as_view<3>(out[1])}});
      });
}

TEST(Library, Fft) {
  if (kernels::describe_fft_library().empty()) GTEST_SKIP() << "this build has no FFT library";
  expect_as_stages("- fft: {in: a, axes: [0, -1], inverse: true, out: p}", {{{6, 5, 8}}}, 1,
                   [](const Workspace& space, const Arrays& in, const Arrays& out) {
                     fft(space, as_view<3>(in[0]), as_view<3, Complex>(out[0]), {{0, -1}, true});
                   });
}

TEST(Library, Solve) {
  expect_as_stages(
      "- solve: {equation: poisson, in: a, boundary: [periodic, dirichlet, neumann], spacing: [1, 0.5, 2], out: p}",
      {{{6, 40, 3}}}, 1,
      [](const Workspace& space, const Arrays& in, const Arrays& out) {
        const SolveReport report =
            solve(space, as_view<3>(in[0]), as_view<3>(out[0]),
                  {Equation::poisson,
                   {BoundaryCondition::periodic, BoundaryCondition::dirichlet, BoundaryCondition::neumann},
                   {1, 0.5, 2}});
        EXPECT_LE(report.residual, 1e-10);
      },
      1e-7);
  expect_as_stages(
      "- solve: {equation: fill, in: a, out: p}", {{{30, 41}, DType::float64, 0.5}}, 1,
      [](const Workspace& space, const Arrays& in, const Arrays& out) {
        SolveOptions options;
        options.equation = Equation::fill;
        solve(space, as_view<2>(in[0]), as_view<2>(out[0]), options);
      },
      1e-7);
}

}  // namespace
}  // namespace miniapp::test
