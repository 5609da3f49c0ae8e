// Turns a flat index into subscripts, and subscripts into memory offsets. Kernels do this only through this header.
#pragma once

#include <algorithm>

#include "core/shape.hpp"
#include "device/kokkos.hpp"

namespace miniapp::kernels {

// Removes the last axis, of length `extent`, from a flat C-order index, and returns the subscript on that axis.
KOKKOS_FORCEINLINE_FUNCTION Index pop_subscript(Index& flat, Index extent) {
  const Index rest = flat / extent;
  const Index subscript = flat - rest * extent;
  flat = rest;
  return subscript;
}

// An offset or a stride for each of N arrays.
template <int N>
struct Offsets {
  Index of[std::size_t{N}] = {};

  KOKKOS_FORCEINLINE_FUNCTION Index operator[](int array) const { return of[array]; }
};

// Maps the flat C-order index of a box to an offset in each of N arrays, which have their own strides. Adjacent axes
// are merged if one stride spans both in every array. Few axes usually remain, and a single axis needs no division.
template <int N>
class StridedIndexer {
 public:
  // Adds an axis that is slower than all existing ones.
  void prepend(Index extent, const Offsets<N>& strides) {
    if (extent == 1) return;
    const int last = rank_ - 1;
    bool is_mergeable = true;
    for (int n = 0; n < N; ++n) is_mergeable = is_mergeable && strides[n] == strides_[last][n] * extents_[last];
    if (extents_[last] == 1) {
      extents_[last] = extent;
      strides_[last] = strides;
    } else if (is_mergeable) {
      extents_[last] *= extent;
    } else {
      extents_[rank_] = extent;
      strides_[rank_++] = strides;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION int rank() const { return rank_; }

  KOKKOS_FORCEINLINE_FUNCTION Index size() const {
    Index size = 1;
    for (int a = 0; a < rank_; ++a) size *= extents_[a];
    return size;
  }

  Index outer_extent() const { return extents_[rank_ - 1]; }

  // The extent and the strides of the last axis.
  KOKKOS_FORCEINLINE_FUNCTION Index inner_extent() const { return extents_[0]; }
  KOKKOS_FORCEINLINE_FUNCTION const Offsets<N>& inner_strides() const { return strides_[0]; }

  // Returns the indexer of all axes but the last.
  StridedIndexer rows() const {
    StridedIndexer result;
    for (int a = 1; a < rank_; ++a) result.prepend(extents_[a], strides_[a]);
    return result;
  }

  KOKKOS_FORCEINLINE_FUNCTION Offsets<N> operator()(Index flat) const {
    Offsets<N> at;
    MINIAPP_DO_NOT_UNROLL
    for (int a = 0; a < rank_ - 1; ++a) {
      const Index subscript = pop_subscript(flat, extents_[a]);
      for (int n = 0; n < N; ++n) at.of[n] += subscript * strides_[a][n];
    }
    for (int n = 0; n < N; ++n) at.of[n] += flat * strides_[rank_ - 1][n];
    return at;
  }

  // For GPU kernels. Calls use(i, origin + offset) with the first array's offset of the flat index first + i * Step,
  // for i in [0, count). It divides again only where an index leaves its plane of the last two axes, of which there
  // must be at least two.
  template <Index Step, class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_step(Index first, int count, Index origin, const Use& use) const {
    const Index columns = extents_[0];
    const int row_step = columns > Step ? 0 : static_cast<int>(unsigned{Step} / static_cast<unsigned>(columns));
    const Index column_step = Step - row_step * columns;
    const Index step = row_step * strides_[1][0] + column_step * strides_[0][0];
    const Index carry = strides_[1][0] - columns * strides_[0][0];
    for (int i = 0; i < count;) {
      Index row = first + i * Step;
      Index column = pop_subscript(row, columns);
      Index at = origin + (rank_ == 2 ? row * strides_[1][0] + column * strides_[0][0] : (*this)(first + i * Step)[0]);
      MINIAPP_DO_NOT_UNROLL
      for (Index rows_left = extents_[1] - (rank_ == 2 ? row : row % extents_[1]); rows_left > 0 && i < count; ++i) {
        use(i, at);
        const bool carries = (column += column_step) >= columns;
        column -= carries ? columns : 0;
        at += step + (carries ? carry : 0);
        rows_left -= row_step + (carries ? 1 : 0);
      }
    }
  }

  // For CPU kernels. Divides [first, first + count) into runs along the last axis, and calls use(done, offsets, n) for
  // each. A run has n elements, and `done` elements precede it.
  template <class Use>
  void for_each_run(Index first, Index count, const Use& use) const {
    for (Index done = 0; done < count;) {
      // Only the first run of each plane of the last two axes needs divisions.
      Index flat = first + done;
      Offsets<N> at = (*this)(flat);
      Index column = rank_ == 1 ? 0 : pop_subscript(flat, inner_extent());
      for (Index rows = rank_ == 1 ? 1 : extents_[1] - flat % extents_[1]; rows > 0 && done < count; --rows) {
        const Index n = rank_ == 1 ? count : std::min(count - done, inner_extent() - column);
        use(done, at, n);
        done += n;
        for (int a = 0; a < N; ++a) at.of[a] += strides_[1][a] - column * strides_[0][a];
        column = 0;
      }
    }
  }

 private:
  int rank_ = 1;
  Index extents_[max_rank] = {1};  // The last axis is stored first.
  Offsets<N> strides_[max_rank];
};

}  // namespace miniapp::kernels
