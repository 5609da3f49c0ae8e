#include "pipeline/plan/graph.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/footprint.hpp"

namespace miniapp::pipeline {
namespace {

Index largest_share_bytes(const Array& array) {
  Index most = 0;
  for (Index r = 0; r < parallel::ranks(); ++r) most = std::max(most, parallel::local_range(array, r).count);
  return most * size_bytes(array.dtype);
}

}  // namespace

Graph::Graph(const std::vector<TaskOfStage>& tasks, const stages::Budget& budget) {
  for (auto task = tasks.begin(); task != tasks.end();) {
    PlannedStage& stage = *task->stage;
    const Id first_node = nodes.size();
    const Id first_value = values.size();
    for (; task != tasks.end() && task->stage.get() == &stage; ++task)
      add_node(stage, stage.tasks[to_size(task->number)], budget);
    for (const auto& [name, array] : stage.record().results) {
      const auto value = ids_.find(array.buffer.get());
      if (value == ids_.end() || value->second < first_value || name.empty()) continue;
      values[value->second].saved = {stage.number < 0 ? name : fmt::format("{}: {}", stage.number, name), array};
    }
    for (Id later = first_node + 1; later < nodes.size(); ++later) {
      for (const Id value : nodes[later].prerequisites) {
        if (value < first_value) nodes[first_node].prerequisites.push_back(value);
      }
    }
  }
}

void Graph::set_later_use(const Array& view, LaterUse use) {
  const auto id = ids_.find(view.buffer.get());
  if (id == ids_.end()) return;
  Value& value = values[id->second];
  value.later_use = std::max(value.later_use, use);
  value.is_needed_whole = value.is_needed_whole || use == LaterUse::whole;
}

std::vector<Id> Graph::values_of(const std::vector<Array>& views) const {
  std::set<Id> distinct;
  for (const Array& view : views) {
    if (view.size() > 0) distinct.insert(value_of(view));
  }
  return {distinct.begin(), distinct.end()};
}

void Graph::add_node(PlannedStage& stage, const stages::Task& task, const stages::Budget& budget) {
  Node node{&stage, &task, &task - stage.tasks.data()};
  if (element_count(task.domain) > 0) node.inputs = values_of(task.needs(Patch::whole(task.domain)));
  std::vector<Array> whole = node.is_whole() ? stage.record().inputs : stage.record().replicated_inputs;
  whole.insert(whole.end(), task.whole_inputs.begin(), task.whole_inputs.end());
  for (const Id input : node.inputs) {
    Value& value = values[input];
    const Node& producer = nodes[value.producer];
    if (!producer.is_map()) whole.push_back(value.array);
    node.largest_bytes = std::max(
        {node.largest_bytes, largest_share_bytes(value.array), producer.is_map() ? producer.largest_bytes : 0});
    value.last_reader = nodes.size();
  }
  node.whole_inputs = values_of(whole);
  for (const Id input : node.whole_inputs) {
    values[input].last_reader = nodes.size();
    values[input].is_needed_whole = true;
  }
  node.prerequisites = repeated_inputs(node, budget);
  node.prerequisites.insert(node.prerequisites.end(), node.whole_inputs.begin(), node.whole_inputs.end());

  for (const Array& result : task.results) {
    const std::string name = fmt::format("{} result {}", node.name(), node.results.size());
    node.results.push_back(ids_[result.buffer.get()] = values.size());
    values.push_back(
        {result, {name, result}, nodes.size(), result.buffer->is_borrowed ? 0 : largest_share_bytes(result)});
    node.largest_bytes = std::max(node.largest_bytes, values.back().bytes);
  }
  // A task may also be large without any large array, as an outer product that is summed at once is.
  node.largest_bytes = std::max(node.largest_bytes, element_count(task.domain));
  nodes.push_back(std::move(node));
}

// An input is repeated if both the first and the last sixteenth of the task need most of it, as with a broadcast. It is
// not made resident if it is cheap to compute, or if it would take much of the memory.
std::vector<Id> Graph::repeated_inputs(const Node& node, const stages::Budget& budget) const {
  const auto is_candidate = [&](Id input) {
    const Node& producer = nodes[values[input].producer];
    return producer.is_map() && producer.largest_bytes > budget.chunk_bytes / 64 &&
           values[input].bytes <= budget.memory_bytes / 4;
  };
  const Shape& domain = node.task->domain;
  const Index size = element_count(domain);
  if (size < 1024 || std::none_of(node.inputs.begin(), node.inputs.end(), is_candidate)) return {};

  const auto cells_needed = [&](const Patch& patch) {
    std::map<Id, Index> cells;
    for (const Array& view : node.task->needs(patch)) {
      if (view.size() == 0) continue;
      Index& most = cells[value_of(view)];
      most = std::max(most, cells_of(view).size());
    }
    return cells;
  };
  std::map<Id, Index> by_all = cells_needed(Patch::whole(domain));
  std::map<Id, Index> by_first = cells_needed(patches_of(domain, 0, size / 16).front());
  std::map<Id, Index> by_last = cells_needed(patches_of(domain, size - size / 16, size / 16).back());
  std::vector<Id> repeated;
  for (const Id input : node.inputs) {
    if (is_candidate(input) && 2 * std::min(by_first[input], by_last[input]) > by_all[input]) repeated.push_back(input);
  }
  return repeated;
}

Patch Graph::cells_of(const Array& view) const {
  const Value& value = values[value_of(view)];
  Patch cells = footprint(view, value.array.shape);
  cells.first.resize(nodes[value.producer].task->domain.size());
  cells.shape.resize(cells.first.size());
  return cells;
}

Id Graph::node_at(Index stage, Index task) const {
  const auto node = std::partition_point(nodes.begin(), nodes.end(), [&](const Node& other) {
    return std::pair{other.stage->number, other.number} < std::pair{stage, task};
  });
  const bool is_found = node == nodes.end() ? task == 0 : node->stage->number == stage && node->number == task;
  if (!is_found) throw data_error("the checkpoint names a task that this deck does not have");
  return to_size(node - nodes.begin());
}

}  // namespace miniapp::pipeline
