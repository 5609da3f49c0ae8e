#include "ops/tensors/matrix.hpp"

#include <algorithm>

#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

const char* matrix_result_help(MatrixResult kind) {
  switch (kind) {
    case MatrixResult::trace: return "the sum of the diagonal";
    case MatrixResult::determinant: return "by elimination with pivoting";
    case MatrixResult::inverse: return "NaN where the matrix is singular";
    case MatrixResult::eigenvalues: return "of symmetric or Hermitian matrices, ascending, on a component axis";
    default: return "shaped like the input: column k belongs to eigenvalue k";
  }
}

Tasks plan_matrix(const Options& options, Context& context) {
  const Array in = context.input(options["in"]);
  ops::MatrixOptions settings{read_result_kinds(options, ops::matrix_result_choices())};
  read_option(options, "size", settings.size);
  const auto op = std::make_shared<const ops::MatrixOp>(in, settings);

  const Decomposition decomposition(op->field_shape());
  Task task{op->field_shape(), {}, same_patch_of({in})};
  for (std::size_t i = 0; i < settings.out.size(); ++i)
    task.results.push_back(context.result(result_name(options, i), op->result(i), decomposition));
  task.map = [op](const Executor& exec, Variant variant, const Chunk& chunk) {
    return ops::MatrixOp::run(exec, op->job(chunk.inputs[0], chunk.outputs), variant);
  };
  const auto needs_symmetry = [](MatrixResult kind) {
    return kind == MatrixResult::eigenvalues || kind == MatrixResult::eigenvectors;
  };
  if (std::any_of(settings.out.begin(), settings.out.end(), needs_symmetry))
    task.report_count = [op](Index asymmetric) { op->refuse_asymmetric(asymmetric); };
  task.workspace_bytes = [op](Variant /*variant*/, const Chunk& chunk) {
    return kernels::workspace_bytes(op->job(chunk.inputs[0], chunk.outputs));
  };
  task.tolerance = exactly;
  return {task};
}

}  // namespace

Stage matrix_stage() {
  return {"matrix",
          "Linear algebra on a field of N x N matrices, real or complex",
          {Option("in", "array", "with a shape that ends in N x N or in N^2, with N from 2 to 32", Option::required),
           Option("size", "integer", "N, for a shape such as 4 x 4 that reads both ways"),
           out_option(ops::matrix_result_choices(), matrix_result_help)},
          with_options<plan_matrix>};
}

}  // namespace miniapp::stages
