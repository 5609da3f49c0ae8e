// Hyperslabs, and strided copies between arrays in host memory.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "core/slice.hpp"
#include "io/read/stored.hpp"

namespace miniapp::io {

// A first index, a step and a count for each axis, like an HDF5 hyperslab.
using Hyperslab = std::vector<AxisSelection>;

Shape shape_of(const Hyperslab& slab);

// Visits the rows (the runs along the last axis) of `shape` in C order. It calls `use` with the offsets of each row in
// two arrays, whose strides are `first` and `second`.
void for_each_row(const Shape& shape, const Shape& first, const Shape& second,
                  const std::function<void(Index, Index)>& use);

// Copies an array of `shape` between two strided layouts. The strides are in elements.
void copy_strided(const std::byte* from, const Shape& from_strides, std::byte* to, const Shape& to_strides,
                  const Shape& shape, Index element_bytes);

// Copies a hyperslab of a C-order array of `shape` to `to`, contiguously and in C order.
void copy_hyperslab(const std::byte* from, const Shape& shape, const Hyperslab& slab, Index element_bytes,
                    std::byte* to);

// Does the same for an array of stored numbers with these strides, which it widens to type.dtype().
void widen_hyperslab(const std::byte* from, const StoredType& type, Shape strides, const Hyperslab& slab,
                     std::byte* to);

}  // namespace miniapp::io
