// Sets up the cic and tsc deposit, chooses its kernel, and computes the results from the sums. The plain variant adds
// to each cell of each stencil atomically.
#include "kernels/bin/deposit.hpp"

#include "kernels/bin/grid_sums.hpp"
#include "kernels/particle_mesh/rows.hpp"

namespace miniapp::kernels::binning {
namespace {

using particle_mesh::CellWeight;
using particle_mesh::GridAxis;

std::vector<GridAxis> make_grid_axes(const Binning& job) {
  std::vector<GridAxis> grid_axes;
  auto stride = static_cast<double>(job.cells());
  for (const BinAxis& axis : job.axes) {
    GridAxis& grid_axis = grid_axes.emplace_back();
    grid_axis.coordinates = Operand(axis.of);
    grid_axis.cells = static_cast<double>(axis.bins);
    grid_axis.stride = stride /= grid_axis.cells;
    grid_axis.origin = grid_axis.low = axis.edges.front();
    grid_axis.high = axis.edges.back();
    grid_axis.scale = grid_axis.cells / (grid_axis.high - grid_axis.low);
    grid_axis.shift = 0.5;
    grid_axis.periodic = axis.periodic;
    grid_axis.drops_outside = !axis.periodic;
  }
  return grid_axes;
}

// Returns the memory of a QueuedDeposit, or 0 if the job has none.
Index queue_bytes([[maybe_unused]] const Binning& whole, [[maybe_unused]] Variant variant) {
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu && QueuedDeposit::suits(whole)) return QueuedDeposit::size_bytes(whole);
  }
  return 0;
}

// The variant for which the grid is replicated. That of a QueuedDeposit has one copy, as the plain variant's has.
Variant replication_of(const Binning& whole, Variant variant) {
  return queue_bytes(whole, variant) > 0 ? Variant::plain : variant;
}

template <int Width>
struct DepositPlain {
  CountedDeposition deposition;

  KOKKOS_INLINE_FUNCTION void operator()(Index i) const {
    const particle_mesh::GeneralStencil<Width> stencil(deposition.grid_axes, i);
    if (!deposition.accept(i, stencil.is_inside())) return;
    for (Index field = 0; field <= deposition.num_sums; ++field) {
      const double amount = deposition.amount(i, field);
      stencil.for_each([&](CellWeight entry) {
        deposition.grid.add<true>(deposition.grid.copy_of(i), entry.index, field,
                                  particle_mesh::weighted(entry.weight, amount));
      });
    }
    if (device::extent(deposition.grid.records, 2) == deposition.num_sums + 1) return;
    stencil.for_each([&](CellWeight entry) { deposition.grid.add<true>(0, entry.index, deposition.num_sums + 1, 1); });
  }
};

template <int Width>
Index deposit_plain(const Executor& exec, const Deposition& deposition) {
  const LeftOutCounter left_out(exec);
  device::for_each(exec, "miniapp::bin::deposit_plain", deposition.points.count,
                   DepositPlain<Width>{{deposition, left_out.view()}});
  return left_out.count(exec);
}

Index deposit(const Executor& exec, const Deposition& deposition, const Binning& job, Variant variant) {
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu) return deposit_on_cpu(exec, deposition, job.shape_function);
  }
  if (variant == Variant::gpu && length(job.axes) <= particle_mesh::max_unrolled)
    return deposit_on_gpu(exec, deposition, job);
  return (job.shape_function == ShapeFunction::cic ? deposit_plain<2> : deposit_plain<3>)(exec, deposition);
}

void store_deposit_result(const Executor& exec, const ReplicatedGrid& grid, BinStatistic statistic,
                          const Array& result) {
  if (result.size() == 0) return;
  const Index components = result.size() / grid.cells();
  const auto out = device::view<double**>(result, grid.cells(), components);
  device::for_each(
      exec, "miniapp::bin::statistic", grid.cells(), KOKKOS_LAMBDA(Index cell) {
        for (Index c = 0; c < components; ++c) {
          const double total = grid.total(cell, statistic == BinStatistic::weight ? 0 : c + 1);
          out(cell, c) = statistic == BinStatistic::mean ? total / grid.total(cell, 0) : total;
        }
      });
}

