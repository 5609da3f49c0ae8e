#include "io/read/target_cells.hpp"

namespace miniapp::io {

TargetCells::TargetCells(const Shape& shape, const Slice& subscripts, const Target& target) : strides(shape.size()) {
  const Array part = slice(Array::make(target.dtype, shape), subscripts, &slab);
  // The axes with more than one cell are the same before and after slicing, and in the same order. So `kept` finds the
  // axis of the result that corresponds to axis `a`.
  for (std::size_t a = 0, kept = 0; a < slab.size(); ++a) {
    AxisSelection& s = slab[a];
    if (s.count == 1) {
      s.step = 1;
      continue;
    }
    while (part.shape[kept] == 1) ++kept;
    if (target.part) s = {s.first + target.part->first[kept] * s.step, s.step, target.part->shape[kept]};
    strides[a] = target.strides[kept++];
    if (s.step > 0) continue;
    offset += (s.count - 1) * strides[a];
    strides[a] = -strides[a];
    s = {s.first + (s.count - 1) * s.step, -s.step, s.count};
  }
}

}  // namespace miniapp::io
