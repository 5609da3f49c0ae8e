#include "ops/support/contiguous.hpp"

#include "device/memory.hpp"
#include "kernels/expression/program.hpp"
#include "kernels/rearrange/rearrange.hpp"

namespace miniapp::ops {

Array as_contiguous(const Executor& exec, const Array& view, DType dtype, kernels::Variant variant) {
  if (view.is_contiguous() && view.dtype == dtype) return view.prefix_view(view.shape);
  Array copy = device::temporary(exec, dtype, view.shape);
  (view.dtype == dtype ? kernels::rearrange : kernels::copy)(exec, view, copy, variant);
  return copy;
}

Index contiguous_bytes(const Array& view, DType dtype, kernels::Variant variant) {
  if (view.is_contiguous() && view.dtype == dtype) return 0;
  return view.size() * size_bytes(dtype) +
         (view.dtype == dtype ? kernels::rearrange_workspace_bytes(view, variant) : kernels::copy_workspace_bytes);
}

}  // namespace miniapp::ops
