// The loop helpers, which build every Kokkos execution policy. A loop body takes 64-bit indices, slowest axis first.
//
// On a GPU each body is compiled into a kernel of its own. On the host, the policies are compiled once in loop.cpp, and
// call the body through a FunctionRef for a whole tile or team at a time. That call costs little beside a tile's work,
// whereas Kokkos would otherwise inline four copies of every body and so lengthen the build.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "core/function_ref.hpp"
#include "core/shape.hpp"
#include "device/kokkos.hpp"

namespace miniapp::device {

KOKKOS_INLINE_FUNCTION constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

// Returns the size of the fewest equal parts of n that are at most `limit`.
inline Index even_share(Index n, Index limit) { return ceil_div(n, ceil_div(n, limit)); }

// The smallest power of two that is at least min(n, limit).
inline Index power_of_two_covering(Index n, Index limit) {
  Index result = 1;
  while (result < n && result < limit) result *= 2;
  return result;
}

using TeamMember = Kokkos::TeamPolicy<Space>::member_type;

namespace detail {

using Point = std::array<Index, 3>;

template <Kokkos::Iterate Order, class... Traits>
using Policy = Kokkos::MDRangePolicy<Space, Kokkos::Rank<3, Order, Order>, Kokkos::IndexType<Index>, Traits...>;

inline constexpr Index gpu_block = 256;

// On the host, one thread reduces this many terms in about the time that it takes to start the others.
inline constexpr Index max_serial_terms = 2048;

// On CUDA, neighbouring threads get consecutive values of a policy's first index. Accesses along the last axis must
// coalesce, so the indices are reversed.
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

// Chooses a thread block of up to 256 threads. It is as long in the last axis as it can be without many idle threads.
inline Point gpu_tile(const Point& n) {
  const Index last = power_of_two_covering(n[2], n[1] > 1 ? 64 : gpu_block);
  const Index middle = power_of_two_covering(n[1], gpu_block / last);
  return {power_of_two_covering(n[0], std::min<Index>(64, gpu_block / last / middle)), middle, last};
}

template <int MinBlocksPerSM, class Body>
void launch_on_gpu(const Executor& exec, const char* label, const Point& n, const Body& body) {
  using Range = Policy<Kokkos::Iterate::Left, LaunchBounds<gpu_block, MinBlocksPerSM>>;
  const Point tile = gpu_tile(n);
  constexpr Index max_tiles = 65535;  // CUDA allows this many blocks along y and along z.
  for (Index i = 0; i < n[0]; i += max_tiles * tile[0]) {
    for (Index j = 0; j < n[1]; j += max_tiles * tile[1]) {
      const Range range(space(exec), {Index{0}, j, i},
                        {n[2], std::min(n[1], j + max_tiles * tile[1]), std::min(n[0], i + max_tiles * tile[0])},
                        {tile[2], tile[1], tile[0]});
      Kokkos::parallel_for(label, range, Reversed<Body>{body});
    }
  }
}

// The points (i, j, k) with j in [j_begin, j_end) and k in [k_begin, k_end).
struct HostTile {
  Index i;
  Index j_begin;
  Index j_end;
  Index k_begin;
  Index k_end;
};

void for_each_host_tile(const Executor& exec, const char* label, const Point& n, FunctionRef<HostTile> run_tile);
void for_each_host_team(const Executor& exec, const char* label, Index count, std::size_t scratch_bytes,
                        FunctionRef<const TeamMember&, Index> body);

}  // namespace detail

// Calls body(i, j, k) once for each point of the box, in parallel, through an MDRangePolicy.
// `MinBlocksPerSM` is the launch bound of CUDA: it limits the registers so that a multiprocessor can run that many
// blocks.
template <int MinBlocksPerSM = 0, class Body>
void for_each(const Executor& exec, const char* label, Index ni, Index nj, Index nk, const Body& body) {
  if (ni <= 0 || nj <= 0 || nk <= 0) return;
  if constexpr (is_gpu) {
    detail::launch_on_gpu<MinBlocksPerSM>(exec, label, {ni, nj, nk}, body);
  } else {
    detail::for_each_host_tile(exec, label, {ni, nj, nk}, [&body](detail::HostTile tile) {
      for (Index j = tile.j_begin; j < tile.j_end; ++j) {
        for (Index k = tile.k_begin; k < tile.k_end; ++k) body(tile.i, j, k);
      }
    });
  }
}

template <class Body>
void for_each(const Executor& exec, const char* label, Index nj, Index nk, const Body& body) {
  for_each(exec, label, 1, nj, nk, detail::LastTwo<Body>{body});
}

template <class Body>
void for_each(const Executor& exec, const char* label, Index n, const Body& body) {
  for_each(exec, label, 1, 1, n, detail::LastOne<Body>{body});
}

// Calls body(i) for i in [0, n) through a RangePolicy, which needs fewer GPU registers than an MDRangePolicy.
template <int MinBlocksPerSM, class Body>
void for_each_thread(const Executor& exec, const char* label, Index n, const Body& body) {
  if constexpr (is_gpu) {
    using Bounds = LaunchBounds<detail::gpu_block, MinBlocksPerSM>;
    Kokkos::parallel_for(label, Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>, Bounds>(space(exec), 0, n), body);
  } else {
    for_each(exec, label, n, body);
  }
}

// The indices of the `Count` elements that one GPU thread handles. They are warp-striped: they lie a warp apart, so
// that each load and store of the warp coalesces.
template <int Count>
struct StripedElements {
  static constexpr int count = Count;
  static constexpr Index warp = warp_size;
  static Index threads_for(Index elements) { return ceil_div(elements, warp * Count) * warp; }

