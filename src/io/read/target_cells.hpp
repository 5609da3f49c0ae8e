// Says which cells of a stored array a Target wants, and where each of them goes.
#pragma once

#include "io/read/hyperslab.hpp"
#include "io/read/reader.hpp"

namespace miniapp::io {

struct TargetCells {
  // `subscripts` is the slice of an array of `shape` that `target` holds, or holds a part of.
  TargetCells(const Shape& shape, const Slice& subscripts, const Target& target);

  Hyperslab slab;    // Its steps are positive: an axis with a negative step is read forwards and written backwards.
  Shape strides;     // The stride in the target for each axis of the stored array.
  Index offset = 0;  // The position in the target of the hyperslab's first element.
};

}  // namespace miniapp::io
