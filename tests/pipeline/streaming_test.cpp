// Tests that decks give the same results in chunks as on whole arrays, within bounded memory.
#include <zlib.h>

#include <cstdlib>

#include "device/runtime.hpp"
#include "parallel/comm/comm.hpp"
#include "support/compare_files.hpp"
#include "support/random_deck.hpp"

namespace miniapp::test {
namespace {

class Streaming : public TempDirTest {
 protected:
  // Runs a list of stages in much less memory than their arrays would take.
  static DeckRun within_2mb(const std::string& stages) {
    pipeline::Settings settings;
    settings.memory_bytes = 2'000'000;
    DeckRun run = run_deck("stages:\n" + stages, settings);
    EXPECT_LE(run.peak_bytes, run.planned_bytes);
    EXPECT_LE(run.planned_bytes, 2'000'000);
    return run;
  }

  const std::string ramp = "  - generate: {shape: [1e6], dims: [i], dtype: int64, arrays: {u: i}}\n";
};

// MINIAPP_TEST_ROUNDS sets the number of decks.
TEST_F(Streaming, RandomDecksGiveTheResultsOfWholeArrays) {
  const char* rounds = std::getenv("MINIAPP_TEST_ROUNDS");
  Random random(14);
  for (int round = 0; round < (rounds != nullptr ? std::atoi(rounds) : 4); ++round) {
    const std::string deck = random_deck(random, 40);
    SCOPED_TRACE(fmt::format("round {}", round));
    const std::string warnings = run_deck(deck).warnings;
    std::filesystem::rename("out.h5", "whole.h5");
    pipeline::Settings settings;
    settings.halvings = {static_cast<int>(random.between(0, 3)), static_cast<int>(random.between(0, 2)), 1};
    settings.verify = random.coin();
    const DeckRun run = run_deck(deck, settings);
    ASSERT_EQ(run.warnings, warnings);
    ASSERT_EQ(compare_files("out.h5", "whole.h5"), "no error");
  }
}

TEST_F(Streaming, AChainOfHalosAndViewsReadsTheRightCells) {
  const DeckRun run = within_2mb(ramp + R"yaml(
  - stencil: {in: u, weights: [0, 0, 1], boundary: periodic, steps: 5, out: a}
  - window: {in: "a[::-1]", size: 3, boundary: nearest, out: {min: b}}
  - reshape: {in: "b[10::2]", shape: [5, 99999], out: c}
  - generate: {shape: [5, 99999], dims: [y, x], arrays: {want: 999993 - 2 * (99999 * y + x)}}
  - expect: {in: c, equals: want})yaml");
  EXPECT_EQ(run.checked_elements, 499995);
}

TEST_F(Streaming, AnAccumulatedValueTakesASecondPass) {
  const DeckRun run = within_2mb(ramp + R"yaml(
  - reduce: {in: u, out: {mean: mean}}
  - compute: {anomaly: u - mean}
  - reduce: {in: anomaly, out: {max: top}}
  - expect: {in: top, equals: 499999.5})yaml");
  EXPECT_THAT(run.plan,
              contains_all({"Pass 0 runs generate, reduce in ", "Pass 1 runs generate, compute, reduce in "}));
}

// The values drift by far more than their spread within a bin's first chunk, and lie far from zero.
TEST_F(Streaming, VariancesOfChunksMergeWithoutCancellation) {
  EXPECT_EQ(within_2mb(ramp + R"yaml(
  - compute: {v: 1e9 + u / 1024, side: u % 2}
  - bin: {axes: [{of: side, bins: 2, range: [0, 2]}], value: v, out: {var: binned}}
  - reduce: {in: "v[::2]", out: {var: reduced}}
  - compute: {want: (500000.0**2 - 1) / 12 / 512**2}
  - expect: {in: "binned[1]", equals: want, rtol: 1e-10}
  - expect: {in: reduced, equals: want, rtol: 1e-10})yaml")
                .checked_elements,
            2);
}

// Most chunks keep no row, and a few keep all of theirs.
TEST_F(Streaming, FiltersScansGroupsAndTheFirstOfASortTakeLittleMemory) {
  const DeckRun run = within_2mb(ramp + R"yaml(
  - filter: {in: u, where: (u >= 600000) | (u == 5), out: kept}
  - expect: {in: sum(kept), equals: 5 + 200000 * 1599999}
  - scan: {in: u, out: {sum: running}}
  - expect: {in: running, equals: u * (u + 1) // 2}
  - group: {in: u, axis: i, by: u % 3, out: {max: top}}
  - expect: {in: top, equals: [999999, 999997, 999998]}
  - sort: {in: u, by: abs(u - 777777), first: 3, out: nearest}
  - expect: {in: nearest, equals: [777777, 777776, 777778]})yaml");
  EXPECT_EQ(run.checked_elements, 1 + 1000000 + 3 + 3);
}

TEST_F(Streaming, AStageThatNeedsAllTheRowsOfAFilterDoesNotNeedAllOfItsInput) {
  const DeckRun run = within_2mb(ramp + R"yaml(
  - filter: {in: u, where: u % 1000 == 0, out: sparse}
  - window: {in: sparse, size: 801, boundary: valid, out: {max: top}}
  - expect: {in: top, equals: "sparse[800:]"}
  - reduce: {in: sparse, out: {median: middle}}
  - expect: {in: middle, equals: 499500}
  - filter: {in: u, where: u % 4 == 0, out: dense}
  - scan: {in: dense, out: {sum: running}}
  - expect: {in: running, equals: dense * (dense + 4) // 8})yaml");
  EXPECT_EQ(run.checked_elements, 200 + 1 + 250000);
}

TEST_F(Streaming, ALoopTakesNoMoreMemoryForMoreIterations) {
  const auto peak = [](int times) {
    return run_deck(fmt::format(R"yaml(stages:
  - generate: {{shape: [300, 300], arrays: {{u: uniform(1)}}}}
  - repeat: {{times: {}, stages: [{{stencil: {{in: u, kernel: laplacian, out: d}}}}, {{compute: {{u: u + d / 8}}}}]}}
  - print: {{arrays: [u]}})yaml",
                                times))
        .peak_bytes;
  };
  EXPECT_EQ(peak(4), peak(40));
}

TEST_F(Streaming, EveryFormatIsWrittenAndReadInChunks) {
  for (const std::string file : {"u.npy", "u.h5", "u.h5, compress: true", "u.csv"}) {
    within_2mb(ramp + "  - write: {arrays: [u], file: " + file + "}");
    const std::string read = "  - read: {arrays: {v: u}, file: " + file.substr(0, file.find(',')) + "}\n";
    pipeline::Settings settings;
    settings.halvings = {4};
    const std::string arrays = file == "u.npy" ? "  - read: {file: u.npy, arrays: [v]}\n" : read;
    EXPECT_EQ(run_deck("stages:\n" + ramp + arrays + "  - expect: {in: v, equals: u}", settings).checked_elements,
              1000000);
  }
}

TEST_F(Streaming, ACompressedTableIsReadInChunks) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen("u.csv.gz", "w1"), gzclose);
  for (int i = -1; i < 1000000; ++i) gzputs(file.get(), i < 0 ? "v\n" : fmt::format("{}\n", i).c_str());
  gzflush(file.get(), Z_FINISH);
  pipeline::Settings settings;
  settings.halvings = {4};
  const std::string stages = "  - read: {file: u.csv.gz, arrays: [v]}\n  - expect: {in: v, equals: u}";
  const DeckRun run = run_deck("stages:\n" + ramp + stages, settings);
  EXPECT_EQ(run.checked_elements, 1000000);
  EXPECT_THAT(run.plan, contains_all({"in 16 chunks"}));
}

TEST_F(Streaming, AFailureInTheLastChunkHoldsBackOnlyLaterFiles) {
  put("after.npy", "earlier");
  const std::string after = "  - write: {file: after.npy, arrays: [v]}";
  EXPECT_THAT(error_from([&] { within_2mb(ramp + "  - compute: {v: 1 ** (999998 - u)}\n" + after); }),
              contains_all({"exit 1", "negative integer power"}));
  EXPECT_EQ(get("after.npy"), "earlier");
  EXPECT_THAT(error_from([&] {
                within_2mb(ramp + R"yaml(  - compute: {v: u % 999999}
  - write: {file: before.npy, arrays: [v]}
  - expect: {in: v, equals: u}
)yaml" + after);
              }),
              contains_all({"exit 3", "1 of 1000000", "[i=999999]"}));
  EXPECT_EQ(std::filesystem::file_size("before.npy"), 8000128);
  EXPECT_EQ(get("after.npy"), "earlier");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator("."), {}), 2);
}

// The arrays of this pass are small enough for one chunk, but with its workspace that would take over half the memory.
TEST_F(Streaming, APassLeavesHalfOfATightLimitFree) {
  if (device::is_gpu || parallel::ranks() > 1) GTEST_SKIP() << "the sizes are those of one CPU process";
  pipeline::Settings settings;
  settings.memory_bytes = 16'000'000;
  const DeckRun run = run_deck(R"(stages:
  - generate: {shape: [50000, 40], arrays: {u: uniform(1)}}
  - stencil: {in: u, kernel: gaussian, sigma: 1, boundary: periodic, out: a}
  - bin: {axes: [{of: "a[:, 0]", bins: 50, range: [0, 1]}], out: {count: n}})",
                               settings);
  EXPECT_LE(run.peak_bytes, 8'000'000);
}

TEST_F(Streaming, AResultLargerThanItsDiskIsRefusedWhilePlanning) {
  EXPECT_THAT(
      error_from_stages("  - generate: {shape: [1e7, 1e8], arrays: {u: 1}}\n  - write: {file: u.npy, arrays: [u]}"),
      contains_all({"exit 1", "u.npy would take at least 8 PB", "free"}));
}

}  // namespace
}  // namespace miniapp::test
