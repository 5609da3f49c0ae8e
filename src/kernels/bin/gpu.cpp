// Accumulates the sums on a GPU by atomic addition. A small grid is replicated, to spread atomic contention over the
// copies. aggregation.hpp explains why the terms pass through scratch memory.
#include "kernels/bin/aggregation.hpp"
#include "kernels/bin/located.hpp"
#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {
namespace {

constexpr int accumulate_threads = 128;

struct AccumulateTiles {
  using Cells = device::Scratch<Index*>;
  using Terms = device::Scratch<double**>;
  static constexpr int threads = device::team_size(accumulate_threads);
  static constexpr int tile_points = accumulate_threads * ThreadPoints::count;

  Points points;
  CellSums sums;
  TileRanges ranges;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const Cells cells(team.team_scratch(0), tile_points);
    const Terms terms(team.team_scratch(0), tile_points, static_cast<std::size_t>(sums.fields.num_sums));
    const Index copy = number & (sums.copies() - 1);
    AggregatedAtomic<double> aggregated;
    for (Index tile = ranges.begin(number); tile < ranges.end(number); ++tile) {
      for (int thread = team.team_rank(); thread < accumulate_threads; thread += threads) {
        const LocatedPoints<true> located(points, ThreadPoints(tile * accumulate_threads + thread));
        MINIAPP_UNROLL
        for (int l = 0; l < ThreadPoints::count; ++l) {
          const int point = l * accumulate_threads + thread;
          cells(point) = located.cells[l];
          if (located.cells[l] == no_cell) continue;
          sums.for_each_term<true>(copy, located.cells[l], located.values[l], located.weights[l],
                                   [&](int field, double term) { terms(point, field) = term; });
        }
      }
      add_staged_terms<threads>(team, cells, terms, sums.fields.num_sums, sums.records, copy, aggregated);
    }
    aggregated.flush();
  }
};

}  // namespace

void accumulate_on_gpu(const Executor& exec, const Points& points, const CellSums& sums) {
  const TileRanges ranges(points.count, AccumulateTiles::tile_points);
  const std::size_t scratch =
      AccumulateTiles::Cells::shmem_size(AccumulateTiles::tile_points) +
      AccumulateTiles::Terms::shmem_size(AccumulateTiles::tile_points, to_size(sums.fields.num_sums));
  device::for_each_team<accumulate_threads, 6>(exec, "miniapp::bin::accumulate", ranges.teams(), scratch,
                                               AccumulateTiles{points, sums, ranges});
}

}  // namespace miniapp::kernels::binning
