// The stages `unravel` and `ravel`.
#include "ops/elementwise/subscripts.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

ops::RavelOptions read_ravel_options(const Options& options) {
  ops::RavelOptions settings;
  read_option(options, "shape", settings.shape);
  read_option(options, "order", settings.order, ops::order_choices());
  read_option(options, "base", settings.base);
  read_option(options, "lower", settings.lower);
  return settings;
}

// Throws for an index that is out of range, with its position in the whole `domain`.
template <class Op>
Index refuse_out_of_range(const Op& op, std::optional<kernels::IndexOutOfRange> index, const Shape& domain,
                          const Patch& patch) {
  if (!index) return 0;
  index->position = position_in(domain, patch, index->position);
  throw op.range_error(*index);
}

Tasks plan_unravel(const Options& options, Context& context) {
  const ops::RavelOptions settings = read_ravel_options(options);
  const NamedArray in = named_input(options["in"], context);
  const auto op = std::make_shared<const ops::UnravelOp>(in, settings);
  const std::vector<Node> names = options["out"].one_or_more();
  ops::require_one_per_axis("out", names.size(), settings.shape);

  Task task{in.array.shape, {}, same_patch_of({in.array})};
  for (const Node& name : names) task.results.push_back(context.result(name, op->result()));
  task.map = [op, domain = task.domain](const Executor& exec, Variant variant, const Chunk& chunk) {
    return refuse_out_of_range(*op, op->run(exec, chunk.inputs[0], chunk.outputs, variant), domain, chunk.patch);
  };
  task.workspace_bytes = fixed_workspace(kernels::subscripts_workspace_bytes);
  task.tolerance = exactly;
  return {task};
}

Tasks plan_ravel(const Options& options, Context& context) {
  const ops::RavelOptions settings = read_ravel_options(options);
  std::vector<NamedArray> in;
  for (const Node& reference : options["in"].one_or_more()) in.push_back(named_input(reference, context));
  const auto op = std::make_shared<const ops::RavelOp>(in, settings, context.deferred());

  const Array flat = context.result(options["out"], op->result());
  std::vector<Array> subscripts;
  subscripts.reserve(in.size());
  for (const NamedArray& axis : in) subscripts.push_back(broadcast_to(axis.array, flat.shape));
  Task task{flat.shape, {flat}, same_patch_of(subscripts)};
  task.map = [op, domain = task.domain](const Executor& exec, Variant variant, const Chunk& chunk) {
    return refuse_out_of_range(*op, op->run(exec, chunk.inputs, chunk.outputs[0], variant), domain, chunk.patch);
  };
  task.workspace_bytes = fixed_workspace(kernels::subscripts_workspace_bytes);
  task.tolerance = exactly;
  return {task};
}

std::vector<Option> ravel_options(const Option& in, const Option& out) {
  const ops::RavelOptions defaults;
  return {in,
          Option("shape", "list", "the extents of the array that is indexed", Option::required),
          order_option(defaults.order),
          Option("base", "integer", "the first flat index").with_default(default_text(defaults.base)),
          Option("lower", "per axis", "the first subscript, which may be negative; base by default"),
          out};
}

}  // namespace

Stage unravel_stage() {
  return {"unravel", "Flat indices to subscripts, exact in int64",
          ravel_options({"in", "array", "flat indices", Option::required},
                        {"out", "list", "a name for each axis's subscripts", Option::required}),
          with_options<plan_unravel>};
}

Stage ravel_stage() {
  return {"ravel", "Subscripts to flat indices, exact in int64",
          ravel_options({"in", "array list", "each axis's subscripts; they broadcast", Option::required}, out_option()),
          with_options<plan_ravel>};
}

}  // namespace miniapp::stages
