// The marching covariance (see moments.hpp) for the CPU: a thread goes down a strip of columns, narrow enough for its
// ring to stay in the cache, with neighbouring columns in the lanes of a vector register.
#include <array>

#include "device/loop.hpp"
#include "kernels/covariance/moments.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/streaming.hpp"

namespace miniapp::kernels::covariance_field {
namespace {

// to[lane * parts + p] = from[p][lane], for the first `count` lanes.
template <class R>
inline void interleave(const R (*from)[pack_width<R>], int parts, Index count, R* __restrict to) {
  int done = 0;
  if constexpr (std::is_same_v<R, float>) {  // Four parts of four lanes at a time, by shuffles.
    using Four = Pack<float, 4>;
    const auto zip = [](Four a, Four b) {
      return std::array{Four{a[0], b[0], a[1], b[1]}, Four{a[2], b[2], a[3], b[3]}};
    };
    for (; count == pack_width<R> && done + 4 <= parts; done += 4) {
      for (Index lane = 0; lane < pack_width<R>; lane += 4) {
        Four in[4];
        for (int p = 0; p < 4; ++p) std::memcpy(&in[p], &from[done + p][lane], sizeof(Four));
        const auto even = zip(in[0], in[2]);
        const auto odd = zip(in[1], in[3]);
        for (std::size_t k = 0; k < 4; ++k) {
          const Four out = zip(even[k / 2], odd[k / 2])[k % 2];
          std::memcpy(to + (lane + static_cast<Index>(k)) * parts + done, &out, sizeof out);
        }
      }
    }
  }
  for (int p = done; p < parts; ++p) {
    for (Index lane = 0; lane < count; ++lane) to[lane * parts + p] = from[p][lane];
  }
}

template <class T, int FixedBands, bool Centered, bool SkipsNan>
class StripWorker {
 public:
  using R = Real<T>;
  using V = Pack<R>;
  static constexpr Index lanes = pack_width<R>;
  static constexpr Index width = 16 * lanes;

  explicit StripWorker(const Job& job)
      : job_(job),
        moments_(static_cast<int>(job.bands.size())),
        bands_(job),
        out_(device::view<T****>(job.out, job.planes.results(), job.rows.results, job.columns.results, entries())),
        cells_(static_cast<int>(job.planes.size() * job.columns.size)),
        lines_per_plane_(job.columns.stride == 1 ? 1 : job.columns.size),
        line_length_(job.columns.stride == 1 ? width + job.columns.size - 1 : width),
        lines_(to_size(job.planes.size() * lines_per_plane_ * moments_.parts() * line_length_)),
        ring_(to_size(width / lanes * job.rows.size * moments_.size())),
        row_(to_size(width * entries() * per_band)) {
    for (Index dz = 0; dz < job.planes.size(); ++dz) {
      for (Index dx = 0; dx < job.columns.size; ++dx) {
        cell_lines_.push_back(lines_per_plane_ == 1 ? line(dz, 0, 0) + dx : line(dz, dx, 0));
      }
    }
  }

  // Rows [top, bottom) of the strip that starts at column `left`.
  void march(Index plane, Index top, Index bottom, Index left) {
    const AxisWindow& rows = job_.rows;
    const Index count = std::min(width, job_.columns.results - left);
    Index taken = 0;  // Rows of the input that have been through the ring, counted from the first window's first.
    for (Index row = top; row < bottom; ++row) {
      for (taken = std::max(taken, row * rows.stride); taken < row * rows.stride + rows.size; ++taken) {
        load_lines(plane, source(rows, 0, taken), left, count);
        take_moments(taken % rows.size, count);
      }
      merge(plane, row, left, count);
    }
  }

 private:
  int entries() const { return moments_.bands() * moments_.bands(); }
  V* ring(Index column, Index slot) {
    return &ring_[to_size((column / lanes * job_.rows.size + slot) * moments_.size())];
  }
  R* line(Index dz, Index dx, int part) {
    return &lines_[to_size(((dz * lines_per_plane_ + dx) * moments_.parts() + part) * line_length_)];
  }

  // Copies one row of each band into lines of reals, with the boundary applied. With a stride, each column of the
  // window has a line of its own, so that a pack still reads neighbouring results' cells side by side.
  void load_lines(Index plane, Index row, Index left, Index count) {
    const AxisWindow& columns = job_.columns;
    const Index n = lines_per_plane_ == 1 && columns.stride == 1 ? count + columns.size - 1 : count;
    for (Index dz = 0; dz < job_.planes.size(); ++dz) {
      const Index z = job_.planes.source(plane, dz);
      for (Index dx = 0; dx < lines_per_plane_; ++dx) {
        for (int b = 0; b < moments_.bands(); ++b) load_line(b, z, row, left, dx, n, line(dz, dx, b * per_band));
      }
    }
  }

