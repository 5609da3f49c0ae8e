// The tiles of results that a GPU's teams take, for a median over any window. The cells that a tile's windows cover are
// numbered in C order, with a power of two of them on each axis. So each subscript is a bit field of a cell's number.
#pragma once

#include <functional>

#include "kernels/support/location.hpp"
#include "kernels/window/median.hpp"

namespace miniapp::kernels::windows {

struct TileAxis {
  AxisWindow window;
  Index result_stride = 0;
  int bits = 0;   // The tile has 2^bits cells on this axis.
  int shift = 0;  // The position of this axis's bit field.
  int results = 1;
  Index tiles = 1;

  KOKKOS_FORCEINLINE_FUNCTION int size() const { return static_cast<int>(window.size); }
  // The distance from one window to the next. The gaps that a long stride leaves are not part of a tile.
  KOKKOS_FORCEINLINE_FUNCTION int pitch() const { return static_cast<int>(lesser(window.stride, window.size)); }
  KOKKOS_FORCEINLINE_FUNCTION int subscript(int cell) const { return cell >> shift & ((1 << bits) - 1); }
};

struct MedianTiling {
  TileAxis axes[max_rank];
  int rank = 0;
  int bits = 0;  // A tile has 2^bits cells.
  int results = 1;
  int window_cells = 1;
  Index tiles = 1;

  // Returns the tiling of `min_bits` to `max_bits` whose tiles cost least, where cost(tiling) is that of one tile. A
  // cost may be infinite, and the result is empty if all are.
  static std::optional<MedianTiling> best(const Window& window, int min_bits, int max_bits,
                                          const std::function<double(const MedianTiling&)>& cost);

  KOKKOS_FORCEINLINE_FUNCTION int cells() const { return 1 << bits; }
  KOKKOS_FORCEINLINE_FUNCTION const TileAxis& last() const { return axes[rank - 1]; }
  // A line is the cells or the results that differ only on the last axis.
  KOKKOS_FORCEINLINE_FUNCTION std::size_t lines() const { return std::size_t{1} << (bits - last().bits); }

  // The numbers of the cells of a tile's first window that are among the first `depth` on one axis.
  std::vector<int> window_offsets(int axis, int depth) const;
};

// The arguments that the tiled kernels share.
struct MedianTiles {
  MedianTiling tiling;
  Operand in;
  double fill;
  Storage out;
  bool skip_nan;

  MedianTiles(const MovingWindow& job, const MedianTiling& chosen)
      : tiling(chosen), in(job.in), fill(job.fill), out(*job.median), skip_nan(job.statistics.skip_nan) {}
};

// One team's view of its tile. All its threads must construct it together.
class MedianTile {
 public:
  struct AxisRange {
    Index first;  // The first result.
    int results;
  };
  using Ranges = device::Scratch<AxisRange[max_rank]>;

  KOKKOS_FORCEINLINE_FUNCTION MedianTile(const device::TeamMember& team, const MedianTiles& job, const Ranges& ranges,
                                         Index number)
      : team_(team), job_(job), ranges_(ranges) {
    for (int a = job.tiling.rank - 1; a >= 0 && team.team_rank() == 0; --a) {
      const TileAxis& axis = job.tiling.axes[a];
      const Index first = pop_subscript(number, axis.tiles) * axis.results;
      ranges(a) = {first, static_cast<int>(lesser<Index>(axis.results, axis.window.results - first))};
    }
    device::barrier(team);
  }

  // Calls use(cell, value) for this thread's cells. A cell that no window covers repeats one that is covered. `starts`
  // is the team's space for a Location for each line.
  template <class T, class Starts, class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_cell(const Starts& starts, const Use& use) const {
    const MedianTiling& tiling = job_.tiling;
    const int last = tiling.rank - 1;
    const int bits = tiling.last().bits;
    for (int line = team_.team_rank(); line < static_cast<int>(tiling.lines()); line += team_.team_size()) {
      Index flat = 0;
      MINIAPP_DO_NOT_UNROLL
      for (int a = 0; a < last; ++a) {
        const Index i = source(a, line << bits);
        flat = (flat | i) < 0 ? outside : flat * tiling.axes[a].window.extent + i;
      }
      starts(line) = Location(job_.in.position(greater<Index>(flat, 0) * tiling.last().window.extent), flat < 0);
    }
    device::barrier(team_);
    // If the team has more threads than a line has cells, a thread stays in one column.
    const int width = 1 << bits;
    for (int x = team_.team_rank() & (width - 1); x < width; x += team_.team_size()) {
      const Index i = source(last, x);
      const Location column(job_.in.position(greater<Index>(i, 0)) - job_.in.origin(), i < 0);
      job_.in.with_elements<T>([&](auto stored) {
        MINIAPP_DO_NOT_UNROLL
        for (int cell = (team_.team_rank() & -width) + x; cell < tiling.cells();
             cell += greater(width, team_.team_size())) {
          const Location at = starts(cell >> bits) + column;
          use(cell, at.is_fill() ? convert<T>(job_.fill) : convert<T>(stored(at.position())));
        }
      });
    }
  }

