// Tests the program as a user runs it.
#include <sys/wait.h>

#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace miniapp::test {
namespace {

namespace fs = std::filesystem;

class Program : public TempDirTest {
 protected:
  // Runs the program, and returns "exit CODE: " followed by all that it printed. `before` is shell text that precedes
  // the command.
  static std::string miniapp(const std::string& arguments, const std::string& before = "") {
    const int status =
        std::system(fmt::format("{} '{}' {} >log 2>&1", before, executable_path("miniapp"), arguments).c_str());
    return fmt::format("exit {}: {}", WIFEXITED(status) ? WEXITSTATUS(status) : -1, get("log"));
  }

  void SetUp() override {
    TempDirTest::SetUp();
    put("deck.yaml", R"(params: {n: 1000, file: out.h5}
stages:
  - generate: {shape: ["${n}"], dims: [i], arrays: {u: i}}
  - stencil: {in: u, kernel: laplacian, out: u}
  - write: {file: "${file}", arrays: [u]})");
  }
};

TEST_F(Program, EveryDeckInInputsRunsAndVerifies) {
  fs::create_directory_symlink(project() / "inputs", "inputs");
  std::map<std::string, std::string> smaller{
      {"large", " --set rows=8"}, {"case_rank7_index", " --set 'extents=[4, 3, 5, 2, 3, 2, 6]' --set lower=-2"}};
  int decks = 0;
  for (const fs::path& path : fs::directory_iterator("inputs")) {
    if (!is_runnable_deck(path)) continue;
    ++decks;
    EXPECT_THAT(miniapp("--verify " + path.string() + smaller[path.stem()]), contains_all({"exit 0", "verified"}));
  }
  EXPECT_GE(decks, 18);
  EXPECT_TRUE(fs::exists("out/result.h5"));
}

TEST_F(Program, TheHaloDeckReadsTheSnapshotOfTheOther) {
  for (const char* deck : {"inputs/halo/make_snapshot.yaml", "inputs/halo/profile.yaml"})
    ASSERT_THAT(miniapp("--verify " + (project() / deck).string()), contains_all({"exit 0", "verified"}));
  EXPECT_TRUE(fs::exists("out/halo/profile.svg"));
}

TEST_F(Program, TheDeckForADumpFindsSwappedAxes) {
  fs::create_directory_symlink(project() / "inputs", "inputs");
  EXPECT_THAT(miniapp("inputs/check_my_kernel.yaml --set order=C"), contains_all({"exit 3", "[x=0, y=0, z=1]"}));
}

// Half of the power is odd-bounce, a third is even-bounce and a sixth is cross-polarised. Each pixel has only one kind.
TEST_F(Program, TheEntropyDeckGivesTheTextbookValues) {
  put("scene.yaml", R"yaml(stages:
  - generate:
      shape: [12, 6]
      dims: [y, x]
      dtype: complex64
      arrays: {HH: x < 5, VV: "where(x < 3, 1, -1) * (x < 5)", HV: x == 5}
  - write: {file: scene.h5, arrays: [HH, HV, VV]})yaml");
  ASSERT_THAT(miniapp("scene.yaml"), contains_all({"exit 0"}));
  ASSERT_THAT(miniapp("--set file=scene.h5 --set looks=6 " + (project() / "inputs/entropy_alpha.yaml").string()),
              contains_all({"exit 0"}));
  EXPECT_TRUE(holds(R"(
  - read: {file: out/entropy_alpha.h5, arrays: [entropy, anisotropy, alpha]}
  - expect: {in: entropy, equals: [[0.9206198], [0.9206198]], rtol: 1e-6}
  - expect: {in: anisotropy, equals: 0.3333333, rtol: 1e-6}
  - expect: {in: alpha, equals: 45, rtol: 1e-6})"));
}

TEST_F(Program, ReportsTimesAndBytes) {
  EXPECT_EQ(miniapp("--quiet --repeat 3 --kokkos-num-threads=1 --report r.json --set n=500 - <deck.yaml"), "exit 0: ");
  const auto report = nlohmann::json::parse(get("r.json"));
  EXPECT_EQ(report["threads"], 1);
  EXPECT_EQ(report["stages"][1]["stage"], "stencil");
  EXPECT_EQ(report["stages"][1]["bytes"], 8000);
  EXPECT_GT(report["stages"][1]["seconds"], 0);
  EXPECT_GE(report["peak_bytes"], 8000);
}

TEST_F(Program, CheckHelpAndVersionRunNothing) {
  EXPECT_THAT(miniapp("--check deck.yaml"), contains_all({"exit 0", "u (i: 1000) float64", "Peak memory"}));
  EXPECT_THAT(miniapp("--help"), contains_all({"exit 0", "--verify", "covariance"}));
  EXPECT_THAT(miniapp("--help bin"), contains_all({"exit 0", "periodic", "median"}));
  EXPECT_THAT(miniapp("--version"), contains_all({"exit 0", "Kokkos", "HDF5"}));
  EXPECT_FALSE(fs::exists("out.h5"));
}

TEST_F(Program, TheReferenceAndTheSchemaInDocsAreCurrent) {
  EXPECT_EQ(miniapp("--reference"), "exit 0: " + get(project() / "docs/reference.md"))
      << "run: miniapp --reference >docs/reference.md";
  EXPECT_EQ(miniapp("--schema"), "exit 0: " + get(project() / "docs/deck.schema.json"))
      << "run: miniapp --schema >docs/deck.schema.json";
}

TEST_F(Program, AListingEndsInADeckThatReadsTheFile) {
  // The Laplacian of 0, 1, ..., 4 is 0 inside. The boundary repeats the end cells, which gives 1 and -1 there.
  ASSERT_THAT(miniapp("--set n=5 deck.yaml"), contains_all({"exit 0"}));
  put("tabs.txt", "1\t2\t\n3\t4\t\n5\t6\n");
  put("a: b.csv", "Depths of the bay\n\nsite \"depth (m)\" y-2019 null\nA 1 2 3\nB 4 5 6\n");
  for (const auto& [file, want] : {std::pair{"out.h5", "u, equals: [1, 0, 0, 0, -1]"},
                                   {"'a: b.csv'", "depth_m, equals: [1, 4]"},
                                   {"tabs.txt", "c1, equals: [2, 4, 6]"}}) {
    const std::string output = miniapp(std::string("--list ") + file);
    ASSERT_THAT(output, contains_all({"exit 0", "float64", "stages:\n"}));
    EXPECT_TRUE(holds(output.substr(output.find("stages:\n") + 8) + "  - expect: {in: " + want + "}"));
  }
  EXPECT_THAT(miniapp("--list absent.h5"), contains_all({"exit 1", "absent.h5"}));
}

TEST_F(Program, ABadCommandLineIsExitTwo) {
  for (const char* arguments :
       {"", "--frobnicate deck.yaml", "--repeat 0 deck.yaml", "--kernels fast deck.yaml", "--set m=1 deck.yaml",
        "--help bins", "deck.yaml deck.yaml", "--report deck.yaml deck.yaml", "--report out.h5 deck.yaml"}) {
    EXPECT_THAT(miniapp(arguments), contains_all({"exit 2"})) << arguments;
  }
  EXPECT_THAT(miniapp("absent.yaml"), contains_all({"exit 1", "absent.yaml"}));
}

TEST_F(Program, AFullDiskGivesOneLineAndKeepsTheEarlierResult) {
  ASSERT_THAT(miniapp("deck.yaml"), contains_all({"exit 0"}));
  const std::string earlier = get("out.h5");
  const std::string output = miniapp("--quiet --set n=2e7 deck.yaml", "ulimit -f 131072;");
  EXPECT_THAT(output, contains_all({"exit 1: deck.yaml:5:5: write: cannot write out.h5", "too large"}));
  EXPECT_EQ(std::count(output.begin(), output.end(), '\n'), 1);
  EXPECT_EQ(get("out.h5"), earlier);
  EXPECT_EQ(std::distance(fs::directory_iterator("."), {}), 3);
}

TEST_F(Program, TwoStagesCannotWriteOneFile) {
  const std::string first = "  - generate: {shape: [3], arrays: {u: 1}}\n  - write: {file: u.npy, arrays: [u]}\n";
  EXPECT_THAT(error_from_stages(first + "  - write: {file: out/../u.npy, arrays: [u]}"),
              contains_all({"exit 2", "deck.yaml:3"}));
  EXPECT_FALSE(std::filesystem::exists("u.npy"));
  EXPECT_EQ(error_from_stages(first + "  - write: {file: out/u.npy, arrays: [u]}"), "no error");
}

TEST_F(Program, NeverOverwritesWhatTheDeckReads) {
  ASSERT_THAT(miniapp("deck.yaml"), contains_all({"exit 0"}));
  fs::create_symlink("out.h5", "link.h5");
  put("deck.yaml", "stages: [read: {file: out.h5, arrays: [u]}, write: {file: link.h5, arrays: [u]}]");
  EXPECT_THAT(miniapp("deck.yaml"), contains_all({"exit 2", "link.h5", "never overwritten"}));
}

}  // namespace
}  // namespace miniapp::test
