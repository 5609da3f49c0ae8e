// Medians by cell: the values are grouped by a counting sort, and then each group's middle is selected.
#include <algorithm>

#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {
namespace {

using Key = std::uint64_t;
using Cursor = unsigned long long;  // The integer type that every backend adds atomically in hardware.

constexpr Key sign_bit = Key{1} << 63U;

// Unsigned integers in the order of the numbers they stand for.
KOKKOS_INLINE_FUNCTION Key key_of(double x) {
  const auto bits = reinterpret<Key>(x);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

KOKKOS_INLINE_FUNCTION double number_of(Key key) {
  return reinterpret<double>((key & sign_bit) != 0 ? key & ~sign_bit : ~key);
}

// As numpy.median, given ranked(r), the key that r others precede.
template <class Ranked>
KOKKOS_INLINE_FUNCTION double median_of(Index n, const Ranked& ranked) {
  if (n == 0) return not_a_number;
  const double upper = number_of(ranked(n / 2));
  return n % 2 == 1 ? upper : (number_of(ranked(n / 2 - 1)) + upper) / 2;
}

// Finds each ranked key a bit at a time, from count_below(key). It moves nothing and has no bad case.
template <class CountBelow>
KOKKOS_INLINE_FUNCTION double median_by_counting(Index n, const CountBelow& count_below) {
  return median_of(n, [&](Index rank) {
    Key key = 0;
    for (Key bit = sign_bit; bit != 0; bit >>= 1U) {
      if (count_below(key | bit) <= rank) key |= bit;
    }
    return key;
  });
}

struct Groups {
  View<Key*> keys;
  View<Cursor*> ends;  // Of each cell's keys.

  KOKKOS_INLINE_FUNCTION Index begin(Index cell) const { return cell == 0 ? 0 : end(cell - 1); }
  KOKKOS_INLINE_FUNCTION Index end(Index cell) const { return static_cast<Index>(ends(cell)); }
  KOKKOS_INLINE_FUNCTION Index size(Index cell) const { return end(cell) - begin(cell); }
};

void sort_into(const Groups& groups, const Points& points, const View<double***>& records) {
  device::scan(
      "miniapp::bin::offsets", device::extent(records, 1), KOKKOS_LAMBDA(Index cell, Index & before, bool final) {
        if (final) groups.ends(cell) = static_cast<Cursor>(before);
        before += static_cast<Index>(records(0, cell, Fields::count));
      });
  device::for_each(
      "miniapp::bin::group", points.count, KOKKOS_LAMBDA(Index i) {
        if (points.cells(i) == no_cell) return;
        groups.keys(Kokkos::atomic_fetch_add(&groups.ends(points.cells(i)), Cursor{1})) = key_of(points.value_of(i));
      });
}

// A thread for each cell of at most `most` points.
void select_by_threads(const Groups& groups, const Medians& medians, Index most) {
  device::for_each(
      "miniapp::bin::median", device::extent(medians, 0), KOKKOS_LAMBDA(Index cell) {
        if (groups.size(cell) > most) return;
        medians(cell) = median_by_counting(groups.size(cell), [&](Key key) {
          Index below = 0;
          for (Index i = groups.begin(cell); i < groups.end(cell); ++i) below += groups.keys(i) < key ? 1 : 0;
          return below;
        });
      });
}

// A team for each of the other cells. It adds up through scratch, because one reduction of Kokkos 3.4 over a CUDA team
// can overwrite the result of the one before while threads still read it.
void select_by_teams(const Groups& groups, const Medians& medians, Index more_than) {
  using Total = device::Scratch<Cursor[1]>;
  device::for_each_team<128>(
      "miniapp::bin::team_median", device::extent(medians, 0), Total::shmem_size(),
      KOKKOS_LAMBDA(const device::Team& team, Index cell) {
        if (groups.size(cell) <= more_than) return;
        const Total total(team.team_scratch(0));
        const double median = median_by_counting(groups.size(cell), [&](Key key) {
          Cursor below = 0;
          for (Index i = groups.begin(cell) + team.team_rank(); i < groups.end(cell); i += team.team_size()) {
            below += groups.keys(i) < key ? 1 : 0;
          }
          device::barrier(team);
          if (team.team_rank() == 0) total(0) = 0;
          device::barrier(team);
          Kokkos::atomic_add(&total(0), below);
          device::barrier(team);
          return static_cast<Index>(total(0));
        });
        if (team.team_rank() == 0) medians(cell) = median;
      });
}

#ifndef MINIAPP_BACKEND_CUDA
void select_on_cpu(const Groups& groups, const Medians& medians) {
  device::for_each("miniapp::bin::nth_element", device::extent(medians, 0), [&](Index cell) {
    Key* keys = groups.keys.data() + groups.begin(cell);
    medians(cell) = median_of(groups.size(cell), [&](Index rank) {
      std::nth_element(keys, keys + rank, keys + groups.size(cell));
      return keys[rank];
    });
  });
}
#endif

}  // namespace

void find_medians(const Points& points, const View<double***>& records, const Medians& medians, Variant variant) {
  const Array keys = device::temporary(DType::int64, {points.count});
  const Array ends = device::temporary(DType::int64, {device::extent(medians, 0)});
  const Groups groups{device::view<Key*>(keys, points.count), device::view<Cursor*>(ends, device::extent(medians, 0))};
  sort_into(groups, points, records);
  if (variant == Variant::plain) {
    select_by_threads(groups, medians, points.count);
  } else if (variant == Variant::gpu) {
    constexpr Index few = 128;
    select_by_threads(groups, medians, few);
    select_by_teams(groups, medians, few);
  } else {
#ifndef MINIAPP_BACKEND_CUDA
    select_on_cpu(groups, medians);
#endif
  }
}

Index median_workspace_bytes(Index points, Index cells) { return (points + cells) * Index{sizeof(Key)}; }

}  // namespace miniapp::kernels::binning
