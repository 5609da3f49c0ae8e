#include "kernels/support/cpu_moving_fold.hpp"

#include "kernels/support/nontemporal.hpp"

namespace miniapp::kernels {
namespace {

using device::ceil_div;
using device::even_share;

Index padded_count(Index states) { return ceil_div(states, StateLine::padding) * StateLine::padding; }

// Divides the results into tiles, and lays out the buffers of one thread. A "block" of an axis holds the States of a
// tile for one subscript on that axis.
struct FoldTiling {
  Window axes;  // The axes before the columns.
  ColumnAxis columns;
  LineFold::Layout layout;
  std::size_t top = 0;  // The first axis on which the window has more than one cell. Its results are stored at once.
  Index width;          // The number of result cells of the last axis in a tile.
  Shape heights;        // The number of results in a tile, for each of `axes`.
  Shape block_states;   // The number of States in a block, for each of `axes`.
  Index tiles;
  Index group =
      1;  // The number of cells of the last axis that are loaded as one State. If that is not all, it is at most half.

  FoldTiling(const Window& window, LineFold::Layout state)
      : axes(collapse_axes(window, 1)), columns(ColumnAxis::pop_from(axes)), layout(state) {
    while (top < axes.size() && axes[top].size == 1) ++top;
    if (state.loads_groups) {
      const Index most = std::min<Index>(12, LineFold::max_reach / columns.inner + 1);
      group = columns.axis.size <= most ? columns.axis.size : std::min({columns.axis.size / 2, most, Index{8}});
    }
    heights.assign(axes.size(), 1);
    Index lines = 1;
    for (std::size_t a = top; a < axes.size(); ++a) {
      const Index reach = ceil_div(axes[a].size - 1, axes[a].stride);
      heights[a] =
          even_share(axes[a].results, a == top ? std::max<Index>(96, 6 * reach) : std::max<Index>(4 * reach, 1));
      lines *= a == top ? axes[a].size + 3 : heights[a];
    }
    // The lines of a small window fit in the L1 cache. Otherwise a tile is just wide enough to outweigh its halo.
    const Index cached_columns = std::clamp<Index>((32 << 10) / (lines * state.words * state.word_bytes), 256, 1024);
    const Index wanted = std::max(cached_columns / columns.inner, 3 * ceil_div(columns.axis.size, columns.axis.stride));
    width = std::min(columns.axis.results, padded_count(even_share(columns.axis.results, wanted)));

    tiles = ceil_div(columns.axis.results, width);
    block_states.resize(axes.size());
    Index states = line_states();
    for (std::size_t a = axes.size(); a-- > 0; states *= heights[a]) {
      block_states[a] = states;
      tiles *= ceil_div(axes[a].results, heights[a]);
    }
  }

  Index line_states() const { return padded_count(width * columns.inner); }
  Index input_states(Index results) const {
    return ((results - 1) * columns.axis.stride + columns.axis.size) * columns.inner;
  }

  // The pitch is an odd number of cache lines, which spreads the words of a State over the sets of the cache.
  Index pitch(Index states) const { return (padded_count(states) + StateLine::padding) * layout.word_bytes + 64; }

  // A thread has two input lines, a block for the results, and for each axis a ring of blocks and a prefix.
  Index result_states() const { return top < axes.size() ? block_states[top] : line_states(); }
  Index thread_bytes() const {
    Index bytes = 2 * pitch(input_states(width)) + pitch(result_states());
    for (std::size_t a = top; a < axes.size(); ++a) bytes += (axes[a].size + 1) * pitch(block_states[a]);
    return bytes * layout.words;
  }
  Index threads() const { return std::min(device::concurrency(), tiles); }
};

class TileFolder {
 public:
  TileFolder(const FoldTiling& tiling, const LineFold& fold, char* memory)
      : tiling_(tiling), fold_(fold), memory_(memory), first_(tiling.axes.size()), count_(first_), cells_(first_) {
    // The padding of the lines must not hold subnormal numbers, which are slow.
    std::memset(memory, 0, to_size(tiling.thread_bytes()));
    groups_ = allocate(tiling.input_states(tiling.width));
    doubled_ = allocate(tiling.input_states(tiling.width));
    results_ = allocate(tiling.result_states());
    blocks_.resize(tiling.axes.size());
    Index cells = tiling.columns.axis.size;
    for (std::size_t a = tiling.axes.size(); a-- > tiling.top; cells *= tiling.axes[a].size) {
      cells_[a] = cells;
      for (Index k = 0; k <= tiling.axes[a].size; ++k) blocks_[a].push_back(allocate(tiling.block_states[a]));
    }
  }