// Adds the first `fields` fields of each cell of `from` to `to`. Both have one copy.
void add_fields(const Executor& exec, const ReplicatedGrid& from, const ReplicatedGrid& to, Index fields) {
  device::for_each(
      exec, "miniapp::bin::merge", from.cells(), fields,
      KOKKOS_LAMBDA(Index cell, Index field) { to.records(0, cell, field) += from.records(0, cell, field); });
}

class DepositSums : public GridSums {
 public:
  DepositSums(const Executor& exec, const Binning& whole, Variant variant)
      : variant_(variant),
        num_sums_(num_sums_of(whole)),
        storage_(exec, whole, record_width(whole, variant), replication_of(whole, variant)) {
    if constexpr (!device::is_gpu) {
      if (queue_bytes(whole, variant) > 0) queued_ = QueuedDeposit::make(exec, whole);
    }
  }

  Index add(const Executor& exec, const Binning& part, const Points& points) override {
    const device::DeviceVector<GridAxis> grid_axes(exec, make_grid_axes(part));
    const Deposition deposition{points, grid_axes.view(), storage_.grid(), num_sums_};
    return queued_ ? queued_->add(exec, deposition) : deposit(exec, deposition, part, variant_);
  }

  std::vector<Array> partials(const Executor& exec) override {
    if (queued_) queued_->flush(exec);
    storage_.merge_copies(exec);
    if (variant_ != Variant::plain) return {storage_.first_copy()};
    const Array without_counts = device::temporary(exec, DType::float64, {storage_.grid().cells(), num_sums_ + 1});
    device::fill_bytes(exec, *without_counts.buffer, 0);
    add_fields(exec, storage_.grid(), grid_in(without_counts), num_sums_ + 1);
    return {without_counts};
  }

  void merge(const Executor& exec, const std::vector<Array>& partials) override {
    add_fields(exec, grid_in(partials[0]), storage_.grid(), num_sums_ + 1);
  }

  BinSummary finish(const Executor& exec, const Binning& whole, const Points& /*points*/) override {
    if (queued_) queued_->flush(exec);
    ReplicatedGrid grid = storage_.grid();
    Array received;
    if (whole.exchange_partials) {
      storage_.merge_copies(exec);
      grid = grid_in(received = whole.exchange_partials(exec, storage_.first_copy()));
    }
    for (const auto& [statistic, result] : whole.results) store_deposit_result(exec, grid, statistic, result);
    return {0, variant_ == Variant::plain ? max_count(exec, grid.records, num_sums_ + 1) : 0};
  }

  // The plain variant also counts the terms added to each cell, in an extra last field.
  static Index record_width(const Binning& whole, Variant variant) {
    return num_sums_of(whole) + (variant == Variant::plain ? 2 : 1);
  }

  static Index size_bytes(const Binning& whole, Variant variant) {
    return ReplicatedGridStorage::size_bytes(whole, record_width(whole, variant), replication_of(whole, variant)) +
           queue_bytes(whole, variant);
  }

  static Index workspace_bytes(const Binning& part, bool /*is_only*/, Variant variant) {
    return length(part.axes) * Index{sizeof(GridAxis)} + Index{sizeof(LeftOutCounter::Counter)} +
           (variant == Variant::gpu ? gpu_deposit_workspace_bytes(part, num_sums_of(part) + 1) : 0);
  }

 private:
  Variant variant_;
  Index num_sums_;
  ReplicatedGridStorage storage_;
  std::unique_ptr<QueuedDeposit> queued_;
};

}  // namespace

GridSumsKind deposit_sums() { return kind_of_sums<DepositSums>(); }

}  // namespace miniapp::kernels::binning

void miniapp::kernels::find_rows(const Executor& exec, const Binning& binning, const Array& subscripts,
                                 const Array& rows) {
  particle_mesh::find_rows(exec, binning::make_grid_axes(binning).front(), binning.shape_function, subscripts, rows);
}
