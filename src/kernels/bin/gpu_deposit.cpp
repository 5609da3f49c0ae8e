// The cic and tsc deposit on a GPU. The speed is limited by the number of 32-byte sectors of the grid that a point
// touches, which is five on average for a stencil of 2 x 2 x 2 cells. So, if it fits in the L2 cache, a cic deposit
// uses an interleaved grid with two slots for each cell. A point adds to slot 0 of its lower cells on the first axis
// and to slot 1 of its upper cells, and those slots are adjacent in memory. The same stencil then touches three
// sectors. A last kernel adds the two slots of each cell. If the grid does not fit in that cache, the points are
// visited in the order of its slabs that do.
#include "kernels/bin/aggregation.hpp"
#include "kernels/bin/deposit.hpp"
#include "kernels/bin/grouping.hpp"

namespace miniapp::kernels::binning {
namespace {

constexpr int deposit_tile_points = 128;

// For each tile, the team first locates one point on each thread and stores its weights on each axis in scratch memory.
// Then each thread adds one term, which is one field of one stencil cell, for a series of points.
template <int Width, int Rank>
struct DepositTiles {
  struct alignas(16) AlignedWeight : particle_mesh::CellWeight {};  // Its index counts doubles, not cells.
  // An odd row length avoids bank conflicts.
  using TileWeights = device::Scratch<AlignedWeight[deposit_tile_points][std::size_t{Rank * Width | 1}]>;
  static constexpr int threads = device::team_size(deposit_tile_points);
  static constexpr int stencil_cells = Width * (Rank > 1 ? Width : 1) * (Rank > 2 ? Width : 1);

  CountedDeposition deposition;
  TileRanges ranges;
  View<double***> sums;      // The shape is copies x slots x fields.
  Index plane;               // The stride of the first axis in cells, or 0 if the grid is not interleaved.
  View<const Index*> order;  // The points to visit. If it is empty, they all are, in their own order.

  KOKKOS_FORCEINLINE_FUNCTION Index point(Index i) const { return order.size() == 0 ? i : order(i); }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const TileWeights weights(team.team_scratch(0));
    const auto fields = static_cast<int>(deposition.num_sums) + 1;
    const View<double*> copy =
        device::vector_at(&sums(number & (device::extent(sums, 0) - 1), 0, 0), device::extent(sums, 1) * fields);
    const TermDistribution<threads> assigned(team.team_rank(), stencil_cells * fields);
    AggregatedAtomic<double> aggregated;
    for (Index tile = ranges.begin(number); tile < ranges.end(number); ++tile) {
      const Index first = tile * deposit_tile_points;
      device::for_each_team_thread<deposit_tile_points>(team, deposit_tile_points, [&](int p) {
        const Index i = first + p < deposition.points.count ? point(first + p) : -1;
        if (i < 0 || !deposition.accept(i, locate(i, p, weights))) weights(p, 0).index = no_cell;
      });
      device::barrier(team);
      assigned.for_each_term([&](int term) {
        const int field = term % fields;
        const bool is_one = field == 0 && deposition.points.weight.size() == 0;
        int along[std::size_t{Rank}];
        MINIAPP_UNROLL
        for (int a = 0, cell = term / fields; a < Rank; ++a, cell /= Width) along[a] = a * Width + cell % Width;
        assigned.for_each_point(deposit_tile_points, [&](int p) {
          if (weights(p, 0).index == no_cell) return;
          particle_mesh::CellWeight entry{field, 1};
          MINIAPP_UNROLL
          for (int a = 0; a < Rank; ++a) {
            const AlignedWeight next = weights(p, along[a]);
            entry = {entry.index + next.index, entry.weight * next.weight};
          }
          aggregated.add(copy(entry.index),
                         is_one ? entry.weight
                                : particle_mesh::weighted(entry.weight, deposition.amount(point(first + p), field)));
        });
      });
      device::barrier(team);
    }
    aggregated.flush();
  }

  // Returns whether the point is on the grid.
  KOKKOS_FORCEINLINE_FUNCTION bool locate(Index point, int p, const TileWeights& weights) const {
    double x[std::size_t{Rank}];
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) x[a] = deposition.grid_axes(a).coordinates.template read<double>(point);
    bool inside = true;
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) {
      const particle_mesh::AxisLocation location = deposition.grid_axes(a).locate_fast(x[a]);
      inside = inside && !is_nan(location.fraction);
      MINIAPP_UNROLL
      for (int k = 0; k < Width; ++k) {
        const particle_mesh::CellWeight entry = deposition.grid_axes(a).template cell_weight<Width>(location, k);
        const Index index = plane == 0 ? entry.index : 2 * entry.index + (a > 0 ? 0 : k == 0 ? 2 * plane : 1);
        weights(p, a * Width + k) = {{index * device::extent(sums, 2), entry.weight}};
      }
    }
    return inside;
  }
};

Index plane_of(const Binning& job) { return job.cells() / job.axes.front().bins; }