  void run(Index tile) {
    const AxisWindow& last = tiling_.columns.axis;
    left_ = pop_subscript(tile, ceil_div(last.results, tiling_.width)) * tiling_.width;
    width_ = std::min(tiling_.width, last.results - left_);
    for (std::size_t a = tiling_.axes.size(); a-- > 0;) {
      const Index height = tiling_.heights[a];
      first_[a] = pop_subscript(tile, ceil_div(tiling_.axes[a].results, height)) * height;
      count_[a] = std::min(height, tiling_.axes[a].results - first_[a]);
    }
    Index row = 0;
    result_row_ = 0;
    for (std::size_t a = 0; a < tiling_.top; ++a) {
      row = append_cell(row, tiling_.axes[a].extent, source_index(tiling_.axes[a], first_[a], 0));
      result_row_ = result_row_ * tiling_.axes[a].results + first_[a];
    }
    fold_axis(tiling_.top, row, results_);
    if (tiling_.top == tiling_.axes.size()) store(tiling_.top, result_row_, results_);
  }

 private:
  StateLine advanced(StateLine line, Index states) const {
    return {line.data + states * tiling_.layout.word_bytes, line.pitch};
  }

  StateLine allocate(Index states) {
    const StateLine line{memory_, tiling_.pitch(states)};
    memory_ += line.pitch * tiling_.layout.words;
    return line;
  }

  // Folds the tile along axis `a` and all later ones. `row` is the flat index of the input on the axes before `a`.
  void fold_axis(std::size_t a, Index row, StateLine to) {
    if (a == tiling_.axes.size()) return fold_columns(row, to);
    const AxisWindow& axis = tiling_.axes[a];
    const Index states = a + 1 == tiling_.axes.size() ? width_ * tiling_.columns.inner : tiling_.block_states[a];
    const Index cells = cells_[a];
    const auto ring = [&](Index k) { return blocks_[a][to_size(k % axis.size)]; };
    const auto load = [&](Index k, StateLine block) {
      fold_axis(a + 1, append_cell(row, axis.extent, source_index(axis, first_[a], k)), block);
    };
    // The blocks before `split` hold suffixes that end there, and `prefix` covers the blocks [split, end).
    Index split = 0;
    Index end = 0;
    StateLine prefix{};
    for (Index i = 0; i < count_[a]; ++i) {
      const StateLine result = a == tiling_.top ? to : advanced(to, i * tiling_.block_states[a]);
      const Index low = i * axis.stride;
      const Index high = low + axis.size;
      if (axis.size == 1) {
        load(low, result);
      } else if (low >= split) {
        for (Index k = std::max(end, low); k < high; ++k) load(k, ring(k));
        for (Index k = high - 2; k >= low; --k)
          fold_.merge(ring(k), cells, ring(k + 1), (high - k - 1) * cells, states, k == low ? result : ring(k));
        split = end = high;
      } else {
        for (; end < high; ++end) {
          load(end, ring(end));
          if (end > split) fold_.merge(prefix, (end - split) * cells, ring(end), cells, states, blocks_[a].back());
          prefix = end > split ? blocks_[a].back() : ring(end);
        }
        fold_.merge(ring(low), (split - low) * cells, prefix, (high - split) * cells, states, result);
      }
      if (a == tiling_.top) store(a + 1, result_row_ * axis.results + first_[a] + i, result);
    }
  }

