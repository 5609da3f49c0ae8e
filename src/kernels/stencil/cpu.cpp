// Stencils with arbitrary taps for the CPU. A row of results is a weighted sum of shifted input rows, which is formed
// in vector registers and stored once. The boundary condition is resolved once for each row, and cell by cell only at
// the ends of a row. Rows that are contiguous in memory are summed as one long row, and the results at their ends are
// then corrected.
#include "device/loop.hpp"
#include "kernels/stencil/cpu_sums.hpp"
#include "kernels/stencil/pass.hpp"

namespace miniapp::kernels::stencil {
namespace {

// The columns [begin, end) of the rows [top, bottom) of one plane of results.
struct RowSegment {
  Index plane;
  Index top;
  Index bottom;
  Index begin;
  Index end;
};

constexpr Index segment_bytes = 16384;

// Divides planes x rows x columns into segments, and passes each thread's segments to a worker of its own. A band of
// rows is followed through all planes before the next band starts, so that the neighbouring planes are still in the L2
// cache.
template <class T, class MakeWorker>
void for_each_segment(const Executor& exec, const char* label, Index planes, const AxisWindow& down, Index columns,
                      const MakeWorker& make_worker) {
  const Index rows = down.results;
  // The input rows of a tall window stay in the L1 cache only if they are short. That pays where rows are long anyway.
  const Index longest = segment_bytes / Index{sizeof(T)};
  const Index width = down.size > 7 && columns > 2 * longest ? longest / 8 : device::even_share(columns, longest);
  const Index band = device::even_share(rows, 4 * segment_bytes / Index{sizeof(T)} / width);
  const Index bands = device::ceil_div(rows, band);
  const Index tiles = device::ceil_div(columns, width) * bands * planes;
  device::for_each_subrange(exec, label, tiles, device::concurrency(), [&](Index /*part*/, Index first, Index last) {
    auto worker = make_worker();
    for (Index tile = first; tile < last; ++tile) {
      const Index top = tile / planes % bands * band;
      const Index left = tile / planes / bands * width;
      worker(RowSegment{tile % planes, top, std::min(top + band, rows), left, std::min(left + width, columns)});
    }
    nontemporal_fence();
  });
}

// The buffers and loops of one thread in a TapPass.
template <class Stored>
class TapWorker {
 public:
  using T = ResultOf<Stored>;

  struct Arguments {
    View<const Stored**> in;
    View<T**> out;
    FlattenedAxes rows;
    AxisWindow plane;  // This is the last of the axes in `rows`.
    ColumnAxis columns;
    std::vector<RowTap> taps;
    LoadMode load_mode;
    double fill;
  };

  explicit TapWorker(const Arguments& arguments)
      : arguments_(arguments),
        sources_(arguments.taps.size()),
        shifted_(arguments.taps.size()),
        fill_row_(max_width, convert<T>(arguments.fill)) {
    for (const RowTap& tap : arguments.taps) weights_.push_back(tap.weight);
  }

  void operator()(const RowSegment& segment) {
    const AxisWindow& plane = arguments_.plane;
    // The result rows [top, bottom) read input rows that are contiguous, so they can be summed as one long row.
    Index top = segment.bottom;
    Index bottom = segment.bottom;
    if constexpr (std::is_same_v<Stored, T>) {
      const ColumnAxis& columns = arguments_.columns;
      if (arguments_.load_mode == LoadMode::value && segment.end - segment.begin == columns.extent() &&
          columns.axis.size <= 9) {
        top = std::clamp(-plane.first, segment.top, segment.bottom);
        bottom = std::clamp(plane.extent - plane.first - plane.size + 1, top, segment.bottom);
        if (top < bottom) sum_band(segment.plane * plane.results + top, bottom - top);
      }
    }
    for (Index row = segment.top; row < top; ++row) sum_row(segment.plane * plane.results + row, segment);
    for (Index row = bottom; row < segment.bottom; ++row) sum_row(segment.plane * plane.results + row, segment);
  }

 private:
  static constexpr std::size_t max_width = segment_bytes / sizeof(T);
  static constexpr Index chunk = 2048 / sizeof(T);

  // A column whose window crosses the boundary.
  struct EdgeColumn {
    Index column;
    Index offset;       // The offset in the band of the next row to compute.
    Wide<T> fill_term;  // The contribution of the cells beyond a constant boundary.
    // The address of each tap's cell for the band's first row, and its weight.
    std::vector<std::pair<const Stored*, double>> taps;
  };

  void start_row(Index row) {
    row_ = row;
    for (std::size_t t = 0; t < arguments_.taps.size(); ++t) {
      sources_[t] = starts_row(t) ? arguments_.rows.source_index(row_, arguments_.taps[t].row) : sources_[t - 1];
    }
  }

