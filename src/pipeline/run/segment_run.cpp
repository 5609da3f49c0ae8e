#include "pipeline/run/segment_run.hpp"

#include <algorithm>

#include "pipeline/plan/describe.hpp"

namespace miniapp::pipeline {

SegmentRun::SegmentRun(Shared& shared, const Segment& segment)
    : shared_(shared),
      segment_(segment),
      graph_(segment.graph),
      context_{shared.exec, segment.graph, shared.settings, shared.stopwatch},
      prepared_(segment.schedule.passes.size()) {
  // An earlier segment may have left arrays that this one does not keep.
  const Pass& first = segment.schedule.passes.front();
  for (Id value = 0; value < graph_.values.size() && graph_.values[value].producer < first.begin; ++value) {
    if (segment.schedule.restored.count(value) == 0 && (!segment.start.pass || first.kept.count(value) == 0))
      graph_.values[value].array.buffer->memory.reset();
  }
}

void SegmentRun::run() {
  const std::vector<Pass>& passes = segment_.schedule.passes;
  if (shared_.checkpoints.is_active()) resident_ = segment_.schedule.restored;
  // The time since the last segment went into planning, or into a loop's own work.
  shared_.stopwatch.lap(segment_.iteration.empty() ? nullptr : &graph_.nodes.back().stage->reported_as->totals.seconds);
  for (number_ = 0; number_ < length(passes); ++number_) {
    const Pass& pass = passes[to_size(number_)];
    report_stages_before(0);
    context_.settings.check_interrupt();
    const Node& first = graph_.nodes[pass.begin];
    const Index step = number_ == 0 ? segment_.start.step : 0;
    if (shared_.checkpoints.is_active()) {
      reach(first, {false, pass.saved_bytes, [&] { return describe_step(*first.task, step); },
                    [&] { return snapshot_before(pass, pass.begin); }});
    }
    run_repeatedly(pass);
    end_pass(pass);
  }
  report_stages_before(0);
}

void SegmentRun::reach(const Node& node, const StoppingPoint& point) {
  node.stage->blame([&] { shared_.checkpoints.reach(context_.exec, *segment_.history, point); });
  shared_.stopwatch.lap(nullptr);
}

// A loop has one progress bar for all its iterations.
void SegmentRun::announce(const std::string& name) const {
  if (segment_.iteration.empty()) shared_.observer.on_start(name);
}

// Under --repeat a pass has the new tasks of only one stage.
void SegmentRun::run_repeatedly(const Pass& pass) {
  const PlannedStage& stage = *graph_.nodes[pass.begin].stage;
  if (context_.settings.repeat == 1 || pass.begin == pass.end || !stage.computes()) return run_pass(pass, true, true);
  shared_.stopwatch.wait();
  double& total = stage.reported_as->totals.seconds;
  const double before = total;
  std::vector<double> seconds;
  for (Index i = 0; i < context_.settings.repeat; ++i) {
    total = 0;
    prepared_[to_size(number_)].tasks.clear();
    run_pass(pass, i == 0, false);
    shared_.stopwatch.wait();
    seconds.push_back(total);
  }
  std::sort(seconds.begin(), seconds.end());
  total = before + (seconds[seconds.size() / 2] + seconds[(seconds.size() - 1) / 2]) / 2;
}

void SegmentRun::run_pass(const Pass& pass, bool may_verify, bool reports) {
  PreparedPass& prepared = prepared_[to_size(number_)];
  for (std::size_t m = prepared.tasks.size(); m < pass.members.size(); ++m) {
    prepared.tasks.emplace_back(context_, pass, pass.members[m], may_verify && context_.settings.verify,
                                graph_.nodes[pass.members[m].node].stage->reported_as->totals.seconds);
  }
  try {
    prepared.tasks.front().node().is_whole() ? run_whole(pass, prepared.tasks.front())
                                             : run_chunks(pass, prepared, reports);
  } catch (...) {
    prepared.tasks.clear();  // This removes the drafts of their results.
    throw;
  }
  if (segment_.cacheable_bytes > 0) return;
  prepared.tasks.clear();
  prepared.list.reset();
  prepared.work.clear();
}

void SegmentRun::run_whole(const Pass& pass, TaskRun& run) {
  const Node& node = run.node();
  const auto saved_name = [&](const std::string& name) { return fmt::format("{} {}", node.stage->number, name); };
  stages::Steps steps;
  steps.first = number_ == 0 ? segment_.start.step : 0;
  steps.load = [&](const std::string& name, const Array& array) {
    shared_.checkpoints.saved().read(context_.exec, saved_name(name), array);
  };
  steps.before = [&](Index step, const stages::Steps::State& state) {
    context_.settings.check_interrupt();
    if (!shared_.checkpoints.is_active()) return;
    const auto snapshot = [&] {
      Snapshot result = snapshot_before(pass, pass.end);
      result.position.step = step;
      for (const stages::NamedArray& array : state()) result.arrays.push_back({saved_name(array.name), array.array});
      return result;
    };
    shared_.checkpoints.reach(context_.exec, *segment_.history,
                              {true, pass.saved_bytes, [&] { return describe_step(*node.task, step); }, snapshot});
  };
  announce(node.stage->name);
  run.start(true, nullptr, nullptr);
  run.run_whole(steps);
  run.finish();
}

// A task starts just before its part of the first chunk, and finishes just after its part of the last. So where there
// is one chunk, each stage ends before the next one starts.
void SegmentRun::run_chunks(const Pass& pass, PreparedPass& prepared, bool reports) {
  const Executor& exec = context_.exec;
  std::deque<TaskRun>& tasks = prepared.tasks;
  const std::optional<PassProgress>& saved = segment_.start.pass;
  const PassProgress* progress = number_ == 0 && saved ? &*saved : nullptr;
  if (!prepared.list) prepared.list.emplace(graph_, pass, progress);
  const WorkList& list = *prepared.list;
  const Index chunks = pass.tiling.chunks();
  const Index first = chunks == 1 ? 0 : std::min(list.next_chunk(0), chunks - 1);
  std::shared_ptr<device::Arena> arena;
  if (chunks > 1) {
    tasks.front().node().stage->blame([&] {
      arena = std::make_shared<device::Arena>(device::Arena{exec.pool().allocate(pass.arena_bytes), pass.arena_bytes});
    });
    announce(fmt::format("pass {}", segment_.first_pass + number_));
    exec.progress().start(chunks - first);
  }

  bool has_started = false;
  const auto run_work = [&](std::vector<MemberWork>& work, bool is_last) {
    if (segment_.iteration.empty()) shared_.stopwatch.lap(nullptr);
    for (std::size_t m = 0; m < tasks.size(); ++m) {
      const PlannedStage* stage = tasks[m].node().stage;
      if (chunks == 1) announce(stage->name);
      if (!has_started) start_task(tasks[m], m == 0 || tasks[m - 1].node().stage != stage, progress);
      tasks[m].run(work[m], arena, is_last);
      if (!is_last) continue;
      tasks[m].finish();
      if (reports && m + 1 < tasks.size()) report_stages_before(tasks[m + 1].node().stage->number);
    }
    has_started = true;
  };
  for (Index chunk = first, next = 0; chunk < chunks; chunk = next) {
    if (chunk > first) {
      exec.progress().done = chunk - first;
      context_.settings.check_interrupt();
      if (shared_.checkpoints.is_active()) {
        reach(graph_.nodes[pass.begin],
              {true, pass.saved_bytes, [&] { return fmt::format("chunk {} of {} of its pass", chunk + 1, chunks); },
               [&] { return snapshot_within(pass, tasks, list, chunk); }});
      }
    }
    const OwnPatches own = [&](std::size_t m, Index rank) { return list.patches(m, rank, chunk); };
    const bool is_in_place = !context_.settings.verify;
    if (chunks == 1) {
      if (prepared.work.empty()) prepared.work = plan_chunk(graph_, pass, own, is_in_place);
      return run_work(prepared.work, true);
    }
    next = list.next_chunk(chunk + 1);
    for_each_piece(graph_, pass, own, is_in_place,
                   [&](std::vector<MemberWork>& work, bool is_last) { run_work(work, is_last && next == chunks); });
  }
}

void SegmentRun::start_task(TaskRun& task, bool is_first_of_stage, const PassProgress* progress) {
  const bool has_begun = progress != nullptr && progress->sinks.count(task.node().name()) > 0;
  task.start(is_first_of_stage, has_begun ? &progress->sinks.at(task.node().name()) : nullptr,
             has_begun ? &shared_.checkpoints.saved() : nullptr);
}

void SegmentRun::end_pass(const Pass& pass) {
  const bool tracks = shared_.checkpoints.is_active();  // Only a checkpoint needs to know what is resident.
  if (tracks) resident_.insert(pass.kept.begin(), pass.kept.end());
  for (const Member& member : pass.members) {
    const Node& node = graph_.nodes[member.node];
    node.task->release();
    if (tracks && !node.is_map()) resident_.insert(node.results.begin(), node.results.end());
    for (const Array& scratch : node.stage->record().scratch) scratch.buffer->memory.reset();
  }
  for (const Id value : pass.freed_after) {
    graph_.values[value].array.buffer->memory.reset();
    resident_.erase(value);
  }
}

Cursor SegmentRun::cursor_of(Id id) const {
  if (id == graph_.nodes.size()) return {graph_.nodes.back().stage->number + 1, 0};
  return {graph_.nodes[id].stage->number, graph_.nodes[id].number};
}

// Returns the state at the start of a pass. The tasks before `started` are those that have started.
Snapshot SegmentRun::snapshot_before(const Pass& pass, Id started) const {
  Snapshot snapshot;
  snapshot.position.next = cursor_of(pass.begin);
  const Cursor unstarted = cursor_of(started);
  snapshot.position.choices =
      segment_.history->choices.substr(0, to_size(unstarted.stage + (unstarted.task > 0 ? 1 : 0)));
  for (const Id value : resident_) snapshot.arrays.push_back(graph_.values[value].saved);
  for (const auto& [name, rows] : segment_.history->collected) snapshot.arrays.push_back({name, rows});
  return snapshot;
}

Snapshot SegmentRun::snapshot_within(const Pass& pass, std::deque<TaskRun>& tasks, const WorkList& list,
                                     Index chunk) const {
  Snapshot snapshot = snapshot_before(pass, pass.end);
  PassProgress& progress = snapshot.position.pass.emplace();
  progress.end = cursor_of(pass.end);
  for (const Id value : pass.kept) progress.kept.insert(snapshot.arrays.emplace_back(graph_.values[value].saved).name);
  for (std::size_t m = 0; m < tasks.size(); ++m) {
    if (pass.members[m].is_sink) tasks[m].save(snapshot, list.remaining(m, chunk));
  }
  snapshot.on_saved = [&tasks] {
    for (TaskRun& task : tasks) task.keep_files();
  };
  return snapshot;
}

// Reports the stages that have ended, given that those of the current pass have up to the one with this number.
void SegmentRun::report_stages_before(Index stage_number) {
  const Index pass = segment_.first_pass + number_;
  for (; reported_ < segment_.ending.size(); ++reported_) {
    const PlannedStage& stage = *segment_.ending[reported_];
    const PlannedStage::Totals& totals = stage.totals;
    if (totals.last_pass > pass || (totals.last_pass == pass && stage.number >= stage_number)) return;
    shared_.stopwatch.wait();
    const Position& start = segment_.start;
    const Index steps_before = stage.number == start.next.stage && stage.record().steps > 1 ? start.step : 0;
    shared_.observer.on_stage(
        shared_.outcomes.emplace_back(Outcome{segment_.ending[reported_], context_.settings.verify && totals.computes,
                                              totals.last_pass ? stage.record().steps - steps_before : 0}));
    shared_.stopwatch.lap(nullptr);
  }
}

}  // namespace miniapp::pipeline
