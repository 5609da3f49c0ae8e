// Extents and strides, always in 64 bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "miniapp/types.hpp"

namespace miniapp {

using Shape = std::vector<Index>;

inline constexpr int max_rank = 8;

// length() returns a container's size as a signed number, and to_size() converts a signed number to std::size_t.
template <class Container>
Index length(const Container& container) {
  return static_cast<Index>(container.size());
}
constexpr std::size_t to_size(Index n) { return static_cast<std::size_t>(n); }

// Returns the number of elements. Throws if the shape has more than max_rank axes or more than 2^53 elements, so that a
// size in bytes cannot overflow.
Index element_count(const Shape& shape);

// Returns the strides, in elements, of an array stored in C order.
Shape c_strides(const Shape& shape);

// Returns the subscripts of a flat C-order position, as numpy.unravel_index does.
Shape unravel(Index flat, const Shape& shape);

// Formats a shape as Python prints a tuple: "(3, 4)", "(5,)" or "()".
std::string describe(const Shape& shape);

}  // namespace miniapp
