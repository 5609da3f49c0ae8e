// Stencils for the CPU. A row of results is a weighted sum of shifted input rows, formed in vector registers and
// stored once; the boundary is resolved once a row, and cell by cell only at a row's ends.
#include <array>

#include "device/loop.hpp"
#include "kernels/stencil/pass.hpp"
#include "kernels/streaming.hpp"

namespace miniapp::kernels::stencil {
namespace {

template <class T>
const Real<T>* as_reals(const T* values) {
  return reinterpret_cast<const Real<T>*>(values);
}

template <std::size_t Packs, class Sum, class Number>
inline void sum_packs(const Number* const* rows, const Sum* weights, Index taps, Index at, Number* out) {
  std::array<Pack<Sum>, Packs> sums{};
  for (Index t = 0; t < taps; ++t) {
    const Number* row = rows[t] + at;
    MINIAPP_UNROLL
    for (std::size_t p = 0; p < Packs; ++p) sums[p] += weights[t] * load_pack<Sum>(row + p * pack_width<Sum>);
  }
  MINIAPP_UNROLL
  for (std::size_t p = 0; p < Packs; ++p) store_pack<Sum>(sums[p], out + at + p * pack_width<Sum>);
}

// With the weights in registers, every row advances at an even pace, which keeps memory busiest. Returns how many of
// the `n` results it made.
template <std::size_t Taps, class Sum, class Number>
Index sum_few_rows(const Number* const* shared_rows, const Sum* shared_weights, Index n, Number* out, bool stream) {
  constexpr Index width = pack_width<Sum>;
  if (n < width) return 0;
  std::array<const Number*, Taps> rows;
  std::array<Sum, Taps> weights;
  std::copy_n(shared_rows, Taps, rows.begin());
  std::copy_n(shared_weights, Taps, weights.begin());
  const auto sum_at = [&](Index i) {
    __builtin_prefetch(rows.back() + i + 4096 / sizeof(Number));  // The row most likely to come from memory.
    Pack<Sum> sum = {};
    MINIAPP_UNROLL
    for (std::size_t t = 0; t < Taps; ++t) sum += weights[t] * load_pack<Sum>(rows[t] + i);
    return sum;
  };
  const auto store_range = [&](Index begin, Index end) {
    for (Index i = begin; i < end; i += width) {
      const Index at = std::clamp<Index>(end - width, 0, i);  // The last pack overlaps the one before it.
      store_pack<Sum>(sum_at(at), out + at);
    }
  };
  Index done = 0;
  if constexpr (std::is_same_v<Number, double>) {
    constexpr Index line = line_bytes / sizeof(double);
    if (stream && n >= 8 * line) {  // Whole lines only, and none that the ends' packs touch.
      const Index head = bytes_to_line(out + width) / Index{sizeof(double)} + width;
      store_range(0, head);
      const Index tail = head + (n - width - head) / line * line;
      for (done = head; done < tail; done += width) stream_pack(sum_at(done), out + done);
    }
  }
  store_range(done, n);
  return n;
}

// out[i] = the sum over t of weights[t] * rows[t][i], for i < count. Complex rows are summed as twice as many reals.
template <class T, class Sum>
void sum_rows(const std::vector<const Real<T>*>& rows, const std::vector<Sum>& weights, Index count, T* results,
              bool stream) {
  constexpr Index width = pack_width<Sum>;
  auto* out = reinterpret_cast<Real<T>*>(results);
  const Index n = is_complex_v<T> ? 2 * count : count;
  const Index taps = length(weights);
  Index i = 0;
  if (taps == 5) i = sum_few_rows<5>(rows.data(), weights.data(), n, out, stream);
  if (taps == 7) i = sum_few_rows<7>(rows.data(), weights.data(), n, out, stream);
  for (; i + 8 * width <= n; i += 8 * width) sum_packs<8>(rows.data(), weights.data(), taps, i, out);
  for (; i + 4 * width <= n; i += 4 * width) sum_packs<4>(rows.data(), weights.data(), taps, i, out);
  // The last pack overlaps the one before it.
  for (; n >= width && i < n; i += width) sum_packs<1>(rows.data(), weights.data(), taps, std::min(i, n - width), out);
  for (; i < n; ++i) {
    Sum sum = 0;
    for (std::size_t t = 0; t < weights.size(); ++t) sum += weights[t] * rows[t][i];
    out[i] = static_cast<Real<T>>(sum);
  }
}

// Columns [begin, end) of one row of results.
struct Segment {
  Index plane;
  Index row;
  Index begin;
  Index end;
};

constexpr Index segment_bytes = 16384;

// Hands each thread's worker the segments of its share of planes x rows x columns. A band of rows is followed
// through all planes before the next, so that neighbouring planes are still in the second-level cache.
template <class T, class MakeWorker>
void for_each_segment(const char* label, Index planes, Index rows, Index columns, const MakeWorker& make_worker) {
  const Index width = std::min(columns, segment_bytes / Index{sizeof(T)});
  const Index band = std::min(rows, 4 * segment_bytes / Index{sizeof(T)} / width);
  const Index bands = device::ceil_div(rows, band);
  const Index tiles = device::ceil_div(columns, width) * bands * planes;
  device::for_each_share(label, tiles, device::concurrency(), [&](Index /*share*/, Index first, Index last) {
    auto work = make_worker();
    for (Index tile = first; tile < last; ++tile) {
      const Index top = tile / planes % bands * band;
      const Index left = tile / planes / bands * width;
      for (Index row = top; row < std::min(top + band, rows); ++row) {
        work(Segment{tile % planes, row, left, std::min(left + width, columns)});
      }
    }
    finish_streaming();
  });
}

// One thread's part in a Pass.
template <class Stored>
class TapWorker {
 public:
  using T = Result<Stored>;

