// Medians of any window for the CPU. This file chooses the axis along which windows share their work (see
// cpu_shared_selection.hpp), and fills the lanes. They are neighbouring columns where the shape allows it, and
// otherwise separate stretches of that axis.
#include "kernels/support/cpu_padded_line.hpp"
#include "kernels/window/cpu_shared_selection.hpp"
#include "kernels/window/median.hpp"

namespace miniapp::kernels::windows {
namespace {

// A window with more cells would take hundreds of megabytes for each thread, and uses the plain kernel.
constexpr Index max_selected_cells = 1 << 19;

// The array is seen as before x axis x after x columns, where the windows share their work along `axis`.
struct CpuMedianTiling {
  Window axes;
  ColumnAxis columns{};  // This is one cell if the lanes are stretches of the axis.
  bool has_columns = true;
  std::size_t shared = 0;
  SelectionShape shape{};
  Index height = 1;  // The number of results along the axis in a tile, or in one stretch.
  Index width = 1;   // The number of result columns in a tile.
  Index lanes;

  explicit CpuMedianTiling(const MovingWindow& job)
      : axes(collapse_axes(job.window, 2)), lanes(Index{pack_bytes} / size_bytes(job.median->dtype)) {
    const Window all = axes;
    const auto best_of = [](const Window& window) {
      const auto overlap = [](const AxisWindow& axis) { return std::min(axis.size / axis.stride, axis.results); };
      return to_size(std::max_element(window.begin(), window.end(),
                                      [&](const auto& a, const auto& b) { return overlap(a) < overlap(b); }) -
                     window.begin());
    };
    columns = ColumnAxis::pop_from(axes);
    if (axes.empty()) axes.emplace_back();
    shared = best_of(axes);
    const Index reach = columns.axis.size / columns.axis.stride;
    has_columns = columns.results() >= lanes && reach <= std::max<Index>(24, 4 * axes[shared].size);
    if (!has_columns) {
      axes = all;
      columns = {};
      shared = best_of(axes);
    }
    const AxisWindow& axis = axes[shared];
    shape = {axis, cell_count(job.window) / axis.size, job.statistics.skip_nan};
    const Index tall = std::clamp<Index>((has_columns ? 32 : 256) / axis.stride, 1, 1 + (4096 / shape.row_cells));
    height = std::min(axis.results, device::ceil_div(tall, shape.group()) * shape.group());
    if (!has_columns) return;
    // A tile starts at a whole cell of the columns' axis, and is as wide as fits in the L2 cache.
    const Index packs = std::clamp<Index>(4096 / (lines() * columns.axis.stride * columns.inner), 1, 32);
    width = packs * lanes * columns.inner;
  }

  FlattenedAxes before() const { return {axes.begin(), axes.begin() + static_cast<Index>(shared)}; }
  FlattenedAxes after() const { return {axes.begin() + static_cast<Index>(shared) + 1, axes.end()}; }

  Index stretches() const {
    return before().results() * after().results() * device::ceil_div(shape.axis.results, height);
  }
  Index tiles() const {
    return has_columns ? stretches() * device::ceil_div(columns.results(), width)
                       : device::ceil_div(stretches(), lanes);
  }
  Index threads() const { return std::min(device::concurrency(), tiles()); }

  // The input lines of a tile, and the packs in each.
  Index lines() const { return has_columns ? shape.rows_for(height) * (shape.row_cells / columns.axis.size) : 1; }
  Index line_packs() const {
    return device::ceil_div(has_columns ? width * columns.axis.stride + columns.halo() : shape.rows_for(height),
                            lanes) |
           1;
  }
  Index median_pitch() const { return device::ceil_div(width, lanes) | 1; }
  Index thread_packs() const { return lines() * line_packs() + height * median_pitch() + shape.packs_for(height); }
};

template <class T>
class MedianTileWorker {
 public:
  using V = Pack<T>;

