// Transforms from real numbers to real numbers, computed by an FFT of each line's extension. They serve an FFT library
// that has none of its own.
#pragma once

#include "kernels/fft/library.hpp"

namespace miniapp::kernels::fourier {

// Does what transform_columns_to_rows() does.
void transform_by_extension(const Executor& exec, RealTransform kind, const Array& in, const Array& out);
Index extension_workspace_bytes(RealTransform kind, Index n, Index count);

}  // namespace miniapp::kernels::fourier
