#include "stages/tensors/quantiles.hpp"

#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {

// A chunk is a patch of the kept axes, with all its terms.
Array quantiles_of(Context& context, const ops::QuantilesOp& op) {
  const Shape& kept = op.kept_shape();
  const std::vector<Array>& inputs = op.inputs();
  Array out;
  context.plan_helper([&](Context& helper) {
    out = helper.result(no_name(), op.result(), Decomposition(kept));
    Task task{out.size() > 0 ? kept : out.shape, {out}};
    task.needs = [patches = same_patch_of(inputs), groups = op.groups()](const Patch& patch) {
      std::vector<Array> views = patches(patch);
      if (groups) views.push_back(*groups);
      return views;
    };
    // A single result cannot be cut into chunks, but the stages that compute its terms can. A small slice is left to
    // stream, since the rest of its array would be held too.
    for (const Array& input : inputs) {
      const Index stored =
          input.rank_offsets ? input.rank_offsets->back() : input.buffer->size_bytes / size_bytes(input.dtype);
      if (element_count(kept) == 1 && 2 * input.size() > stored) task.whole_inputs.push_back(input);
    }
    task.map = [=](const Executor& exec, Variant variant, const Chunk& chunk) {
      kernels::find_quantiles(exec, op.job(chunk.inputs, chunk.outputs[0]), variant);
      return Index{0};
    };
    task.workspace_bytes = [=](Variant variant, const Chunk& chunk) {
      return kernels::workspace_bytes(op.job(chunk.inputs, chunk.outputs[0]), variant);
    };
    task.tolerance = exactly;
    return Tasks{task};
  });
  return out;
}

}  // namespace miniapp::stages
