#include "ops/tensors/stack.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

// Returns the patches of the parts that lie within a patch of the result.
std::vector<Array> parts_within(const std::vector<Array>& parts, Index axis, Patch patch) {
  const Index first = patch.first[to_size(axis)];
  const Index count = patch.shape[to_size(axis)];
  patch.first.erase(patch.first.begin() + axis);
  patch.shape.erase(patch.shape.begin() + axis);
  std::vector<Array> views;
  for (Index p = first; p < first + count; ++p) views.push_back(patch_view(parts[to_size(p)], patch));
  return views;
}

Tasks plan_stack(const Options& options, Context& context) {
  const std::vector<Array> parts = read_inputs(options["in"], context);
  ops::StackOptions settings;
  read_option(options, "axis", settings.axis);
  read_option(options, "name", settings.name);
  const auto op = std::make_shared<const ops::StackOp>(parts, settings, context.deferred());

  const Array out = context.result(options["out"], op->result());
  Task task{out.shape, {out}, [=](const Patch& patch) { return parts_within(parts, op->axis(), patch); }};
  task.map = [op](const Executor& exec, Variant variant, const Chunk& chunk) {
    op->run(exec, chunk.inputs, chunk.outputs[0], variant);
    return Index{0};
  };
  task.workspace_bytes = fixed_workspace(op->workspace_bytes());
  task.tolerance = exactly;
  return {task};
}

}  // namespace

Stage stack_stage() {
  const ops::StackOptions defaults;
  return {"stack",
          "Arrays of one shape side by side on a new axis, as numpy.stack",
          {Option("in", "array list", "the arrays", Option::required),
           Option("axis", "integer", "where the new axis goes; -1 makes it a component axis")
               .with_default(default_text(defaults.axis)),
           Option("name", "name", "of the new axis"), out_option()},
          with_options<plan_stack>};
}

}  // namespace miniapp::stages
