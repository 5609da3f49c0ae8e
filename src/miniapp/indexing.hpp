// Index arithmetic to call inside your own kernels, or on the host.
#pragma once

#include <Kokkos_Core.hpp>
#include <type_traits>

#include "miniapp/types.hpp"

namespace miniapp {

// What boundary_index() returns for a cell that has no counterpart in the array.
inline constexpr Index outside = -1;

// Returns the subscript of the cell whose value cell i has, on an axis of n cells. That is i itself if it lies inside.
// Beyond a `constant`, `valid` or `one_sided` boundary, it is `outside`.
KOKKOS_INLINE_FUNCTION constexpr Index boundary_index(Index i, Index n, Boundary boundary) {
  if (i >= 0 && i < n) return i;
  if (boundary >= Boundary::constant || n < 1) return outside;
  if (boundary == Boundary::nearest || n == 1) return i < 0 ? 0 : n - 1;
  const Index period = boundary == Boundary::periodic ? n : boundary == Boundary::reflect ? 2 * n : 2 * n - 2;
  if (i < -period || i >= 2 * period) i %= period;
  i += i < 0 ? period : i >= period ? -period : 0;
  return i < n ? i : period - i - (boundary == Boundary::reflect ? 1 : 0);
}

// The flat indices and the subscripts of an array. The members are the options of the stages ravel and unravel.
template <std::size_t Rank>
struct IndexSpace {
  using Subscripts = Kokkos::Array<Index, Rank>;

  Subscripts shape;
  Order order;
  Index base;        // The first flat index.
  Subscripts lower;  // The first subscript of each axis.

  // Every axis starts at `first`, as the flat indices do.
  KOKKOS_FUNCTION explicit IndexSpace(const Subscripts& extents, Order layout = Order::c, Index first = 0)
      : shape(extents), order(layout), base(first), lower() {
    for (std::size_t a = 0; a < Rank; ++a) lower[a] = first;
  }
};

// Returns the flat index of one subscript for each axis. It aborts if a subscript is out of range.
template <std::size_t Rank, class... Integers>
KOKKOS_INLINE_FUNCTION Index ravel(const IndexSpace<Rank>& space, Integers... subscripts) {
  static_assert((std::is_integral_v<Integers> && ...), "miniapp::ravel: the subscripts must be integers");
  static_assert(sizeof...(Integers) == Rank, "miniapp::ravel: there must be one subscript for each axis");
  const Index given[] = {static_cast<Index>(subscripts)...};
  Index flat = 0;
  for (std::size_t step = 0; step < Rank; ++step) {
    const std::size_t a = space.order == Order::c ? step : Rank - 1 - step;
    const Index i = given[a] - space.lower[a];
    if (i < 0 || i >= space.shape[a]) Kokkos::abort("miniapp::ravel: a subscript is out of range");
    flat = flat * space.shape[a] + i;
  }
  return flat + space.base;
}

// Returns the subscripts of a flat index. It aborts if the index is out of range.
template <std::size_t Rank, class Integer>
KOKKOS_INLINE_FUNCTION Kokkos::Array<Index, Rank> unravel(const IndexSpace<Rank>& space, Integer flat) {
  static_assert(std::is_integral_v<Integer>, "miniapp::unravel: the index must be an integer, since floats round it");
  Kokkos::Array<Index, Rank> subscripts{};
  Index rest = static_cast<Index>(flat) - space.base;
  bool is_inside = rest >= 0;
  for (std::size_t step = 0; step < Rank; ++step) {
    const std::size_t a = space.order == Order::c ? Rank - 1 - step : step;
    is_inside = is_inside && space.shape[a] > 0;
    if (!is_inside) break;
    subscripts[a] = rest % space.shape[a] + space.lower[a];
    rest /= space.shape[a];
  }
  if (!is_inside || rest != 0) Kokkos::abort("miniapp::unravel: the index is out of range");
  return subscripts;
}

}  // namespace miniapp
