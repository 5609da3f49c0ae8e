// A grid with a record of sums in each cell. The grid is replicated, so that threads seldom or never add to the same
// address.
#pragma once

#include "kernels/bin/points.hpp"

namespace miniapp::kernels::binning {

// Returns whether each CPU thread may have a private grid of this many bytes.
bool can_privatise(const Binning& binning, Index bytes_per_thread);

// Returns the number of copies of a grid whose records have `width` doubles. On the CPU there is either one copy for
// each thread or a single copy. On a GPU the number is a power of two.
Index copies_for(const Binning& binning, Index width, Variant variant);

// Returns the workspace for adding points that each have one cell to a grid with this many copies.
Index routing_bytes(const Binning& part, Index copies, Variant variant);

struct ReplicatedGrid {
  View<double***> records;  // The shape is copies x cells x fields.

  KOKKOS_FORCEINLINE_FUNCTION Index copies() const { return device::extent(records, 0); }
  KOKKOS_FORCEINLINE_FUNCTION Index cells() const { return device::extent(records, 1); }

  // Returns the copy that a GPU thread adds to. Consecutive warps use different copies.
  KOKKOS_FORCEINLINE_FUNCTION Index copy_of(Index thread) const {
    return (thread >> device::log2_warp_size) & (copies() - 1);
  }

  // `Atomic` must be true if other threads may add to the same copy.
  template <bool Atomic>
  KOKKOS_FORCEINLINE_FUNCTION void add(Index copy, Index cell, Index field, double term) const {
    if constexpr (Atomic) {
      Kokkos::atomic_add(&records(copy, cell, field), term);
    } else {
      records(copy, cell, field) += term;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION double total(Index cell, Index field) const {
    double sum = 0;
    for (Index copy = 0; copy < copies(); ++copy) sum += records(copy, cell, field);
    return sum;
  }
};

// Views an array of the shape copies x cells x fields. An array with two axes is a single copy.
inline ReplicatedGrid grid_in(const Array& array) {
  const Shape& shape = array.shape;
  return {device::view<double***>(array, array.rank() == 2 ? 1 : shape[0], shape[array.rank() - 2], shape.back())};
}

// Owns the memory of a ReplicatedGrid, and initialises it to zero.
class ReplicatedGridStorage {
 public:
  ReplicatedGridStorage(const Executor& exec, const Binning& binning, Index width, Variant variant);
  ReplicatedGrid grid() const { return grid_in(array_); }

  static Index size_bytes(const Binning& binning, Index width, Variant variant);

  // Adds every other copy to the first, and sets those others to zero.
  void merge_copies(const Executor& exec) const;

  // Returns the first copy, in the shape cells x fields.
  Array first_copy() const { return array_.prefix_view({array_.shape[1], array_.shape[2]}); }

 private:
  Array array_;
};

// Returns the largest value of one field of the first copy.
Index max_count(const Executor& exec, const View<double***>& records, Index field);

Index count_selected(const Executor& exec, const Points& points);

// Computes the summary from the counts, which are the first field of the first copy. Its `left_out` is minus the total
// count, so adding the number of selected points completes it.
BinSummary summarise(const Executor& exec, const View<double***>& records, Variant variant);

}  // namespace miniapp::kernels::binning
