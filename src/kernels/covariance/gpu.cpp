// The marching covariance (see moments.hpp) for a GPU: a thread goes down one column. A team passes each row of
// matrices through scratch, so that its stores coalesce. For three bands under the common square windows every loop
// unrolls and the ring lives in registers.
#include "device/loop.hpp"
#include "kernels/covariance/moments.hpp"

namespace miniapp::kernels::covariance_field {
namespace {

constexpr int team_threads = 64;
constexpr int width = device::team_size(team_threads);
constexpr Index height = 64;
constexpr int tallest_ring = 32;
constexpr int most_bands = 4;

// `Size` is the side of a square window with no stride and no `constant` boundary, or 0 for any window.
template <class T, int N, bool Centered, int Size>
struct March {
  using R = Real<T>;
  using Arithmetic = Moments<T, R, N, Centered, false>;
  using Staging = device::Scratch<T[2][width * N * N]>;  // Two rows, so that one barrier a row is enough.
  static constexpr int per_band = Arithmetic::per_band;
  static constexpr int moments = Arithmetic().size();

  Bands<T, N> bands;
  View<T***> out;  // planes x rows x (columns * N * N)
  View<const Rows> planes;
  AxisWindow rows;
  AxisWindow columns;
  R ddof;
  R fill;
  Index tiles_across;
  Index tiles_down;

