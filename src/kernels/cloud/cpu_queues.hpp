// Scattered points would each wait for several lines and pages of a large grid. So they queue by their part of it, and
// a full queue is served while that part is in the cache. For the CPU.
#pragma once

#include <array>
#include <utility>

#include "kernels/cloud/cpu_block.hpp"
#include "kernels/cloud/sorting.hpp"

namespace miniapp::kernels::clouds {

// A record has the corner of a cloud, its fraction on each axis, and then the caller's load.
template <int Width, int Rank, class T>
class Queues {
 public:
  // A cloud that meets no edge. Its shares' positions are of the first number of each cell.
  struct Waiting {
    View<const double*> record;
    Index cell_length;
    std::array<Index, std::size_t{Rank}> strides;

    double load(Index entry) const { return record(1 + Rank + entry); }

    template <int Axes = Rank, class Use>
    KOKKOS_FORCEINLINE_FUNCTION void for_each_cell(const Use& use) const {
      double parts[std::size_t{Rank}][std::size_t{Width}];
      MINIAPP_UNROLL
      for (int a = 0; a < Rank; ++a) {
        const double offset = record(1 + a) - (Width == 3 && record(1 + a) >= 0.5 ? 1 : 0);
        MINIAPP_UNROLL
        for (int k = 0; k < Width; ++k) parts[a][k] = part_at<Width>(offset, k);
      }
      const auto along = [&](int a, int k) { return Share{k * strides[to_size(a)], parts[a][k]}; };
      clouds::for_each_cell<Width, Axes>({static_cast<Index>(record(0)) * cell_length, 1}, along, use);
    }
  };

  // `room` has the shape that `sorting` gives, and `grid` a row for each cell.
  Queues(const Sorting& sorting, const Array& room, Index thread, const Rulers& rulers, const View<const T**>& grid)
      : sorting_(sorting),
        records_(
            Kokkos::subview(device::view<double****>(room, room.shape[0], room.shape[1], room.shape[2], room.shape[3]),
                            thread, Kokkos::ALL, Kokkos::ALL, Kokkos::ALL)),
        grid_(grid) {
    for (int a = 0; a < Rank; ++a)
      strides_[to_size(a)] = static_cast<Index>(rulers(a).stride) * device::extent(grid, 1);
  }

  // Queues point i of the block, which has a corner, with load(entry). May call serve(waiting) for earlier points too.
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
  __attribute__((noinline)) void drain(Index queue, const Serve& shared) {
    constexpr Index ahead = 12;
    const Serve serve = shared;
    const Index n = std::exchange(lengths_[to_size(queue)], 0);
    const Index width = sorting_.width;
    const auto records = device::vector_at<const double>(&records_(queue, 0, 0), n * width);
    const auto grid = device::vector_at(grid_.data(), static_cast<Index>(grid_.size()));
    const auto waiting = [&, length = device::extent(grid_, 1), strides = strides_](Index i) {
      return Waiting{device::vector_at(&records(i * width), width), length, strides};
    };
    const Index prefetched = sorting_.queues > 1 ? n - ahead : 0;
    for (Index i = 0; i < n; ++i) {
      if (i < prefetched) {
        waiting(i + ahead).template for_each_cell<Rank - 1>([&](Share row) { __builtin_prefetch(&grid(row.at)); });
      }
      serve(waiting(i));
    }
  }

  Sorting sorting_;
  View<double***> records_;
  View<const T**> grid_;
  std::array<Index, std::size_t{Rank}> strides_{};
  std::array<Index, Sorting::most_queues> lengths_{};
};

}  // namespace miniapp::kernels::clouds
