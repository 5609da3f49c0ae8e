// What the kernels that select quantiles share.
#pragma once

#include "device/loop.hpp"
#include "kernels/order/ranks.hpp"

namespace miniapp::kernels::ordering {

// Returns the weight of a point before it is scaled, or infinity if that is negative.
KOKKOS_FORCEINLINE_FUNCTION double checked_weight(const WeightedPoint& point) {
  const auto weight = reinterpret<double>(point.weight);
  return weight < 0 ? double{infinity} : weight;
}

KOKKOS_FORCEINLINE_FUNCTION void scale_weight(WeightedPoint& point, double total) {
  int exponent = 0;
  std::frexp(total, &exponent);
  point.weight = is_finite(total) ? static_cast<Count>(std::ceil(std::ldexp(checked_weight(point), 61 - exponent))) : 0;
}

// What is selected, and where it goes.
template <class P>
struct Selection {
  Segments<P> segments;
  View<const double*> q;
  Storage out;
  Index segment_stride;
  Index quantile_stride;
  View<int> has_bad_weights;

  KOKKOS_FORCEINLINE_FUNCTION void store(Index segment, Index k, double value) const {
    out.store(out.origin() + segment * segment_stride + k * quantile_stride, value);
  }
};

// The part of select_quantiles() on a GPU that handles the segments whose size is in (min_size, max_size].
template <class P>
void select_by_teams(const Executor& exec, const Selection<P>& selection, Index min_size, Index max_size);

}  // namespace miniapp::kernels::ordering
