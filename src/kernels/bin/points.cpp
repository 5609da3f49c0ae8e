#include "kernels/bin/points.hpp"

#include <numeric>

namespace miniapp::kernels {
namespace binning {
namespace {

std::vector<double> all_edges(const Binning& binning) {
  std::vector<double> edges;
  for (const BinAxis& axis : binning.axes) edges.insert(edges.end(), axis.edges.begin(), axis.edges.end());
  return edges;
}

// Evenly spaced edges get a guide of one slot, which they need only if they are too close together for arithmetic.
Index guide_slots(const BinAxis& axis) { return axis.even || axis.edges.empty() ? 1 : EdgeGuide::slots; }

// Appends a guide for each axis to `guides`, and returns their tables, one after another.
std::vector<Index> make_guides(const Binning& binning, std::vector<EdgeGuide>& guides) {
  std::vector<Index> tables;
  for (const BinAxis& axis : binning.axes) {
    EdgeGuide& guide = guides.emplace_back(EdgeGuide{0, 0, nullptr, axis.bins});
    std::vector<Index> first(to_size(guide_slots(axis) + 1));
    if (guide_slots(axis) > 1) {
      guide.low = axis.edges.front();
      guide.scale = EdgeGuide::slots / (axis.edges.back() - guide.low);
      for (Index i = 1; i < axis.bins; ++i) ++first[to_size(guide.slot(axis.edges[to_size(i)]) + 1)];
      guide.candidates = *std::max_element(first.begin(), first.end()) + 1;
      std::partial_sum(first.begin(), first.end(), first.begin());
    }
    for (Index s = 0; s < guide_slots(axis); ++s)
      tables.push_back(std::min(first[to_size(s)], axis.bins - guide.candidates));
  }
  return tables;
}

std::vector<EdgeAxis> all_axes(const Binning& binning, const double* edges, const std::vector<EdgeGuide>& guides,
                               const Index* first_cells) {
  std::vector<EdgeAxis> axes;
  for (const BinAxis& given : binning.axes) {
    EdgeAxis axis{{0, 0, -1},     Operand(given.of), edges,      given.bins,
                  given.periodic, given.logarithmic, {0, 0, -1}, guides[axes.size()]};
    axis.guide.first_cells = first_cells;
    first_cells += guide_slots(given);
    if (!given.edges.empty()) axis.low = given.edges.front();
    if (!given.edges.empty() && given.even) {
      const double high = given.edges.back();
      const auto bins = static_cast<double>(given.bins);
      axis.scale = bins / (high - axis.low);
      axis.safe_radius =
          std::fmax(-1, 0.5 - 8 * epsilon(DType::float64) * (bins + std::max(-axis.low, high) * axis.scale));
    }
    if (!given.edges.empty() && given.logarithmic && axis.low > 0x1p-1000 && given.edges.back() < 0x1p1000) {
      const double scale = static_cast<double>(given.bins) / (std::log2(given.edges.back()) - std::log2(axis.low));
      axis.log2_spacing = {std::log2(axis.low), scale, 0.5 - log2_error * scale};
    }
    axes.push_back(axis);
    edges += given.edges.size();
  }
  return axes;
}

std::vector<Operand> none_or_one(const std::optional<Array>& array) {
  return array ? std::vector<Operand>{Operand(*array)} : std::vector<Operand>{};
}

}  // namespace

PointTables::PointTables(const Executor& exec, const Binning& binning)
    : count_(binning.points()),
      edges_(exec, all_edges(binning)),
      first_cells_(exec, make_guides(binning, guides_)),
      axes_(exec, all_axes(binning, edges_.view().data(), guides_, first_cells_.view().data())),
      value_(exec, std::vector<Operand>(binning.values.begin(), binning.values.end())),
      weight_(exec, none_or_one(binning.weight)),
      where_(exec, none_or_one(binning.where)) {}

Points PointTables::points() const { return {count_, axes_.view(), value_.view(), weight_.view(), where_.view(), {}}; }

Index PointTables::size_bytes(const Binning& binning) {
  Index bytes = (length(binning.values) + 2) * Index{sizeof(Operand)};
  for (const BinAxis& axis : binning.axes)
    bytes += Index{sizeof(EdgeAxis)} + (axis.bins + 1 + (axis.even ? 1 : EdgeGuide::slots)) * Index{sizeof(double)};
  return bytes;
}

}  // namespace binning

std::array<double, 2> finite_extent(const Executor& exec, const Binning& binning, std::size_t axis,
                                    [[maybe_unused]] Variant variant) {
  using Extent = Kokkos::MinMax<double>::value_type;
  const binning::PointTables tables(exec, binning);
  const binning::Points points = tables.points();
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu) return binning::finite_extent_on_cpu(exec, points, axis);
  }
  // A thread has the loads of several points in flight, and looks further only at those that would widen its extent. So
  // all threads start from the extent of the first points.
  using Indices = device::StripedElements<8>;
  Extent result;
  result.min_val = infinity;
  result.max_val = -infinity;
  for (const Index count : {std::min<Index>(points.count, 1 << 14), points.count}) {
    const double low = result.min_val;
    const double high = result.max_val;
    device::reduce(
        exec, "miniapp::bin::extent", Indices::threads_for(count),
        KOKKOS_LAMBDA(Index thread, Extent & extent) {
          const Indices indices(thread);
          double x[Indices::count] = {};
          points.axes(axis).coordinates.read_striped(indices, count - 1, x);
          extent.min_val = lesser(extent.min_val, low);
          extent.max_val = greater(extent.max_val, high);
          MINIAPP_UNROLL
          for (int l = 0; l < Indices::count; ++l) {
            const bool is_beyond = x[l] < extent.min_val || x[l] > extent.max_val;
            if (!is_beyond || indices[l] >= count || !points.counts_for_extent(indices[l])) continue;
            extent.min_val = lesser(extent.min_val, x[l]);
            extent.max_val = greater(extent.max_val, x[l]);
          }
        },
        Kokkos::MinMax<double>(result));
  }
  return {result.min_val, result.max_val};
}

}  // namespace miniapp::kernels
