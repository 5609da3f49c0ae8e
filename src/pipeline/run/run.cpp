#include "pipeline/run/run.hpp"

#include "device/memory_pool.hpp"
#include "pipeline/run/segment_run.hpp"

namespace miniapp::pipeline {
namespace {

class PlanRunner : public SegmentRunner {
 public:
  PlanRunner(const Executor& exec, const Settings& settings, CheckpointManager& checkpoints,
             const RunObserver& observer)
      : stopwatch_(exec, settings.times_stages), shared_{exec, settings, stopwatch_, checkpoints, observer} {}

  const Executor& executor() const override { return shared_.exec; }
  void start_loop(const std::string& name) override { shared_.observer.on_start(name); }

  void run(const Segment& segment) override {
    latest_.reset();
    if (segment.is_first) shared_.checkpoints.restore(shared_.exec, segment);
    shared_.exec.pool().set_cacheable(segment.cacheable_bytes);
    latest_.emplace(shared_, segment).run();
  }

  void run_again(const Segment& segment) override {
    latest_.value().run();
    for (const TaskOfStage& task : segment.tasks) {
      PlannedStage& stage = *task.stage;
      Index& bytes = stage.reported_as->totals.moved_bytes;
      if (task.number == 0 && stage.number >= segment.start.next.stage) bytes = add_bytes(bytes, stage.moved_bytes());
    }
  }

  std::vector<Outcome> outcomes() && { return std::move(shared_.outcomes); }

 private:
  device::Stopwatch stopwatch_;
  SegmentRun::Shared shared_;
  std::optional<SegmentRun> latest_;
};

}  // namespace

double Outcome::gigabytes_per_second() const {
  return static_cast<double>(stage->totals.moved_bytes) * static_cast<double>(steps) /
         std::max(stage->totals.seconds, 1e-9) / 1e9;
}

std::vector<Outcome> run_plan(const Executor& exec, Plan& plan, CheckpointManager& checkpoints,
                              const RunObserver& observer) {
  // A plan cannot know how many points a rank will receive from the others, so the pool enforces the limit.
  if (parallel::ranks() > 1) exec.pool().set_limit(plan.limits.memory.bytes);
  checkpoints.prepare(plan);
  PlanRunner runner(exec, *plan.settings, checkpoints, observer);
  if (const Segment* segment = plan.planner->only_segment()) {
    plan.planner->print = observer.on_print;
    runner.run(*segment);
  } else {
    Planner& planner = plan.new_planner([limits = plan.limits] { return limits; }, &runner);
    planner.print = observer.on_print;
    planner.walk();
  }
  return std::move(runner).outcomes();
}

}  // namespace miniapp::pipeline