  struct Tile {
    const device::Team& team;
    Staging staging;
    Index plane;
    Index top;
    Index bottom;
    Index left;
    Index column;  // This thread's. Threads past the edge repeat the last, and store nothing.
  };

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::Team& team, Index number) const {
    const Index band = number / tiles_across;
    const Index plane = band / tiles_down;
    const Index top = (band - plane * tiles_down) * height;
    const Index left = (number - band * tiles_across) * width;
    const Tile tile{team,
                    Staging(team.team_scratch(0)),
                    plane,
                    top,
                    lesser(top + height, rows.results),
                    left,
                    lesser(left + team.team_rank(), columns.results - 1)};
    if constexpr (Size > 0) {
      march_in_registers(tile);
    } else {
      march_in_memory(tile);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void march_in_registers(const Tile& tile) const {
    Index x[Size];
    MINIAPP_UNROLL
    for (int k = 0; k < Size; ++k) x[k] = source(columns, tile.column, k);
    T cells[Size][N];
    const auto fetch = [&](Index taken) {
      const Index y = source(rows, 0, taken);
      MINIAPP_UNROLL
      for (int k = 0; k < Size * N; ++k) cells[k / N][k % N] = bands.band[k % N](tile.plane, y, x[k / N]);
    };

    R ring[Size][moments] = {};
    const Index last = tile.bottom + Size - 2;
    fetch(tile.top);
    for (Index taken = tile.top; taken <= last; ++taken) {
      MINIAPP_UNROLL
      for (int k = 0; k < (Size - 1) * moments; ++k)
        ring[k / moments][k % moments] = ring[k / moments + 1][k % moments];
      Arithmetic().of_cells(
          Size, [&](int k, int p) { return part_of(cells[k][p / per_band], p); }, ring[Size - 1]);
      if (taken < last) fetch(taken + 1);  // In flight during the merge.
      if (taken - tile.top >= Size - 1) store(tile, taken - (Size - 1), Size, Size, ring);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void march_in_memory(const Tile& tile) const {
    const int across = static_cast<int>(columns.size);
    const int cells = static_cast<int>(planes().size()) * across;
    R ring[tallest_ring][moments];
    Index taken = 0;
    int slot = 0;
    for (Index row = tile.top; row < tile.bottom; ++row) {
      for (taken = greater(taken, row * rows.stride); taken < row * rows.stride + rows.size; ++taken) {
        const Index y = source(rows, 0, taken);
        const auto cell = [&](int k, int p) {
          const int dz = cells == across ? 0 : k / across;
          const Index z = cells == across ? tile.plane : planes().source(tile.plane, dz);
          return part_of(bands.cell(p / per_band, z, y, source(columns, tile.column, k - dz * across), T(fill)), p);
        };
        Arithmetic().of_cells(cells, cell, ring[slot]);
        slot = slot + 1 == rows.size ? 0 : slot + 1;
      }
      store(tile, row, static_cast<int>(rows.size), cells, ring);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Tile& tile, Index row, int groups, int cells,
                                         const R (*ring)[moments]) const {
    const int half = static_cast<int>(row & 1);
    const int thread = tile.team.team_rank();
    Arithmetic().merge(
        groups, cells, [&](int k) { return ring[k]; }, ddof,
        [&](int i, int j, R real, R imaginary) {
          tile.staging(half, (thread * N + i) * N + j) = from_parts<T>(real, imaginary);
        });
    device::barrier(tile.team);
    const int count = static_cast<int>(lesser<Index>(width, columns.results - tile.left)) * N * N;
    MINIAPP_UNROLL
    for (int k = 0; k < N * N; ++k) {
      const int at = k * width + thread;
      if (at < count) out(tile.plane, row, tile.left * N * N + thread + k * width) = tile.staging(half, at);
    }
  }
};

template <class T, int N, bool Centered, int Size>
void march(const Job& job) {
  using Kernel = March<T, N, Centered, Size>;
  const device::Table<Rows> planes({job.planes});
  const Kernel kernel{Bands<T, N>(job),
                      device::view<T***>(job.out, job.planes.results(), job.rows.results, job.columns.results * N * N),
                      View<const Rows>(planes.view().data()),
                      job.rows,
                      job.columns,
                      static_cast<Real<T>>(job.options.ddof),
                      static_cast<Real<T>>(job.options.fill),
                      device::ceil_div(job.columns.results, width),
                      device::ceil_div(job.rows.results, height)};
  device::for_each_team<team_threads>("miniapp::covariance::march",
                                      job.planes.results() * kernel.tiles_down * kernel.tiles_across,
                                      Kernel::Staging::shmem_size(), kernel);
}

template <class T, bool Centered>
void choose_kernel(const Job& job) {
  const auto is_simple = [&](const AxisWindow& axis) {
    return axis.size == job.rows.size && axis.stride == 1 && axis.boundary != Boundary::constant;
  };
  if (job.bands.size() == 3 && job.planes.size() == 1 && is_simple(job.rows) && is_simple(job.columns)) {
    if (job.rows.size == 3) return march<T, 3, Centered, 3>(job);
    if constexpr (sizeof(T) <= 8) {  // Larger rings do not fit in registers.
      if (job.rows.size == 5) return march<T, 3, Centered, 5>(job);
    }
    if constexpr (sizeof(T) <= (Centered ? 4 : 8)) {
      if (job.rows.size == 7) return march<T, 3, Centered, 7>(job);
    }
  }
  switch (job.bands.size()) {
    case 1: return march<T, 1, Centered, 0>(job);
    case 2: return march<T, 2, Centered, 0>(job);
    case 3: return march<T, 3, Centered, 0>(job);
    default: return march<T, most_bands, Centered, 0>(job);
  }
}

}  // namespace

bool compute_on_gpu(const Job& job) {
  const bool planes_are_thinned = job.planes.size() == 1 && job.planes.results() != job.planes.extent();
  if (job.options.skip_nan || planes_are_thinned || job.bands.size() > most_bands || job.rows.size > tallest_ring ||
      job.planes.size() * job.columns.size > most_terms) {
    return false;
  }
  device::with_inexact_type(job.out.dtype, [&](auto zero) {
    using T = decltype(zero);
    (job.options.centered ? choose_kernel<T, true> : choose_kernel<T, false>)(job);
  });
  return true;
}

}  // namespace miniapp::kernels::covariance_field