  // A window consists of whole groups and a rest. This goes through the bits of the number of groups from the highest.
  // Each doubles the cells of a State, and adds one more group if it is set.
  void fold_columns(Index row, StateLine to) {
    const ColumnAxis& columns = tiling_.columns;
    const Index size = columns.axis.size;
    const Index group = tiling_.group;
    const bool is_strided = columns.axis.stride > 1;
    const auto states_of = [&](Index cells) { return tiling_.input_states(width_) - (cells - 1) * columns.inner; };
    const PaddedLine line{columns, append_cell(row, columns.extent(), 0)};
    const auto load = [&](Index skipped, Index cells, StateLine target) {
      const Index first = columns.shift(left_ * columns.axis.stride + skipped);
      for (Index i = 0, n = states_of(skipped + cells); i < n; i += LineFold::max_count)
        fold_.load(line, first + i, std::min(LineFold::max_count, n - i), cells, advanced(target, i));
    };
    StateLine states = group == size && !is_strided ? to : groups_;
    load(0, group, states);

    Index cells = group;
    const auto extend = [&](StateLine by, Index more) {
      const StateLine target = cells + more == size && !is_strided ? to : doubled_;
      fold_.merge(states, cells, by, more, states_of(cells + more), target);
      states = target;
      cells += more;
    };
    for (Index bit = device::power_of_two_covering(size / group + 1, INT64_MAX) / 4; bit > 0; bit /= 2) {
      extend(advanced(states, cells * columns.inner), cells);
      if ((size / group & bit) != 0) extend(advanced(groups_, cells * columns.inner), group);
    }
    if (cells < size) {
      load(cells, size - cells, groups_);
      extend(groups_, size - cells);
    }
    if (is_strided) tiling_.layout.word_bytes == 4 ? subsample<float>(states, to) : subsample<double>(states, to);
  }

  template <class Word>
  void subsample(StateLine from, StateLine to) const {
    const Index inner = tiling_.columns.inner;
    const Index step = tiling_.columns.axis.stride * inner;
    for (Index w = 0; w < tiling_.layout.words; ++w) {
      const Word* source = from.words<Word>(w);
      Word* target = to.words<Word>(w);
      for (Index c = 0; c < inner; ++c) {
        for (Index i = 0; i < width_; ++i) std::memcpy(target + i * inner + c, source + i * step + c, sizeof(Word));
      }
    }
  }

  // Stores a block that spans the axes from `a` on. `row` is the flat index of the results on the axes before `a`.
  void store(std::size_t a, Index row, StateLine from) const {
    if (a < tiling_.axes.size()) {
      for (Index i = 0; i < count_[a]; ++i)
        store(a + 1, row * tiling_.axes[a].results + first_[a] + i, advanced(from, i * tiling_.block_states[a]));
      return;
    }
    const Index first = row * tiling_.columns.results() + left_ * tiling_.columns.inner;
    const Index count = width_ * tiling_.columns.inner;
    for (Index i = 0; i < count; i += LineFold::max_count)
      fold_.store(advanced(from, i), first + i, std::min(LineFold::max_count, count - i));
  }

  const FoldTiling& tiling_;
  const LineFold& fold_;
  char* memory_;
  StateLine groups_{};
  StateLine doubled_{};
  StateLine results_{};
  std::vector<std::vector<StateLine>> blocks_;
  // The results of the current tile.
  Shape first_;
  Shape count_;
  Index left_ = 0;
  Index width_ = 0;
  Index result_row_ = 0;
  Shape cells_;  // The number of cells that a State covers when it enters the fold of each axis.
};

}  // namespace

void fold_moving_windows(const Executor& exec, const char* label, const Window& window, const LineFold& fold) {
  const FoldTiling tiling(window, fold.layout());
  const Array workspace = device::temporary(exec, DType::boolean, {tiling.threads(), tiling.thread_bytes()});
  const auto memory = device::view<char**>(workspace, tiling.threads(), tiling.thread_bytes());
  device::for_each_worker(exec, label, tiling.tiles, tiling.threads(), [&](Index thread, device::TaskQueue& tiles) {
    TileFolder folder(tiling, fold, &memory(thread, 0));
    tiles.drain([&](Index tile) { folder.run(tile); });
    nontemporal_fence();
  });
}

Index moving_fold_workspace_bytes(const Window& window, LineFold::Layout layout) {
  if (element_count(result_shape(window)) == 0) return 0;
  const FoldTiling tiling(window, layout);
  return tiling.threads() * tiling.thread_bytes();
}

bool suits_moving_fold(const Window& window) {
  double growth = 1;
  double sides = 0;
  for (const AxisWindow& axis : window) {
    growth *=
        1 + static_cast<double>(axis.size - 1) / static_cast<double>(std::max(axis.results * axis.stride, axis.extent));
    sides += static_cast<double>(axis.size);
  }
  return growth <= std::min(sides, 4096.0);
}

}  // namespace miniapp::kernels