  // Resolves the taps of the columns outside [inner_begin, inner_end).
  void find_edge_columns(Index inner_begin, Index inner_end) {
    const ColumnAxis& columns = arguments_.columns;
    edges_.resize(to_size(columns.extent() - (inner_end - inner_begin)));
    for (Index e = 0; e < length(edges_); ++e) {
      EdgeColumn& edge = edges_[to_size(e)];
      edge.column = e < inner_begin ? e : e - inner_begin + inner_end;
      edge.offset = 0;
      edge.fill_term = {};
      edge.taps.clear();
      for (std::size_t t = 0; t < arguments_.taps.size(); ++t) {
        const Index column = columns.resolve(edge.column + columns.shift(arguments_.taps[t].column));
        if (column == outside || sources_[t] == outside) {
          edge.fill_term += weights_[t] * arguments_.fill;
        } else {
          edge.taps.emplace_back(&arguments_.in(sources_[t], column), weights_[t]);
        }
      }
    }
  }

  // Sums whole rows as one long row, a chunk of cache lines at a time. The edge columns in each chunk are then
  // recomputed with the boundary condition.
  void sum_band(Index row, Index rows) {
    start_row(row);
    const ColumnAxis& columns = arguments_.columns;
    const Index width = columns.extent();
    const Index inner_begin = std::clamp<Index>(-columns.shift(0), 0, width);
    const Index inner_end = std::clamp(width - columns.shift(columns.axis.size - 1), inner_begin, width);
    find_edge_columns(inner_begin, inner_end);
    T* const out = &arguments_.out(row, 0);
    const bool is_nontemporal = prefers_nontemporal(static_cast<Index>(arguments_.out.size() * sizeof(T)));
    alignas(cache_line_bytes) T staging[chunk];
    Index count = chunk - (cache_line_bytes - bytes_to_cache_line(out)) % cache_line_bytes / Index{sizeof(T)};
    for (Index first = 0; first < rows * width; first += count, count = chunk) {
      count = std::min(count, rows * width - first);
      T* const results = is_nontemporal ? staging : out + first;
      const Index begin = std::max(first, inner_begin);
      const Index inner = std::min(first + count, (rows - 1) * width + inner_end) - begin;
      if (inner_begin < inner_end && inner > 0) {
        point_at(begin);
        sum_rows(shifted_, weights_, inner, results + (begin - first), false);
      }
      for (EdgeColumn& edge : edges_) {
        for (; edge.column + edge.offset < first + count; edge.offset += width) {
          Wide<T> sum = edge.fill_term;
          for (const auto& [cells, weight] : edge.taps) sum += weight * convert<Wide<T>>(cells[edge.offset]);
          results[edge.column + edge.offset - first] = convert<T>(sum);
        }
      }
      if (is_nontemporal) copy_nontemporal(staging, out + first, count * Index{sizeof(T)});
    }
  }

  void sum_row(Index row, const RowSegment& segment) {
    start_row(row);
    // The columns whose windows lie inside the row are summed straight from the input.
    const ColumnAxis& columns = arguments_.columns;
    const Index inner_begin = std::clamp(-columns.shift(0), segment.begin, segment.end);
    Index inner_end = std::clamp(columns.extent() - columns.shift(columns.axis.size - 1), inner_begin, segment.end);
    if (std::is_same_v<Stored, T> && arguments_.load_mode == LoadMode::value) {
      if constexpr (std::is_same_v<Stored, T>) {
        if (inner_begin < inner_end) sum_from_input(inner_begin, inner_end);
      }
    } else if constexpr (is_complex_v<Stored>) {
      inner_end = inner_begin;
    } else {
      inner_end = inner_begin + sum_converting(inner_begin, inner_end - inner_begin);
    }
    sum_with_boundary(segment.begin, inner_begin);
    sum_with_boundary(inner_end, segment.end);
  }

  bool starts_row(std::size_t t) const { return t == 0 || arguments_.taps[t].row != arguments_.taps[t - 1].row; }

  // Points each tap at its input cell for result `begin`, which counts from the start of the current row and may lie in
  // a later one.
  void point_at(Index begin) {
    for (std::size_t t = 0; t < arguments_.taps.size(); ++t) {
      const Index column = begin + arguments_.columns.shift(arguments_.taps[t].column);
      shifted_[t] = as_reals(sources_[t] == outside ? fill_row_.data() : &arguments_.in(sources_[t], 0) + column);
    }
  }

  void sum_from_input(Index begin, Index end) {
    point_at(begin);
    sum_rows(shifted_, weights_, end - begin, &arguments_.out(row_, begin),
             prefers_nontemporal(static_cast<Index>(arguments_.out.size() * sizeof(T))));
  }

