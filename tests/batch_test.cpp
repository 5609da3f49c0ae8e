// The program as a scheduler treats it: warned, stopped, killed and started again.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "io/checkpoint.hpp"
#include "support.hpp"

namespace miniapp::test {
namespace {

namespace fs = std::filesystem;

std::string program() { return fs::read_symlink("/proc/self/exe").replace_filename("miniapp"); }

// `miniapp --quiet --restart deck.yaml`, running.
class Job {
 public:
  Job() {
    std::string words[] = {program(), "--quiet", "--restart", "deck.yaml"};
    char* arguments[] = {words[0].data(), words[1].data(), words[2].data(), words[3].data(), nullptr};
    if (posix_spawn(&id_, arguments[0], nullptr, nullptr, arguments, environ) != 0) throw data_error("cannot start");
  }
  ~Job() { end(SIGKILL); }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  void wait_until(const std::function<bool()>& condition) {
    while (!has_ended(WNOHANG) && !condition()) std::this_thread::yield();
  }

  // The exit code, or minus the signal that ended it. Signal 0 only waits.
  int end(int signal) {
    if (!has_ended(WNOHANG)) kill(id_, signal);
    has_ended(0);
    return WIFEXITED(status_) ? WEXITSTATUS(status_) : -WTERMSIG(status_);
  }

 private:
  bool has_ended(int options) { return has_ended_ = has_ended_ || waitpid(id_, &status_, options) == id_; }

  pid_t id_ = 0;
  int status_ = 0;
  bool has_ended_ = false;
};

class Batch : public InFolder {
 protected:
  static void put_deck(Index steps) {
    put("deck.yaml", fmt::format(R"yaml(checkpoint: {{file: state.h5, every: 0}}
stages:
  - generate: {{shape: [200, 200], arrays: {{u: uniform(1)}}}}
  - write: {{file: first.npy, arrays: [u]}}
  - stencil: {{in: u, kernel: box, size: 3, steps: {}, out: v}}
  - compute: {{r: v - u}}
  - write: {{file: last.npy, arrays: [r]}})yaml",
                                 steps));
  }

  static std::set<fs::path> drafts() {
    std::set<fs::path> found;
    for (const fs::path path : fs::directory_iterator(".")) {
      if (path.extension() == ".partial") found.insert(path);
    }
    return found;
  }
};

TEST_F(Batch, EitherSignalSavesAndExits75) {
  put_deck(1'000'000'000);
  for (const int signal : {SIGTERM, SIGUSR1}) {
    Job job;
    job.wait_until([] { return fs::exists("state.h5"); });
    EXPECT_EQ(job.end(signal), 75);
    EXPECT_NO_THROW(io::CheckpointReader("state.h5"));
    fs::remove("state.h5");
  }
}

TEST_F(Batch, FiftyKillsLeaveEveryFileWholeOrAbsent) {
  put_deck(6);
  ASSERT_EQ(Job().end(0), 0);
  const std::string first = get("first.npy");
  const std::string last = get("last.npy");
  const auto take_results = [&] {
    EXPECT_TRUE(get("first.npy") == first && get("last.npy") == last);
    EXPECT_TRUE(drafts().empty() && !fs::exists("state.h5"));
    fs::remove("first.npy");
    fs::remove("last.npy");
  };
  take_results();

  Random random(1);
  int kills = 0;
  int kills_in_a_write = 0;
  for (int run = 0; run < 1000 && kills < 50; ++run) {
    std::set<fs::path> seen = drafts();
    const std::set<fs::path> earlier = seen;
    const std::size_t goal = seen.size() + to_size(random.between(1, 4));
    Job job;
    job.wait_until([&] { return seen.merge(drafts()), seen.size() >= goal; });
    if (random.coin()) std::this_thread::sleep_for(std::chrono::microseconds(random.between(0, 3000)));
    const int code = job.end(SIGKILL);
    if (code == 0) {
      take_results();
      continue;
    }
    ASSERT_EQ(code, -SIGKILL);
    ++kills;
    kills_in_a_write += !drafts().empty() && drafts() != earlier ? 1 : 0;
    ASSERT_TRUE(!fs::exists("first.npy") || get("first.npy") == first);
    ASSERT_TRUE(!fs::exists("last.npy") || get("last.npy") == last);
    if (fs::exists("state.h5")) ASSERT_NO_THROW(io::CheckpointReader("state.h5"));
  }
  EXPECT_EQ(kills, 50);
  EXPECT_GT(kills_in_a_write, 0);
  ASSERT_EQ(Job().end(0), 0);
  take_results();
}

// Slurm's commands are stand-ins that note how they were called.
class Slurm : public InFolder {
 protected:
  int submit(const std::string& script, const std::string& arguments) {
    put("srun", "#!/bin/sh\nshift\nexec \"$@\"\n");
    put("scontrol", "#!/bin/sh\necho \"$@\" >>requeued\n");
    for (const char* name : {"srun", "scontrol"}) fs::permissions(name, fs::perms::owner_all);
    const std::string command =
        fmt::format("PATH=$PWD:$PATH SLURM_JOB_ID=7 SLURM_ARRAY_TASK_ID=12 MINIAPP='{}' bash '{}' {} >log 2>&1",
                    program(), (project() / "scripts" / script).string(), arguments);
    const int status = std::system(command.c_str());
    return WEXITSTATUS(status);
  }
};

TEST_F(Slurm, TheJobRequeuesItselfOnlyWhenItHasStoppedEarly) {
  put("deck.yaml", "checkpoint: {file: state.h5}\nstages: [compute: {u: 1}, expect: {in: u, equals: 2}]");
  EXPECT_EQ(submit("job.slurm", "deck.yaml --walltime 1e-9"), 75);
  EXPECT_EQ(get("requeued"), "requeue 7\n");
  EXPECT_EQ(submit("job.slurm", "deck.yaml"), 3);
  EXPECT_THAT(get("log"), says({"Going on from state.h5"}));
  EXPECT_EQ(get("requeued"), "requeue 7\n");
}

TEST_F(Slurm, AnArrayTaskTakesItsOwnDump) {
  fs::create_directory_symlink(project() / "scripts", "scripts");
  put("deck.yaml", R"(params: {dump: 0}
stages: [compute: {u: "${dump}"}, write: {file: "out_${dump:03d}.npy", arrays: [u]}])");
  EXPECT_EQ(submit("dumps.slurm", "deck.yaml"), 0) << get("log");
  EXPECT_TRUE(fs::exists("out_012.npy"));
}

}  // namespace
}  // namespace miniapp::test
