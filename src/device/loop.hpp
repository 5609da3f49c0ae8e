// The one place that builds execution policies. Bodies take 64-bit subscripts, slowest axis first.
#pragma once

#include <algorithm>
#include <array>

#include "core/shape.hpp"
#include "device/kokkos.hpp"

namespace miniapp::device {

KOKKOS_INLINE_FUNCTION constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

inline Index power_of_two_covering(Index n, Index most) {
  Index result = 1;
  while (result < n && result < most) result *= 2;
  return result;
}

namespace detail {

using Point = std::array<Index, 3>;

template <Kokkos::Iterate Order, class... Traits>
using Policy = Kokkos::MDRangePolicy<Space, Kokkos::Rank<3, Order, Order>, Kokkos::IndexType<Index>, Traits...>;

inline constexpr Index gpu_block = 256;

// CUDA puts a policy's first subscript on neighbouring threads, and the last axis is the one that must coalesce.
template <class Body>
struct Reversed {
  Body body;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index k, Index j, Index i) const { body(i, j, k); }
};

template <class Body>
struct LastTwo {
  Body body;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index /*unused*/, Index j, Index k) const { body(j, k); }
};

template <class Body>
struct LastOne {
  Body body;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index /*unused*/, Index /*unused*/, Index k) const { body(k); }
};

// Blocks of 256 threads, as long in the last axis as wastes few of them.
inline Point gpu_tile(const Point& n) {
  const Index last = power_of_two_covering(n[2], n[1] > 1 ? 64 : gpu_block);
  const Index middle = power_of_two_covering(n[1], gpu_block / last);
  return {power_of_two_covering(n[0], std::min<Index>(64, gpu_block / last / middle)), middle, last};
}

template <int Resident, class Body>
void launch_on_gpu(const char* label, const Point& n, const Body& body) {
  using Range = Policy<Kokkos::Iterate::Left, Kokkos::LaunchBounds<gpu_block, Resident>>;
  const Point tile = gpu_tile(n);
  constexpr Index most_tiles = 65535;  // Of a CUDA grid in y and z.
  for (Index i = 0; i < n[0]; i += most_tiles * tile[0]) {
    for (Index j = 0; j < n[1]; j += most_tiles * tile[1]) {
      const Range range({Index{0}, j, i},
                        {n[2], std::min(n[1], j + most_tiles * tile[1]), std::min(n[0], i + most_tiles * tile[0])},
                        {tile[2], tile[1], tile[0]});
      Kokkos::parallel_for(label, range, Reversed<Body>{body});
    }
  }
}

// Tiles of up to 1024 points, and smaller where that would leave threads idle.
template <class Body>
void launch_on_host(const char* label, const Point& n, const Body& body) {
  const Index points = std::clamp<Index>(n[0] * n[1] * n[2] / (8 * concurrency()), 1, 1024);
  const Index last = std::min(n[2], points);
  const Policy<Kokkos::Iterate::Right> range({Index{0}, Index{0}, Index{0}}, {n[0], n[1], n[2]},
                                             {Index{1}, std::min(n[1], points / last), last});
  Kokkos::parallel_for(label, range, body);
}

}  // namespace detail

// Calls body(i, j, k) once for each point of the box, in parallel, through an MDRangePolicy.
// `Resident` limits a GPU kernel's registers, so that a multiprocessor has room for that many blocks of threads.
template <int Resident = 0, class Body>
void for_each(const char* label, Index ni, Index nj, Index nk, const Body& body) {
  if (ni <= 0 || nj <= 0 || nk <= 0) return;
  if constexpr (is_gpu) {
    detail::launch_on_gpu<Resident>(label, {ni, nj, nk}, body);
  } else {
    detail::launch_on_host(label, {ni, nj, nk}, body);
  }
}

template <class Body>
void for_each(const char* label, Index nj, Index nk, const Body& body) {
  for_each(label, 1, nj, nk, detail::LastTwo<Body>{body});
}

template <class Body>
void for_each(const char* label, Index n, const Body& body) {
  for_each(label, 1, 1, n, detail::LastOne<Body>{body});
}

