// The marching covariance (see moments.hpp) for a GPU. A thread moves down one column. A team passes each row of
// matrices through scratch memory, so that its stores coalesce. Every loop is unrolled, and the ring buffer lives in
// registers.
#include "device/loop.hpp"
#include "kernels/covariance/moments.hpp"

namespace miniapp::kernels::covariance_field {
namespace {

constexpr int marching_team_threads = 64;
constexpr int tile_width = device::team_size(marching_team_threads);
constexpr Index tile_height = 64;
constexpr std::size_t max_ring_bytes = 700;  // The largest ring that is kept in registers.
// With a ring of at most this size, a launch bound fits more teams on a multiprocessor than the compiler would.
constexpr std::size_t small_ring_bytes = 256;

// `Size` is the side of a square window with stride 1.
template <class T, bool Centered, int Size>
struct MarchingCovariance {
  static constexpr int N = 3;
  using R = Real<T>;
  using MomentOps = CovarianceMoments<T, R, N, Centered>;
  // The scratch arrays are double-buffered, so that one barrier per row is enough.
  using Staging = device::Scratch<T[2][tile_width * N * N]>;
  static constexpr int line_length = tile_width + Size - 1;
  static constexpr int loads_per_thread = (N * line_length + tile_width) / tile_width;
  using Lines = device::Scratch<T[2][loads_per_thread * tile_width]>;
  static constexpr int reals_per_band = MomentOps::reals_per_band;
  static constexpr int moments = MomentOps().size();
  static constexpr std::size_t ring_bytes = sizeof(R) * Size * moments;

  BandViews<T, N> bands;
  View<T***> out;  // The shape is planes x rows x (columns * N * N).
  // If each entry of the matrices fills a plane of its own, this View is used instead. Its shape is (N * N) x planes x
  // rows x columns.
  View<T****> entries_out;
  AxisWindow rows;
  AxisWindow columns;
  R ddof;
  R fill;
  Index tiles_across;
  Index tiles_down;

  struct Tile {
    const device::TeamMember& team;
    Staging staging;
    Index plane;
    Index top;
    Index bottom;
    Index left;
  };

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const Index tile_row = number / tiles_across;
    const Index plane = tile_row / tiles_down;
    const Index top = (tile_row - plane * tiles_down) * tile_height;
    const Index left = (number - tile_row * tiles_across) * tile_width;
    march({team, Staging(team.team_scratch(0)), plane, top, lesser(top + tile_height, rows.results), left});
  }

  // The team loads each input cell once, a few rows before it is needed, and shares it through scratch memory.
  KOKKOS_FORCEINLINE_FUNCTION void march(const Tile& tile) const {
    constexpr int prefetch_distance = sizeof(T) > 8 ? 1 : 3;
    const Lines lines(tile.team.team_scratch(0));
    const int thread = tile.team.team_rank();
    const Index last = tile.bottom + Size - 2;
    // For each cell that this thread loads from a row, this points at the top of that column in its band. It is null if
    // the cell lies beyond a constant boundary or is only padding.
    const T* column[loads_per_thread] = {};
    MINIAPP_UNROLL
    for (int i = 0; i < loads_per_thread; ++i) {
      const int cell = i * tile_width + thread;
      const Index x = source_index(columns, 0, lesser(tile.left + cell % line_length, columns.results + Size - 2));
      MINIAPP_UNROLL
      for (int b = 0; b < N; ++b) {
        if (cell / line_length == b && x != outside) column[i] = &bands.band[b](tile.plane, 0, x);
      }
    }
    T prefetched[Size][loads_per_thread];
    const auto load_row = [&](Index input_row, T(&cells)[loads_per_thread]) {
      const Index y = source_index(rows, 0, lesser(input_row, last));
      const Index at = y * columns.extent;
      MINIAPP_UNROLL
      for (int i = 0; i < loads_per_thread; ++i) {
        cells[i] = y == outside || column[i] == nullptr ? T(fill) : device::vector_at(column[i], at + 1)(at);
      }
    };
    const auto advance = [&](Index input_row, int slot) {
      MINIAPP_UNROLL
      for (int i = 0; i < loads_per_thread; ++i)
        lines(static_cast<int>(input_row & 1), i * tile_width + thread) = prefetched[slot % Size][i];
      load_row(input_row + prefetch_distance, prefetched[(slot + prefetch_distance) % Size]);
    };
    MINIAPP_UNROLL
    for (int slot = 0; slot < prefetch_distance; ++slot) load_row(tile.top + slot, prefetched[slot]);
    advance(tile.top, 0);
    device::barrier(tile.team);

    R ring[Size][moments] = {};
    for (Index first = tile.top; first <= last; first += Size) {
      MINIAPP_UNROLL_ON_GPU
      for (int slot = 0; slot < Size; ++slot) {
        const Index input_row = first + slot;
        if (input_row > last) break;
        advance(input_row + 1, slot + 1);
        const auto cell = [&](int k, int p) {
          return component_of(lines(static_cast<int>(input_row & 1), p / reals_per_band * line_length + thread + k), p);
        };
        MomentOps().from_cells(Size, cell, ring[slot]);
        if (slot == Size - 1 || first > tile.top) {
          store(tile, input_row - (Size - 1), [&](int k) { return ring[(slot + 1 + k) % Size]; });
        } else {
          device::barrier(tile.team);
        }
      }
    }
  }

