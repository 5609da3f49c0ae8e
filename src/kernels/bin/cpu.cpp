// Binning of at most one value on the CPU.
#include <array>

#include "kernels/bin/cpu_routing.hpp"
#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {
namespace {

constexpr std::size_t cached_grid_size = 4096;  // A grid of at most this many doubles stays in the L1 cache.

// It is instantiated for each set of fields, so that the loop does not test which fields are present.
template <unsigned Needs>
__attribute__((flatten)) void add_block(const LocatedBlock& block, const LocatedBlock& next, double* records,
                                        Index cells) {
  constexpr RecordLayout fields(Needs);
  const CellSums sums = CellSums::over(records, fields, 1, cells);
  const Index* const own_cells = block.cell_data;
  const Index* const next_cells = next.cell_data;
  const double* const values = block.values();
  const double* const weights = block.weights();
  const auto add = [&](Index i) {
    const Index cell = own_cells[i];
    if (cell != no_cell)
      sums.add<false>(0, cell, values[i], sums.fields.weight == RecordLayout::absent ? 1 : weights[i]);
  };
  if (sums.records.size() <= cached_grid_size) {
#pragma GCC unroll 2
    for (Index i = 0; i < cell_block_size; ++i) add(i);
    return;
  }
  for (Index i = 0; i < cell_block_size; ++i) {
    __builtin_prefetch(&sums.records(0, std::max<Index>(next_cells[i], 0), 0), 1, 2);
    add(i);
  }
}

template <unsigned... Needs>
constexpr auto block_adders(std::integer_sequence<unsigned, Needs...> /*all*/) {
  return std::array{add_block<Needs>...};
}

}  // namespace

void accumulate_on_cpu(const Executor& exec, const Points& points, const CellSums& sums) {
  const auto add = block_adders(std::make_integer_sequence<unsigned, RecordLayout::all + 1>())[sums.fields.needs];
  const Index threads = device::concurrency();
  const Index size = sums.cells() * device::extent(sums.records, 2);
  if (sums.copies() < threads || size > Index{cached_grid_size}) {
    return route_points(exec, "miniapp::bin::accumulate", points, sums.copies(),
                        [&](Index copy, const LocatedBlock& block, const LocatedBlock& next) {
                          add(block, next, &sums.records(copy, 0, 0), sums.cells());
                        });
  }
  device::for_each_subrange(
      exec, "miniapp::bin::accumulate", points.count, threads, [&](Index thread, Index begin, Index end) {
        // Small grids of different threads lie so close together that the processor's prefetches would make the cores
        // fight over their cache lines. So a thread works on a copy of its own.
        alignas(64) std::array<double, cached_grid_size> local;
        std::copy_n(&sums.records(thread, 0, 0), size, local.data());
        CellBlock::for_each(points, begin, end, [&](const CellBlock& block, const CellBlock& next) {
          add(block, next, local.data(), sums.cells());
        });
        std::copy_n(local.data(), size, &sums.records(thread, 0, 0));
      });
}

// One-byte counters keep eight times as many cells in the cache as 64-bit counts would. Each overflow is recorded as a
// carry, which is added at the end.
void count_on_cpu(const Executor& exec, const Points& points, const Array& counters, const View<double**>& counts) {
  const auto bytes = device::view<std::uint8_t**>(counters, counters.shape[0], counters.shape[1]);
  std::vector<Shape> carries(to_size(counters.shape[0]));
  device::for_each_subrange(
      exec, "miniapp::bin::count", points.count, counters.shape[0], [&](Index thread, Index begin, Index end) {
        const View<std::uint8_t*> own(&bytes(thread, 0), bytes.extent(1));
        CellBlock::for_each(points, begin, end, [&](const CellBlock& block, const CellBlock& next) {
          const Index* const cells = block.cell_data;
          const Index* const next_cells = next.cell_data;
          for (Index i = 0; i < cell_block_size; ++i) {
            const Index cell = cells[i];
            __builtin_prefetch(&own(next_cells[i] + 1), 1, 2);
            if (++own(cell + 1) == 0 && cell != no_cell) carries[to_size(thread)].push_back(cell);
          }
        });
      });
  for (const Shape& carried : carries) {
    for (const Index cell : carried) counts(cell, 0) += 256;
  }
}

void add_byte_counters(const Executor& exec, const Array& counters, const View<double**>& counts) {
  const Index threads = counters.shape[0];
  const auto bytes = device::view<const std::uint8_t**>(counters, threads, counters.shape[1]);
  device::for_each_subrange(exec, "miniapp::bin::merge", device::extent(counts, 0), threads,
                            [&](Index /*thread*/, Index begin, Index end) {
                              for (Index first = begin; first < end; first += 2048) {
                                const Index n = std::min<Index>(2048, end - first);
                                double* __restrict sums = &counts(first, 0);
                                for (Index t = 0; t < threads; ++t)
                                  std::transform(sums, sums + n, &bytes(t, first + 1), sums, std::plus<>());
                              }
                            });
}

// The other inputs are read only for a block that has a coordinate beyond the extent so far, which is rare.
std::array<double, 2> finite_extent_on_cpu(const Executor& exec, const Points& points, std::size_t axis) {
  std::vector<std::array<double, 2>> extents(to_size(device::concurrency()), {infinity, -infinity});
  device::for_each_subrange(
      exec, "miniapp::bin::extent", points.count, length(extents), [&](Index thread, Index begin, Index end) {
        std::array<double, 2> extent{infinity, -infinity};
        double buffer[cell_block_size] = {};
        for (Index first = begin; first < end; first += cell_block_size) {
          const Index n = std::min(cell_block_size, end - first);
          const double* x = points.axes(axis).coordinates.padded_block<cell_block_size>(first, n, buffer);
          const auto is_beyond = [&](Index i) {
            const double value = x[i];
            const auto [low, high] = extent;
            return value < low || value > high;
          };
          Index count = 0;
          for (Index i = 0; i < cell_block_size; ++i) count += is_beyond(i) ? 1 : 0;
          for (Index i = 0; count > 0 && i < n; ++i) {
            if (is_beyond(i) && points.counts_for_extent(first + i))
              extent = {lesser(extent[0], x[i]), greater(extent[1], x[i])};
          }
        }
        extents[to_size(thread)] = extent;
      });
  for (const auto& [low, high] : extents) extents[0] = {lesser(extents[0][0], low), greater(extents[0][1], high)};
  return extents[0];
}

}  // namespace miniapp::kernels::binning
