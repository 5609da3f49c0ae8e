// The medians of large windows for a GPU. A team sorts the cells of a tile once, and replaces each by its rank. The
// median of a window is then the cell whose rank is the middle one of those that lie in the window, which is found in
// one of two ways.
// - A window is a box, so its set of ranks is the intersection of one set for each axis. If those sets fit in scratch
//   memory as bit masks, a thread counts the bits that they have in common.
// - Otherwise the tile is sorted in global memory. A thread slides a window along one axis, and follows the median as
//   cells enter and leave, as in Huang's algorithm.
// A NaN gets one of the highest ranks.
#include "device/intrinsics.hpp"
#include "kernels/window/gpu_median_tile.hpp"

namespace miniapp::kernels::windows {
namespace {

constexpr int ranking_threads = 128;
constexpr int ranking_lanes = device::team_size(ranking_threads);
constexpr int min_tile_bits = 7;
constexpr int max_tile_bits = 22;

// Sorts and ranks the cells of a tile. `Keys` and `Counters` are Views in scratch or global memory.
template <class T, class Keys, class Counters>
struct TileRanks {
  Keys keys;      // One entry in nine is padding, which avoids bank conflicts.
  Counters ties;  // For each rank, how many cells of that value have been ranked. The last entry counts the NaNs.
  int cells;

  KOKKOS_FORCEINLINE_FUNCTION T& key(int rank) const { return keys(rank + (rank >> 3)); }
  KOKKOS_FORCEINLINE_FUNCTION int first_nan() const { return cells - static_cast<int>(ties(cells)); }

  // Calls use(cell, rank) for each cell, and ends with a barrier.
  template <class Starts, class Use>
  KOKKOS_FORCEINLINE_FUNCTION void rank_cells(const device::TeamMember& team, const MedianTile& tile,
                                              const Starts& starts, const Keys& values, const Use& use) const {
    if (team.team_rank() == 0) ties(cells) = 0;
    tile.for_each_cell<T>(starts, [&](int cell, T x) {
      values(cell) = x;
      key(cell) = is_nan(x) ? static_cast<T>(infinity) : x;
      ties(cell) = 0;
    });
    sort(team);
    for (int cell = team.team_rank(); cell < cells; cell += ranking_lanes) {
      const T x = values(cell);
      // The search first finds a group of eight keys, in steps that include the padding.
      int padded = 0;
      for (int half = cells / 16 * 9; half >= 9; half >>= 1) padded += keys(padded + half - 2) < x ? half : 0;
      int within = 0;
      MINIAPP_UNROLL
      for (int half = 4; half > 0; half /= 2) within += keys(padded + within + half - 1) < x ? half : 0;
      const int below = static_cast<int>(to_unsigned(padded) / 9 * 8) + within;
      const auto earlier = static_cast<int>(Kokkos::atomic_fetch_add(&ties(is_nan(x) ? cells : below), 1U));
      use(cell, is_nan(x) ? cells - 1 - earlier : below + earlier);
    }
    device::barrier(team);
  }

  // Batcher's bitonic sort. A thread takes eight keys through three of its steps at a time.
  KOKKOS_FORCEINLINE_FUNCTION void sort(const device::TeamMember& team) const {
    for (int run = 8; run <= cells; run *= 2) {
      for (int top = run / 2; top > 0; top /= 8) {
        device::barrier(team);
        const int distance = greater(top / 4, 1);
        for (int group = team.team_rank(); group < cells / 8; group += ranking_lanes) {
          const int first = (group & -distance) * 8 + (group & (distance - 1));
          // Every second run is sorted in descending order, by taking its keys in reverse.
          const int step = (first & run) == 0 ? distance : -distance;
          const int start = step > 0 ? first : first + 7 * distance;
          ValueList<T, 8> list;
          MINIAPP_UNROLL
          for (int i = 0; i < 8; ++i) list.at[i] = key(start + i * step);
          list = run == 8 ? sorted(list) : bitonic_merge(list);
          MINIAPP_UNROLL
          for (int i = 0; i < 8; ++i) key(start + i * step) = list.at[i];
        }
      }
    }
    device::barrier(team);
  }