  // Merges the ring into this thread's matrix, and stores the team's row of matrices.
  template <class Group>
  KOKKOS_FORCEINLINE_FUNCTION void store(const Tile& tile, Index row, const Group& group) const {
    const int buffer = static_cast<int>(row & 1);
    const int thread = tile.team.team_rank();
    MomentOps().merge(Size, Size, group, ddof, [&](int i, int j, R real, R imaginary) {
      tile.staging(buffer, (thread * N + i) * N + j) = from_components<T>(real, imaginary);
    });
    device::barrier(tile.team);
    if (entries_out.data() != nullptr) {
      if (tile.left + thread >= columns.results) return;
      MINIAPP_UNROLL
      for (int k = 0; k < N * N; ++k)
        entries_out(k, tile.plane, row, tile.left + thread) = tile.staging(buffer, thread * N * N + k);
      return;
    }
    const int count = static_cast<int>(lesser<Index>(tile_width, columns.results - tile.left)) * N * N;
    const View<T*> to = device::vector_at(&out(tile.plane, row, tile.left * N * N), count);
    T entries[N * N];
    MINIAPP_UNROLL
    for (int k = 0; k < N * N; ++k) entries[k] = tile.staging(buffer, k * tile_width + thread);
    MINIAPP_UNROLL
    for (int k = 0; k < N * N; ++k) {
      if (thread < count - k * tile_width) to(Index{thread} + k * tile_width) = entries[k];
    }
  }
};

template <class T, bool Centered, int Size>
void launch_marching(const Executor& exec, const CovarianceJob& job) {
  using Kernel = MarchingCovariance<T, Centered, Size>;
  if constexpr (Kernel::ring_bytes <= max_ring_bytes) {
    constexpr int min_blocks_per_sm = Kernel::ring_bytes > small_ring_bytes ? 0 : sizeof(T) == 4 ? 8 : 6;
    const Kernel kernel{BandViews<T, 3>(job),
                        device::view<T***>(job.out, job.planes.results(), job.rows.results, job.columns.results * 9),
                        job.out.is_contiguous() ? View<T****>()
                                                : device::view<T****>(job.out, 9, job.planes.results(),
                                                                      job.rows.results, job.columns.results),
                        job.rows,
                        job.columns,
                        static_cast<Real<T>>(job.options.ddof),
                        static_cast<Real<T>>(job.options.fill),
                        device::ceil_div(job.columns.results, tile_width),
                        device::ceil_div(job.rows.results, tile_height)};
    device::for_each_team<marching_team_threads, min_blocks_per_sm>(
        exec, "miniapp::covariance::march", job.planes.results() * kernel.tiles_down * kernel.tiles_across,
        Kernel::Staging::shmem_size() + Kernel::Lines::shmem_size(), kernel);
  }
}

}  // namespace

bool can_march_on_gpu(const CovarianceJob& job) {
  bool fits = false;
  if (!job.is_specialised()) return false;
  dispatch_specialised(job, [&](auto zero, auto centered, auto size) {
    using Kernel = MarchingCovariance<decltype(zero), decltype(centered)::value, decltype(size)::value>;
    fits = Kernel::ring_bytes <= max_ring_bytes;
  });
  return fits;
}

void march_on_gpu(const Executor& exec, const CovarianceJob& job) {
  dispatch_specialised(job, [&](auto zero, auto centered, auto size) {
    launch_marching<decltype(zero), decltype(centered)::value, decltype(size)::value>(exec, job);
  });
}

}  // namespace miniapp::kernels::covariance_field
