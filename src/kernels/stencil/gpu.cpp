// Stencils with arbitrary taps for a GPU. A thread computes several results along the slowest axis. The taps come in
// runs along that axis. Each run is decoded, and its boundary condition resolved, once for all the results, and the
// cells that they share are loaded once.
#include <optional>

#include "device/intrinsics.hpp"
#include "device/loop.hpp"
#include "kernels/stencil/pass.hpp"

namespace miniapp::kernels::stencil {
namespace {

// Consecutive taps along z. The first is at (z, y, x) in the window, and `offset` cells from the window's first cell.
struct alignas(16) TapRun {
  static constexpr int max_length = 5;

  Index offset;
  double weights[max_length];
  int length;
  int z;
  int y;
  int x;
};
static_assert(sizeof(TapRun) <= table_bytes_per_tap);

bool is_long(const TapRun& run) { return run.length > 1; }

// The array as the kernel sees it: batch x z x y x columns. The window does not move along the batch.
struct StencilGrid {
  Index batch;
  AxisWindow z;
  AxisWindow y;
  ColumnAxis columns;
};

template <class Stored, bool SkipsNan>
struct MarchingStencil {
  using T = ResultOf<Stored>;
  static constexpr int depth = is_complex_v<T> ? 4 : 8;

  View<const Stored****> in;
  View<T****> out;
  View<const TapRun*> runs;
  int long_runs;  // The runs of more than one tap come first.
  StencilGrid grid;
  Index slabs;  // The number of slabs of `depth` planes in one member of the batch.
  LoadMode load_mode;
  double fill;

  KOKKOS_FORCEINLINE_FUNCTION Wide<T> value_of(Stored cell) const {
    return load_value(cell, SkipsNan ? load_mode : LoadMode::value);
  }

  // The cells of the run are `pitch` apart, from the flat index `at` on.
  KOKKOS_FORCEINLINE_FUNCTION void add_run(const TapRun& run, Index at, Index pitch, Wide<T> (&sums)[depth]) const {
    const View<const Stored*> all = device::vector_at(in.data(), static_cast<Index>(in.size()));
    const int length = run.length;
    double weight = run.weights[0];
    Stored cells[depth + TapRun::max_length - 1] = {};
    MINIAPP_UNROLL
    for (int d = 0; d < depth; ++d, at += pitch) cells[d] = all(at);
    MINIAPP_UNROLL
    for (int t = 1; t < TapRun::max_length; ++t, at += pitch) {
      if (t < length) cells[depth - 1 + t] = all(at);
    }
    Wide<T> values[depth + TapRun::max_length - 1];
    MINIAPP_UNROLL
    for (int d = 0; d < depth - 1; ++d) values[d] = value_of(cells[d]);
    MINIAPP_UNROLL
    for (int t = 0; t < TapRun::max_length; ++t) {
      const double next_weight = run.weights[lesser(t + 1, TapRun::max_length - 1)];
      values[depth - 1 + t] = value_of(cells[depth - 1 + t]);
      MINIAPP_UNROLL
      for (int d = 0; d < depth; ++d) sums[d] += weight * values[d + t];
      if (t + 1 == length) break;
      weight = next_weight;
    }
  }

  // Adds all the runs of windows that lie inside the input. Single taps go in pairs, so that more loads are in flight.
  KOKKOS_FORCEINLINE_FUNCTION void add_inside(Index first, Index pitch, Wide<T> (&sums)[depth]) const {
    const View<const Stored*> all = device::vector_at(in.data(), static_cast<Index>(in.size()));
    int r = static_cast<int>(runs.extent(0));
    MINIAPP_DO_NOT_UNROLL
    for (; r - 2 >= long_runs; r -= 2) {
      Stored cells[2][depth];
      double weights[2];
      MINIAPP_UNROLL
      for (int t = 0; t < 2; ++t) {
        weights[t] = runs(r - 2 + t).weights[0];
        Index at = first + runs(r - 2 + t).offset;
        MINIAPP_UNROLL
        for (int d = 0; d < depth; ++d, at += pitch) cells[t][d] = all(at);
      }
      MINIAPP_UNROLL
      for (int i = 0; i < 2 * depth; ++i) sums[i % depth] += weights[i / depth] * value_of(cells[i / depth][i % depth]);
    }
    MINIAPP_DO_NOT_UNROLL
    while (r-- > 0) add_run(runs(r), first + runs(r).offset, pitch, sums);
  }

