// Medians of a square of side 3 or 5 for the CPU. A thread copies a tile into its cache and marches down it, with
// neighbouring results in the lanes of a vector register, and the sorted rows of their windows in registers too.
#include "kernels/support/cpu_padded_line.hpp"
#include "kernels/support/simd.hpp"
#include "kernels/window/median.hpp"

namespace miniapp::kernels::windows {
namespace {

template <class T, int K>
struct SquareTile {
  static constexpr Index height = 32;
  static constexpr Index width = 2048 / sizeof(T);

  alignas(64) T cells[height + K][width + 64 / sizeof(T)] = {};
  alignas(64) T medians[height][width + 64 / sizeof(T)];

  __attribute__((flatten)) void march_down(Index x, int count) {
    const auto load = [&](int y) {
      ValueList<Pack<T>, K> row;
      MINIAPP_UNROLL
      for (int k = 0; k < K; ++k) row.at[k] = load_pack<T>(&cells[y][x + k]);
      return row;
    };
    SlidingMedian<Pack<T>, K>::run(count, load, [&](int y, Pack<T> median) { store_pack<T>(median, &medians[y][x]); });
  }
};

template <class T, int K>
void march_over_tiles(const Executor& exec, const MovingWindow& job, const SquareWindow& square) {
  using Tile = SquareTile<T, K>;
  const Index tiles_across = device::ceil_div(square.columns.results, Tile::width);
  const Index tiles_down = device::ceil_div(square.rows.results, Tile::height);
  const View<T***> out = device::view<T***>(*job.median, square.planes, square.rows.results, square.columns.results);
  const Operand in(job.in);
  const ColumnAxis columns{square.columns};
  const auto run_tile = [&](Tile& tile, Index plane) {
    const Index left = pop_subscript(plane, tiles_across) * Tile::width;
    const Index top = pop_subscript(plane, tiles_down) * Tile::height;
    const Index width = std::min(Tile::width, square.columns.results - left);
    const Index height = std::min(Tile::height, square.rows.results - top);
    for (Index y = 0; y < height + K - 1; ++y) {
      const Index row = append_cell(plane, square.rows.extent, source_index(square.rows, top, y));
      PaddedLine{columns, append_cell(row, columns.extent(), 0)}.copy(in, static_cast<T>(job.fill), columns.shift(left),
                                                                      width + K - 1, tile.cells[y]);
    }
    // Between two packs of columns, a row of the results and one of the next tile are fetched from memory.
    const bool ends_row = left + width == square.columns.results;
    const Index next_tile =
        (plane * square.rows.extent + square.rows.first + top + (ends_row ? height : 0)) * columns.extent() +
        columns.shift(ends_row ? 0 : left + width);
    for (Index x = 0, y = 0; x < width; x += pack_width<T>, ++y) {
      if (y < height) prefetch(&out(plane, top + y, left), width);
      if (y < height) in.prefetch_run(std::max<Index>(next_tile + (y + K - 1) * columns.extent(), 0), width + K);
      tile.march_down(x, static_cast<int>(height));
    }
    for (Index y = 0; y < height; ++y) std::copy_n(tile.medians[y], width, &out(plane, top + y, left));
  };
  device::for_each_subrange(exec, "miniapp::median::march", square.planes * tiles_down * tiles_across,
                            device::concurrency(), [&](Index /*part*/, Index begin, Index end) {
                              const auto tile = std::make_unique<Tile>();
                              for (Index number = begin; number < end; ++number) run_tile(*tile, number);
                            });
}

}  // namespace

void square_medians_on_cpu(const Executor& exec, const MovingWindow& job, const SquareWindow& square) {
  square.with_types(job, [&](auto zero, auto side) {
    if constexpr (decltype(side)::value <= 5)
      march_over_tiles<decltype(zero), decltype(side)::value>(exec, job, square);
  });
}

}  // namespace miniapp::kernels::windows