  // Sums real cells that must be converted as they are loaded. It computes only whole groups of packs, and returns how
  // many results that were.
  Index sum_converting(Index begin, Index count) {
    constexpr Index packs = 4;
    constexpr Index lanes = pack_width<double>;
    const LoadMode load_mode = arguments_.load_mode;
    Index done = 0;
    for (; done + packs * lanes <= count; done += packs * lanes) {
      Pack<double> sums[packs] = {};
      for (std::size_t t = 0; t < sources_.size(); ++t) {
        const Index column = begin + done + arguments_.columns.shift(arguments_.taps[t].column);
        MINIAPP_UNROLL
        for (Index p = 0; p < packs; ++p) {
          Pack<double> x = Pack<double>{} + arguments_.fill;
          if (sources_[t] != outside) {
            x = load_pack<double>(&arguments_.in(sources_[t], column + p * lanes));
            const Pack<double> if_valid = load_mode == LoadMode::validity ? Pack<double>{} + 1 : x;
            if (load_mode != LoadMode::value)
              x = x == x ? if_valid : Pack<double>{};  // NOLINT(misc-redundant-expression)
          }
          sums[p] += weights_[t] * x;
        }
      }
      for (Index p = 0; p < packs; ++p) store_pack<double>(sums[p], &arguments_.out(row_, begin + done + p * lanes));
    }
    return done;
  }

  Wide<T> cell(Index row, Index unresolved_column) const {
    const Index column = arguments_.columns.resolve(unresolved_column);
    return row == outside || column == outside ? Wide<T>(arguments_.fill)
                                               : load_value(arguments_.in(row, column), arguments_.load_mode);
  }

  void sum_with_boundary(Index begin, Index end) {
    if (end - begin >= 8) return sum_from_copies(begin, end - begin);
    for (Index column = begin; column < end; ++column) {
      Wide<T> sum{};
      for (std::size_t t = 0; t < arguments_.taps.size(); ++t) {
        sum += weights_[t] * cell(sources_[t], column + arguments_.columns.shift(arguments_.taps[t].column));
      }
      arguments_.out(row_, column) = convert<T>(sum);
    }
  }

  // Sums from a copy of each input row, which is converted and includes the halo.
  void sum_from_copies(Index begin, Index count) {
    sums_.assign(to_size(count), Wide<T>{});
    for (std::size_t t = 0; t < arguments_.taps.size(); ++t) {
      if (starts_row(t)) load_line(sources_[t], begin + arguments_.columns.shift(0), count + arguments_.columns.halo());
      const Wide<T>* line = &line_[to_size(arguments_.taps[t].column * arguments_.columns.inner)];
      const double weight = weights_[t];
      for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += weight * line[i];
    }
    for (Index i = 0; i < count; ++i) arguments_.out(row_, begin + i) = convert<T>(sums_[to_size(i)]);
  }

  void load_line(Index row, Index first, Index count) {
    line_.resize(to_size(count));
    const Index begin = row == outside ? count : std::clamp<Index>(-first, 0, count);
    const Index end = std::clamp(arguments_.columns.extent() - first, begin, count);
    const LoadMode load_mode = arguments_.load_mode;
    for (Index i = 0; i < begin; ++i) line_[to_size(i)] = cell(row, first + i);
    for (Index i = begin; i < end; ++i) line_[to_size(i)] = load_value(arguments_.in(row, first + i), load_mode);
    for (Index i = end; i < count; ++i) line_[to_size(i)] = cell(row, first + i);
  }

  const Arguments& arguments_;
  Index row_ = 0;
  std::vector<double> weights_;
  std::vector<Index> sources_;  // The input row of each tap.
  std::vector<const Real<T>*> shifted_;
  std::vector<EdgeColumn> edges_;
  std::vector<T> fill_row_;
  std::vector<Wide<T>> line_;
  std::vector<Wide<T>> sums_;
};

}  // namespace

void correlate_on_cpu(const Executor& exec, const Array& in, const TapPass& pass, const Array& out) {
  Window window = collapse_axes(pass.window, 1);
  const ColumnAxis columns = ColumnAxis::pop_from(window);
  const FlattenedAxes rows(window.begin(), window.end());
  const AxisWindow plane = window.empty() ? AxisWindow{} : window.back();
  device::with_type(in.dtype, [&](auto zero) {
    using Worker = TapWorker<decltype(zero)>;
    using T = typename Worker::T;
    const typename Worker::Arguments arguments{
        device::view<const decltype(zero)**>(in, rows.extent(), columns.extent()),
        device::view<T**>(out, rows.results(), columns.results()),
        rows,
        plane,
        columns,
        taps_by_row(pass.taps, columns.axis.size),
        pass.load_mode,
        pass.fill};
    for_each_segment<T>(exec, "miniapp::stencil::rows", rows.results() / plane.results, plane, columns.results(),
                        [&] { return Worker(arguments); });
  });
}

}  // namespace miniapp::kernels::stencil