  MedianTileWorker(const MovingWindow& job, const CpuMedianTiling& tiling, V* memory)
      : tiling_(tiling),
        axis_(tiling.shape.axis),
        before_(tiling.before()),
        after_(tiling.after()),
        in_(job.in),
        fill_(static_cast<T>(job.fill)),
        out_(device::view<T****>(*job.median, before_.results(), axis_.results, after_.results(),
                                 tiling.columns.results())),
        pitch_(tiling.line_packs() * lanes),
        lines_(reinterpret_cast<T*>(memory)),
        medians_(memory + tiling.lines() * tiling.line_packs()),
        selection_(tiling.shape, tiling.height, medians_ + tiling.height * tiling.median_pitch()) {
    std::fill(memory, selection_.row(tiling.shape.rows_for(tiling.height)), V{});
    const ColumnAxis& columns = tiling.columns;
    for (Index c = 0; c < tiling.shape.row_cells; ++c)
      cell_offsets_.push_back(c / columns.axis.size * pitch_ + c % columns.axis.size * columns.inner);
    for (Index x = 0; x < tiling.width; ++x)
      column_offsets_.push_back(x / columns.inner * columns.axis.stride * columns.inner + x % columns.inner);
  }

  // If `only_nans` is set, a tile without a NaN may be left as it is.
  void run(Index tile, bool only_nans) { tiling_.has_columns ? run_columns(tile, only_nans) : run_stretches(tile); }

 private:
  static constexpr Index lanes = pack_width<T>;

  struct Stretch {
    Index before;
    Index first;
    Index count;
    Index after;
  };

  Stretch stretch(Index number) const {
    const Index after = pop_subscript(number, after_.results());
    const Index first = pop_subscript(number, device::ceil_div(axis_.results, tiling_.height)) * tiling_.height;
    return {number, first, std::min(tiling_.height, axis_.results - first), after};
  }

  void run_columns(Index tile, bool only_nans) {
    const ColumnAxis& columns = tiling_.columns;
    const Index left = pop_subscript(tile, device::ceil_div(columns.results(), tiling_.width)) * tiling_.width;
    const Index width = std::min(tiling_.width, columns.results() - left);
    const Stretch at = stretch(tile);
    const Index rows = tiling_.shape.rows_for(at.count);
    const Index lines_per_row = before_.size() * after_.size();
    const Index length = column_offsets_[to_size(width - 1)] + 1 + columns.halo();
    for (Index k = 0; k < lines_per_row; ++k) {
      const Index plane = before_.source_index(at.before, k / after_.size());
      const Index within = after_.source_index(at.after, k % after_.size());
      for (Index r = 0; r < rows; ++r) {
        const Index row =
            append_cell(append_cell(plane, axis_.extent, source_index(axis_, at.first, r)), after_.extent(), within);
        PaddedLine{columns, append_cell(row, columns.extent(), 0)}.copy(
            in_, fill_, columns.shift(0) + left * columns.axis.stride, length,
            lines_ + (r * lines_per_row + k) * pitch_);
      }
    }
    // This includes the ends of the lines, which are left from earlier tiles. A NaN there only costs time.
    int has_nan = 0;
    for (Index i = 0; i < rows * lines_per_row * pitch_; ++i) has_nan |= is_nan(lines_[i]) ? 1 : 0;
    if (only_nans && has_nan == 0) return;
    const Index* const offsets = cell_offsets_.data();
    for (Index x = 0; x < width; x += lanes) {
      for (Index r = 0; r < rows; ++r) {
        const T* const row = lines_ + r * lines_per_row * pitch_;
        if (columns.axis.stride > 1) {
          selection_.set_row(r, [&](Index c) {
            V cells;
            for (Index lane = 0; lane < lanes; ++lane)
              cells[lane] = row[offsets[c] + column_offsets_[to_size(x + lane)]];
            return cells;
          });
        } else if (has_nan != 0) {
          selection_.set_row(r, [=](Index c) { return load_pack<T>(row + offsets[c] + x); });
        } else {
          selection_.set_complete_row(r, row + x, offsets);
        }
      }
      selection_.run(at.count, medians_ + x / lanes, tiling_.median_pitch());
    }
    for (Index i = 0; i < at.count; ++i) {
      std::copy_n(reinterpret_cast<const T*>(medians_ + i * tiling_.median_pitch()), width,
                  &out_(at.before, at.first + i, at.after, left));
    }
  }

