// Two factors of a separable stencil in one trip through a GPU's memory. A team filters a tile down its columns
// into scratch, then along its rows, and stores it coalesced. In both directions a thread makes a run of results
// from a sliding window of registers, so a cell is loaded once a run and not once a tap.
#include "device/loop.hpp"
#include "kernels/stencil/pass.hpp"

namespace miniapp::kernels::stencil {
namespace {

constexpr int tile_width = 256;  // With the halo.
static_assert(PlanePass::widest - 1 <= tile_width / 2);

// sums[j] += weights(k) * cell(j + k) over all k.
template <int Run, class T, class Cell>
KOKKOS_FORCEINLINE_FUNCTION void slide(const View<const Real<T>*>& weights, const Cell& cell, T (&sums)[Run]) {
  constexpr int chunk = lesser(Run + 1, 9);  // Windows are mostly odd.
  const int taps = static_cast<int>(weights.extent(0));
  T held[Run + chunk - 1];
  MINIAPP_UNROLL
  for (int j = 0; j < Run - 1; ++j) held[j] = cell(j);
  for (int first = 0; first < taps; first += chunk) {
    MINIAPP_UNROLL
    for (int k = 0; k < chunk; ++k) held[Run - 1 + k] = first + k < taps ? cell(Run - 1 + first + k) : T{};
    MINIAPP_UNROLL
    for (int k = 0; k < chunk; ++k) {
      if (first + k >= taps) break;
      const Real<T> weight = weights(first + k);
      MINIAPP_UNROLL
      for (int j = 0; j < Run; ++j) sums[j] += weight * held[j + k];
    }
    MINIAPP_UNROLL
    for (int j = 0; j < Run - 1; ++j) held[j] = held[j + chunk];
  }
}

template <class T>
struct FilterTile {
  static constexpr int run = 64 / sizeof(T);             // Also the height of a tile.
  using Tile = device::Scratch<T[run][tile_width + 1]>;  // The odd width spreads a column over the memory banks.

  View<const T***> in;
  View<T***> out;
  View<const Real<T>*> down;
  View<const Real<T>*> across;
  AxisWindow rows;
  AxisWindow columns;
  Real<T> fill;
  int width;  // Results in a row of a tile.
  Index tiles_across;
  Index tiles_down;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::Team& team, Index number) const {
    const Index band = number / tiles_across;
    const Index plane = band / tiles_down;
    const Index top = (band - plane * tiles_down) * run;
    const Index left = (number - band * tiles_across) * width;
    const Tile lines(team.team_scratch(0));
    const Tile results(team.team_scratch(0));

    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, tile_width), [&](int x) {
      T sums[run] = {};
      if (left + x < columns.results + columns.size - 1) sum_down(plane, top, source(columns, left, x), sums);
      MINIAPP_UNROLL
      for (int y = 0; y < run; ++y) lines(y, x) = sums[y];
    });
    device::barrier(team);

    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, width), [&](int item) {
      const int y = item % run;
      const int first = item - y;
      T sums[run] = {};
      slide(
          across, [&](int k) { return lines(y, first + k); }, sums);
      MINIAPP_UNROLL
      for (int j = 0; j < run; ++j) results(y, first + j) = sums[j];
    });
    device::barrier(team);

    const int height = static_cast<int>(lesser<Index>(run, rows.results - top));
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, width), [&](int x) {
      if (left + x >= columns.results) return;
      MINIAPP_UNROLL
      for (int y = 0; y < run; ++y) {
        if (y < height) out(plane, top + y, left + x) = results(y, x);
      }
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void sum_down(Index plane, Index top, Index column, T (&sums)[run]) const {
    const Index first = rows.first + top;
    if (column != outside && first >= 0 && first + run + rows.size - 1 <= rows.extent) {
      slide(
          down, [&](int k) { return in(plane, first + k, column); }, sums);
      return;
    }
    const Index last = rows.results - top + rows.size - 2;  // The last cell that a result of this tile needs.
    slide(
        down,
        [&](int k) {
          const Index row = source(rows, top, lesser<Index>(k, last));
          return row == outside || column == outside ? T(fill) : in(plane, row, column);
        },
        sums);
  }
};

template <class T>
void filter_planes(const Array& in, const PlanePass& pass, const Array& out) {
  using Kernel = FilterTile<T>;
  std::vector<Real<T>> both(pass.down.begin(), pass.down.end());
  both.insert(both.end(), pass.across.begin(), pass.across.end());
  const device::Table<Real<T>> weights(both);
  const auto part = [&](Index begin, Index end) { return Kokkos::subview(weights.view(), std::make_pair(begin, end)); };

  const int width = (tile_width - static_cast<int>(pass.columns.size - 1)) / Kernel::run * Kernel::run;
  const Kernel kernel{device::view<const T***>(in, pass.planes, pass.rows.extent, pass.columns.extent),
                      device::view<T***>(out, pass.planes, pass.rows.results, pass.columns.results),
                      part(0, pass.rows.size),
                      part(pass.rows.size, length(both)),
                      pass.rows,
                      pass.columns,
                      static_cast<Real<T>>(pass.fill),
                      width,
                      device::ceil_div(pass.columns.results, width),
                      device::ceil_div(pass.rows.results, Kernel::run)};
  device::for_each_team<tile_width, 4>("miniapp::stencil::tiles", pass.planes * kernel.tiles_down * kernel.tiles_across,
                                       2 * Kernel::Tile::shmem_size(), kernel);
}

}  // namespace

void filter_planes_on_gpu(const Array& in, const PlanePass& pass, const Array& out) {
  device::with_inexact_type(in.dtype, [&](auto zero) { filter_planes<decltype(zero)>(in, pass, out); });
}

}  // namespace miniapp::kernels::stencil
