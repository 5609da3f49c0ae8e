// Computes only the counts, on a GPU. An atomic addition is about twenty times cheaper in scratch memory than in the L2
// cache, but scratch memory holds the counters of only one bucket of cells. So for a larger grid, each tile of points
// is first sorted by bucket with a counting sort, which stores 16 bits for each point. If a grid has so many buckets
// that a tile would have almost no points in each, it is counted directly in global memory.
#include <algorithm>
#include <vector>

#include "kernels/bin/aggregation.hpp"
#include "kernels/bin/located.hpp"
#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {
namespace {

constexpr int bucket_cells = 8192;
constexpr int max_buckets = 1024;
constexpr int count_tile_points = 4096;
// This many tiles are sorted before they are counted, which bounds the memory.
constexpr Index batch_tiles = 32768;
constexpr Index points_per_task = 1 << 17;  // One team counts about this many sorted points.

using Counters = View<unsigned*>;
using TeamCounters = device::Scratch<unsigned*>;

// The cells of four points, relative to the start of their buckets. One load reads all four.
struct alignas(8) PackedCells {
  std::uint16_t cells[4];
};

// The range of a sorted tile that holds the points of one bucket.
struct alignas(4) BucketSegment {
  std::uint16_t begin;
  std::uint16_t end;
};

// Calls use(i) for this thread's elements of [0, n), in a loop with the team's size as its stride.
template <int Threads, class Use>
KOKKOS_FORCEINLINE_FUNCTION void team_stride_loop(const device::TeamMember& team, int n, const Use& use) {
  for (int i = team.team_rank(); i < n; i += device::team_size(Threads)) use(i);
}

// Calls use(slot, cell) for this thread's points of a tile, where `slot` is unique within the tile.
template <int Threads, class Use>
KOKKOS_FORCEINLINE_FUNCTION void locate_tile(const device::TeamMember& team, const Points& points, Index tile,
                                             const Use& use) {
  constexpr int num_steps = count_tile_points / ThreadPoints::count;
  MINIAPP_DO_NOT_UNROLL
  for (int step = team.team_rank(); step < num_steps; step += device::team_size(Threads)) {
    const LocatedPoints<false> located(points, ThreadPoints(tile * num_steps + step));
    MINIAPP_UNROLL
    for (int l = 0; l < ThreadPoints::count; ++l) use(l * num_steps + step, located.cells[l]);
  }
}

// Zeroes counters in scratch memory, calls count(local) to fill them, and adds them to one bucket of the grid.
template <int Threads, class Count>
KOKKOS_FORCEINLINE_FUNCTION void count_bucket(const device::TeamMember& team, const Counters& counters, Index bucket,
                                              const Count& count) {
  const Index first = bucket * bucket_cells;
  const auto cells = static_cast<int>(lesser<Index>(bucket_cells, device::extent(counters, 0) - first));
  const TeamCounters local(team.team_scratch(0), bucket_cells);
  team_stride_loop<Threads>(team, cells, [&](int cell) { local(cell) = 0; });
  device::barrier(team);
  count(local);
  device::barrier(team);
  team_stride_loop<Threads>(team, cells, [&](int cell) {
    if (local(cell) != 0) Kokkos::atomic_add(&counters(first + cell), local(cell));
  });
}

struct CountOneBucket {
  static constexpr int threads = 256;
  Points points;
  TileRanges ranges;
  Counters counters;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    count_bucket<threads>(team, counters, 0, [&](const TeamCounters& local) {
      for (Index tile = ranges.begin(number); tile < ranges.end(number); ++tile) {
        locate_tile<threads>(team, points, tile, [&](int /*slot*/, Index cell) {
          if (cell != no_cell) Kokkos::atomic_add(&local(cell), 1U);
        });
      }
    });
  }
};

struct CountInGlobalMemory {
  static constexpr int threads = 256;
  Points points;
  TileRanges ranges;
  Counters counters;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    AggregatedAtomic<unsigned> aggregated;
    for (Index tile = ranges.begin(number); tile < ranges.end(number); ++tile) {
      locate_tile<threads>(team, points, tile, [&](int /*slot*/, Index cell) {
        if (cell != no_cell) aggregated.add(counters(cell), 1);
      });
    }
    aggregated.flush();
  }
};

struct SortedTiles {
  View<PackedCells * [count_tile_points / 4]> packed;
  View<BucketSegment**> segments;  // The shape is tiles x buckets.
};

struct SortTile {
  static constexpr int threads = 256;
  using Cells = device::Scratch<int[count_tile_points]>;
  using PackedTile = device::Scratch<PackedCells[count_tile_points / 4]>;
  static std::size_t scratch_bytes(Index buckets) {
    return Cells::shmem_size() + PackedTile::shmem_size() + TeamCounters::shmem_size(to_size(buckets + 1));
  }