  KOKKOS_FORCEINLINE_FUNCTION static ValueList<T, 8> bitonic_merge(ValueList<T, 8> list) {
    MINIAPP_UNROLL
    for (int pair = 0; pair < 12; ++pair) {
      const int distance = 4 >> pair / 4;
      const int i = (pair % 4 & -distance) + pair % 4;
      const T low = min_of(list.at[i], list.at[i + distance]);
      list.at[i + distance] = max_of(list.at[i], list.at[i + distance]);
      list.at[i] = low;
    }
    return list;
  }
};

KOKKOS_FORCEINLINE_FUNCTION std::size_t key_count(int cells) {
  const int padded = cells + cells / 8;
  return static_cast<std::size_t>(padded);
}

// 128 bits of a set of ranks.
struct alignas(16) MaskBlock {
  unsigned words[4];

  KOKKOS_FORCEINLINE_FUNCTION MaskBlock operator&(const MaskBlock& other) const {
    return {
        {words[0] & other.words[0], words[1] & other.words[1], words[2] & other.words[2], words[3] & other.words[3]}};
  }

  KOKKOS_FORCEINLINE_FUNCTION int count() const {
    using device::popcount;
    return popcount(words[0]) + popcount(words[1]) + popcount(words[2]) + popcount(words[3]);
  }

  // Returns the position of the bit that has n set bits before it.
  KOKKOS_FORCEINLINE_FUNCTION int find(int n) const {
    int position = 0;
    const auto is_past = [&](int set_bits, int width) {
      const bool passes = n >= set_bits;
      n -= passes ? set_bits : 0;
      position += passes ? width : 0;
      return passes;
    };
    const bool is_upper = is_past(device::popcount(words[0]) + device::popcount(words[1]), 64);
    unsigned word = is_upper ? words[2] : words[0];
    if (is_past(device::popcount(word), 32)) word = is_upper ? words[3] : words[1];
    MINIAPP_UNROLL
    for (int width = 16; width > 0; width /= 2) {
      if (is_past(device::popcount(word & ((1U << width) - 1)), width)) word >>= width;
    }
    return position;
  }
};

template <class T>
struct MaskedMedian {
  static constexpr int max_axes = 3;
  using Keys = device::Scratch<T*>;
  using Counters = device::Scratch<unsigned*>;
  using Masks = device::Scratch<MaskBlock**>;

  MedianTiles job;
  // The axes along which a tile has more than one cell. Each has a mask for every result on it.
  int axis_count = 0;
  TileAxis axes[max_axes];
  int first_masks[max_axes + 1] = {};

