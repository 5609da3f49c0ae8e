// Walks through a deck, plans its stages, and schedules them a segment at a time. A first walk only checks the deck. If
// that finds more than one segment, a second walk runs each of them before it plans the next.
//
// A restart walks from the beginning too. Up to the position of its checkpoint it only plans, and takes from the
// checkpoint whatever the first run had measured.
#pragma once

#include <list>
#include <set>

#include "pipeline/plan/file_checks.hpp"
#include "pipeline/plan/memory_limit.hpp"
#include "pipeline/plan/mentions.hpp"
#include "pipeline/plan/segment.hpp"

namespace miniapp::pipeline {

struct Limits {
  MemoryLimit memory;
  stages::Budget budget;
  Index planning_bytes = 0;  // The host memory that the plan itself takes.
};

class SegmentRunner {
 public:
  virtual ~SegmentRunner() = default;
  virtual const Executor& executor() const = 0;
  virtual void run(const Segment& segment) = 0;
  // Runs the last segment once more. Its resident arrays may have new values.
  virtual void run_again(const Segment& segment) = 0;
  virtual void start_loop(const std::string& name) = 0;
};

// An error that has its position and its whole message. It is no Error, so it passes unchanged through the stage whose
// planning it interrupts.
struct Interruption {
  Error error;
};

// What a walk has found out about the deck.
struct Findings {
  std::vector<std::shared_ptr<PlannedStage>> stages;  // The stages of the deck's own list.
  std::vector<std::string> passes;                    // The descriptions of the first passes.
  Index pass_count = 0;
  Index peak_bytes = 0;
  FileUses files;
  std::string start;  // For a restart, this describes where the run goes on.

  // Whether a length has been estimated. A later error may then be due to the estimate, so it is only noted.
  bool has_estimates = false;
  std::optional<Error> error_after_estimate;
  // Whether a segment does not fit in memory, and the error for the first such segment that has no estimates.
  bool exceeds_memory = false;
  std::optional<Error> memory_error;
  std::optional<Error> disk_error;
};

class Planner : public stages::Scope {
 public:
  struct Job {
    const deck::Deck& deck;
    const Settings& settings;
    WarningHandler warn;
    stages::Budget budget;
    std::function<Limits()> limits;  // It is called when the first segment is to be scheduled.
    Position start = {};
    SegmentRunner* runner = nullptr;  // It is null if the deck is only checked.
    bool halves_estimates = false;
  };

  explicit Planner(Job job);
  void walk();

  const Findings& findings() const { return findings_; }
  // Returns the segment of a deck that has only one, or else null.
  const Segment* only_segment() const { return segment_count_ == 1 ? segment_.get() : nullptr; }

  const expression::Arrays& arrays() const override { return arrays_; }
  // The arrays of Settings::outputs. Each has its values after the run, and is contiguous unless it is borrowed.
  const std::vector<Array>& outputs() const { return outputs_; }

  std::string deck_record() const override;
  void look_up(const std::string& name) override;
  void bind(const std::string& name, const Array& array) override;
  void plan_helper(const HelperPlan& plan) override;
  std::optional<bool> saved_choice() const override;
  Index estimate(Index upper_bound) const override { return job_.halves_estimates ? upper_bound / 2 : upper_bound; }
  std::optional<Shape> measure(bool needs_run, const std::vector<Array>& whole, const Measurement& read) override;

 private:
  friend class Loop;

  // What the body of a loop has done so far in the current iteration.
  struct Iteration {
    std::string description;  // A text such as "k = 3".
    Index first_stage = 0;
    std::set<std::string> bound;
    std::set<std::string> read_first;     // The names that it has read before binding them.
    std::map<const Buffer*, Array> made;  // The results of its tasks, without those of inner loops.
    std::vector<Array> pinned;            // The arrays that the loop itself needs.
    Index reserved_bytes = 0;             // The memory for `collect`.
  };

  void plan_stage(const deck::Node::Entry& entry, const deck::Params& params);
  void plan_outputs();
  void plan_named(const std::string& name, const std::string& where, const HelperPlan& plan);
  void plan_into(const std::shared_ptr<PlannedStage>& stage, const HelperPlan& plan);
  void complete(const std::shared_ptr<PlannedStage>& stage);

  // Whether the position of the checkpoint still lies ahead.
  bool is_replaying() const { return has_start_ && job_.start.next.stage >= next_number_; }
  const Executor* executor() const {
    return job_.runner != nullptr && !is_replaying() ? &job_.runner->executor() : nullptr;
  }

  // Schedules and runs the pending stages. The arrays from the stage `first_unlikely` on are not worth keeping.
  void end_segment(const std::vector<Array>& whole, std::optional<Index> first_unlikely = {}, bool is_repeated = false);
  std::unique_ptr<Segment> make_segment(const std::vector<Array>& whole, std::optional<Index> first_unlikely);
  void schedule(Segment& segment, bool is_repeated);
  void account_for(Segment& segment);
  const Limits& limits();
  Index reserved_bytes() const;

  Job job_;
  Mentions mentions_;
  std::optional<Limits> limits_;
  Findings findings_;
  DiskBudget disk_;
  History history_;
  bool has_start_;  // Whether the run is a restart whose first segment is still to come.

  expression::Arrays arrays_;
  std::vector<Array> outputs_;
  Index position_ = 0;  // The position in the deck's own list.
  Index next_number_ = 0;
  std::vector<std::shared_ptr<PlannedStage>> open_;  // The stages that are being planned, from the outermost on.
  std::vector<std::shared_ptr<PlannedStage>> pending_;
  std::vector<Iteration*> iterations_;
  Carryover carryover_;
  std::unique_ptr<Segment> segment_;  // The latest segment.
  Index segment_count_ = 0;
  std::size_t reported_ = 0;
};

}  // namespace miniapp::pipeline