  Points points;
  Index first_tile;
  SortedTiles sorted;
  Counters totals;  // The number of points in each bucket, over all tiles of the batch.

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index tile) const {
    const auto buckets = static_cast<int>(totals.extent(0));
    const Cells cells(team.team_scratch(0));
    const PackedTile packed(team.team_scratch(0));
    // Each bucket's entry holds first its size, and later its next free slot. The last entry is the first slot that no
    // bucket has reserved yet.
    const TeamCounters cursors(team.team_scratch(0), static_cast<std::size_t>(buckets) + 1);
    team_stride_loop<threads>(team, buckets + 1, [&](int bucket) { cursors(bucket) = 0; });
    device::barrier(team);

    locate_tile<threads>(team, points, first_tile + tile, [&](int slot, Index cell) {
      cells(slot) = static_cast<int>(cell);
      if (cell != no_cell) Kokkos::atomic_add(&cursors(static_cast<unsigned>(cell) / bucket_cells), 1U);
    });
    device::barrier(team);

    team_stride_loop<threads>(team, buckets, [&](int bucket) {
      const unsigned size = cursors(bucket);
      const unsigned begin = cursors(bucket) = Kokkos::atomic_fetch_add(&cursors(buckets), size);
      sorted.segments(tile, bucket) = {static_cast<std::uint16_t>(begin), static_cast<std::uint16_t>(begin + size)};
      if (size != 0) Kokkos::atomic_add(&totals(bucket), size);
    });
    device::barrier(team);

    team_stride_loop<threads>(team, count_tile_points, [&](int slot) {
      if (cells(slot) == no_cell) return;
      const auto cell = static_cast<unsigned>(cells(slot));
      const unsigned to = Kokkos::atomic_fetch_add(&cursors(cell / bucket_cells), 1U);
      packed(to / 4).cells[to % 4] = static_cast<std::uint16_t>(cell % bucket_cells);
    });
    device::barrier(team);
    team_stride_loop<threads>(team, count_tile_points / 4, [&](int i) { sorted.packed(tile, i) = packed(i); });
  }
};

// The work of one team, which is to count one bucket's segments in the tiles [begin, end).
struct BucketTask {
  int bucket;
  int begin;
  int end;
};

struct CountSortedTiles {
  static constexpr int threads = 256;
  static constexpr int group_size = 8;  // A group of this many threads counts one segment.
  static constexpr int in_flight = 4;   // A group has the loads of this many segments in flight.
  static constexpr int num_groups = threads / group_size;

