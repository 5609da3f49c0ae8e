// The median and the quantiles of each cell. A counting sort groups the values by cell, and then they are selected.
#include <utility>

#include "kernels/bin/grouping.hpp"
#include "kernels/bin/sums.hpp"
#include "kernels/order/selection.hpp"

namespace miniapp::kernels::binning {
namespace {

// The CPU groups the points in parts, each with its own position in every cell, so that it needs no atomics. The parts
// are few enough for those positions to take less memory than the points do.
Index grouping_parts(Index points, Index cells) {
  return std::clamp<Index>(points / cells / 4, 1, device::concurrency());
}

// On entry `groups.ends` holds the start of each cell's range.
template <class P>
void group_on_cpu(const Executor& exec, const Points& points, const ordering::Segments<P>& groups) {
  const Index cells = device::extent(groups.ends, 0);
  const Index parts = grouping_parts(points.count, cells);
  const Index pitch = cells + 16;  // The padding keeps the parts out of each other's cache lines.
  const Array memory = device::temporary(exec, DType::int64, {parts, pitch});
  const auto positions = device::view<Index**>(memory, parts, pitch);
  device::fill_bytes(exec, *memory.buffer, 0);
  device::for_each_subrange(exec, "miniapp::bin::sizes", points.count, parts, [&](Index part, Index begin, Index end) {
    Index* const sizes = &positions(part, 1);  // The entry before them counts no_cell.
    for (Index i = begin; i < end; ++i) ++sizes[points.cells(i)];
  });
  device::for_each(exec, "miniapp::bin::starts", cells, [&](Index cell) {
    for (Index part = 0; part < parts; ++part) {
      groups.ends(cell) += to_unsigned(std::exchange(positions(part, cell + 1), static_cast<Index>(groups.ends(cell))));
    }
  });
  device::for_each_subrange(exec, "miniapp::bin::group", points.count, parts, [&](Index part, Index begin, Index end) {
    constexpr Index block = 256;
    constexpr Index ahead = 24;
    Index* const next = &positions(part, 1);
    double buffers[2][block];
    for (Index first = begin; first < end; first += block) {
      const Index n = std::min(block, end - first);
      const double* values = points.value(0).read_run(first, 1, n, buffers[0]);
      const double* weights = P::is_weighted ? points.weight(0).read_run(first, 1, n, buffers[1]) : values;
      for (Index i = 0; i < n; ++i) {
        if (first + i + 2 * ahead < end) {
          prefetch<3>(next + points.cells(first + i + 2 * ahead));
          prefetch(groups.points.data() + next[std::max<Index>(points.cells(first + i + ahead), 0)]);
        }
        const Index cell = points.cells(first + i);
        if (cell != no_cell) groups.points(next[cell]++) = P::of(ordering::key_of(values[i]), weights[i]);
      }
    }
  });
}

struct RecordedCell {
  View<const Index*> cells;
  KOKKOS_FORCEINLINE_FUNCTION Index operator()(Index i) const { return cells(i); }
};

template <class P>
struct PlacePoint {
  Points points;
  View<P*> grouped;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, Index position) const {
    grouped(position) = P::of(ordering::key_of(points.value_of(i)), points.weight_of(i));
  }
};

template <class P>
void find_cell_quantiles_of(const Executor& exec, const Points& points, const View<double***>& records,
                            const std::vector<double>& q, const Array& out, Variant variant) {
  using ordering::Count;
  const Index cells = out.shape[0];
  const Array sorted = device::temporary(exec, DType::int64, {points.count, P::is_weighted ? 2 : 1});
  const Array ends = device::temporary(exec, DType::int64, {cells});
  const ordering::Segments<P> groups{device::view<P*>(sorted, points.count), device::view<Count*>(ends, cells)};
  device::scan(
      exec, "miniapp::bin::offsets", cells, KOKKOS_LAMBDA(Index cell, Index & before, bool final) {
        if (final) groups.ends(cell) = static_cast<Count>(before);
        before += static_cast<Index>(records(0, cell, RecordLayout::count));
      });
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu) {
      group_on_cpu(exec, points, groups);
      return ordering::select_quantiles(exec, groups, q, out, variant);
    }
  }
  group_points(exec, points.count, groups.ends, RecordedCell{points.cells}, PlacePoint<P>{points, groups.points},
               variant);
  ordering::select_quantiles(exec, groups, q, out, variant);
}

}  // namespace

void find_cell_quantiles(const Executor& exec, const Binning& job, BinStatistic statistic, Points points,
                         const View<double***>& records, Variant variant) {
  const std::vector<double> q = statistic == BinStatistic::median ? std::vector{0.5} : job.q;
  const View<const Operand*> values = points.value;
  Array out = job.results.at(statistic).prefix_view({job.cells(), length(q)});
  out.strides[0] *= device::extent(values, 0);
  const auto find =
      job.weight ? find_cell_quantiles_of<ordering::WeightedPoint> : find_cell_quantiles_of<ordering::Point>;
  for (Index v = 0; v < device::extent(values, 0); ++v, out.offset += length(q)) {
    points.value = device::vector_at(values.data() + v, 1);
    find(exec, points, records, q, out, variant);
  }
}

Index quantile_workspace_bytes(const Binning& job) {
  return ordering::selection_bytes(job.points(), job.weight.has_value(), job.cells(), length(job.q) + 1) +
         (device::is_gpu ? 0 : grouping_parts(job.points(), job.cells()) * (job.cells() + 16) * Index{sizeof(Index)});
}

}  // namespace miniapp::kernels::binning