  // Returns the sum of a run that reaches beyond the ends of z, or has the fill value.
  KOKKOS_FORCEINLINE_FUNCTION Wide<T> edge_sum(const TapRun& run, Index b, Index z, Index j, Index k) const {
    Wide<T> sum{};
    MINIAPP_DO_NOT_UNROLL
    for (int t = 0; t < run.length && z < grid.z.results; ++t) {
      const Index i = source_index(grid.z, z, run.z + t);
      sum += run.weights[t] * ((i | j | k) < 0 ? Wide<T>(fill) : value_of(in(b, i, j, k)));
    }
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index slab, Index y, Index x) const {
    const Index b = grid.batch == 1 ? 0 : slab / slabs;
    const Index top = (slab - b * slabs) * depth;
    const Index width = device::extent(in, 3);
    const Index pitch = device::extent(in, 2) * width;
    const Index corner[] = {grid.z.first + top, grid.y.first + y, x + grid.columns.shift(0)};
    const bool is_inside = corner[0] >= 0 && corner[0] + depth + grid.z.size - 1 <= grid.z.extent && corner[1] >= 0 &&
                           corner[1] + grid.y.size <= grid.y.extent && corner[2] >= 0 &&
                           corner[2] + grid.columns.halo() < width;
    Wide<T> sums[depth] = {};
    if (device::in_whole_warp(is_inside)) {
      add_inside(device::computed_once((b * grid.z.extent + corner[0]) * pitch + corner[1] * width + corner[2]), pitch,
                 sums);
    } else {
      MINIAPP_DO_NOT_UNROLL
      for (int r = 0; r < static_cast<int>(runs.extent(0)); ++r) {
        const TapRun& run = runs(r);
        const Index i = corner[0] + run.z;
        const Index j = source_index(grid.y, y, run.y);
        const Index k = grid.columns.resolve(x + grid.columns.shift(run.x));
        if ((i | j | k) >= 0 && i + depth + run.length - 1 <= grid.z.extent) {
          add_run(run, (b * grid.z.extent + i) * pitch + j * width + k, pitch, sums);
          continue;
        }
        MINIAPP_UNROLL
        for (int d = 0; d < depth; ++d) sums[d] += edge_sum(run, b, top + d, j, k);
      }
    }
    const auto count = static_cast<int>(lesser<Index>(depth, grid.z.results - top));
    const Index step = device::extent(out, 2) * device::extent(out, 3);
    const View<T*> results = device::vector_at(device::computed_once(&out(b, top, y, x)), (count - 1) * step + 1);
    MINIAPP_UNROLL
    for (int d = 0; d < depth; ++d) {
      if (d < count) results(d * step) = convert<T>(sums[d]);
    }
  }
};

template <class Stored, bool SkipsNan>
void launch_marching(const Executor& exec, const Array& in, const StencilGrid& grid, const std::vector<TapRun>& runs,
                     const TapPass& pass, const Array& out) {
  using Kernel = MarchingStencil<Stored, SkipsNan>;
  const device::DeviceVector<TapRun> table(exec, runs);
  const Index slabs = device::ceil_div(grid.z.results, Kernel::depth);
  const Kernel kernel{
      device::view<const Stored****>(in, grid.batch, grid.z.extent, grid.y.extent, grid.columns.extent()),
      device::view<ResultOf<Stored>****>(out, grid.batch, grid.z.results, grid.y.results, grid.columns.results()),
      table.view(),
      static_cast<int>(std::count_if(runs.begin(), runs.end(), is_long)),
      grid,
      slabs,
      pass.load_mode,
      pass.fill};
  device::for_each<4>(exec, "miniapp::stencil::march", grid.batch * slabs, grid.y.results, grid.columns.results(),
                      kernel);
}

std::vector<TapRun> runs_of(std::vector<Tap> taps, const StencilGrid& grid) {
  const Index width = grid.columns.axis.size;
  const Index plane = grid.y.size * width;
  std::stable_sort(taps.begin(), taps.end(), [&](Tap a, Tap b) { return a.cell % plane < b.cell % plane; });
  std::vector<TapRun> runs;
  for (std::size_t t = 0; t < taps.size(); ++t) {
    const Index cell = taps[t].cell;
    if (t == 0 || cell != taps[t - 1].cell + plane || runs.back().length == TapRun::max_length) {
      const Index z = cell / plane;
      const Index y = cell % plane / width;
      const Index offset = (z * grid.y.extent + y) * grid.columns.extent() + cell % width * grid.columns.inner;
      runs.push_back({offset, {}, 0, static_cast<int>(z), static_cast<int>(y), static_cast<int>(cell % width)});
    }
    runs.back().weights[runs.back().length++] = taps[t].weight;
  }
  std::stable_partition(runs.begin(), runs.end(), is_long);
  return runs;
}

// Returns nothing if the window has too many axes. Threads march along z, so a short first axis, such as an image's
// bands, becomes the batch. If that leaves only one axis, they march along that one.
std::optional<StencilGrid> grid_of(const Window& whole) {
  constexpr Index min_march = 32;
  Window window = collapse_axes(whole, 1);
  const ColumnAxis columns = ColumnAxis::pop_from(window);
  Index batch = 1;
  if (!window.empty() && window.front().is_identity() && (window.size() > 2 || window.front().extent < min_march)) {
    batch = window.front().extent;
    window.erase(window.begin());
  }
  if (window.size() > 2) return std::nullopt;
  if (window.empty()) return StencilGrid{batch, columns.axis, {}, {AxisWindow::identity(columns.inner)}};
  window.resize(2);
  return StencilGrid{batch, window[0], window[1], columns};
}

}  // namespace

void correlate_on_gpu(const Executor& exec, const Array& in, const TapPass& pass, const Array& out) {
  if (correlate_star_on_gpu(exec, in, pass, out)) return;
  const std::optional<StencilGrid> found = grid_of(pass.window);
  if (!found) return correlate_plain(exec, in, pass, out);
  const StencilGrid& grid = *found;
  const std::vector<TapRun> runs = runs_of(pass.taps, grid);
  device::with_type(in.dtype, [&](auto zero) {
    using Stored = decltype(zero);
    (pass.load_mode == LoadMode::value ? launch_marching<Stored, false>
                                       : launch_marching<Stored, true>)(exec, in, grid, runs, pass, out);
  });
}

}  // namespace miniapp::kernels::stencil
