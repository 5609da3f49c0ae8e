// NumPy's basic slicing and transposition. Each function returns a view, and copies no data.
#pragma once

#include <optional>
#include <vector>

#include "core/array.hpp"

namespace miniapp {

// One entry between the brackets of a[3, 1:-1:2, None, ...].
struct Subscript {
  enum class Kind { index, range, new_axis, ellipsis };
  Kind kind = Kind::range;
  std::optional<Index> start;  // For Kind::index, this is the index.
  std::optional<Index> stop;
  std::optional<Index> step;
};

using Slice = std::vector<Subscript>;

// Returns a labelled view of part of `array`. If `taken` is given, it receives the cells taken from each axis.
Array slice(const Array& array, const Slice& subscripts, std::vector<AxisSelection>* taken = nullptr);

// Returns a view of the cells [begin, end) of one axis.
Array slice_axis(const Array& array, std::size_t axis, Index begin, Index end);

// Returns a view in which one axis runs backwards.
Array reversed_axis(const Array& array, std::size_t axis);

// Returns a view in which axis `from` has moved to the position `to`.
Array moved_axis(const Array& array, std::size_t from, std::size_t to);

// Returns a view without axis names, coordinates or units.
Array unlabelled(Array array);

// Returns a view with the labels and the units of `labels`, which has the same shape.
Array labelled_like(Array array, const Array& labels);

// Returns a labelled view whose axis i is axis order[i] of `array`. Axes of one cell may be left out of `order`.
Array permuted(const Array& array, const std::vector<std::size_t>& order);

// Returns a view with the axes in reverse order, so that its C order is the Fortran order of `array`.
Array transposed(const Array& array);

}  // namespace miniapp
