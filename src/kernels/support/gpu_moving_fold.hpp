// Folds every window of an array on a GPU, at a cost that is bounded whatever the size of the window. It serves the
// statistics of `window`, large box filters and the covariance. Nothing is ever subtracted, so a NaN or a huge value
// affects only the windows that contain it.
//
// Most windows take one pass, in which a team moves a line of columns down the rows.
// - A thread folds its columns in registers. A few consecutive windows share the State of the rows that they all have.
// - The team folds along the line in scratch memory, where the States of 2n cells come from two States of n cells.
// An axis that is too long for that is folded first, through global memory. There a window is the suffix of one block
// of cells and the prefix of the next (van Herk, and Gil and Werman).
//
// `AnyFold` has the State, Word, identity() and merge() of the folds in folds.hpp, and also:
//   max_terms                        The most merges in sequence that keep a State accurate.
//   position_of(flat)                The position in memory of an input cell. It is linear in the cell's subscripts.
//   Cell, fill_cell()                The values of one cell, and those of a cell beyond a constant boundary.
//   load_cells(at, cells)            Loads the input cell at[c] into cells[c].
//   prefetch_cell(at)                Starts to bring an input cell into the cache.
//   add_cell(cell, state)            Adds a cell to a State.
//   Staged, staged_per_result        The type and the number of the scratch values that a result needs.
//   put(staging, x, first, state)    Takes the result `first + x`, where `first` is the flat index of a line's first.
//   flush(team, staging, first, n)   Follows a barrier, once the n results of a line have been put.
#pragma once

#include "device/intrinsics.hpp"
#include "device/loop.hpp"
#include "kernels/support/folds.hpp"
#include "kernels/support/gpu_fold_plan.hpp"
#include "kernels/support/location.hpp"

namespace miniapp::kernels {

// A State in global memory, which moves in pieces of up to 16 bytes.
template <class State>
struct alignas(sizeof(State) > 8 ? 16 : sizeof(State)) StoredState {
  State state;
};

// What a pass reads: the input, or the States of the pass before it.
template <class AnyFold>
struct FoldSource {
  using State = typename AnyFold::State;

  View<const StoredState<State>*> states;  // This is empty in the first pass.
  State fill;

  KOKKOS_FORCEINLINE_FUNCTION bool is_input() const { return states.data() == nullptr; }

  // `flat` may be `outside`.
  KOKKOS_FORCEINLINE_FUNCTION Location locate(const AnyFold& fold, Index flat) const {
    const Index cell = greater<Index>(flat, 0);
    return {is_input() ? fold.position_of(cell) : cell, flat == outside};
  }

  // Adds the cells at locate(k, c) to State c, for k in [begin, end). The loads for one k are in flight while the cells
  // of the one before are added.
  template <class Counter, int Count, class Locate>
  KOKKOS_FORCEINLINE_FUNCTION void add(const AnyFold& fold, Counter begin, Counter end, const Locate& locate,
                                       State (&to)[Count]) const {
    if (!is_input()) {
      MINIAPP_DO_NOT_UNROLL
      for (Counter k = begin; k < end; ++k) {
        MINIAPP_UNROLL
        for (int c = 0; c < Count; ++c) {
          StoredState<State> stored{fill};
          if (const Location at = locate(k, c); !at.is_fill()) stored = states(at.position());
          to[c] = fold.merge(to[c], stored.state);
        }
      }
      return;
    }
    Location at[Count];
    typename AnyFold::Cell ahead[Count] = {};
    const auto load = [&](Counter k) {
      MINIAPP_UNROLL
      for (int c = 0; c < Count; ++c) at[c] = locate(k, c);
      fold.load_cells(at, ahead);
    };
    if (begin >= end) return;
    load(begin);
    MINIAPP_DO_NOT_UNROLL
    for (Counter k = begin; k < end; ++k) {
      typename AnyFold::Cell cells[Count];
      MINIAPP_UNROLL
      for (int c = 0; c < Count; ++c) {
        cells[c] = ahead[c];
        if (at[c].is_fill()) cells[c] = fold.fill_cell();
      }
      if (k + 1 < end) load(k + 1);
      MINIAPP_UNROLL
      for (int c = 0; c < Count; ++c) fold.add_cell(cells[c], to[c]);
    }
  }
};

template <class AnyFold>
struct FoldAlongAxis {
  using State = typename AnyFold::State;

