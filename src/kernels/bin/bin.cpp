// The entry points of binning.
#include "kernels/bin/bin.hpp"

#include "kernels/bin/grid_sums.hpp"
#include "kernels/bin/sums.hpp"

namespace miniapp::kernels {
namespace binning {
namespace {

GridSumsKind sums_for(const Binning& job) {
  if (job.shape_function != ShapeFunction::ngp) return deposit_sums();
  return job.values.size() > 1 || job.wants(BinStatistic::covariance) ? vector_sums() : scalar_sums();
}

bool needs_temporary_cells(const Binning& job) { return job.wants_quantiles() && !job.wants(BinStatistic::cell); }

}  // namespace
}  // namespace binning

Index Binning::cells() const {
  Shape shape;
  for (const BinAxis& axis : axes) shape.push_back(axis.bins);
  return element_count(shape);
}

BinAccumulator::BinAccumulator(const Executor& exec, const Binning& whole, Variant variant)
    : sums_(binning::sums_for(whole).make(exec, whole, variant)) {}

Index BinAccumulator::add(const Executor& exec, const Binning& part) const {
  return sums_->add(exec, part, binning::PointTables(exec, part).points());
}

BinSummary BinAccumulator::finish(const Executor& exec, const Binning& whole) const {
  return sums_->finish(exec, whole, {});
}

std::vector<Array> BinAccumulator::partials(const Executor& exec) const { return sums_->partials(exec); }

void BinAccumulator::merge(const Executor& exec, const std::vector<Array>& partials) const {
  sums_->merge(exec, partials);
}

Index BinAccumulator::size_bytes(const Binning& whole, Variant variant) {
  return binning::sums_for(whole).size_bytes(whole, variant);
}

Index BinAccumulator::workspace_bytes(const Binning& whole, const Binning& part, Variant variant) {
  return binning::PointTables::size_bytes(part) +
         binning::sums_for(whole).workspace_bytes(part, part.points() == whole.points(), variant);
}

BinSummary bin(const Executor& exec, const Binning& job, Variant variant) {
  using namespace binning;
  const PointTables tables(exec, job);
  Points points = tables.points();
  const Array cells = job.wants(BinStatistic::cell)
                          ? job.results.at(BinStatistic::cell)
                          : device::temporary(exec, DType::int64, {needs_temporary_cells(job) ? points.count : 0});
  points.cells = device::view<Index*>(cells, cells.size());
  const std::shared_ptr<GridSums> sums = sums_for(job).make(exec, job, variant);
  const Index left_out = sums->add(exec, job, points);
  BinSummary summary = sums->finish(exec, job, points);
  summary.left_out += left_out;
  return summary;
}

void find_cells(const Executor& exec, const Binning& job, const Array& cells, Variant variant) {
  const binning::PointTables tables(exec, job);
  const binning::Points points = tables.points();
  const auto cell = device::view<Index*>(cells, points.count);
  const bool uses_search = variant == Variant::plain;
  device::for_each(
      exec, "miniapp::bin::cells", points.count, KOKKOS_LAMBDA(Index i) {
        cell(i) = !points.is_usable(i) ? Index{binning::no_cell}
                  : uses_search        ? points.cell_of<false>(i)
                                       : points.cell_of<true>(i);
      });
}

Index table_bytes(const Binning& job) { return binning::PointTables::size_bytes(job); }

Index record_bytes(const Binning& job, Variant variant) {
  return binning::sums_for(job).record_width(job, variant) * Index{sizeof(double)};
}

Index workspace_bytes(const Binning& job, Variant variant) {
  return BinAccumulator::size_bytes(job, variant) + BinAccumulator::workspace_bytes(job, job, variant) +
         (binning::needs_temporary_cells(job) ? job.points() * Index{sizeof(Index)} : 0) +
         (job.wants_quantiles() ? binning::quantile_workspace_bytes(job) : 0);
}

}  // namespace miniapp::kernels
