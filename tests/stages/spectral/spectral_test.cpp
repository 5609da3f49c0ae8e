// The stages `fft` and `solve`, run from decks and checked against known answers.
#include "kernels/fft/fft.hpp"
#include "stages/decks.hpp"

namespace miniapp::test {
namespace {

class FftStage : public TempDirTest {
 protected:
  void SetUp() override {
    TempDirTest::SetUp();
    if (kernels::describe_fft_library().empty()) GTEST_SKIP() << "built with MINIAPP_FFT=OFF";
  }

  static std::string spectrum() {
    return generate_list("u", {"1", "2", "0", "0"}) + R"(
  - label: {in: u, dims: [x], coords: {x: {start: 3, step: -0.5}}, periodic: [x], out: u}
  - fft: {in: u, out: f})";
  }
};

TEST_F(FftStage, HasTheSignsAndFrequenciesOfNumpy) {
  EXPECT_TRUE(stage_gives(spectrum(), "compute: {r: imag(f)}", "[0, -2, 0, 2]"));
  EXPECT_TRUE(stage_gives(spectrum(), "compute: {r: 'coord(f, freq_x)'}", "[0, -0.5, 1, 0.5]"));
  EXPECT_FALSE(planned_array(spectrum(), "f").axes[0].periodic);
}

TEST_F(FftStage, GivesTheAxisBackEvenThroughAFile) {
  run_deck("stages:" + spectrum() + "\n  - write: {file: f.h5, arrays: [f]}");
  for (const std::string& start : {spectrum(), std::string("\n  - read: {file: f.h5, arrays: [f]}")}) {
    const std::string back = start + "\n  - fft: {in: f, inverse: true, out: z}";
    EXPECT_TRUE(stage_gives(back, "compute: {r: z}", "[1, 2, 0, 0]"));
    EXPECT_TRUE(stage_gives(back, "compute: {r: 'coord(z, x)'}", "[3, 2.5, 2, 1.5]"));
    EXPECT_TRUE(planned_array(back, "z").axes[0].periodic);
  }
}

TEST_F(FftStage, RefusesUnevenCoordinates) {
  EXPECT_THAT(stage_error(generate_list("u", {"1", "2", "4"}) + "\n  - label: {in: u, coords: {i: [0, 1, 3]}, out: u}",
                          "fft: {in: u, out: r}"),
              contains_all({"exit 2", "spacing", "not even", "sample"}));
}

TEST(SolveStage, TakesBoundaryConditionsAndSpacingFromTheAxes) {
  const std::string f = generate_list("f", {"3", "1", "-1", "1"}) +
                        "\n  - label: {in: f, coords: {i: {start: 0, step: 2}}, periodic: [i], out: f}";
  EXPECT_TRUE(stage_gives(f, "solve: {equation: poisson, in: f, out: r}", "[-4, 0, 4, 0]"));
  const std::string gaps = generate_list("g", {"nan", "3", "nan", "nan", "6", "nan"});
  EXPECT_TRUE(stage_gives(gaps, "solve: {equation: fill, in: g, out: r}", "[3, 3, 4, 5, 6, 6]"));
  EXPECT_TRUE(stage_gives(gaps, "solve: {equation: fill, in: g, boundary: dirichlet, out: r}", "[1.5, 3, 4, 5, 6, 3]"));
  EXPECT_TRUE(stage_gives(gaps, "solve: {equation: fill, in: g, boundary: periodic, out: r}", "[4, 3, 4, 5, 6, 5]"));
}

TEST(SolveStage, KeepsBoundaryConditionsAndSpacingWithTheirAxesWhenTheLastIsShort) {
  EXPECT_TRUE(holds(R"(
  - generate: {shape: [5, 40, 3], arrays: {u: normal(1)}}
  - stencil: {in: u, kernel: laplacian, boundary: [reflect, constant, periodic], spacing: [1, 2, 3], out: f}
  - solve: {equation: poisson, in: f, boundary: [neumann, dirichlet, periodic], spacing: [1, 2, 3], out: r}
  - expect: {in: r, equals: u, atol: 1e-6})"));
}

TEST(SolveStage, PlansItsMemoryBeforeTheSpacingIsKnown) {
  EXPECT_TRUE(stage_gives(R"(
  - generate: {shape: [500], arrays: {x: uniform(1), y: 50 * uniform(2), v: 7}}
  - bin: {axes: [{of: x, bins: 65}, {of: y, bins: 33}], value: v, out: {mean: m}})",
                          "solve: {equation: fill, in: m, out: r}", "7"));
}

// A cosine of amplitude 2 has F = 1 at two of the 12 modes of the second shell. The box has the volume 64.
TEST_F(FftStage, ASpectrumAveragesPowerOverShells) {
  const std::string waves =
      "  - generate: {shape: [8, 8], dims: [y, x], arrays: {a: 2 * cos(pi * x / 2), b: cos(pi * x / 2) + sin(pi * y)}}";
  EXPECT_TRUE(stage_gives(waves, "spectrum: {in: a, out: {modes: r}}", "[8, 12, 16, 22]"));
  EXPECT_TRUE(stage_gives(waves, "spectrum: {in: a, out: {power: r}}", "[0, 128 / 12, 0, 0]"));
  EXPECT_TRUE(stage_gives(waves, "spectrum: {in: [a, -b], out: {power: r}}", "[0, -64 / 12, 0, 0]"));
  EXPECT_TRUE(stage_gives(waves, "spectrum: {in: a, deconvolve: ngp, out: {power: r}}", "[0, 4 * pi**2 / 3, 0, 0]"));
}

TEST(SolveStage, NeedsAtMostSixteenGrids) {
  const DeckRun run = run_deck(R"(stages:
  - generate: {shape: [32, 32, 32], arrays: {f: normal(1)}}
  - solve: {equation: poisson, in: f, boundary: dirichlet, out: u})");
  EXPECT_LE(run.peak_bytes, 16 * 32 * 32 * 32 * 8);
}

TEST(SolveStage, SaysWhyItCannotSolve) {
  const std::string poisson = "solve: {equation: poisson, in: f, boundary: dirichlet, out: r";
  EXPECT_THAT(stage_error(generate_list("f", {"1", "nan"}), poisson + "}"), contains_all({"exit 1", "NaN", "[i=1]"}));
  EXPECT_THAT(stage_error(generate_list("f", {"nan", "inf"}), "solve: {equation: fill, in: f, out: r}"),
              contains_all({"exit 1", "infinite", "[i=1]"}));
  EXPECT_THAT(stage_error(generate_list("f", {"nan"}), "solve: {equation: fill, in: f, out: r}"),
              contains_all({"exit 1", "one finite cell"}));
  EXPECT_THAT(stage_error(generate_list("f", {"1"}), "solve: {equation: poisson, in: f, out: r}"),
              contains_all({"exit 2", "needs a \"boundary\""}));
  const std::string noise = "\n  - generate: {shape: [40, 40], arrays: {f: normal(1)}}";
  EXPECT_THAT(
      stage_error(noise, "solve: {equation: fill, in: \"where(f > 2, f, nan)\", max_iterations: 2, out: r}"),
      testing::ContainsRegex("exit 1.*residual is 0\\.[0-9]{3,4} after 2 iterations.*raise \"max_iterations\""));
  EXPECT_THAT(stage_error(noise, poisson + ", tolerance: 1e-30}"),
              contains_all({"exit 1", "float64 can do no better"}));
}

}  // namespace
}  // namespace miniapp::test
