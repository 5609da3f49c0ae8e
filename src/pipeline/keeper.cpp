#include "pipeline/keeper.hpp"

#include <filesystem>

#include "device/runtime.hpp"
#include "io/checkpoint.hpp"
#include "io/replacement.hpp"

namespace miniapp::pipeline {
namespace {

// "step 12 of 400", counted from 1.
std::string describe_step(const PlannedStage& stage, Index step) {
  return stage.task.steps > 1 ? fmt::format("step {} of {}", step + 1, stage.task.steps) : "its start";
}

// A signal or a clock of any rank speaks for all.
Alarm::Verdict agreed(const Alarm::Verdict& own) {
  const std::vector<int> urges = parallel::from_all(own.stop.empty() ? (own.save ? 1 : 0) : 2);
  const auto strongest = std::max_element(urges.begin(), urges.end());
  return {*strongest > 0, *strongest == 2 ? parallel::text_from(strongest - urges.begin(), own.stop) : ""};
}

void tidy_up(const Plan& plan, const std::string& checkpoint, Place start, const Warn& warn) {
  io::remove_drafts(checkpoint);
  for (const PlannedStage& stage : plan.stages) {
    for (const deck::Node& result : stage.record().files_written) {
      io::remove_drafts(result.text());
      if (stage.number >= start.stage || std::filesystem::exists(result.text())) continue;
      warn(fmt::format("{}: warning: {} was written before the checkpoint and is gone; only a fresh run writes it",
                       stage.where, result.text()));
    }
  }
}

}  // namespace

// Steps cannot be kept where a stage is run several times over.
Keeper::Keeper(const Plan& plan, const Settings& settings, const Warn& warn)
    : plan_(plan), within_stages_(!settings.verify && settings.repeat == 1) {
  if (!plan.deck.checkpoint) return;
  const deck::Node& file = plan.deck.checkpoint->file;
  const Checkpoint& checkpoint = checkpoint_.emplace(plan, file);
  const bool is_there = checkpoint.exists();
  if (is_there && settings.restart) {
    start_ = checkpoint.restore(within_stages_);
    is_saved_ = true;
  } else if (is_there) {
    if (!io::is_checkpoint(file.text())) {
      throw Error(ExitCode::failure,
                  fmt::format("{} is there and is not a checkpoint; remove it, or name another file", file.text()),
                  file.position().text());
    }
    warn(fmt::format("{}: warning: starting afresh, although {} is there; --restart would go on from it",
                     file.position().text(), file.text()));
  }

  if (parallel::rank() == 0) tidy_up(plan, file.text(), start_, warn);
  alarm_.emplace(plan.deck.checkpoint->every, settings.walltime);
}

std::string Keeper::describe_start() const {
  if (!checkpoint_ || !is_saved_) return {};
  const PlannedStage& stage = *std::next(plan_.stages.begin(), start_.stage);
  return fmt::format("Going on from {}: {} at {}, from {}.\n", checkpoint_->path(), stage.name, stage.where,
                     describe_step(stage, start_.step));
}

void Keeper::before(const PlannedStage& stage, Index step) {
  if (!checkpoint_ || !alarm_ || (step > 0 && !within_stages_)) return;
  device::fence();  // The clock is to see the work that a GPU still has in its queue.
  const Alarm::Verdict verdict =
      agreed(alarm_->ask(step > 0, parallel::ranks() * (stage.peak_bytes - stage.workspace_bytes)));
  if (!std::exchange(is_saved_, false) && verdict.save) alarm_->saved(checkpoint_->save({stage.number, step}));
  if (verdict.stop.empty()) return;
  throw Error(ExitCode::stopped, fmt::format("stopped by {} before {}; --restart goes on from {}", verdict.stop,
                                             describe_step(stage, step), checkpoint_->path()));
}

void Keeper::finish() const {
  if (checkpoint_) checkpoint_->remove();
}

}  // namespace miniapp::pipeline