  void load_line(int b, Index z, Index y, Index left, Index dx, Index n, R* __restrict to) const {
    const AxisWindow& columns = job_.columns;
    const Index length = line_length_;
    const auto put = [&](Index i, T value) {
      for (int p = 0; p < per_band; ++p) to[p * length + i] = part_of(value, p);
    };
    const Index first = columns.first + left * columns.stride + dx;
    const bool runs_on = z != outside && y != outside && columns.stride == 1;
    const Index begin = runs_on ? std::clamp<Index>(-first, 0, n) : n;
    const Index end = std::clamp(columns.extent - first, begin, n);
    const T fill = convert<T>(job_.options.fill);
    for (Index i = 0; i < begin; ++i) put(i, bands_.cell(b, z, y, source(columns, left + i, dx), fill));
    for (Index i = end; i < n; ++i) put(i, bands_.cell(b, z, y, source(columns, left + i, dx), fill));
    if (begin == end) return;
    const auto* from = reinterpret_cast<const R*>(&bands_.band[b](z, y, first + begin));
#pragma omp simd
    for (Index i = 0; i < end - begin; ++i) {
      for (int p = 0; p < per_band; ++p) to[p * length + begin + i] = from[i * per_band + p];
    }
    // The hardware does not foresee a jump of a whole row.
    if (y + 2 < job_.rows.extent) prefetch(&bands_.band[b](z, y + 2, first + begin), end - begin);
  }

  __attribute__((flatten)) void take_moments(Index slot, Index count) {
    const R* const* lines = cell_lines_.data();
    const Index length = line_length_;
    for (Index x = 0; x < count; x += lanes) {
      moments_.of_cells(
          cells_, [&](int k, int p) { return load_pack<R>(lines[k] + p * length + x); }, ring(x, slot));
    }
  }

  __attribute__((flatten)) void merge(Index plane, Index row, Index left, Index count) {
    const auto ddof = static_cast<R>(job_.options.ddof);
    const int parts = entries() * per_band;
    const bool streams = is_worth_streaming(static_cast<Index>(out_.size() * sizeof(T)));
    auto* const results = reinterpret_cast<R*>(&out_(plane, row, left, 0));
    Index stored = 0;
    for (Index x = 0; x < count; x += lanes) {
      if (!streams && row + 1 < job_.rows.results) prefetch(&out_(plane, row + 1, left + x, 0), lanes * entries());
      const V* groups = ring(x, 0);
      moments_.merge(
          static_cast<int>(job_.rows.size), cells_, [&](int k) { return groups + k * moments_.size(); }, ddof,
          [&](int i, int j, V real, V imaginary) {
            const int entry = (i * moments_.bands() + j) * per_band;
            store_pack<R>(real, matrices_[entry]);
            if constexpr (is_complex_v<T>) store_pack<R>(imaginary, matrices_[entry + 1]);
          });
      interleave(matrices_, parts, std::min(lanes, count - x), (streams ? row_.data() : results) + x * parts);
      if (!streams) continue;
      Index ready = (x + lanes < count ? x : count) * parts;  // Loads would wait for the narrow stores just made.
      if (x + lanes < count) ready -= (line_bytes - bytes_to_line(results + ready)) % line_bytes / Index{sizeof(R)};
      if (ready <= stored) continue;
      stream_bytes(&row_[to_size(stored)], results + stored, (ready - stored) * Index{sizeof(R)});
      stored = ready;
    }
  }

  using Arithmetic = Moments<T, V, FixedBands, Centered, SkipsNan>;
  static constexpr int per_band = Arithmetic::per_band;

  const Job& job_;
  Arithmetic moments_;
  Bands<T, max_bands> bands_;
  View<T****> out_;
  int cells_;  // Of a window in one row.
  Index lines_per_plane_;
  Index line_length_;
  std::vector<R> lines_;
  std::vector<const R*> cell_lines_;  // For each of those cells, its first part for the strip's first result.
  std::vector<V> ring_;
  std::vector<R> row_;  // Results on their way to being streamed.
  alignas(V) R matrices_[max_bands * max_bands * per_band][lanes] = {};
};

template <class T, int FixedBands, bool Centered, bool SkipsNan>
void march(const Job& job) {
  using Worker = StripWorker<T, FixedBands, Centered, SkipsNan>;
  const Index height = std::max<Index>(128, 8 * job.rows.size);  // Each tile fills its ring anew.
  const Index across = device::ceil_div(job.columns.results, Worker::width);
  const Index down = device::ceil_div(job.rows.results, height);
  device::for_each_share("miniapp::covariance::strips", job.planes.results() * down * across, device::concurrency(),
                         [&](Index /*share*/, Index begin, Index end) {
                           Worker worker(job);
                           for (Index tile = begin; tile < end; ++tile) {
                             const Index top = tile / across % down * height;
                             worker.march(tile / across / down, top, std::min(top + height, job.rows.results),
                                          tile % across * Worker::width);
                           }
                           finish_streaming();
                         });
}

template <class T, bool Centered>
void choose_bands(const Job& job) {
  if (job.options.skip_nan) return march<T, 0, Centered, true>(job);
  (job.bands.size() == 3 ? march<T, 3, Centered, false> : march<T, 0, Centered, false>)(job);
}

}  // namespace

bool compute_on_cpu(const Job& job) {
  if (std::max(job.planes.size() * job.columns.size, job.rows.size) > most_terms) return false;
  device::with_inexact_type(job.out.dtype, [&](auto zero) {
    using T = decltype(zero);
    (job.options.centered ? choose_bands<T, true> : choose_bands<T, false>)(job);
  });
  return true;
}

}  // namespace miniapp::kernels::covariance_field
