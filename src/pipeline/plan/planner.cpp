#include "pipeline/plan/planner.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "deck/yaml.hpp"
#include "pipeline/plan/describe.hpp"
#include "pipeline/plan/loops.hpp"
#include "stages/framework/helpers.hpp"

namespace miniapp::pipeline {
namespace {

constexpr std::size_t max_described_passes = 50;

Error memory_error(const Schedule::Excess& excess, Index other_bytes, const MemoryLimit& limit) {
  const bool is_split = parallel::ranks() > 1;
  return {ExitCode::failure,
          fmt::format("{}: needs {} of memory{}{}, but {} is {}{}; use {}smaller arrays or float32", excess.stage->name,
                      describe_bytes(add_bytes(excess.needed_bytes, other_bytes)), is_split ? " on a rank" : "",
                      excess.needs_whole_arrays ? ", since it works on whole arrays" : "", limit.source,
                      describe_bytes(limit.bytes), is_split ? " for each" : "", is_split ? "more nodes, " : ""),
          excess.stage->where};
}

}  // namespace

Planner::Planner(Job job)
    : Scope(job.budget),
      job_(std::move(job)),
      mentions_(job_.deck, job_.settings.outputs),
      has_start_(job_.start.restore_coordinates != nullptr) {
  history_.measurements = job_.start.measurements;
  for (const auto& [name, array] : job_.settings.inputs) {
    arrays_.emplace(name, array);
    Array memory = Array::make(array.dtype, {array.buffer->size_bytes / size_bytes(array.dtype)});
    memory.buffer = array.buffer;
    carryover_.adopt("input " + name, memory, -1);
  }
}

std::string Planner::deck_record() const { return deck::emit_yaml(job_.deck.record); }

void Planner::walk() try {
  for (; position_ < length(job_.deck.stages); ++position_)
    plan_stage(job_.deck.stages[to_size(position_)], job_.deck.params);
  if (!job_.settings.outputs.empty()) plan_outputs();
  if (is_replaying()) throw data_error("the checkpoint names a stage that this deck does not have");
  end_segment(outputs_);
} catch (const Interruption& interruption) {
  throw interruption.error;
}

void Planner::look_up(const std::string& name) {
  for (Iteration* iteration : iterations_) {
    if (iteration->bound.count(name) == 0) iteration->read_first.insert(name);
  }
}

void Planner::bind(const std::string& name, const Array& array) {
  arrays_.insert_or_assign(name, array);
  for (Iteration* iteration : iterations_) iteration->bound.insert(name);
}

void Planner::plan_stage(const deck::Node::Entry& entry, const deck::Params& params) {
  const stages::Stage& kind = stages::find_stage(entry.first);
  const deck::Node options = entry.second.labelled("options");
  plan_named(kind.name, entry.first.position().text(), [&](stages::Context& context) {
    return kind.plan != nullptr ? kind.plan(options, kind, context)
                                : Loop(*this, kind, options, params, context).plan();
  });
}

// A part of an array is copied, so that the rest of it need not exist.
void Planner::plan_outputs() {
  plan_named("outputs", "", [&](stages::Context& context) {
    for (const std::string& name : job_.settings.outputs) {
      if (arrays_.count(name) == 0) {
        std::vector<std::string> names;
        for (const auto& entry : arrays_) names.push_back(entry.first);
        throw deck_error("there is no array {}; {}", quote(name), suggest(name, names));
      }
      const Array& array = arrays_.at(name);
      const bool is_whole = array.is_contiguous() && array.size_bytes() == array.buffer->size_bytes;
      outputs_.push_back(is_whole || array.buffer->is_borrowed ? array : stages::copy_of(context, array));
    }
    return stages::Tasks();
  });
}

void Planner::plan_named(const std::string& name, const std::string& where, const HelperPlan& plan) {
  job_.settings.check_interrupt();
  const auto stage = std::make_shared<PlannedStage>(name, where, *this, job_.warn);
  const bool is_listed = open_.empty();
  try {
    in_context(stage->where, stage->name, [&] { plan_into(stage, plan); });
  } catch (const Error& error) {
    if (!findings_.has_estimates) throw Interruption{error};
    // The walk goes on, so that it still finds every file that the deck reads or writes.
    if (!findings_.error_after_estimate) findings_.error_after_estimate = error;
    findings_.files.add(*stage, false);
    stage->context.record = {};
    stage->context.record.remark = "is checked when the lengths are known";
  }
  if (is_listed) findings_.stages.push_back(stage);
}

void Planner::plan_helper(const HelperPlan& plan) {
  const PlannedStage& owner = *open_.back();
  plan_into(std::make_shared<PlannedStage>(owner.name, owner.where, *this, job_.warn, true), plan);
}

void Planner::plan_into(const std::shared_ptr<PlannedStage>& stage, const HelperPlan& plan) {
  open_.push_back(stage);
  stage->reported_as = open_.front().get();
  try {
    stage->tasks = plan(stage->context);
  } catch (...) {
    open_.pop_back();
    throw;
  }
  open_.pop_back();
  complete(stage);
}

void Planner::complete(const std::shared_ptr<PlannedStage>& stage) {
  if (stage->tasks.empty()) stage->tasks.emplace_back();  // This makes its checks.
  const stages::Context::Record& record = stage->record();
  const Position& start = job_.start;
  const bool is_done = is_replaying() && next_number_ < start.next.stage;
  if (is_replaying() && !is_done) findings_.start = describe_start(*stage, start);
  stage->number = next_number_++;
  pending_.push_back(stage);
  findings_.files.add(*stage, is_done);
  history_.choices.resize(to_size(stage->number), '-');
  history_.choices += !record.choice ? '-' : *record.choice ? '1' : '0';

  for (std::size_t i = 0; i < record.runtime_coordinates.size(); ++i) {
    const std::string name = fmt::format("{} coordinates {}", stage->number, i);
    const stages::RuntimeCoordinates& coordinates = record.runtime_coordinates[i];
    if (is_done) start.restore_coordinates(name, coordinates);
    History::Coordinates& entry = history_.coordinates[name];
    std::visit([&](const auto& values) { entry = {std::weak_ptr(values), coordinates.known}; }, coordinates.values);
  }
  if (is_done) stage->blame([&] { stage->context.restore_coordinates(); });
  for (const stages::Task& task : stage->tasks) {
    for (std::size_t i = 0; !iterations_.empty() && i < task.results.size(); ++i)
      iterations_.back()->made.emplace(task.results[i].buffer.get(), task.results[i]);
  }
}

std::optional<bool> Planner::saved_choice() const {
  const std::string& choices = job_.start.choices;
  if (next_number_ >= length(choices) || choices[to_size(next_number_)] == '-') return {};
  return choices[to_size(next_number_)] == '1';
}

std::optional<Shape> Planner::measure(bool needs_run, const std::vector<Array>& whole, const Measurement& read) {
  if (const auto saved = history_.measurements.find(next_number_); saved != history_.measurements.end())
    return saved->second;
  if (needs_run) {
    if (is_replaying()) throw data_error("the checkpoint does not match this deck");
    end_segment(whole);
    if (job_.runner == nullptr) {
      findings_.has_estimates = true;
      return {};
    }
  }
  Shape numbers = read(executor());
  if (job_.deck.checkpoint) history_.measurements[next_number_] = numbers;
  return numbers;
}

const Limits& Planner::limits() {
  if (!limits_) limits_ = job_.limits();
  return *limits_;
}

Index Planner::reserved_bytes() const {
  Index bytes = 0;
  for (const Iteration* iteration : iterations_) bytes = add_bytes(bytes, iteration->reserved_bytes);
  return bytes;
}

std::unique_ptr<Segment> Planner::make_segment(const std::vector<Array>& whole, std::optional<Index> first_unlikely) {
  auto segment = std::make_unique<Segment>();
  const PlannedStage& first = *pending_.front();
  segment->tasks = carryover_.tasks(std::make_shared<PlannedStage>(first.name, first.where, *this, job_.warn));
  for (const std::shared_ptr<PlannedStage>& stage : pending_) {
    for (Index task = 0; task < length(stage->tasks); ++task) segment->tasks.push_back({stage, task});
  }
  Graph& graph = segment->graph = Graph(segment->tasks, limits().budget);
  for (const auto& [name, array] : arrays_) {
    if (position_ < length(job_.deck.stages)) graph.set_later_use(array, mentions_.use_of(name, position_));
  }
  for (Value& value : graph.values) {
    if (first_unlikely && graph.nodes[value.producer].stage->number >= *first_unlikely)
      value.later_use = std::min(value.later_use, LaterUse::possible);
  }
  for (const std::shared_ptr<PlannedStage>& stage : open_) {
    for (const Array& input : stage->record().inputs) graph.set_later_use(input, LaterUse::likely);
  }
  for (const Iteration* iteration : iterations_) {
    for (const Array& array : iteration->pinned) graph.set_later_use(array, LaterUse::whole);
    segment->iteration += (segment->iteration.empty() ? "" : ", ") + iteration->description;
  }
  for (const Array& array : whole) graph.set_later_use(array, LaterUse::whole);

  if (has_start_) {
    segment->start = job_.start;
  } else {
    segment->start.next = {first.number, 0};
    segment->start.has_array = [this](const std::string& name) { return carryover_.is_resident(name); };
  }
  segment->history = &history_;
  return segment;
}

// The schedules are tried from the fastest on. The last keeps nothing beyond its use, which helps a deck with many
// arrays that it needs whole.
void Planner::schedule(Segment& segment, bool is_repeated) {
  const Settings& settings = job_.settings;
  const Index other_bytes = add_bytes(limits().planning_bytes, reserved_bytes());
  const Index available_bytes = limits().memory.bytes - other_bytes;
  const auto fits = [&](Keeping keeping) {
    segment.schedule = make_schedule(segment.graph, segment.start, settings, limits().budget, keeping, available_bytes);
    return !segment.schedule.excess;
  };
  const Keeping first = settings.repeat > 1 ? Keeping::everything
                        : settings.halvings ? Keeping::little
                                            : Keeping::within_half;
  if (!fits(first) && (first == Keeping::everything || !fits(Keeping::little))) {
    const Error error = memory_error(*segment.schedule.excess, other_bytes, limits().memory);
    const bool can_retry = job_.runner == nullptr && can_be_tighter && !budget.is_tight;
    if (first == Keeping::everything || can_retry || !fits(Keeping::everything)) {
      if (job_.runner != nullptr) throw error;
      findings_.exceeds_memory = true;
      if (!findings_.has_estimates && !findings_.memory_error) findings_.memory_error = error;
    }
  }
  for (const Pass& pass : segment.schedule.passes) segment.peak_bytes = std::max(segment.peak_bytes, pass.peak_bytes);
  if (is_repeated) segment.peak_bytes = std::max(segment.peak_bytes, std::min(2 * segment.peak_bytes, available_bytes));
  segment.peak_bytes = add_bytes(segment.peak_bytes, reserved_bytes());
  if (is_repeated) segment.cacheable_bytes = segment.peak_bytes;
}

void Planner::account_for(Segment& segment) {
  segment.first_pass = findings_.pass_count;
  findings_.pass_count += length(segment.schedule.passes);
  findings_.peak_bytes = std::max(findings_.peak_bytes, segment.peak_bytes);
  for (const Pass& pass : segment.schedule.passes) {
    if (findings_.passes.size() == max_described_passes) break;
    findings_.passes.push_back(describe_pass(segment.graph, pass) +
                               (segment.iteration.empty() ? "" : ", with " + segment.iteration));
  }
  const PlannedStage* previous = nullptr;
  for (const TaskOfStage& task : segment.tasks) {
    const PlannedStage& stage = *task.stage;
    if (std::exchange(previous, &stage) == &stage || !stage.usage.last_pass) continue;
    PlannedStage::Totals& totals = stage.reported_as->totals;
    if (stage.usage.first_pass) {
      totals.first_pass =
          std::min(totals.first_pass.value_or(findings_.pass_count), segment.first_pass + *stage.usage.first_pass);
      totals.computes = totals.computes || stage.computes();
    }
    totals.last_pass = std::max(totals.last_pass.value_or(0), segment.first_pass + *stage.usage.last_pass);
    totals.workspace_bytes = std::max(totals.workspace_bytes, parallel::allreduce_max(stage.usage.workspace_bytes));
    totals.peak_bytes = std::max(totals.peak_bytes, add_bytes(stage.usage.peak_bytes, reserved_bytes()));
  }
  for (const std::shared_ptr<PlannedStage>& stage : pending_) {
    Index& bytes = stage->reported_as->totals.moved_bytes;
    bytes = add_bytes(bytes, stage->moved_bytes());
  }
}

void Planner::end_segment(const std::vector<Array>& whole, std::optional<Index> first_unlikely, bool is_repeated) try {
  if (pending_.empty() && whole.empty()) return;
  if (pending_.empty()) throw std::logic_error("only a helper's results can be asked for whole");
  if (is_replaying()) {
    // Nothing runs, but from time to time the stages that no array depends on any more are dropped.
    if (pending_.size() < carryover_.size() + 256) return;
    const std::unique_ptr<Segment> done = make_segment(whole, first_unlikely);
    std::set<Id> saved;
    for (Id value = 0; value < done->graph.values.size(); ++value) {
      if (job_.start.has_array(done->graph.values[value].saved.name)) saved.insert(value);
    }
    carryover_.update(*done, saved);
    return pending_.clear();
  }

  segment_ = make_segment(whole, first_unlikely);
  Segment& segment = *segment_;
  segment.is_first = segment_count_++ == 0;
  schedule(segment, is_repeated);
  account_for(segment);
  if (job_.runner != nullptr) disk_ = {};  // The disk itself shows what the earlier segments have taken.
  const Index first_unstarted = segment.start.pass ? segment.start.pass->end.stage : segment.start.next.stage;
  for (const std::shared_ptr<PlannedStage>& stage : pending_) {
    if (stage->number < first_unstarted || findings_.has_estimates || findings_.disk_error) continue;
    findings_.disk_error = disk_.reserve(*stage);
    if (findings_.disk_error && job_.runner != nullptr) throw *findings_.disk_error;
  }

  carryover_.update(segment, segment.schedule.resident_at_end);
  for (; reported_ < findings_.stages.size() && !carryover_.has_tasks_of(*findings_.stages[reported_]); ++reported_)
    segment.ending.push_back(findings_.stages[reported_]);
  pending_.clear();
  has_start_ = false;
  job_.start.choices.clear();
  for (auto entry = history_.coordinates.begin(); entry != history_.coordinates.end();)
    entry = entry->second.known.expired() ? history_.coordinates.erase(entry) : std::next(entry);
  if (job_.runner != nullptr) job_.runner->run(segment);
} catch (const Error& error) {
  throw Interruption{error};
}

}  // namespace miniapp::pipeline
