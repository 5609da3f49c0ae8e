// Tests the program under mpiexec. This file is built only with MPI.
#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>

#include "support/compare_files.hpp"
#include "support/random_deck.hpp"

namespace miniapp::test {
namespace {

namespace fs = std::filesystem;

class Ranks : public TempDirTest {
 protected:
  // Runs a program under mpiexec, and returns "exit CODE: " followed by all that it printed. The settings let Open MPI
  // start more ranks than there are cores and run in a container. They also stop it from adding its own messages, and
  // from pausing after a rank has failed.
  static std::string launch(int ranks, const char* program, const std::string& arguments) {
    constexpr const char* settings =
        "OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe "
        "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_orte_execute_quiet=1 "
        "OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_odls_base_sigkill_timeout=0";
    const std::string path = executable_path(program);
    const int status = std::system(
        fmt::format("{} timeout 600 mpiexec -n {} '{}' {} >log 2>&1", settings, ranks, path, arguments).c_str());
    return fmt::format("exit {}: {}", WIFEXITED(status) ? WEXITSTATUS(status) : -1, get("log"));
  }

  static std::string miniapp(int ranks, const std::string& arguments) { return launch(ranks, "miniapp", arguments); }

  // One sequence of random decks is dealt out to 2, 3, 7 and 4 ranks in turn, and this runs those that fall to `ranks`.
  // MINIAPP_TEST_ROUNDS sets the length of the sequence. Under --memory 120MB, a grid of 2 MB is too large to
  // replicate.
  static void check_random_decks(int ranks) {
    const char* rounds = std::getenv("MINIAPP_TEST_ROUNDS");
    Random random(6);
    for (int round = 0; round < (rounds != nullptr ? std::atoi(rounds) : 4); ++round) {
      const std::string deck = random_deck(random, 150);
      if (std::array{2, 3, 7, 4}[to_size(round % 4)] != ranks) continue;
      put("deck.yaml", deck);
      SCOPED_TRACE(fmt::format("round {}", round));
      ASSERT_THAT(miniapp(1, "--quiet --set file=one.h5 deck.yaml"), contains_all({"exit 0"}));
      const std::string warnings = get("log");
      ASSERT_EQ(miniapp(ranks, "--quiet --verify --memory 120MB --set file=many.h5 deck.yaml"), "exit 0: " + warnings);
      ASSERT_EQ(compare_files("many.h5", "one.h5"), "no error");
    }
  }
};

TEST_F(Ranks, TheTestsOfStagesAndReadersPassOnThree) {
  const std::vector<std::string> suites{"Stage.",  "Stages.",       "Expression.",   "BinaryReading.",
                                        "Series.", "TableReading.", "ResultWriters."};
  const std::string output =
      launch(3, "miniapp_tests", fmt::format("--on-ranks --gtest_filter='*{}*'", fmt::join(suites, "*:*")));
  EXPECT_THAT(output, contains_all({"exit 0", "SolveStage"}));
  EXPECT_THAT(output, contains_all(suites));  // A suite that is renamed must not drop out unnoticed.
}

TEST_F(Ranks, TheDecksInInputsGiveTheSameResultsOnOneTwoAndThree) {
  fs::create_directory_symlink(project() / "inputs", "inputs");
  std::map<std::string, std::string> smaller{
      {"large", " --set rows=8"}, {"case_rank7_index", " --set 'extents=[4, 3, 5, 2, 3, 2, 6]' --set lower=-2"}};
  int files = 0;
  for (const fs::path& path : fs::directory_iterator("inputs")) {
    if (!is_runnable_deck(path)) continue;
    for (int ranks = 1; ranks <= 3; ++ranks) {
      SCOPED_TRACE(fmt::format("{} on {}", path.string(), ranks));
      fs::create_directory("out");
      ASSERT_THAT(miniapp(ranks, path.string() + smaller[path.stem()]), contains_all({"exit 0"}));
      if (ranks == 1) fs::rename("out", "one");
      for (const fs::path& want : fs::directory_iterator("one")) {
        if (ranks == 1) break;
        const fs::path got = "out" / want.filename();
        ASSERT_TRUE(fs::exists(got));
        if (want.extension() != ".h5") continue;
        EXPECT_EQ(compare_files(got, want), "no error");
        ++files;
      }
      fs::remove_all("out");
    }
    fs::remove_all("one");
  }
  EXPECT_GE(files, 10);
}

TEST_F(Ranks, RandomDecksGiveTheSameResultsOnTwo) { check_random_decks(2); }
TEST_F(Ranks, RandomDecksGiveTheSameResultsOnThree) { check_random_decks(3); }
TEST_F(Ranks, RandomDecksGiveTheSameResultsOnFour) { check_random_decks(4); }
TEST_F(Ranks, RandomDecksGiveTheSameResultsOnSeven) { check_random_decks(7); }

TEST_F(Ranks, EveryKindOfFileHasTheSameBytes) {
  put("deck.yaml", R"yaml(params: {n: 0}
stages:
  - generate: {shape: [700, 1601], dims: [y, x], arrays: {u: uniform(1)}}
  - write: {file: "${n}.npy", arrays: ["u[::-2, 1:]"]}
  - write: {file: "${n}.raw", arrays: [u]}
  - write: {file: "${n}.csv", arrays: {a: "u[:, 3]", b: "u[5, :700]"}}
  - write: {file: "${n}.h5", arrays: [u], compress: true}
  - plot: {in: "u[::-1]", file: "${n}.png"}
  - plot: {in: "u[:, 0]", file: "${n}.svg"})yaml");
  put("back.yaml", R"yaml(params: {n: 3}
stages:
  - generate: {shape: [700, 1601], dims: [y, x], arrays: {u: uniform(1)}}
  - read: {file: "${n}.csv", arrays: {a: a, b: {from: b, slice: "::-3"}}}
  - read: {file: ["${n}.h5", "${n}.h5"], concat: y, arrays: {v: {from: u, slice: "::-1, ::5"}}}
  - expect: {in: a, equals: "u[:, 3]"}
  - expect: {in: b, equals: "u[5, 699::-3]"}
  - expect: {in: "v[:700]", equals: "u[::-1, ::5]"}
  - expect: {in: "v[700:]", equals: "u[::-1, ::5]"})yaml");
  ASSERT_THAT(miniapp(1, "--set n=1 deck.yaml"), contains_all({"exit 0"}));
  ASSERT_THAT(miniapp(3, "--set n=3 - <deck.yaml"), contains_all({"exit 0", "on each of 3 ranks"}));
  for (const std::string kind : {".npy", ".raw", ".csv", ".png", ".svg"})
    EXPECT_TRUE(!get("1" + kind).empty() && get("1" + kind) == get("3" + kind)) << kind;
  EXPECT_THAT(miniapp(3, "back.yaml"), contains_all({"exit 0"}));
}

// The stage would show its progress for hours, so --walltime ends it.
TEST_F(Ranks, ALogGetsNoProgressBar) {
  put("deck.yaml", R"yaml(checkpoint: {file: state.h5}
stages:
  - generate: {shape: [64, 64], arrays: {u: uniform(1)}}
  - stencil: {in: u, kernel: box, size: 3, steps: 1000000000, out: u})yaml");
  const std::string log = miniapp(2, "--walltime 4 deck.yaml");
  EXPECT_THAT(log, contains_all({"exit 75", "generate"}));
  EXPECT_EQ(log.find('\x1B'), std::string::npos) << log;
}

TEST_F(Ranks, AnErrorOnAnyRankEndsTheJobWithOneLine) {
  std::string table = "a\n";
  for (int row = 0; row < 9; ++row) table += row == 7 ? "2.5\n" : "1\n";
  put("table.csv", table);
  put("kept.npy", "earlier");
  const std::vector<std::pair<std::string, std::vector<std::string>>> faults{
      {"compute: {v: 2 ** (7 - u)}", {"exit 1", "negative integer power"}},
      {"unravel: {in: u, shape: [2, 4], out: [a, b]}", {"exit 1", "has 8 at [i=8]"}},
      {"expect: {in: \"u[::-1]\", equals: [8, 7, 6, 5, 4, 3, 2, 1, 1]}", {"exit 3", "[i=8], is 0, not 1"}},
      {"read: {file: table.csv, arrays: [a], dtype: int64}", {"exit 1", "table.csv:9"}},
      {"stencil: {in: w}", {"exit 2", "deck.yaml:3"}}};
  for (const auto& [stage, parts] : faults) {
    put("deck.yaml", "stages:\n  - generate: {shape: [9], dims: [i], dtype: int64, arrays: {u: i}}\n  - " + stage +
                         "\n  - write: {file: kept.npy, arrays: [u]}");
    const std::string output = miniapp(3, "--quiet deck.yaml");
    EXPECT_THAT(output, contains_all(parts));
    EXPECT_EQ(std::count(output.begin(), output.end(), '\n'), 1) << output;
    EXPECT_EQ(get("kept.npy"), "earlier");
  }
  EXPECT_THAT(miniapp(3, "absent.yaml"), contains_all({"exit 1", "absent.yaml"}));
  EXPECT_EQ(miniapp(3, "--version"), miniapp(1, "--version"));
}

TEST_F(Ranks, ARunRestartsOnAnyNumberOfRanks) {
  put("deck.yaml", R"yaml(checkpoint: {file: state.h5}
stages:
  - generate: {shape: [500], arrays: {x: normal(1), y: normal(2)}}
  - bin: {axes: [{of: x, bins: 23}, {of: y, bins: 19}], out: {count: n}}
  - stencil: {in: n, kernel: laplacian, spacing: 1, boundary: valid, steps: 4, out: u}
  - write: {file: u.npy, arrays: [u]})yaml");
  ASSERT_THAT(miniapp(1, "deck.yaml"), contains_all({"exit 0"}));
  const std::string want = get("u.npy");
  fs::remove("u.npy");
  for (const int ranks : {3, 1, 2, 4, 3})
    ASSERT_THAT(miniapp(ranks, "--restart --walltime 1e-9 deck.yaml"),
                contains_all({"exit 75", "stopped by --walltime"}));
  EXPECT_THAT(miniapp(3, "--restart deck.yaml"), contains_all({"exit 0", "Going on from"}));
  EXPECT_TRUE(get("u.npy") == want);
  EXPECT_FALSE(fs::exists("state.h5"));
}

// The memory limit changes with the ranks, so no run has the chunks of the one before it.
TEST_F(Ranks, APassRestartsOnAnyNumberOfRanks) {
  put("deck.yaml", R"yaml(params: {n: 0}
checkpoint: {file: state.h5}
stages:
  - generate: {shape: [2003, 500], dims: [y, x], arrays: {u: uniform(1)}}
  - window: {in: u, size: 3, boundary: periodic, out: {max: v}}
  - bin: {axes: [{of: v, bins: 9, range: [0, 1]}], value: u, out: {count: count, var: spread}}
  - reduce: {in: v, axes: [y], out: {argmin: at, mean: mean}}
  - write: {file: "${n}.npy", arrays: [v]}
  - write: {file: "${n}.csv", arrays: {a: "v[:, 0]"}}
  - write: {file: "${n}.h5", arrays: [u, count, spread, at, mean], compress: true})yaml");
  ASSERT_THAT(miniapp(1, "--set n=1 deck.yaml"), contains_all({"exit 0"}));
  for (const int ranks : {3, 1, 2, 3}) {
    ASSERT_THAT(miniapp(ranks, fmt::format("--restart --walltime 1e-9 --memory {}MB deck.yaml", 6 - ranks)),
                contains_all({"exit 75", "before chunk"}));
  }
  ASSERT_THAT(miniapp(2, "--restart deck.yaml"), contains_all({"exit 0", "the middle of its pass"}));
  EXPECT_TRUE(get("0.npy") == get("1.npy") && get("0.csv") == get("1.csv"));
  EXPECT_EQ(compare_files("0.h5", "1.h5"), "no error");
}

// The steps are too many for their halos to fit in a chunk, so they work on whole arrays.
TEST_F(Ranks, EachPlansAndUsesItsShareOfMemory) {
  put("deck.yaml", R"yaml(stages:
  - generate: {shape: [1200, 500], arrays: {u: uniform(1)}}
  - stencil: {in: u, kernel: box, size: 3, steps: 600, out: v}
  - write: {file: v.h5, arrays: [v]})yaml");
  EXPECT_THAT(miniapp(2, "--memory 5MB deck.yaml"), contains_all({"exit 1", "on a rank", "--memory"}));
  ASSERT_THAT(miniapp(3, "--memory 5MB --report r.json deck.yaml"), contains_all({"exit 0"}));
  const auto report = nlohmann::json::parse(get("r.json"));
  EXPECT_EQ(report["ranks"], 3);
  EXPECT_EQ(report["stages"][1]["bytes"], 9'600'000);
  EXPECT_GE(report["peak_bytes"], 4'800'000);
  EXPECT_LE(report["peak_bytes"], report["planned_bytes"]);
}

}  // namespace
}  // namespace miniapp::test
