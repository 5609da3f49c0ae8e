// Element-by-element comparison of two arrays, for `expect` and --verify.
#pragma once

#include "core/array.hpp"

namespace miniapp::kernels {

// `got` matches `want` where |got - want| <= absolute + relative * |want|, or both are NaN.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

struct Difference {
  Index count = 0;   // Of elements that do not match.
  Index first = -1;  // Flat position of the first of them.
  double worst = 0;  // Their largest |got - want|; infinite if one side alone is NaN.
};

// The arrays have one shape, and any dtypes and strides. Integers are subtracted exactly.
Difference compare(const Array& got, const Array& want, Tolerance tolerance);

// The largest magnitude among the finite elements.
double largest_finite(const Array& array);

// What either of them needs for arrays of this many elements.
Index comparison_workspace_bytes(Index elements);

}  // namespace miniapp::kernels