// As for_each(), in fewer of a GPU's registers than an MDRangePolicy takes.
template <int Resident, class Body>
void for_each_thread(const char* label, Index n, const Body& body) {
  using Bounds = Kokkos::LaunchBounds<detail::gpu_block, Resident>;
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>, Bounds>(0, n), body);
}

// The elements of one GPU thread. They lie a warp's width apart, so that each load and store coalesces.
template <int Count>
struct Lanes {
  static constexpr int count = Count;
  static constexpr Index warp = 32;
  static Index threads_for(Index elements) { return ceil_div(elements, warp * Count) * warp; }

  Index first;
  KOKKOS_FORCEINLINE_FUNCTION explicit Lanes(Index thread) : first((thread & -warp) * Count + (thread & (warp - 1))) {}
  KOKKOS_FORCEINLINE_FUNCTION Index operator[](int lane) const { return first + lane * warp; }
};

// For kernels tuned for the CPU: calls body(share, begin, end) for `shares` equal runs of [0, n), in parallel.
template <class Body>
void for_each_share(const char* label, Index n, Index shares, const Body& body) {
  shares = std::min(shares, n);
  for_each(label, shares, [&](Index share) {
    const auto start = [&](Index s) { return n / shares * s + std::min(s, n % shares); };
    body(share, start(share), start(share + 1));
  });
}

// Calls body(i, partial) for i in [0, n), and joins the partial results with a Kokkos reducer.
template <class Body, class Reducer>
void reduce(const char* label, Index n, const Body& body, const Reducer& reducer) {
  Kokkos::parallel_reduce(label, Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(0, n), body, reducer);
}

// Calls body(i, sum of the terms before i, whether that is final) for i in [0, n); the body adds its own term.
template <class Body>
void scan(const char* label, Index n, const Body& body) {
  Kokkos::parallel_scan(label, Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(0, n), body);
}

using Team = Kokkos::TeamPolicy<Space>::member_type;

template <class DataType>
using Scratch = Kokkos::View<DataType, Kokkos::LayoutRight, Space::scratch_memory_space, Kokkos::MemoryUnmanaged>;

// Every GPU gives a team 48 KiB, of which Kokkos keeps a little.
inline constexpr std::size_t most_scratch_bytes = 46 << 10;

// As team.team_barrier(). That one has a memory fence in a branch never taken, and in a kernel with a fence nvcc makes
// every atomic addition wait for its answer.
KOKKOS_FORCEINLINE_FUNCTION void barrier([[maybe_unused]] const Team& team) {
#ifdef __CUDA_ARCH__
  __syncthreads();
#else
  team.team_barrier();
#endif
}

// The size of a team: as asked on a GPU, one thread on the host.
KOKKOS_INLINE_FUNCTION constexpr int team_size(int on_gpu) { return is_gpu ? on_gpu : 1; }

// Calls use(seat) for the first `seats` of a team's threads. On the host its one thread sits in each in turn.
template <int Threads, class Use>
KOKKOS_FORCEINLINE_FUNCTION void for_each_seat(const Team& team, int seats, const Use& use) {
  for (int turn = 0; turn < Threads; turn += team_size(Threads)) {
    if (turn + team.team_rank() < seats) use(turn + team.team_rank());
  }
}

namespace detail {

template <class Body>
struct NumberedTeam {
  Body body;
  Index first;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const { body(team, first + team.league_rank()); }
};

}  // namespace detail

// Calls body(team, number) for teams 0 .. count - 1, each with `scratch_bytes` of fast shared memory.
// `Resident` is as for for_each().
template <int Threads, int Resident = 0, class Body>
void for_each_team(const char* label, Index count, std::size_t scratch_bytes, const Body& body) {
  constexpr Index most_teams = Index{1} << 30;  // A league's size is an int.
  for (Index first = 0; first < count; first += most_teams) {
    Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<Threads, Resident>> teams(
        static_cast<int>(std::min(count - first, most_teams)), team_size(Threads));
    teams.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(scratch_bytes)));
    Kokkos::parallel_for(label, teams, detail::NumberedTeam<Body>{body, first});
  }
}

}  // namespace miniapp::device