void add_slots(const Executor& exec, const View<double***>& interleaved, Index plane, const ReplicatedGrid& grid) {
  device::for_each(
      exec, "miniapp::bin::add_slots", grid.cells(), KOKKOS_LAMBDA(Index cell) {
        for (Index field = 0; field < device::extent(interleaved, 2); ++field) {
          grid.records(0, cell, field) +=
              interleaved(0, 2 * (cell + plane), field) + interleaved(0, 2 * cell + 1, field);
        }
      });
}

// Finds the slab of the grid that a point is in, or near. A point outside the grid goes to any slab.
struct SlabOf {
  particle_mesh::GridAxes grid_axes;
  double slabs_per_cell;
  Index last;

  KOKKOS_FORCEINLINE_FUNCTION Index operator()(Index i) const {
    const particle_mesh::GridAxis& axis = grid_axes(0);
    const double slab = axis.locate_fast(axis.coordinates.read<double>(i)).cell * slabs_per_cell;
    return slab > 0 ? lesser(static_cast<Index>(slab), last) : 0;
  }
};

struct PlaceIndex {
  View<Index*> order;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, Index position) const {
    if (order.size() > 0) order(position) = i;
  }
};

// Returns the number of slabs, or 0 if the points keep their order. Too few points would not meet in the cache anyway.
Index slab_count(const Binning& job, Index fields) {
  const Index bytes = job.cells() * fields * Index{sizeof(double)};
  const Index cache_bytes = device::is_gpu ? particle_mesh::gpu_cache_bytes : 64 << 10;
  if (bytes <= cache_bytes || job.points() < job.cells() / 64) return 0;
  return std::min({device::ceil_div(bytes, cache_bytes / 4), job.axes.front().bins, Index{2048}});
}

// Grouping the points without placing them counts them.
void order_by_slab(const Executor& exec, const Deposition& deposition, const Binning& job, Index slabs,
                   const View<Index*>& order) {
  const Array memory = device::temporary(exec, DType::int64, {2, slabs});
  device::fill_bytes(exec, *memory.buffer, 0);
  const auto sizes = device::view<Cursor*>(memory, slabs);
  const auto cursors = device::vector_at(sizes.data() + slabs, slabs);
  const SlabOf slab_of{deposition.grid_axes, static_cast<double>(slabs) / static_cast<double>(job.axes.front().bins),
                       slabs - 1};
  group_points(exec, job.points(), sizes, slab_of, PlaceIndex{}, Variant::gpu);
  device::scan(
      exec, "miniapp::bin::offsets", slabs, KOKKOS_LAMBDA(Index slab, Cursor & before, bool final) {
        if (final) cursors(slab) = before;
        before += sizes(slab);
      });
  group_points(exec, job.points(), cursors, slab_of, PlaceIndex{order}, Variant::gpu);
}

// Returns the size of the interleaved grid, or 0 if there is none.
Index interleaved_bytes(const Binning& job, Index fields) {
  const bool is_worthwhile =
      job.shape_function == ShapeFunction::cic && length(job.axes) > 1 && copies_for(job, fields, Variant::gpu) == 1;
  const Index bytes = 2 * (job.cells() + plane_of(job)) * fields * Index{sizeof(double)};
  return is_worthwhile && bytes <= particle_mesh::gpu_cache_bytes ? bytes : 0;
}

}  // namespace

Index gpu_deposit_workspace_bytes(const Binning& job, Index fields) {
  const Index slabs = slab_count(job, fields);
  return interleaved_bytes(job, fields) + (slabs > 0 ? job.points() + 2 * slabs : 0) * Index{sizeof(Index)};
}

Index deposit_on_gpu(const Executor& exec, const Deposition& deposition, const Binning& job) {
  const Index fields = deposition.num_sums + 1;
  const Index slots = interleaved_bytes(job, fields) / (fields * Index{sizeof(double)});
  const Array interleaved = device::temporary(exec, DType::float64, {slots, fields});
  device::fill_bytes(exec, *interleaved.buffer, 0);
  const auto sums = slots > 0 ? device::view<double***>(interleaved, 1, slots, fields) : deposition.grid.records;
  const Index plane = slots > 0 ? plane_of(job) : 0;

  const Index slabs = slab_count(job, fields);
  const Array order_memory = device::temporary(exec, DType::int64, {slabs > 0 ? job.points() : 0});
  const auto order = device::view<Index*>(order_memory, order_memory.size());
  if (slabs > 0) order_by_slab(exec, deposition, job, slabs, order);

  const LeftOutCounter left_out(exec);
  const TileRanges ranges(job.points(), deposit_tile_points);
  const auto launch = [&](auto width) {
    particle_mesh::with_constant(length(job.axes), [&](auto rank) {
      using Kernel = DepositTiles<decltype(width)::value, decltype(rank)::value>;
      device::for_each_team<deposit_tile_points, 8>(exec, "miniapp::bin::deposit", ranges.teams(),
                                                    Kernel::TileWeights::shmem_size(),
                                                    Kernel{{deposition, left_out.view()}, ranges, sums, plane, order});
    });
  };
  job.shape_function == ShapeFunction::cic ? launch(particle_mesh::Constant<2>())
                                           : launch(particle_mesh::Constant<3>());
  if (slots > 0) add_slots(exec, sums, plane, deposition.grid);
  return left_out.count(exec);
}

}  // namespace miniapp::kernels::binning