  AnyFold fold;
  FoldSource<AnyFold> from;
  View<StoredState<State>*> to;
  AxisFoldPass pass;

  // The suffixes are stored on the way back through the first window, and the prefixes are then merged into them.
  KOKKOS_FUNCTION void operator()(Index outer, Index block, Index inner) const {
    const AxisWindow& axis = pass.axis;
    const Index first = block * pass.run;
    const Index last = lesser(pass.run, axis.results - first) - 1;
    State state = fold.identity();
    for (Index step = -last; step <= last; ++step) {
      const Index i = step < 0 ? -step : step;
      if (step == 1) state = fold.identity();
      const Index end = step > 0 ? i * axis.stride + axis.size : i == last ? axis.size : (i + 1) * axis.stride;
      for (Index k = step > 0 ? end - axis.stride : i * axis.stride; k < end;) {
        State part[1] = {fold.identity()};
        const Index part_end = k + lesser<Index>(end - k, AnyFold::max_terms);
        const auto locate = [&](Index offset, int /*column*/) {
          const Index cell = source_index(axis, first, offset);
          return from.locate(fold, cell == outside ? outside : (outer * axis.extent + cell) * pass.inner + inner);
        };
        from.add(fold, k, part_end, locate, part);
        k = part_end;
        state = fold.merge(state, part[0]);
      }
      const Index result = (outer * axis.results + first + i) * pass.inner + inner;
      StoredState<State> stored{state};
      if (step > 0) {
        stored = to(result);
        stored.state = fold.merge(stored.state, state);
      }
      to(result) = stored;
    }
  }
};

template <class AnyFold>
struct FoldLines {
  using State = typename AnyFold::State;

  // A thread has several columns if their States are small. A team is as large as the scratch memory allows.
  static constexpr int columns_per_gpu_thread = sizeof(State) <= 8 ? 4 : sizeof(State) <= 16 ? 2 : 1;
  static constexpr int threads = [] {
    const std::size_t staged = sizeof(typename AnyFold::Staged) * AnyFold::staged_per_result;
    std::size_t count = 256;
    while (count * columns_per_gpu_thread * (sizeof(State) + staged) >
           device::max_scratch_bytes - sizeof(Index) * (LineTiling::max_lines + 8))
      count /= 2;
    return static_cast<int>(count);
  }();
  static constexpr int width = threads * columns_per_gpu_thread;
  static constexpr int count = width / device::team_size(threads);  // On the host, one thread has all the columns.

  using Words = device::Scratch<typename AnyFold::Word[std::size_t{words_of<AnyFold>}][std::size_t{width}]>;
  using Line = States<AnyFold, Words>;
  using Staging = device::Scratch<typename AnyFold::Staged[std::size_t{width * AnyFold::staged_per_result + 1}]>;
  using Starts = device::Scratch<Location[LineTiling::max_lines]>;
  static std::size_t scratch_bytes() { return Staging::shmem_size() + Words::shmem_size() + Starts::shmem_size(); }

  AnyFold fold;
  FoldSource<AnyFold> from;
  LineTiling tiling;

  struct Tile {
    const device::TeamMember& team;
    Staging staging;
    Line line;
    Starts line_starts;
    int results;
    int columns;                           // The number of columns that the windows of the results cover.
    Location offsets[std::size_t{count}];  // The distance of each of this thread's columns from the start of a line.
    int starts[std::size_t{count}];        // The first column of the window of each of this thread's results.