  SortedTiles sorted;
  View<const BucketTask*> tasks;
  Counters counters;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const BucketTask task = tasks(number);
    count_bucket<threads>(team, counters, task.bucket, [&](const TeamCounters& local) {
      team_stride_loop<threads>(team, threads, [&](int thread) {
        for (int tile = task.begin + thread / group_size; tile < task.end; tile += num_groups * in_flight) {
          count_segments(task, tile, thread % group_size, local);
        }
      });
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void count_segments(BucketTask task, int first_tile, int lane,
                                                  const TeamCounters& local) const {
    BucketSegment segments[in_flight] = {};
    PackedCells packed[in_flight] = {};
    MINIAPP_UNROLL
    for (int s = 0; s < in_flight; ++s) {
      if (first_tile + s * num_groups < task.end)
        segments[s] = sorted.segments(first_tile + s * num_groups, task.bucket);
    }
    MINIAPP_UNROLL
    for (int s = 0; s < in_flight; ++s) {
      const int i = segments[s].begin / 4 + lane;
      if (4 * i < segments[s].end) packed[s] = sorted.packed(first_tile + s * num_groups, i);
    }
    MINIAPP_UNROLL
    for (int s = 0; s < in_flight; ++s) {
      const int begin = segments[s].begin;
      const int end = segments[s].end;
      for (int i = begin / 4 + lane; 4 * i < end; i += group_size) {
        const PackedCells loaded = packed[s];
        if (4 * (i + group_size) < end) packed[s] = sorted.packed(first_tile + s * num_groups, i + group_size);
        MINIAPP_UNROLL
        for (int k = 0; k < 4; ++k) {
          if (4 * i + k >= begin && 4 * i + k < end) Kokkos::atomic_add(&local(loaded.cells[k]), 1U);
        }
      }
    }
  }
};

// Buckets with more points get more teams. Teams that read the same tiles are launched next to each other, so that they
// share those tiles in the cache.
std::vector<BucketTask> make_tasks(const std::vector<unsigned>& totals, Index tiles) {
  std::vector<BucketTask> tasks;
  for (std::size_t bucket = 0; bucket < totals.size(); ++bucket) {
    const Index teams = device::ceil_div(totals[bucket], points_per_task);
    const auto start = [&](Index team) { return static_cast<int>(tiles * team / teams); };
    for (Index team = 0; team < teams; ++team)
      tasks.push_back({static_cast<int>(bucket), start(team), start(team + 1)});
  }
  std::stable_sort(tasks.begin(), tasks.end(), [](BucketTask a, BucketTask b) { return a.begin < b.begin; });
  return tasks;
}

Index max_tasks(Index buckets, Index tiles) { return buckets + tiles * count_tile_points / points_per_task; }

void count_by_sorting(const Executor& exec, const Points& points, Index buckets, const Counters& counters) {
  const Index all_tiles = device::ceil_div(points.count, count_tile_points);
  const Index batch_size = std::min(all_tiles, batch_tiles);
  const Array packed = device::temporary(exec, DType::int64, {batch_size, count_tile_points / 4});
  const Array segments = device::temporary(exec, DType::int32, {batch_size, buckets});
  const Array totals = device::temporary(exec, DType::int32, {buckets});
  const SortedTiles sorted{device::view<PackedCells * [count_tile_points / 4]>(packed, batch_size),
                           device::view<BucketSegment**>(segments, batch_size, buckets)};
  const Array task_buffer =
      device::temporary(exec, DType::boolean, {max_tasks(buckets, batch_size) * Index{sizeof(BucketTask)}});
  std::vector<unsigned> totals_on_host(to_size(buckets));
  for (Index first = 0; first < all_tiles; first += batch_size) {
    const Index tiles = std::min(batch_size, all_tiles - first);
    device::fill_bytes(exec, *totals.buffer, 0);
    device::for_each_team<SortTile::threads, 4>(
        exec, "miniapp::bin::sort_tiles", tiles, SortTile::scratch_bytes(buckets),
        SortTile{points, first, sorted, device::view<unsigned*>(totals, buckets)});
    device::copy_to_host(exec, totals, totals_on_host.data());
    const std::vector<BucketTask> tasks = make_tasks(totals_on_host, tiles);
    device::copy_to_device(exec, tasks.data(), task_buffer.prefix_view({length(tasks) * Index{sizeof(BucketTask)}}));
    device::for_each_team<CountSortedTiles::threads, 4>(
        exec, "miniapp::bin::count_sorted", length(tasks), TeamCounters::shmem_size(bucket_cells),
        CountSortedTiles{sorted, device::view<const BucketTask*>(task_buffer, length(tasks)), counters});
  }
}

Index buckets_of(Index cells) { return device::ceil_div(cells, bucket_cells); }
bool needs_sorting(Index cells) { return buckets_of(cells) > 1 && buckets_of(cells) <= max_buckets; }

}  // namespace

void count_on_gpu(const Executor& exec, const Points& points, const View<double**>& counts) {
  const Index cells = device::extent(counts, 0);
  const Array buffer = device::temporary(exec, DType::int32, {cells});
  device::fill_bytes(exec, *buffer.buffer, 0);
  const Counters counters = device::view<unsigned*>(buffer, cells);
  const TileRanges ranges(points.count, count_tile_points);
  if (needs_sorting(cells)) {
    count_by_sorting(exec, points, buckets_of(cells), counters);
  } else if (cells <= bucket_cells) {
    device::for_each_team<CountOneBucket::threads, 4>(exec, "miniapp::bin::count_in_scratch", ranges.teams(),
                                                      TeamCounters::shmem_size(bucket_cells),
                                                      CountOneBucket{points, ranges, counters});
  } else {
    device::for_each_team<CountInGlobalMemory::threads, 4>(exec, "miniapp::bin::count", ranges.teams(), 0,
                                                           CountInGlobalMemory{points, ranges, counters});
  }
  device::for_each(
      exec, "miniapp::bin::merge", cells, KOKKOS_LAMBDA(Index cell) { counts(cell, 0) += counters(cell); });
}

Index gpu_count_workspace_bytes(Index points, Index cells) {
  if (!needs_sorting(cells)) return 4 * cells;
  const Index tiles = std::min(device::ceil_div(points, count_tile_points), batch_tiles);
  const Index buckets = buckets_of(cells);
  return 4 * cells + 2 * tiles * count_tile_points + 4 * (tiles + 1) * buckets +
         max_tasks(buckets, tiles) * Index{sizeof(BucketTask)};
}

}  // namespace miniapp::kernels::binning
