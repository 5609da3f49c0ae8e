#include "pipeline/plan/planned_stage.hpp"

#include <algorithm>
#include <utility>

namespace miniapp::pipeline {

PlannedStage::PlannedStage(std::string stage_name, std::string position, stages::Scope& scope,
                           const WarningHandler& warn, bool is_helper)
    : name(std::move(stage_name)),
      where(std::move(position)),
      context(
          scope,
          [warn, prefix = (where.empty() ? "" : where + ": ") + "warning: " + name + ": "](const std::string& text) {
            warn(prefix + text);
          },
          is_helper) {}

Index PlannedStage::moved_bytes() const {
  if (!record().aliases.empty()) return 0;
  Index bytes = 0;
  for (const stages::NamedArray& result : record().results) {
    if (!result.name.empty()) bytes = add_bytes(bytes, result.array.size_bytes());
  }
  for (const Array& input : record().inputs) bytes = add_bytes(bytes, input.size_bytes());
  return bytes;
}

bool PlannedStage::computes() const {
  return std::any_of(tasks.begin(), tasks.end(), [](const stages::Task& task) { return task.computes(); });
}

void PlannedStage::blame(const std::function<void()>& action) const {
  in_context(where, name, [&] { context.locate_errors(action); });
}

}  // namespace miniapp::pipeline