  // A lane whose stretch is short or missing keeps values from an earlier tile, and its results are not stored.
  void run_stretches(Index tile) {
    const Index used = std::min(lanes, tiling_.stretches() - tile * lanes);
    const ColumnAxis along{axis_};
    Index count = 0;
    for (Index lane = 0; lane < used; ++lane) {
      const Stretch at = stretch(tile * lanes + lane);
      const Index rows = tiling_.shape.rows_for(at.count);
      count = std::max(count, at.count);
      for (Index c = 0; c < tiling_.shape.row_cells; ++c) {
        const Index plane = before_.source_index(at.before, c / after_.size());
        const Index origin = append_cell(append_cell(plane, axis_.extent, 0), after_.extent(),
                                         after_.source_index(at.after, c % after_.size()));
        const T* values = PaddedLine{along, origin, after_.extent()}.read(
            in_, fill_, along.shift(at.first * axis_.stride), rows, lines_);
        T* const to = reinterpret_cast<T*>(selection_.row(0) + c) + lane;
        for (Index r = 0; r < rows; ++r) to[r * tiling_.shape.row_cells * lanes] = values[r];
      }
    }
    for (Index r = 0; r < tiling_.shape.rows_for(count); ++r)
      selection_.set_row(r, [row = selection_.row(r)](Index c) { return row[c]; });
    selection_.run(count, medians_, 1);
    for (Index lane = 0; lane < used; ++lane) {
      const Stretch at = stretch(tile * lanes + lane);
      for (Index i = 0; i < at.count; ++i) out_(at.before, at.first + i, at.after, 0) = medians_[i][lane];
    }
  }

  const CpuMedianTiling& tiling_;
  AxisWindow axis_;
  FlattenedAxes before_;
  FlattenedAxes after_;
  Operand in_;
  T fill_;
  View<T****> out_;
  Index pitch_;
  T* lines_;
  V* medians_;
  SharedSelection<T> selection_;
  Shape cell_offsets_;    // The offset in `lines_` of each cell of a row, from its first cell.
  Shape column_offsets_;  // The offset in a line of the first cell of each result's window.
};

template <class T>
void select_medians(const Executor& exec, const MovingWindow& job, bool only_nans) {
  const CpuMedianTiling tiling(job);
  const Array workspace =
      device::temporary(exec, job.median->dtype, {tiling.threads(), tiling.thread_packs(), tiling.lanes});
  const auto memory = device::view<T**>(workspace, tiling.threads(), tiling.thread_packs() * tiling.lanes);
  device::for_each_worker(exec, "miniapp::median::select", tiling.tiles(), tiling.threads(),
                          [&](Index thread, device::TaskQueue& tiles) {
                            MedianTileWorker<T> worker(job, tiling, reinterpret_cast<Pack<T>*>(&memory(thread, 0)));
                            tiles.drain([&](Index tile) { worker.run(tile, only_nans); });
                          });
}

// The rows of a larger square do not fit in the registers.
std::optional<SquareWindow> cpu_square_of(const MovingWindow& job) {
  return cell_count(job.window) <= 25 ? SquareWindow::of(job) : std::nullopt;
}

}  // namespace

Index cpu_median_workspace_bytes(const MovingWindow& job) {
  if (cpu_square_of(job) || cell_count(job.window) > max_selected_cells) return 0;
  const CpuMedianTiling tiling(job);
  return tiling.threads() * tiling.thread_packs() * Index{pack_bytes};
}

bool medians_on_cpu(const Executor& exec, const MovingWindow& job) {
  if (cell_count(job.window) > max_selected_cells) return false;
  // The kernel for squares is several times as fast, and is right for every window without a NaN.
  MovingWindow without_skipping = job;
  without_skipping.statistics.skip_nan = false;
  const std::optional<SquareWindow> square = cpu_square_of(without_skipping);
  if (square) square_medians_on_cpu(exec, job, *square);
  if (!square || job.statistics.skip_nan)
    (job.median->dtype == DType::float32 ? select_medians<float> : select_medians<double>)(exec, job,
                                                                                           square.has_value());
  return true;
}

}  // namespace miniapp::kernels::windows