  struct Result {
    Index position;  // Its position in the output.
    int corner;      // The first cell of its window.
    bool exists;
  };

  // Locates a result by its number, which counts along `fastest` first.
  KOKKOS_FORCEINLINE_FUNCTION Result result(int number, int fastest) const {
    Result found{job_.out.origin(), 0, true};
    MINIAPP_DO_NOT_UNROLL
    for (int n = 0, a = fastest; n < job_.tiling.rank; ++n, a = (a == 0 ? job_.tiling.rank : a) - 1) {
      const TileAxis& axis = job_.tiling.axes[a];
      const int rest = number < axis.results ? 0 : static_cast<int>(to_unsigned(number) / to_unsigned(axis.results));
      const int i = number - rest * axis.results;
      number = rest;
      found.corner += i * axis.pitch() << axis.shift;
      found.position += (ranges_(a).first + i) * axis.result_stride;
      found.exists &= i < ranges_(a).results;
    }
    return found;
  }

  using ResultLines = device::Scratch<Result*>;
  KOKKOS_FORCEINLINE_FUNCTION static std::size_t result_lines(const MedianTiling& tiling) {
    return static_cast<std::size_t>(tiling.results / tiling.last().results);
  }

  // Calls use(result) for this thread's results, after a barrier.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_result(const ResultLines& lines, const Use& use) const {
    const int last = job_.tiling.rank - 1;
    const auto count = static_cast<int>(lines.extent(0));
    for (int line = team_.team_rank(); line < count; line += team_.team_size())
      lines(line) = result(line * job_.tiling.last().results, last);
    device::barrier(team_);
    const int width = ranges_(last).results;
    const int pitch = job_.tiling.last().pitch();
    const int step = team_.team_size() / width;
    int x = team_.team_rank() % width;
    MINIAPP_DO_NOT_UNROLL
    for (int line = team_.team_rank() / width; line < count;) {
      if (const Result first = lines(line); first.exists)
        use(Result{first.position + x, first.corner + x * pitch, true});
      x += team_.team_size() - step * width;
      line += x < width ? step : step + 1;
      x -= x < width ? 0 : width;
    }
  }

  // Stores the median of a window that has `nans` NaNs. sorted(k) is the value of rank k among its other cells.
  template <class T, class Sorted>
  KOKKOS_FORCEINLINE_FUNCTION void store(const Result& result, int nans, const Sorted& sorted) const {
    const int count = job_.skip_nan || nans == 0 ? job_.tiling.window_cells - nans : 0;
    job_.out.elements<T>()(result.position) =
        count % 2 == 1 ? sorted(count / 2) : static_cast<T>(median_of_sorted(count, sorted));
  }

 private:
  // Returns the subscript in the input of a cell on one axis, or `outside`.
  KOKKOS_FORCEINLINE_FUNCTION Index source(int a, int cell) const {
    const TileAxis& axis = job_.tiling.axes[a];
    const int i = lesser(axis.subscript(cell), (ranges_(a).results - 1) * axis.pitch() + axis.size() - 1);
    const int skipped = axis.window.stride > axis.window.size ? i / axis.size() : 0;
    return source_index(axis.window, ranges_(a).first + skipped, i - skipped * axis.size());
  }

  const device::TeamMember& team_;
  const MedianTiles& job_;
  Ranges ranges_;
};

using ScratchStarts = device::Scratch<Location*>;

// The scratch memory of a MedianTile that has its lines there.
inline std::size_t tile_scratch_bytes(const MedianTiling& tiling) {
  return MedianTile::Ranges::shmem_size() + ScratchStarts::shmem_size(tiling.lines()) +
         MedianTile::ResultLines::shmem_size(MedianTile::result_lines(tiling));
}

// A sorting network in registers takes the windows of at most this many cells.
inline constexpr int max_network_cells = 32;
void network_medians_on_gpu(const Executor& exec, const MovingWindow& job);

// The first of these returns false, and does nothing, if the window is too large for it.
bool ranked_medians_on_gpu(const Executor& exec, const MovingWindow& job);
Index ranked_median_workspace_bytes(const MovingWindow& job);

}  // namespace miniapp::kernels::windows
