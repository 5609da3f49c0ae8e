// Boxes of subscripts, and how they meet runs of flat positions.
#pragma once

#include <vector>

#include "core/array.hpp"

namespace miniapp {

struct Patch {
  Shape first;
  Shape shape;

  Index size() const { return element_count(shape); }
};

// The flat C-order positions [first, first + count) of `shape`, as at most 2 * rank - 1 patches in C order.
std::vector<Patch> patches_of(const Shape& shape, Index first, Index count);

// An unlabelled view of a patch of the leading axes.
Array view_of(const Array& array, const Patch& patch);

// An unlabelled view, in C order of `shape`, of a contiguous array from its element `first` on.
Array run_of(const Array& array, Index first, const Shape& shape);

}  // namespace miniapp