  MaskedMedian(const MovingWindow& window, const MedianTiling& tiling) : job(window, tiling) {
    for (int a = 0; a < tiling.rank; ++a) {
      if (tiling.axes[a].bits == 0) continue;
      axes[axis_count] = tiling.axes[a];
      std::fill(first_masks + axis_count + 1, std::end(first_masks), first_masks[axis_count] + tiling.axes[a].results);
      ++axis_count;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static int windows_before(const TileAxis& axis, int subscript) {
    return axis.window.stride == 1 ? subscript : subscript / axis.pitch();
  }

  // The odd length avoids bank conflicts.
  KOKKOS_FORCEINLINE_FUNCTION static std::size_t blocks_of(int cells) {
    return static_cast<std::size_t>(cells / 128 | 1);
  }

  // This is infinite if the tile has too many axes.
  static double scratch_bytes(const MedianTiling& tiling) {
    std::size_t masks = 0;
    int count = 0;
    for (int a = 0; a < tiling.rank; ++a) {
      masks += tiling.axes[a].bits > 0 ? to_size(tiling.axes[a].results) : 0;
      count += tiling.axes[a].bits > 0 ? 1 : 0;
    }
    const std::size_t bytes = Masks::shmem_size(masks, blocks_of(tiling.cells())) +
                              2 * Keys::shmem_size(key_count(tiling.cells())) +
                              Counters::shmem_size(to_size(tiling.cells() + 1)) + tile_scratch_bytes(tiling);
    return count > max_axes ? infinity : static_cast<double>(bytes);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const int cells = job.tiling.cells();
    const Masks masks(team.team_scratch(0), static_cast<std::size_t>(first_masks[max_axes]), blocks_of(cells));
    const Keys values(team.team_scratch(0), key_count(cells));
    const TileRanks<T, Keys, Counters> ranks{Keys(team.team_scratch(0), key_count(cells)),
                                             Counters(team.team_scratch(0), static_cast<std::size_t>(cells) + 1),
                                             cells};
    const MedianTile tile(team, job, MedianTile::Ranges(team.team_scratch(0)), number);
    const auto pitch = static_cast<int>(blocks_of(cells));
    MaskBlock* const all = masks.data();
    for (int i = team.team_rank(); i < first_masks[max_axes] * pitch; i += ranking_lanes) all[i] = {};

    // A cell adds its bit to the mask of the first window that has it, and subtracts it from that of the first that no
    // longer does. A running sum along the axis then completes the masks.
    const auto word = [&](int mask, int w) -> unsigned& { return all[mask * pitch + (w >> 2)].words[w & 3]; };
    ranks.rank_cells(team, tile, ScratchStarts(team.team_scratch(0), job.tiling.lines()), values,
                     [&](int cell, int rank) {
                       MINIAPP_UNROLL
                       for (int m = 0; m < max_axes; ++m) {
                         if (m == axis_count) break;
                         const TileAxis& axis = axes[m];
                         const auto add = [&](int i, unsigned bit) {
                           const int windows_begun = i < 0 ? 0 : windows_before(axis, i) + 1;
                           if (windows_begun < axis.results)
                             Kokkos::atomic_add(&word(first_masks[m] + windows_begun, rank >> 5), bit);
                         };
                         add(axis.subscript(cell) - axis.size(), 1U << (rank & 31));
                         add(axis.subscript(cell), ~0U << (rank & 31));
                       }
                     });
    for (int task = team.team_rank(); task < axis_count * cells / 32; task += ranking_lanes) {
      const int m = task >> (job.tiling.bits - 5);
      const int w = task & (cells / 32 - 1);
      unsigned running = 0;
      for (int mask = first_masks[m]; mask < first_masks[m + 1]; ++mask) word(mask, w) = running += word(mask, w);
    }

    const int first_nan = ranks.first_nan();
    const MedianTile::ResultLines lines(team.team_scratch(0), MedianTile::result_lines(job.tiling));
    tile.for_each_result(lines, [&](const MedianTile::Result& result) {
      int own[max_axes] = {};
      MINIAPP_UNROLL
      for (int m = 0; m < max_axes; ++m)
        own[m] = (first_masks[m] + windows_before(axes[m], axes[m].subscript(result.corner))) * pitch;
      const auto block = [&](int b) {
        MaskBlock common = all[own[0] + b];
        if (axis_count > 1) common = common & all[own[1] + b];
        return axis_count > 2 ? common & all[own[2] + b] : common;
      };
      int nans = 0;
      for (int b = first_nan / 128; b < cells / 128; ++b) {
        const MaskBlock common = block(b);
        MINIAPP_UNROLL
        for (int w = 0; w < 4; ++w) {
          const int numbers = first_nan - 128 * b - 32 * w;
          nans += numbers < 32 ? device::popcount(common.words[w] >> greater(numbers, 0)) : 0;
        }
      }
      tile.store<T>(result, nans, [&](Index wanted) {
        auto n = static_cast<int>(wanted);
        int b = 0;
        MaskBlock common = block(0);
        for (int count = common.count(); n >= count; count = common.count()) {
          n -= count;
          common = block(++b);
        }
        return ranks.key(128 * b + common.find(n));
      });
    });
  }
};

template <class T>
struct SlidingRankMedian {
  MedianTiles job;
  int sliding_axis;
  View<const int*> face;     // The cells that leave the tile's first window when it slides.
  View<T***> keys;           // The shape is teams x 2 x key_count().
  View<unsigned***> tables;  // The shape is teams x 3 x (cells + 1).
  View<Location**> starts;   // The shape is teams x lines.
  unsigned guards = 0;
  unsigned last_cell = 0;  // The spread number of the last cell of the first window.

  // Inserts a guard bit above each field of a cell's number, so that one subtraction compares all its subscripts.
  KOKKOS_FORCEINLINE_FUNCTION unsigned spread(int cell) const {
    unsigned bits = 0;
    for (int a = 0; a < job.tiling.rank; ++a)
      bits = bits << (job.tiling.axes[a].bits + 1) | to_unsigned(job.tiling.axes[a].subscript(cell));
    return bits;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const int cells = job.tiling.cells();
    const auto table = [&](int t) { return device::vector_at(&tables(number, t, 0), cells + 1); };
    const auto key_table = [&](int t) { return device::vector_at(&keys(number, t, 0), device::extent(keys, 2)); };
    const TileRanks<T, View<T*>, View<unsigned*>> ranks{key_table(0), table(0), cells};
    const View<unsigned*> rank_of = table(1);
    const View<unsigned*> cell_of = table(2);
    const MedianTile::Ranges ranges(team.team_scratch(0));
    const int run = (job.tiling.results + ranking_threads - 1) / ranking_threads;
    for (Index next = number; next < job.tiling.tiles; next += device::extent(keys, 0)) {
      const MedianTile tile(team, job, ranges, next);
      ranks.rank_cells(team, tile, device::vector_at(&starts(number, 0), device::extent(starts, 1)), key_table(1),
                       [&](int cell, int rank) {
                         rank_of(cell) = to_unsigned(rank);
                         cell_of(rank) = spread(cell);
                       });
      device::for_each_team_thread<ranking_threads>(team, ranking_threads, [&](int thread) {
        slide(tile, ranks, rank_of, cell_of, thread * run, lesser((thread + 1) * run, job.tiling.results));
      });
      device::barrier(team);
    }
  }

  template <class Ranks>
  KOKKOS_FORCEINLINE_FUNCTION void slide(const MedianTile& tile, const Ranks& ranks, const View<unsigned*>& rank_of,
                                         const View<unsigned*>& cell_of, int begin, int end) const {
    const TileAxis& axis = job.tiling.axes[sliding_axis];
    const int step = axis.pitch() << axis.shift;
    const auto first_nan = to_unsigned(ranks.first_nan());
    unsigned cursor = 0;
    int below = 0;  // The number of the window's cells whose rank is below the cursor.
    int nans = 0;
    for (int r = begin, previous = INT32_MIN; r < end; ++r) {
      const MedianTile::Result result = tile.result(r, sliding_axis);
      if (!result.exists) continue;
      const unsigned low = spread(result.corner);
      const auto has = [&](unsigned rank) {
        const unsigned cell = cell_of(rank);
        return (((cell | guards) - low) & (((low + last_cell) | guards) - cell) & guards) == guards ? 1 : 0;
      };
      if (result.corner == previous + step && axis.subscript(result.corner) > 0) {
        for (int k = 0; k < device::extent(face, 0); ++k) {
          const unsigned leaving = rank_of(previous + face(k));
          const unsigned entering = rank_of(previous + face(k) + (axis.size() << axis.shift));
          below += (entering < cursor ? 1 : 0) - (leaving < cursor ? 1 : 0);
          nans += (entering >= first_nan ? 1 : 0) - (leaving >= first_nan ? 1 : 0);
        }
      } else {
        below = nans = 0;
        cursor = first_nan / 2;
        for (unsigned rank = 0; rank < cursor; ++rank) below += has(rank);
        for (unsigned rank = first_nan; rank < to_unsigned(ranks.cells); ++rank) nans += has(rank);
      }
      previous = result.corner;
      tile.store<T>(result, nans, [&](Index wanted) {
        while (below > wanted) below -= has(--cursor);
        for (; below + has(cursor) <= wanted; ++cursor) below += has(cursor);
        return ranks.key(static_cast<int>(cursor));
      });
    }
  }
};

// The window slides along the axis on which the fewest of its cells leave it in a step.
int sliding_axis_of(const MedianTiling& tiling) {
  const auto overlap = [&](int a) {
    return std::min(tiling.axes[a].size() / tiling.axes[a].pitch(), tiling.axes[a].results);
  };
  int best = tiling.rank - 1;
  for (int a = best; a >= 0; --a) best = overlap(a) > overlap(best) ? a : best;
  return best;
}

// The costs estimate the instructions that a tile takes.
struct RankedPlan {
  std::optional<MedianTiling> tiling;
  bool uses_masks = false;

  explicit RankedPlan(const MovingWindow& job) {
    const auto ranking_cost = [](const MedianTiling& t) {
      return std::max(t.cells(), 8 * ranking_threads) * (100.0 + 2 * t.bits * t.bits);
    };
    const auto masked_cost = [&](const MedianTiling& t) {
      const double bytes =
          (is_single(job.median->dtype) ? MaskedMedian<float>::scratch_bytes : MaskedMedian<double>::scratch_bytes)(t);
      return bytes > device::max_scratch_bytes ? infinity : ranking_cost(t) + t.results * (150 + t.cells() / 6.0);
    };
    const auto sliding_cost = [&](const MedianTiling& t) {
      const TileAxis& axis = t.axes[sliding_axis_of(t)];
      const double face = static_cast<double>(t.window_cells) / axis.size() * axis.pitch();
      const double starts = ranking_threads + static_cast<double>(t.results) / axis.results;
      const double walk = 30 * std::sqrt(face) * t.cells() / t.window_cells;
      return 2 * ranking_cost(t) + 4 * starts * t.cells() + t.results * (150 + 12 * face + walk);
    };
    const auto total = [](const auto& cost, const MedianTiling& t) { return cost(t) * static_cast<double>(t.tiles); };
    tiling = MedianTiling::best(job.window, min_tile_bits, max_tile_bits, sliding_cost);
    const std::optional<MedianTiling> masked = MedianTiling::best(job.window, min_tile_bits, 12, masked_cost);
    uses_masks = masked && total(masked_cost, *masked) < total(sliding_cost, *tiling);
    if (uses_masks) tiling = masked;
  }

  // The teams that slide take tiles in turn, each in a workspace of its own.
  Index teams() const {
    const Index max_cells = device::is_gpu ? 1 << 24 : 1 << 16;
    return std::min(std::clamp<Index>(max_cells / tiling->cells(), 1, 2048), tiling->tiles);
  }
  Shape key_shape() const { return {teams(), 2, static_cast<Index>(key_count(tiling->cells()))}; }
  Shape table_shape() const { return {teams(), 3, tiling->cells() + 1}; }
};

template <class T>
void launch_ranked(const Executor& exec, const MovingWindow& job, const RankedPlan& plan) {
  const MedianTiling& tiling = *plan.tiling;
  if (plan.uses_masks) {
    return device::for_each_team<ranking_threads, 8>(exec, "miniapp::median::masks", tiling.tiles,
                                                     static_cast<std::size_t>(MaskedMedian<T>::scratch_bytes(tiling)),
                                                     MaskedMedian<T>(job, tiling));
  }
  const int axis = sliding_axis_of(tiling);
  const device::DeviceVector<int> face(exec, tiling.window_offsets(axis, tiling.axes[axis].pitch()));
  const Array keys = device::temporary(exec, job.median->dtype, plan.key_shape());
  const Array tables = device::temporary(exec, DType::int32, plan.table_shape());
  const Array starts = device::temporary(exec, DType::int64, {plan.teams(), static_cast<Index>(tiling.lines())});
  SlidingRankMedian<T> kernel{{job, tiling},
                              axis,
                              face.view(),
                              device::view<T***>(keys, keys.shape[0], keys.shape[1], keys.shape[2]),
                              device::view<unsigned***>(tables, tables.shape[0], tables.shape[1], tables.shape[2]),
                              device::view<Location**>(starts, starts.shape[0], starts.shape[1])};
  for (int a = 0; a < tiling.rank; ++a) {
    const int bits = tiling.axes[a].bits;
    kernel.guards = (kernel.guards << 1U | 1U) << bits;
    kernel.last_cell = kernel.last_cell << (bits + 1) | to_unsigned(tiling.axes[a].size() - 1);
  }
  device::for_each_team<ranking_threads, 8>(exec, "miniapp::median::slide", plan.teams(),
                                            MedianTile::Ranges::shmem_size(), kernel);
}

}  // namespace

bool ranked_medians_on_gpu(const Executor& exec, const MovingWindow& job) {
  const RankedPlan plan(job);
  if (!plan.tiling) return false;
  (is_single(job.median->dtype) ? launch_ranked<float> : launch_ranked<double>)(exec, job, plan);
  return true;
}

Index ranked_median_workspace_bytes(const MovingWindow& job) {
  const RankedPlan plan(job);
  if (!plan.tiling || plan.uses_masks) return 0;
  return element_count(plan.key_shape()) * size_bytes(job.median->dtype) +
         (element_count(plan.table_shape()) + plan.tiling->window_cells) * Index{sizeof(int)} +
         plan.teams() * static_cast<Index>(plan.tiling->lines() * sizeof(Location));
}

}  // namespace miniapp::kernels::windows
