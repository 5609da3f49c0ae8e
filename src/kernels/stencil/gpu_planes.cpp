// Applies two factors of a separable stencil in one pass over a GPU's memory. A team filters a tile vertically into
// scratch memory, filters that horizontally, and stores the results with coalesced accesses.
#include "kernels/stencil/gpu_factors.hpp"

namespace miniapp::kernels::stencil {
namespace {

constexpr int tile_width = 256;  // This includes the halo.
static_assert(SeparablePass::max_size - 1 <= tile_width / 2);

template <class T, class Weights, class Stored>
struct TiledSeparableFilter {
  static constexpr int run_length = VerticalFilter<T, Weights>::run_length;  // This is also the height of a tile.
  // The odd width avoids shared-memory bank conflicts.
  using Tile = device::Scratch<T[run_length][tile_width + 1]>;

  VerticalFilter<T, Weights, Stored> vertical;
  Weights horizontal;
  View<ResultOf<Stored>***> out;
  AxisWindow columns;
  int width;  // The number of results in a row of a tile.
  Index tiles_across;
  Index tiles_down;

  KOKKOS_FORCEINLINE_FUNCTION static ResultOf<Stored> result_of(T sum) {
    if constexpr (pairs_with_validity<T, Stored>) {
      return sum.real() / sum.imag();
    } else {
      return sum;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const Index left = pop_subscript(number, tiles_across) * width;
    const Index plane = number < tiles_down ? 0 : number / tiles_down;
    const Index top = (number - plane * tiles_down) * run_length;
    const Tile lines(team.team_scratch(0));
    const Tile results(team.team_scratch(0));

    device::for_each_team_thread<tile_width>(team, tile_width, [&](int x) {
      T sums[run_length] = {};
      if (left + x < columns.results + columns.size - 1) vertical(plane, top, source_index(columns, left, x), sums);
      MINIAPP_UNROLL
      for (int y = 0; y < run_length; ++y) lines(y, x) = sums[y];
    });
    device::barrier(team);

    device::for_each_team_thread<tile_width>(team, width, [&](int item) {
      const int y = item % run_length;
      const int first = item - y;
      T sums[run_length] = {};
      horizontal.slide([&](int k) { return lines(y, first + k); }, sums);
      MINIAPP_UNROLL
      for (int j = 0; j < run_length; ++j) results(y, first + j) = sums[j];
    });
    device::barrier(team);

    const int height = static_cast<int>(lesser<Index>(run_length, vertical.rows.results - top));
    device::for_each_team_thread<tile_width>(team, width, [&](int x) {
      if (left + x >= columns.results) return;
      const auto to = device::vector_at(&out(plane, top, left + x), (height - 1) * columns.results + 1);
      if (height == run_length) {
        MINIAPP_UNROLL
        for (int y = 0; y < run_length; ++y) to(y * columns.results) = result_of(results(y, x));
      } else {
        MINIAPP_DO_NOT_UNROLL
        for (int y = 0; y < height; ++y) to(y * columns.results) = result_of(results(y, x));
      }
    });
  }
};

template <class T, class Stored, class Weights>
void launch_tiles(const Executor& exec, const Array& in, const SeparablePass& pass, const Weights& vertical,
                  const Weights& horizontal, const Array& out) {
  using Kernel = TiledSeparableFilter<T, Weights, Stored>;
  const int width = (tile_width - static_cast<int>(pass.columns.size - 1)) / Kernel::run_length * Kernel::run_length;
  const Kernel kernel{{in, pass, vertical},
                      horizontal,
                      device::view<ResultOf<Stored>***>(out, pass.planes, pass.rows.results, pass.columns.results),
                      pass.columns,
                      width,
                      device::ceil_div(pass.columns.results, width),
                      device::ceil_div(pass.rows.results, Kernel::run_length)};
  device::for_each_team<tile_width, 4>(exec, "miniapp::stencil::tiles",
                                       pass.planes * kernel.tiles_down * kernel.tiles_across,
                                       2 * Kernel::Tile::shmem_size(), kernel);
}

}  // namespace

void filter_planes_on_gpu(const Executor& exec, const Array& in, const SeparablePass& pass, const Array& out) {
  device::with_type(in.dtype, [&](auto stored) {
    using Stored = decltype(stored);
    const auto launch = [&](auto zero) {
      with_weights<decltype(zero), Stored>(exec, pass, [&](const auto& vertical, const auto& horizontal) {
        launch_tiles<decltype(zero), Stored>(exec, in, pass, vertical, horizontal, out);
      });
    };
    if constexpr (std::is_floating_point_v<Stored>) {
      if (pass.skip_nan) return launch(Kokkos::complex<Stored>{});
    }
    launch(ResultOf<Stored>{});
  });
}

}  // namespace miniapp::kernels::stencil
