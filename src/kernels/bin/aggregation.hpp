// Helpers that reduce the cost of atomic additions to a grid on a GPU. That cost depends on the number of memory
// requests, and additions by neighbouring threads to one 32-byte sector coalesce into one request. So a team stages a
// tile of points in scratch memory, and then assigns one thread to each term of a point. Additions to the same address
// are serialised, so a thread also aggregates its consecutive additions to one address.
#pragma once

#include "device/loop.hpp"
#include "kernels/support/scalar.hpp"

namespace miniapp::kernels::binning {

// Sums consecutive terms for the same address in a register, and adds that sum atomically when the address changes. The
// caller must call flush() at the end.
template <class T>
class AggregatedAtomic {
 public:
  KOKKOS_FORCEINLINE_FUNCTION void add(T& total, T term) {
    if (&total != total_) {
      flush();
      total_ = &total;
    }
    sum_ += term;
  }

  KOKKOS_FORCEINLINE_FUNCTION void flush() {
    if (total_ != nullptr) Kokkos::atomic_add(total_, sum_);
    sum_ = 0;
  }

 private:
  T* total_ = nullptr;
  T sum_ = 0;
};

// Gives each team a range of consecutive tiles. A range is long enough to make aggregation worthwhile, but short enough
// that the teams still fill the GPU many times over.
class TileRanges {
 public:
  TileRanges(Index points, Index tile_points)
      : tiles_(device::ceil_div(points, tile_points)), tiles_per_team_(std::clamp<Index>(tiles_ / 8192, 2, 32)) {}

  Index teams() const { return device::ceil_div(tiles_, tiles_per_team_); }
  KOKKOS_FORCEINLINE_FUNCTION Index begin(Index team) const { return team * tiles_per_team_; }
  KOKKOS_FORCEINLINE_FUNCTION Index end(Index team) const { return lesser(begin(team + 1), tiles_); }

 private:
  Index tiles_;
  Index tiles_per_team_;
};

// Distributes the terms of a tile's points among `Threads` threads. If there are at least as many threads as terms,
// each thread handles the same term of all its points.
template <int Threads>
class TermDistribution {
 public:
  KOKKOS_FORCEINLINE_FUNCTION TermDistribution(int thread, int terms)
      : terms_(terms),
        points_at_once_(greater(Threads / terms, 1)),
        first_point_(thread / terms),
        first_term_(first_point_ < points_at_once_ ? thread % terms : terms) {}

  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_term(const Use& use) const {
    for (int term = first_term_; term < terms_; term += Threads) use(term);
  }

  // Calls use(point) for each point of the tile whose terms this thread helps to add.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_point(int points, const Use& use) const {
    for (int point = first_point_; point < points; point += points_at_once_) use(point);
  }

 private:
  int terms_;
  int points_at_once_;
  int first_point_;
  int first_term_;
};

// Adds the terms of a tile's points, of the shape points x terms, to the first fields of their cells in one copy of a
// grid. A negative cell is skipped. It starts and ends with a barrier.
template <int Threads, class Cells, class Terms>
KOKKOS_FORCEINLINE_FUNCTION void add_staged_terms(const device::TeamMember& team, const Cells& cells,
                                                  const Terms& terms, int fields, const View<double***>& records,
                                                  Index copy, AggregatedAtomic<double>& aggregated) {
  const TermDistribution<Threads> assigned(team.team_rank(), fields);
  const Index width = device::extent(records, 2);
  device::barrier(team);
  assigned.for_each_term([&](int field) {
    const View<double*> totals =
        device::vector_at(&records(copy, 0, field), device::extent(records, 1) * width - field);
    assigned.for_each_point(static_cast<int>(cells.extent(0)), [&](int point) {
      if (cells(point) >= 0) aggregated.add(totals(cells(point) * width), terms(point, field));
    });
  });
  device::barrier(team);
}

}  // namespace miniapp::kernels::binning
