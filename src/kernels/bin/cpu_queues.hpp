// Scattered points would each wait for several lines and pages of a large grid. So they queue by their part of it, and
// a full queue is served while that part is in the cache. For the CPU.
#pragma once

#include <array>
#include <utility>

#include "kernels/bin/sorting.hpp"
#include "kernels/cloud/cpu_block.hpp"
#include "kernels/prefetch.hpp"

namespace miniapp::kernels::clouds {

// A record has the corner of a cloud, its fraction on each axis, and then the caller's load.
template <int Width, int Rank>
class Queues {
 public:
  // `room` has the shape that `sorting` gives, and `grid` a row for each cell.
  Queues(const Sorting& sorting, const Array& room, Index thread, const Rulers& rulers,
         const View<const double**>& grid)
      : sorting_(sorting),
        records_(
            Kokkos::subview(device::view<double****>(room, room.shape[0], room.shape[1], room.shape[2], room.shape[3]),
                            thread, Kokkos::ALL, Kokkos::ALL, Kokkos::ALL)),
        grid_(grid),
        strides_(strides_of<Rank>(rulers, device::extent(grid, 1))) {}

  // Queues point i of the block, which has a corner, with load(entry). May call serve(cloud, its load) for
  // earlier points too.
  template <class Load, class Serve>
  KOKKOS_FORCEINLINE_FUNCTION void push(const Block<Width, Rank>& block, Index i, const Load& load,
                                        const Serve& serve) {
    const Index queue = static_cast<Index>(block.corner(i)) >> sorting_.shift;
    const Index place = lengths_[to_size(queue)]++;
    const auto record = device::vector_at(&records_(queue, place, 0), 5 * sorting_.width);
    __builtin_prefetch(&record(4 * sorting_.width), 1);
    record(0) = block.corner(i);
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) record(1 + a) = block.fraction(a, i);
    for (Index entry = 1 + Rank; entry < sorting_.width; ++entry) record(entry) = load(entry - 1 - Rank);
    if (place + 1 == sorting_.capacity) drain(queue, serve);
  }

  template <class Serve>
  void finish(const Serve& serve) {
    for (Index queue = 0; queue < sorting_.queues; ++queue) drain(queue, serve);
  }

 private:
  template <class Serve>
  __attribute__((noinline, flatten)) void drain(Index queue, const Serve& shared) {
    constexpr Index ahead = 32;
    const Serve serve = shared;
    const Index n = std::exchange(lengths_[to_size(queue)], 0);
    const Index width = sorting_.width;
    const auto records = device::vector_at<const double>(&records_(queue, 0, 0), n * width);
    const auto cloud = [&, length = device::extent(grid_, 1), strides = strides_](Index i) {
      return InnerCloud<Width, Rank>{static_cast<Index>(records(i * width)) * length, strides, &records(i * width + 1),
                                     1};
    };
    const double* const grid = grid_.data();
    const Index prefetched = sorting_.queues > 1 ? n - ahead : 0;
    for (Index i = 0; i < n; ++i) {
      prefetch(records.data() + i * width + 256);
      if (i < prefetched)
        cloud(i + ahead).template for_each_cell<Rank - 1>([&](Share row) { prefetch(grid + row.at); });
      serve(cloud(i), records.data() + i * width + 1 + Rank);
    }
  }

  Sorting sorting_;
  View<double***> records_;
  View<const double**> grid_;
  Strides<Rank> strides_;
  std::array<Index, Sorting::most_queues> lengths_{};
};

}  // namespace miniapp::kernels::clouds