  struct Job {
    View<const Stored**> in;
    View<T**> out;
    Rows rows;
    Index rows_per_plane;
    Columns columns;
    std::vector<RowTap> taps;
    Reading reading;
    double fill;
  };

  explicit TapWorker(const Job& job)
      : job_(job), sources_(job.taps.size()), shifted_(job.taps.size()), fills_(widest, convert<T>(job.fill)) {
    for (const RowTap& tap : job.taps) weights_.push_back(tap.weight);
  }

  void operator()(const Segment& segment) {
    row_ = segment.plane * job_.rows_per_plane + segment.row;
    for (std::size_t t = 0; t < job_.taps.size(); ++t) {
      sources_[t] = starts_row(t) ? job_.rows.source(row_, job_.taps[t].row) : sources_[t - 1];
    }
    // The columns whose windows stay inside can be summed where they lie, unless cells need converting.
    Index inner_begin = segment.end;
    Index inner_end = segment.end;
    if constexpr (std::is_same_v<Stored, T>) {
      if (job_.reading == Reading::value) {
        const Columns& columns = job_.columns;
        inner_begin = std::clamp(-columns.shift(0), segment.begin, segment.end);
        inner_end = std::clamp(columns.extent() - columns.shift(columns.axis.size - 1), inner_begin, segment.end);
        if (inner_begin < inner_end) sum_in_place(inner_begin, inner_end);
      }
    }
    sum_with_boundary(segment.begin, inner_begin);
    sum_with_boundary(inner_end, segment.end);
  }

 private:
  static constexpr std::size_t widest = segment_bytes / sizeof(T);

  bool starts_row(std::size_t t) const { return t == 0 || job_.taps[t].row != job_.taps[t - 1].row; }

  void sum_in_place(Index begin, Index end) {
    for (std::size_t t = 0; t < job_.taps.size(); ++t) {
      const Index column = begin + job_.columns.shift(job_.taps[t].column);
      shifted_[t] = as_reals(sources_[t] == outside ? fills_.data() : &job_.in(sources_[t], column));
    }
    sum_rows(shifted_, weights_, end - begin, &job_.out(row_, begin),
             is_worth_streaming(static_cast<Index>(job_.out.size() * sizeof(T))));
  }

  Wide<T> cell(Index row, Index unresolved_column) const {
    const Index column = job_.columns.resolve(unresolved_column);
    return row == outside || column == outside ? Wide<T>(job_.fill) : read(job_.in(row, column), job_.reading);
  }

  void sum_with_boundary(Index begin, Index end) {
    if (end - begin >= 8) return sum_through_lines(begin, end - begin);
    for (Index column = begin; column < end; ++column) {
      Wide<T> sum{};
      for (std::size_t t = 0; t < job_.taps.size(); ++t) {
        sum += weights_[t] * cell(sources_[t], column + job_.columns.shift(job_.taps[t].column));
      }
      job_.out(row_, column) = convert<T>(sum);
    }
  }

  // Each input row is first copied to a line, converted and with its halo.
  void sum_through_lines(Index begin, Index count) {
    sums_.assign(to_size(count), Wide<T>{});
    for (std::size_t t = 0; t < job_.taps.size(); ++t) {
      if (starts_row(t)) load_line(sources_[t], begin + job_.columns.shift(0), count + job_.columns.halo());
      const Wide<T>* line = &line_[to_size(job_.taps[t].column * job_.columns.inner)];
      const double weight = weights_[t];
      for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += weight * line[i];
    }
    for (Index i = 0; i < count; ++i) job_.out(row_, begin + i) = convert<T>(sums_[to_size(i)]);
  }

  void load_line(Index row, Index first, Index count) {
    line_.resize(to_size(count));
    const Index begin = row == outside ? count : std::clamp<Index>(-first, 0, count);
    const Index end = std::clamp(job_.columns.extent() - first, begin, count);
    const Reading reading = job_.reading;
    for (Index i = 0; i < begin; ++i) line_[to_size(i)] = cell(row, first + i);
    for (Index i = begin; i < end; ++i) line_[to_size(i)] = read(job_.in(row, first + i), reading);
    for (Index i = end; i < count; ++i) line_[to_size(i)] = cell(row, first + i);
  }

  const Job& job_;
  Index row_ = 0;
  std::vector<double> weights_;
  std::vector<Index> sources_;  // Each tap's input row.
  std::vector<const Real<T>*> shifted_;
  std::vector<T> fills_;
  std::vector<Wide<T>> line_;
  std::vector<Wide<T>> sums_;
};

}  // namespace

void correlate_on_cpu(const Array& in, const Pass& pass, const Array& out) {
  Window window = merged(pass.window, 1);
  const Columns columns = Columns::take_from(window);
  const Rows rows(window.begin(), window.end());
  const Index rows_per_plane = window.empty() ? 1 : window.back().results;
  device::with_type(in.dtype, [&](auto zero) {
    using Worker = TapWorker<decltype(zero)>;
    using T = typename Worker::T;
    const typename Worker::Job job{device::view<const decltype(zero)**>(in, rows.extent(), columns.extent()),
                                   device::view<T**>(out, rows.results(), columns.results()),
                                   rows,
                                   rows_per_plane,
                                   columns,
                                   by_row(pass.taps, columns.axis.size),
                                   pass.reading,
                                   pass.fill};
    for_each_segment<T>("miniapp::stencil::rows", rows.results() / rows_per_plane, rows_per_plane, columns.results(),
                        [&] { return Worker(job); });
  });
}

}  // namespace miniapp::kernels::stencil
