// Gives the tests' arrays to the library as Views, and to a deck as inputs.
#pragma once

#include <algorithm>
#include <numeric>

#include "device/memory.hpp"
#include "miniapp/miniapp.hpp"
#include "ops/support/contiguous.hpp"
#include "support/support.hpp"

namespace miniapp::test {

template <class T, int Rank>
struct Pointers {
  using type = typename Pointers<T*, Rank - 1>::type;
};
template <class T>
struct Pointers<T, 0> {
  using type = T;
};

template <int Rank, class T = double>
auto as_view(const Array& array) {
  Kokkos::LayoutStride layout;
  for (std::size_t a = 0; a < array.rank(); ++a) {
    layout.dimension[a] = to_size(array.shape[a]);
    layout.stride[a] = to_size(array.strides[a]);
  }
  using View = Kokkos::View<typename Pointers<T, Rank>::type, Kokkos::LayoutStride, ExecutionSpace::memory_space>;
  return View(static_cast<T*>(array.data()), layout);
}

inline Numbers values_of(const Array& array) {
  Kokkos::fence();
  return download(ops::as_contiguous(executor(), array, array.dtype, Variant::plain));
}

enum class Layout { right, left, shuffled, with_gaps };

// Returns an array whose axes lie in memory in the order of `layout`. Its values are random, as are those in any gaps.
inline Array random_array(Random& random, Layout layout, DType dtype, const Shape& shape, double nan_fraction = 0) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (layout == Layout::right) std::reverse(order.begin(), order.end());
  for (std::size_t a = 0; layout > Layout::left && a < order.size(); ++a)
    std::swap(order[a], order[to_size(random.between(0, static_cast<Index>(a)))]);
  Array array = Array::make(dtype, shape);
  Index span = 1;
  for (const std::size_t a : order) {
    array.strides[a] = span += layout == Layout::with_gaps ? 1 : 0;
    span *= shape[a];
  }
  array.buffer = upload(random.numbers(span, dtype, nan_fraction), dtype, {span}).buffer;
  executor().fence();
  return array;
}

}  // namespace miniapp::test
