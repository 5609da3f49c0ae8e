// An input array of any dtype and strides, which a kernel reads by flat index in C order.
#pragma once

#include <algorithm>

#include "device/loop.hpp"
#include "kernels/support/prefetch.hpp"
#include "kernels/support/storage.hpp"
#include "kernels/support/strided_indexer.hpp"

namespace miniapp::kernels {

// Sliced, reversed and broadcast arrays are read in place, without a contiguous copy.
class Operand : public Storage {
 public:
  Operand() = default;

  explicit Operand(const Array& array) : Storage(array) {
    for (std::size_t a = array.rank(); a-- > 0;) indexer_.prepend(array.shape[a], {{array.strides[a]}});
  }

  KOKKOS_FORCEINLINE_FUNCTION const StridedIndexer<1>& indexer() const { return indexer_; }

  // The stride of the last axis.
  KOKKOS_FORCEINLINE_FUNCTION Index stride() const { return indexer_.inner_strides()[0]; }
  KOKKOS_FORCEINLINE_FUNCTION bool is_evenly_spaced() const { return indexer_.rank() == 1; }
  bool is_contiguous() const { return is_evenly_spaced() && stride() == 1; }

  // Returns the position in the buffer of the element with this flat index.
  KOKKOS_FORCEINLINE_FUNCTION Index position(Index flat) const {
    return is_evenly_spaced() ? origin() + flat * stride() : unravelled_position(flat);
  }

  // Returns element `flat`, converted to T. The kind of T (see kind_of) must be at least that of the array.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T read(Index flat) const {
    return load<T>(position(flat));
  }

  // Reads a GPU thread's elements as doubles. A flat index beyond `last` is clamped to `last`.
  template <int Count>
  KOKKOS_FORCEINLINE_FUNCTION void read_striped(device::StripedElements<Count> items, Index last,
                                                double (&values)[Count]) const {
    Index at[Count];
    if (is_evenly_spaced() && items[Count - 1] <= last) {
      const Index first = origin() + items.first * stride();
      const Index step = device::StripedElements<Count>::warp * stride();
      MINIAPP_UNROLL
      for (int item = 0; item < Count; ++item) at[item] = first + item * step;
    } else {
      MINIAPP_UNROLL
      for (int item = 0; item < Count; ++item) at[item] = unravelled_position(lesser(items[item], last));
    }
    with_elements([&](auto stored) {
      MINIAPP_UNROLL
      for (int item = 0; item < Count; ++item) values[item] = convert<double>(stored(at[item]));
    });
  }

  // For CPU kernels. Divides the elements [first, first + count) into evenly spaced runs, and calls use(done, position,
  // stride, n) for each. A run has n elements, and `done` elements precede it.
  template <class Use>
  void for_each_run(Index first, Index count, const Use& use) const {
    indexer_.for_each_run(first, count,
                          [&](Index done, Offsets<1> at, Index n) { use(done, origin() + at[0], stride(), n); });
  }

  // For CPU kernels. Returns the elements [first, first + count) as a contiguous block of T. `stored` is this operand's
  // typed buffer. The result points into the array where possible, and otherwise the elements are copied to `buffer`.
  template <class T, class Stored>
  const T* block(const View<const Stored*>& stored, Index first, Index count, T* __restrict buffer) const {
    const auto copy_run = [&](Index done, Index at, auto stride, Index n) {
      for (Index i = 0; i < n; ++i) buffer[done + i] = convert<T>(stored(at + i * stride));
    };
    if (is_evenly_spaced() && stride() > 0 && stride() <= 8) prefetch_ahead(stored, position(first), count * stride());
    // One component of an array of 3-vectors is the usual strided operand. A known stride lets its loop vectorise.
    if constexpr (std::is_floating_point_v<Stored>) {
      if (is_evenly_spaced() && stride() == 3) {
        copy_run(0, position(first), std::integral_constant<Index, 3>(), count);
        return buffer;
      }
    }
    if (!is_contiguous()) {
      for_each_run(first, count, copy_run);
    } else if constexpr (std::is_same_v<T, Stored>) {
      return &stored(origin() + first);
    } else {
      convert_run(stored.data() + origin() + first, count, buffer);
    }
    return buffer;
  }

  // For CPU kernels. Returns the same block as doubles, of which `Size` may be read even if `count` is smaller. Loops
  // over the block can then have a length that the compiler knows.
  template <Index Size>
  __attribute__((noinline)) const double* padded_block(Index first, Index count, double* buffer) const {
    const double* result = nullptr;
    with_elements([&](auto stored) { result = block(stored, first, count, buffer); });
    if (count == Size || result == buffer) return result;
    std::copy_n(result, count, buffer);
    return buffer;
  }

  // For CPU kernels. Like block(), but returns the `count` elements first, first + step, ... It does not prefetch,
  // because these elements are likely to be in the cache.
  template <class T>
  const T* read_run(Index first, Index step, Index count, T* buffer) const {
    if (is_evenly_spaced() || first % indexer_.inner_extent() + (count - 1) * step < indexer_.inner_extent()) {
      return load_run(position(first), step * stride(), count, buffer);
    }
    for (Index i = 0; i < count; ++i) buffer[i] = read<T>(first + i * step);
    return buffer;
  }

  // For CPU kernels. Prefetches the elements [first, first + count), if they exist and are contiguous.
  void prefetch_run(Index first, Index count) const {
    if (!is_contiguous() || first + count > indexer_.inner_extent()) return;
    const Index bytes = size_bytes(dtype());
    prefetch(elements<const char>().data() + (origin() + first) * bytes, count * bytes);
  }

 private:
  MINIAPP_OUT_OF_LINE Index unravelled_position(Index flat) const { return origin() + indexer_(flat)[0]; }

  // Prefetches the block 4 KiB ahead, so that memory stays busy while the current block is processed.
  template <class Stored>
  static void prefetch_ahead(const View<Stored*>& stored, Index at, Index count) {
    constexpr Index ahead = 4096 / sizeof(Stored);
    if (at + ahead + count > device::extent(stored, 0)) return;
    prefetch(&stored(at + ahead), count);
  }

  StridedIndexer<1> indexer_;
};

}  // namespace miniapp::kernels