  Index first;
  KOKKOS_FORCEINLINE_FUNCTION explicit StripedElements(Index thread)
      : first((thread & -warp) * Count + (thread & (warp - 1))) {}
  KOKKOS_FORCEINLINE_FUNCTION Index operator[](int item) const { return first + item * warp; }
};

// Divides [0, n) into `parts` equal subranges, and calls body(part, begin, end) for each in parallel. CPU kernels use
// this to give each thread one contiguous range.
void for_each_subrange(const Executor& exec, const char* label, Index n, Index parts,
                       FunctionRef<Index, Index, Index> body);

// Calls body(part) for each part in parallel. `work` is any number that grows with the work of all the parts.
void for_each_part(const Executor& exec, const char* label, Index parts, Index work, FunctionRef<Index> body);

// Hands out the numbers [0, count) to CPU threads as they ask for them, which balances tasks of unequal cost.
class TaskQueue {
 public:
  explicit TaskQueue(Index count) : count_(count) {}

  // Calls run(task) until no task is left.
  template <class Run>
  void drain(const Run& run) {
    for (Index task = next_++; task < count_; task = next_++) run(task);
  }

 private:
  Index count_;
  std::atomic<Index> next_{0};
};

// Calls body(thread, queue) on each of `threads` CPU threads, which share a queue of `tasks` tasks.
void for_each_worker(const Executor& exec, const char* label, Index tasks, Index threads,
                     FunctionRef<Index, TaskQueue&> body);

// Calls body(i, partial) for i in [0, n), and joins the partial results with a Kokkos reducer.
template <class Body, class Reducer>
void reduce(const Executor& exec, const char* label, Index n, const Body& body, const Reducer& reducer) {
  if constexpr (!is_gpu) {
    if (n <= detail::max_serial_terms) {
      reducer.init(reducer.reference());
      for (Index i = 0; i < n; ++i) body(i, reducer.reference());
      return;
    }
  }
  Kokkos::parallel_reduce(label, Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space(exec), 0, n), body,
                          reducer);
}

// An exclusive prefix sum over [0, n). It calls body(i, sum, is_final), which adds term i to `sum`, as in Kokkos.
template <class Body>
void scan(const Executor& exec, const char* label, Index n, const Body& body) {
  Kokkos::parallel_scan(label, Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space(exec), 0, n), body);
}

template <class DataType>
using Scratch = Kokkos::View<DataType, Kokkos::LayoutRight, Space::scratch_memory_space, Kokkos::MemoryUnmanaged>;

// Every GPU gives a team at least 48 KiB of shared memory, of which Kokkos reserves a little.
inline constexpr std::size_t max_scratch_bytes = 46 << 10;

// A team barrier. Kokkos's own team_barrier() contains a memory fence in a branch that is never taken. In a kernel that
// contains a fence, nvcc makes every atomic addition wait for its result, which is much slower.
KOKKOS_FORCEINLINE_FUNCTION void barrier([[maybe_unused]] const TeamMember& team) {
#ifdef MINIAPP_DEVICE_CODE
  __syncthreads();
#else
  team.team_barrier();
#endif
}

// A team has the given number of threads on a GPU, and one thread on the host.
KOKKOS_INLINE_FUNCTION constexpr int team_size(int on_gpu) { return is_gpu ? on_gpu : 1; }

// Calls use(t) on thread t of the team, for t in [0, count). On the host a team has one thread, which makes all the
// calls in sequence.
template <int Threads, class Use>
KOKKOS_FORCEINLINE_FUNCTION void for_each_team_thread(const TeamMember& team, int count, const Use& use) {
  for (int first = 0; first < Threads; first += team_size(Threads)) {
    if (first + team.team_rank() < count) use(first + team.team_rank());
  }
}

namespace detail {

template <class Body>
struct NumberedTeam {
  Body body;
  Index first;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember& team) const { body(team, first + team.league_rank()); }
};

// Kokkos refuses to launch teams if a launch bound asks for more of them than a GPU's scratch memory holds. The bound
// for one team of all their threads leaves a thread as many registers, and is never refused.
template <int Threads, int MinBlocksPerSM, class Body>
void launch_teams(const Executor& exec, const char* label, Index count, int threads, std::size_t scratch_bytes,
                  const Body& body) {
  using Bounds = LaunchBounds<std::clamp(Threads * MinBlocksPerSM, Threads, 1024), std::min(MinBlocksPerSM, 1)>;
  constexpr Index max_teams = Index{1} << 30;  // Kokkos stores the league size in an int.
  for (Index first = 0; first < count; first += max_teams) {
    Kokkos::TeamPolicy<Space, Bounds> teams(space(exec), static_cast<int>(std::min(count - first, max_teams)), threads);
    teams.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(scratch_bytes)));
    Kokkos::parallel_for(label, teams, NumberedTeam<Body>{body, first});
  }
}

}  // namespace detail

// Calls body(team, number) for teams 0 .. count - 1, each with `scratch_bytes` of fast shared memory.
// `MinBlocksPerSM` has the same meaning as in for_each(). A team on a GPU may have fewer `threads` than `Threads`.
template <int Threads, int MinBlocksPerSM = 0, class Body>
void for_each_team(const Executor& exec, const char* label, Index count, std::size_t scratch_bytes, const Body& body,
                   [[maybe_unused]] int threads = Threads) {
  if constexpr (is_gpu) {
    detail::launch_teams<Threads, MinBlocksPerSM>(exec, label, count, threads, scratch_bytes, body);
  } else {
    detail::for_each_host_team(exec, label, count, scratch_bytes, body);
  }
}

}  // namespace miniapp::device
