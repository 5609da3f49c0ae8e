#include "stages/elementwise/elementwise.hpp"

#include <algorithm>

#include "core/slice.hpp"
#include "expression/fusion.hpp"
#include "ops/elementwise/program.hpp"
#include "ops/support/statistics.hpp"
#include "stages/framework/helpers.hpp"
#include "stages/framework/operation_stage.hpp"
#include "stages/ordering/concat.hpp"
#include "stages/tensors/reduce.hpp"

namespace miniapp::stages {
namespace {

Array expression_result(const expression::Expression& expression, const std::optional<Array>& pattern,
                        Context& context) {
  BroadcastFrame frame;
  if (pattern) frame.include(*pattern);
  for (const Array& input : expression.inputs) frame.include(input);
  if (pattern && frame.shape != pattern->shape) {
    throw deck_error("its arrays have shape {}, which does not fit in {}", describe(frame.shape),
                     describe(pattern->shape));
  }
  if (!pattern && expression.is_random && frame.shape.empty()) {
    throw deck_error(
        "has no array to give it a shape, so it would be one random number for all cells; make it with generate, or "
        "use it in the expression that needs it");
  }
  context.check_coordinates(frame);
  return Array::make(expression.dtype(), frame.shape, frame.axes, expression.units);
}

// Each operand of a program is an input, a result, or a counter of positions, which has no memory. The program may also
// load a result that it has stored. `results` has all that the stage makes.
Task program_task(const kernels::Program& program, const std::map<const Buffer*, Array>& results) {
  std::set<Index> counters;
  std::map<const Buffer*, std::size_t> stored;  // This gives the position of a result among the task's own.
  Task task{program.shape};
  for (const kernels::Instruction& instruction : program.code) {
    if (instruction.op == kernels::Op::position) counters.insert(instruction.immediate);
    if (instruction.op != kernels::Op::store) continue;
    const Buffer* buffer = program.operands[to_size(instruction.immediate)].buffer.get();
    stored[buffer] = task.results.size();
    task.results.push_back(results.at(buffer));
  }
  std::vector<Array> inputs;
  for (Index i = 0; i < length(program.operands); ++i) {
    const Array& operand = program.operands[to_size(i)];
    if (counters.count(i) == 0 && stored.count(operand.buffer.get()) == 0) inputs.push_back(operand);
  }

  task.needs = same_patch_of(inputs);
  task.map = [=](const Executor& exec, Variant variant, const Chunk& chunk) {
    kernels::Program local{chunk.patch.shape, program.code, {}};
    auto input = chunk.inputs.begin();
    for (const Array& operand : program.operands) {
      const auto result = stored.find(operand.buffer.get());
      local.operands.push_back(counters.count(length(local.operands)) > 0 ? patch_view(operand, chunk.patch)
                               : result != stored.end()                   ? chunk.outputs[result->second]
                                                                          : *input++);
    }
    ops::run_program(exec, local, variant);
    return Index{0};
  };
  task.workspace_bytes = fixed_workspace(program.workspace_bytes());
  task.tolerance = exactly;
  return task;
}

// Collects assignments until they can be fused. A reduction in a later expression may need their results, so those
// that are pending by then become a helper.
class PendingAssignments : public expression::Environment {
 public:
  PendingAssignments(Context& context, std::optional<Array> pattern, bool has_deck_names)
      : context_(context), pattern_(std::move(pattern)), has_deck_names_(has_deck_names) {}

  Array add(expression::Expression expression, const std::optional<Node>& name) {
    const bool follows_pattern = name || expression.has_positions;
    const Array like = expression_result(expression, follows_pattern ? pattern_ : std::nullopt, context_);
    Array result = name ? context_.result(*name, like) : parallel::distribute(like);
    assignments_.push_back({std::move(expression), result});
    return result;
  }

  Tasks take_tasks(Context& owner) {
    Tasks tasks;
    std::map<const Buffer*, Array> made;  // These are made here, so they are not inputs.
    for (const auto& [expression, result] : assignments_) {
      for (const expression::Expression::Table& table : expression.tables) {
        made.emplace(table.array.buffer.get(), table.array);
        tasks.push_back(table_task(table));
      }
      for (const Array& input : expression.inputs) {
        if (made.count(input.buffer.get()) == 0) owner.use(input);
      }
      made.emplace(result.buffer.get(), result);
    }
    for (const kernels::Program& program : expression::fuse(assignments_)) tasks.push_back(program_task(program, made));
    assignments_.clear();
    return tasks;
  }

  void make_helper() {
    if (!assignments_.empty()) context_.plan_helper([&](Context& helper) { return take_tasks(helper); });
  }

  void look_up(const std::string& name) override {
    if (has_deck_names_) context_.look_up(name);
  }

  Array evaluate(expression::Expression expression) override { return add(std::move(expression), std::nullopt); }

  Array reduce(const Array& array, std::string_view statistic, std::optional<std::size_t> axis) override {
    make_helper();
    ops::ReduceOptions options;
    if (axis) options.axes = {std::to_string(*axis)};
    const Choices<kernels::Statistic> choices = ops::reduce_result_choices();
    const auto name = std::find(choices.names().begin(), choices.names().end(), statistic);
    options.out = {choices.value(to_size(name - choices.names().begin()))};
    const Index terms = axis ? array.shape[*axis] : array.size();
    if (terms == 0 && options.out[0] >= kernels::Statistic::min)
      throw deck_error("{}() needs at least one value, but {} has none", statistic, describe(array));
    Array result = reduced(context_, unlabelled(array), options)[0];
    result.units = ops::statistic_result(options.out[0], array, {}, {}).units;
    if (axis) {
      result.axes = array.axes;
      result.axes.erase(result.axes.begin() + static_cast<Index>(*axis));
    }
    return result;
  }

  Array roll(const Array& array, Index shift, std::size_t axis) override {
    const Index extent = array.shape[axis];
    if (extent == 0 || shift % extent == 0) return array;
    make_helper();
    const Index cut = (extent - shift % extent) % extent;
    return concatenated(context_, {slice_axis(array, axis, cut, extent), slice_axis(array, axis, 0, cut)}, axis,
                        array.like(array.dtype));
  }

 private:
  Context& context_;
  std::optional<Array> pattern_;
  bool has_deck_names_;
  std::vector<expression::Assignment> assignments_;
};

}  // namespace

Array evaluate(Context& context, std::string_view text, const expression::Arrays& arrays) {
  PendingAssignments pending(context, std::nullopt, &arrays == &context.arrays());
  Array result = expression::resolve(text, arrays, &pending);
  pending.make_helper();
  return result;
}

Tasks plan_entries(const Node& entries, const std::optional<Array>& pattern, Context& context) {
  if (entries.entries().empty()) throw entries.error("must have at least one entry of name: expression");
  std::vector<std::string> indices;
  for (std::size_t a = 0; pattern && a < pattern->rank(); ++a) indices.push_back(pattern->axes[a].name);
  const std::optional<DType> dtype = pattern ? std::optional(pattern->dtype) : std::nullopt;

  PendingAssignments pending(context, pattern, true);
  for (const Node::Entry& entry : entries.entries()) {
    const Node& value = entry.second;
    if (value.is_map() || value.kind() == Node::Kind::null) {
      throw value.error("must be an expression; inside {{...}}, put one that holds a comma or a slice in quotes");
    }
    const std::string text = formula_of(value);
    value.blame(
        [&] { pending.add(expression::compile(text, context.arrays(), indices, dtype, &pending), entry.first); });
  }
  return pending.take_tasks(context);
}

}  // namespace miniapp::stages
