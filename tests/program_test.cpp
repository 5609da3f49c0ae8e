// The program as a user runs it.
#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "support.hpp"

namespace miniapp::test {
namespace {

namespace fs = std::filesystem;

class Program : public InFolder {
 protected:
  // "exit CODE: " and all that it printed. `before` is shell text.
  static std::string miniapp(const std::string& arguments, const std::string& before = "") {
    const fs::path program = fs::read_symlink("/proc/self/exe").replace_filename("miniapp");
    const int status = std::system(fmt::format("{} '{}' {} >log 2>&1", before, program.string(), arguments).c_str());
    return fmt::format("exit {}: {}", WIFEXITED(status) ? WEXITSTATUS(status) : -1, get("log"));
  }

  void SetUp() override {
    InFolder::SetUp();
    put("deck.yaml", R"(params: {n: 1000, file: out.h5}
stages:
  - generate: {shape: ["${n}"], dims: [i], arrays: {u: i}}
  - stencil: {in: u, kernel: laplacian, out: u}
  - write: {file: "${file}", arrays: [u]})");
  }
};

TEST_F(Program, EveryDeckInInputsRunsAndVerifies) {
  fs::create_directory_symlink(project() / "inputs", "inputs");
  int decks = 0;
  for (const fs::path path : fs::directory_iterator("inputs")) {
    if (path.extension() != ".yaml") continue;
    ++decks;
    EXPECT_THAT(miniapp("--verify " + path.string() + (path.stem() == "large" ? " --set rows=8" : "")),
                says({"exit 0", "verified"}));
  }
  EXPECT_GE(decks, 5);
  EXPECT_TRUE(fs::exists("out/result.h5"));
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

TEST_F(Program, AnswersQuestionsWithoutRunning) {
  EXPECT_THAT(miniapp("--check deck.yaml"), says({"exit 0", "u (i: 1000) float64", "Peak memory"}));
  EXPECT_THAT(miniapp("--help"), says({"exit 0", "--verify", "covariance"}));
  EXPECT_THAT(miniapp("--help bin"), says({"exit 0", "periodic", "median"}));
  EXPECT_THAT(miniapp("--version"), says({"exit 0", "Kokkos", "HDF5"}));
  EXPECT_FALSE(fs::exists("out.h5"));
}

TEST_F(Program, ABadCommandLineIsExitTwo) {
  for (const char* arguments :
       {"", "--frobnicate deck.yaml", "--repeat 0 deck.yaml", "--kernels fast deck.yaml", "--set m=1 deck.yaml",
        "--help bins", "deck.yaml deck.yaml", "--report deck.yaml deck.yaml", "--report out.h5 deck.yaml"}) {
    EXPECT_THAT(miniapp(arguments), says({"exit 2"})) << arguments;
  }
  EXPECT_THAT(miniapp("absent.yaml"), says({"exit 1", "absent.yaml"}));
}

TEST_F(Program, AFullDiskGivesOneLineAndKeepsTheEarlierResult) {
  ASSERT_THAT(miniapp("deck.yaml"), says({"exit 0"}));
  const std::string earlier = get("out.h5");
  const std::string said = miniapp("--quiet --set n=2e7 deck.yaml", "ulimit -f 131072;");
  EXPECT_THAT(said, says({"exit 1: deck.yaml:5:5: write: cannot write out.h5", "too large"}));
  EXPECT_EQ(std::count(said.begin(), said.end(), '\n'), 1);
  EXPECT_EQ(get("out.h5"), earlier);
  EXPECT_EQ(std::distance(fs::directory_iterator("."), {}), 3);
}

TEST_F(Program, NeverOverwritesWhatTheDeckReads) {
  ASSERT_THAT(miniapp("deck.yaml"), says({"exit 0"}));
  fs::create_symlink("out.h5", "link.h5");
  put("deck.yaml", "stages: [read: {file: out.h5, arrays: [u]}, write: {file: link.h5, arrays: [u]}]");
  EXPECT_THAT(miniapp("deck.yaml"), says({"exit 2", "link.h5", "never overwritten"}));
}

}  // namespace
}  // namespace miniapp::test
