// The tasks of a segment in their order, and the arrays that they pass to each other.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "pipeline/plan/planned_stage.hpp"

namespace miniapp::pipeline {

using Id = std::size_t;  // The position of a node or of a value in its list.

// What the stages after the segment may do with an array.
enum class LaterUse : std::uint8_t {
  none,
  possible,  // They may read it, so it must stay resident or computable.
  likely,    // It is also worth keeping.
  whole,     // It must be resident when the segment ends.
};

// An array that a task makes. It is resident while it exists whole in the memory of the ranks. Otherwise each patch of
// it is computed when a chunk needs it.
struct Value {
  Array array;
  stages::NamedArray saved;  // The name and the shape that it has in a checkpoint.
  Id producer;
  Index bytes;  // Its size on the rank that holds most of it, or 0 if it is borrowed.
  std::optional<Id> last_reader = {};
  bool is_needed_whole = false;
  LaterUse later_use = LaterUse::none;
};

struct TaskOfStage {
  std::shared_ptr<PlannedStage> stage;
  Index number;
};

struct Node {
  PlannedStage* stage;
  const stages::Task* task;
  Index number;  // The position of the task within its stage.
  std::vector<Id> results = {};
  std::vector<Id> inputs = {};        // The values of which a chunk needs patches.
  std::vector<Id> whole_inputs = {};  // The values that must be resident whenever the task runs.
  // The values that must be resident before the first pass with this task. They include those that every chunk would
  // otherwise compute again, and for the first task of a stage those of its other tasks.
  std::vector<Id> prerequisites = {};
  // The size of the largest array that the task makes or reads, or that is computed on the way to it.
  Index largest_bytes = 0;

  bool is_map() const { return static_cast<bool>(task->map); }
  bool is_whole() const { return static_cast<bool>(task->run_whole); }
  std::string name() const { return fmt::format("{}.{}", stage->number, number); }
};

class Graph {
 public:
  Graph() = default;
  Graph(const std::vector<TaskOfStage>& tasks, const stages::Budget& budget);

  std::vector<Node> nodes;
  std::vector<Value> values;

  Id value_of(const Array& view) const { return ids_.at(view.buffer.get()); }
  // The view may also be of an array that the graph does not have.
  void set_later_use(const Array& view, LaterUse use);

  // Returns the patch of its producer's domain that a view, which is not empty, reads.
  Patch cells_of(const Array& view) const;

  // Finds a task by its position. One past the last stage gives the number of nodes.
  Id node_at(Index stage, Index task) const;

 private:
  void add_node(PlannedStage& stage, const stages::Task& task, const stages::Budget& budget);
  std::vector<Id> values_of(const std::vector<Array>& views) const;
  std::vector<Id> repeated_inputs(const Node& node, const stages::Budget& budget) const;

  std::unordered_map<const Buffer*, Id> ids_;
};

}  // namespace miniapp::pipeline