    KOKKOS_FORCEINLINE_FUNCTION int x(int c) const { return c * team.team_size() + team.team_rank(); }
  };

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index plane) const {
    const ColumnAxis& columns = tiling.columns;
    const Index left = pop_subscript(plane, tiling.tiles_across) * tiling.tile_cells;
    const Index top = pop_subscript(plane, tiling.tiles_down) * tiling.height;
    const Index cells = lesser(tiling.tile_cells, columns.axis.results - left);
    const auto height =
        device::computed_once(static_cast<int>(lesser<Index>(tiling.height, tiling.rows.results - top)));
    const auto inner = static_cast<int>(columns.inner);
    Tile tile{team,
              Staging(team.team_scratch(0)),
              {Words(team.team_scratch(0))},
              Starts(team.team_scratch(0)),
              device::computed_once(static_cast<int>(cells) * inner),
              device::computed_once(static_cast<int>((cells - 1) * columns.axis.stride + columns.axis.size) * inner),
              {},
              {}};
    for_each_column([&](int c) {
      const int x = tile.x(c);
      const Index column = columns.resolve(columns.shift(left * columns.axis.stride) + lesser(x, tile.columns - 1));
      tile.offsets[c] =
          device::computed_once(from.locate(fold, column) + Location(-from.locate(fold, 0).position(), false));
      const int skipped =
          columns.axis.stride == 1 ? 0 : static_cast<int>(x / inner * (columns.axis.stride - 1)) * inner;
      tile.starts[c] = device::computed_once(x < tile.results ? x + skipped : 0);
    });
    locate_lines(tile, plane, top, height);

    Index first_result = (plane * tiling.rows.results + top) * columns.results() + left * inner;
    const int step = tiling.line_step;
    for (int first = 0; first < height * step; first += tiling.run * step) {
      const int last = lesser(first + tiling.run * step, height * step) - step;
      State shared[std::size_t{count}];  // These are the lines from the last window's first to the current one's last.
      for_each_column([&](int c) { shared[c] = fold.identity(); });
      for (int line = first; line <= last; line += step, first_result += columns.results()) {
        const int end = line + tiling.window_lines;
        add_lines(tile, line == first ? last : end - step, end, shared);
        // The next row of results is the first to read the next line, which then need not wait for memory.
        if (from.is_input() && line + step < height * step)
          for_each_column([&](int c) { fold.prefetch_cell(tile.line_starts(end + step - 1) + tile.offsets[c]); });
        State states[std::size_t{count}];
        for_each_column([&](int c) { states[c] = shared[c]; });
        add_lines(tile, line, last, states);
        fold_line(tile, states, first_result);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void locate_lines(const Tile& tile, Index plane, Index top, int height) const {
    const auto planes = static_cast<int>(tiling.planes.size());
    for (int line = tile.team.team_rank(); line < (height - 1) * tiling.line_step + tiling.window_lines;
         line += tile.team.team_size()) {
      const int result = line / tiling.line_step;
      const int within = line - result * tiling.line_step;
      const Index z = tiling.planes.source_index(plane, within % planes);
      const Index y = source_index(tiling.rows, top + result, within / planes);
      const bool is_fill = z == outside || y == outside;
      tile.line_starts(line) =
          from.locate(fold, is_fill ? outside : (z * tiling.rows.extent + y) * tiling.columns.extent());
    }
    device::barrier(tile.team);
  }

  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION static void for_each_column(const Use& use) {
    MINIAPP_UNROLL
    for (int c = 0; c < count; ++c) use(c);
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_lines(const Tile& tile, int begin, int end,
                                             State (&states)[std::size_t{count}]) const {
    if (tile.x(0) >= tile.columns) return;
    from.add(
        fold, begin, end, [&](int line, int c) { return tile.line_starts(line) + tile.offsets[c]; }, states);
  }

  // A result starts as the first State of its window. The number of the others is taken apart into its bits.
  KOKKOS_FORCEINLINE_FUNCTION void fold_line(const Tile& tile, State (&states)[std::size_t{count}], Index first) const {
    State results[std::size_t{count}];
    int step = static_cast<int>(tiling.columns.inner);
    int done = step;
    for (int rest = static_cast<int>(tiling.columns.axis.size) - 1;; rest /= 2, step *= 2) {
      for_each_column([&](int c) { tile.line.set(tile.x(c), states[c]); });
      device::barrier(tile.team);
      if (step == tiling.columns.inner) for_each_column([&](int c) { results[c] = tile.line.get(tile.starts[c]); });
      const bool is_last = rest < 4;
      MINIAPP_DO_NOT_UNROLL
      for (int digit = is_last ? rest : rest % 2; digit > 0; --digit, done += step) {
        if (tile.x(0) >= tile.results) continue;
        for_each_column([&](int c) { results[c] = fold.merge(results[c], tile.line.get(tile.starts[c] + done)); });
      }
      if (is_last) break;
      if (tile.x(0) < tile.columns) {
        // A State that reaches past the end of the line belongs to no window.
        for_each_column([&](int c) {
          states[c] = fold.merge(states[c], tile.line.get(lesser(tile.x(c) + step, tile.columns - 1)));
        });
      }
      device::barrier(tile.team);
    }
    for_each_column([&](int c) {
      if (tile.x(c) < tile.results) fold.put(tile.staging, tile.x(c), first, results[c]);
    });
    device::barrier(tile.team);
    fold.flush(tile.team, tile.staging, first, tile.results);
  }
};

// Merges `copies` copies of a State, by repeated doubling.
template <class AnyFold>
typename AnyFold::State merge_copies_of(const AnyFold& fold, typename AnyFold::State doubled, Index copies) {
  auto total = fold.identity();
  for (; copies > 0; copies /= 2, doubled = fold.merge(doubled, doubled)) {
    if (copies % 2 == 1) total = fold.merge(total, doubled);
  }
  return total;
}

template <class AnyFold>
GpuFoldPlan plan_gpu_fold(const Window& window) {
  return {window, FoldLines<AnyFold>::width, AnyFold::max_terms};
}

template <class AnyFold>
Index gpu_fold_workspace_bytes(const Window& window) {
  const GpuFoldPlan plan = plan_gpu_fold<AnyFold>(window);
  return plan.buffers() * plan.buffer_states() * Index{sizeof(StoredState<typename AnyFold::State>)};
}

template <class AnyFold>
void fold_moving_windows_on_gpu(const Executor& exec, const char* label, const Window& window, const AnyFold& fold) {
  using State = typename AnyFold::State;
  const GpuFoldPlan plan = plan_gpu_fold<AnyFold>(window);
  std::vector<Array> buffers;
  for (Index b = 0; b < plan.buffers(); ++b)
    buffers.push_back(device::temporary(exec, DType::boolean, {plan.buffer_states(), sizeof(StoredState<State>)}));

  FoldSource<AnyFold> from{{}, fold.identity()};
  fold.add_cell(fold.fill_cell(), from.fill);
  for (std::size_t p = 0; p < plan.axis_passes.size(); ++p) {
    const AxisFoldPass& pass = plan.axis_passes[p];
    const auto to = device::view<StoredState<State>*>(buffers[p % 2], pass.results());
    device::for_each(exec, "miniapp::fold::axis", pass.outer, device::ceil_div(pass.axis.results, pass.run), pass.inner,
                     FoldAlongAxis<AnyFold>{fold, from, to, pass});
    from = {to, merge_copies_of(fold, from.fill, pass.axis.size)};
  }
  using Kernel = FoldLines<AnyFold>;
  const LineTiling tiling = LineTiling::of(plan.rest, Kernel::width);
  constexpr std::size_t register_bytes = sizeof(State) * Kernel::columns_per_gpu_thread;
  constexpr int min_threads_per_sm = sizeof(State) > 16 && sizeof(State) <= 32 ? 1024
                                     : register_bytes <= 64                    ? 768
                                     : register_bytes <= 112                   ? 512
                                                                               : 256;
  const Index warps = device::ceil_div(tiling.line_columns(), Kernel::columns_per_gpu_thread * device::warp_size);
  device::for_each_team<Kernel::threads, min_threads_per_sm / Kernel::threads>(
      exec, label, tiling.teams(), Kernel::scratch_bytes(), Kernel{fold, from, tiling},
      std::min(static_cast<int>(warps) * device::warp_size, Kernel::threads));
}

}  // namespace miniapp::kernels
