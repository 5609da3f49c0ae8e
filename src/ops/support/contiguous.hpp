// Makes an array contiguous, for the kernels and writers that need it so.
#pragma once

#include "core/array.hpp"
#include "kernels/support/variant.hpp"

namespace miniapp::ops {

// Returns `view` if it is contiguous and of `dtype`, and otherwise such a copy. The second function returns the memory
// that this takes.
Array as_contiguous(const Executor& exec, const Array& view, DType dtype, kernels::Variant variant);
Index contiguous_bytes(const Array& view, DType dtype, kernels::Variant variant);

}  // namespace miniapp::ops
