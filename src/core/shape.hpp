// Extents and strides, always in 64 bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace miniapp {

using Index = std::int64_t;
using Shape = std::vector<Index>;

inline constexpr int max_rank = 8;

// A container's size as a signed number, and a signed number as a container's size.
template <class Container>
Index length(const Container& container) {
  return static_cast<Index>(container.size());
}
constexpr std::size_t to_size(Index n) { return static_cast<std::size_t>(n); }

// The number of elements. Refuses a shape of more than max_rank axes, or whose size in bytes could overflow.
Index element_count(const Shape& shape);

// Strides, in elements, of an array stored in C order.
Shape c_strides(const Shape& shape);

// The subscripts of a flat C-order position.
Shape unravel(Index flat, const Shape& shape);

// As Python prints it: "(3, 4)", "(5,)", "()".
std::string describe(const Shape& shape);

}  // namespace miniapp
