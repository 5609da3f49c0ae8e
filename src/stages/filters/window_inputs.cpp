#include "stages/filters/window_inputs.hpp"

#include <utility>

#include "device/memory.hpp"
#include "kernels/rearrange/rearrange.hpp"
#include "ops/support/contiguous.hpp"

namespace miniapp::stages {

WindowInputs::WindowInputs(std::vector<Array> arrays, Window window, std::optional<DType> dtype)
    : arrays_(std::move(arrays)), window_(std::move(window)), dtype_(dtype) {}

Task WindowInputs::task(const std::vector<Array>& results) const {
  return {result_shape(window_), results, [arrays = arrays_, window = window_](const Patch& patch) {
            const std::vector<WrappedPiece> pieces = wrapped_pieces(arrays[0].shape, Subdomain(window, patch).cells);
            std::vector<Array> views;
            for (const Array& array : arrays) {
              for (const WrappedPiece& piece : pieces) views.push_back(patch_view(array, piece.in_array));
            }
            return views;
          }};
}

std::vector<Array> WindowInputs::cells(const Executor& exec, const Chunk& chunk, Variant variant) const {
  const Patch all = subdomain(chunk).cells;
  const std::vector<WrappedPiece> pieces = wrapped_pieces(arrays_[0].shape, all);
  std::vector<Array> arrays;
  for (auto input = chunk.inputs.begin(); input != chunk.inputs.end(); input += length(pieces)) {
    const Array joined = pieces.size() == 1 ? *input : device::temporary(exec, input->dtype, all.shape);
    for (std::size_t p = 0; pieces.size() > 1 && p < pieces.size(); ++p)
      kernels::copy_to_view(exec, input[static_cast<Index>(p)], patch_view(joined, pieces[p].in_cells), variant);
    arrays.push_back(dtype_ ? ops::as_contiguous(exec, joined, *dtype_, variant) : joined);
  }
  return arrays;
}

Index WindowInputs::workspace_bytes(const Chunk& chunk, Variant variant) const {
  const std::size_t pieces = chunk.inputs.size() / arrays_.size();
  Index bytes = 0;
  for (std::size_t i = 0; i < chunk.inputs.size(); i += pieces) {
    const Array joined =
        pieces == 1 ? chunk.inputs[i] : Array::make(chunk.inputs[i].dtype, subdomain(chunk).cells.shape);
    if (pieces > 1) bytes += joined.size_bytes() + kernels::rearrange_workspace_bytes(chunk.inputs[i], variant);
    if (dtype_) bytes += ops::contiguous_bytes(joined, *dtype_, variant);
  }
  return bytes;
}

}  // namespace miniapp::stages
