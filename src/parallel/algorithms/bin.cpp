#include "parallel/algorithms/bin.hpp"

#include "device/memory.hpp"
#include "kernels/reduce/reduce.hpp"

namespace miniapp::parallel {
namespace {

using kernels::Binning;
using kernels::BinStatistic;
using kernels::BinSummary;
using kernels::Variant;

// An upper bound on the size of all the columns of one received point.
Index point_bytes(const Binning& job) {
  const Index positions = job.shape_function == ShapeFunction::ngp ? 1 : length(job.axes);
  return scalar_bytes * (positions + length(job.values) + (job.weight ? 1 : 0)) + (job.where ? 1 : 0);
}

Index migration_bytes(const Binning& job, Index points) {
  return points * (2 * scalar_bytes + point_bytes(job)) + Distributor::workspace_bytes(points, scalar_bytes);
}

// CIC and TSC also deposit into the neighbouring rows, so after migration each rank must own whole rows.
Decomposition grid_decomposition(const Binning& job) {
  Shape shape;
  for (const kernels::BinAxis& axis : job.axes) shape.push_back(axis.bins);
  return job.shape_function != ShapeFunction::ngp ? Decomposition(shape, {0}) : Decomposition(shape);
}

}  // namespace

bool DistributedBinning::should_migrate(const Binning& job, Index small_bytes) {
  const double merging = 2 * static_cast<double>(job.cells()) * static_cast<double>(kernels::record_bytes(job));
  return ranks() > 1 &&
         merging > static_cast<double>(std::max(migration_bytes(job, job.points() / ranks()), small_bytes));
}

DistributedBinning::DistributedBinning(const Binning& job) : grid_(grid_decomposition(job)) {}

Binning DistributedBinning::received_job(Binning local, const Array& positions,
                                         const std::function<Array(const Array&)>& send) const {
  const bool has_ghosts = local.shape_function != ShapeFunction::ngp;
  if (has_ghosts) {
    local.exchange_partials = [this, periodic = local.axes[0].periodic](const Executor& exec, const Array& padded) {
      return accumulate_ghosts(exec, padded, periodic);
    };
  } else {
    local.axes.resize(1);
  }
  local.axes[0] = {positions, grid_.count() + (has_ghosts ? 2 : 0), {}, true};
  for (kernels::BinAxis& axis : local.axes) axis.of = send(axis.of);
  for (Array& value : local.values) value = send(value);
  if (local.weight) local.weight = send(*local.weight);
  if (local.where) local.where = send(*local.where);
  local.results.erase(BinStatistic::cell);
  return local;
}

Array DistributedBinning::accumulate_ghosts(const Executor& exec, const Array& padded, bool periodic) const {
  const Shape& starts = grid_.rank_starts();
  const Index width = padded.size() / (grid_.count() + 2);
  const auto padded_row = [&](Index row) { return flat_view(padded, (row - grid_.start() + 1) * width, {width}); };
  std::vector<ArrayMessage> sends;
  std::vector<ArrayMessage> receives;
  Shape rows;
  for (Index r = 0; r < ranks(); ++r) {
    for (const Index ghost : {starts[to_size(r)] - 1, starts[to_size(r + 1)]}) {
      const Index row = (ghost + starts.back()) % starts.back();
      if (grid_.is_idle(r) || (row != ghost && !periodic)) continue;
      if (r == rank()) sends.push_back({owner_of(starts, row), padded_row(ghost)});
      if (owner_of(starts, row) != rank()) continue;
      receives.push_back({r, device::temporary(exec, padded.dtype, {width})});
      rows.push_back(row);
    }
  }
  exchange(exec, sends, receives);
  for (std::size_t i = 0; i < rows.size(); ++i)
    kernels::sum_products(exec, {receives[i].array, {}, padded_row(rows[i]), {{width, 1, 0, 1}}, {}, true},
                          kernels::tuned);
  return flat_view(padded, width, {1, grid_.count() * width / padded.shape[1], padded.shape[1]});
}

BinSummary DistributedBinning::migrate_and_bin(const Executor& exec, const Binning& local, Variant variant) const {
  const bool is_ngp = local.shape_function == ShapeFunction::ngp;
  Binning job = [&] {
    const Array cells = local.wants(BinStatistic::cell) ? local.results.at(BinStatistic::cell)
                                                        : device::temporary(exec, DType::int64, {local.points()});
    const Array positions = is_ngp ? cells : device::temporary(exec, DType::float64, {local.points()});
    is_ngp ? kernels::find_cells(exec, local, cells, variant) : kernels::find_rows(exec, local, positions, cells);
    const Distributor distributor(exec, cells, grid_.rank_starts());
    return received_job(local, positions, [&](const Array& column) { return distributor.send(exec, column); });
  }();
  if (is_ngp && grid_.is_idle()) return {};
  kernels::BinAxis& axis = job.axes[0];
  // The first axis has bins of width 1, centred on the global indices of the cells or rows of this rank, ghosts
  // included.
  axis.edges = Coordinates::uniform(static_cast<double>(grid_.start()) - (is_ngp ? 0.5 : 1.5), 1).values(axis.bins + 1);
  return kernels::bin(exec, job, variant);
}

BinSummary DistributedBinning::run(const Executor& exec, const Binning& local, Variant variant) const {
  const BinSummary summary = ranks() > 1 ? migrate_and_bin(exec, local, variant) : kernels::bin(exec, local, variant);
  return {allreduce_sum(summary.left_out), allreduce_max(summary.max_count)};
}

Index DistributedBinning::workspace_bytes(const Binning& local, Variant variant) const {
  if (ranks() == 1) return kernels::workspace_bytes(local, variant);
  const Index record = kernels::record_bytes(local);
  const Index points = Distributor::max_received(local.points());
  const Index migration = migration_bytes(local, points) + kernels::table_bytes(local) + 4096;
  if (local.shape_function == ShapeFunction::ngp && grid_.is_idle()) return migration;
  const Binning job =
      received_job(local, local.axes[0].of, [&](const Array& column) { return Array::make(column.dtype, {points}); });
  const Index ghosts = local.shape_function == ShapeFunction::ngp ? 0 : 2 * local.cells() / local.axes[0].bins * record;
  return std::max(migration, points * point_bytes(local) + ghosts + kernels::workspace_bytes(job, variant));
}

}  // namespace miniapp::parallel
