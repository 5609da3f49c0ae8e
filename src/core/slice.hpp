// Views that copy nothing: NumPy's basic slicing, and transposition.
#pragma once

#include <optional>
#include <vector>

#include "core/array.hpp"

namespace miniapp {

// One entry between the brackets of a[3, 1:-1:2, None, ...].
struct Subscript {
  enum class Kind { index, range, new_axis, ellipsis };
  Kind kind = Kind::range;
  std::optional<Index> start;  // Also the index.
  std::optional<Index> stop;
  std::optional<Index> step;
};

using Slice = std::vector<Subscript>;

// The cells that a slice takes from one axis: first, first + step, ...
struct Selection {
  Index first = 0;
  Index step = 1;
  Index count = 1;
};

// A view of part of `array`, with its labels. `taken`, if given, receives a Selection for each axis of `array`.
Array slice(const Array& array, const Slice& subscripts, std::vector<Selection>* taken = nullptr);

// A view of the cells [begin, end) of one axis.
Array slice_axis(const Array& array, std::size_t axis, Index begin, Index end);

// A view whose axis i is axis order[i] of `array`, with its labels. Axes of one cell may be left out.
Array permuted(const Array& array, const std::vector<std::size_t>& order);

// A view with the axes in reverse order: its C order is the Fortran order of `array`.
Array transposed(const Array& array);

}  // namespace miniapp
