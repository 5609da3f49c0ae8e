// Deposits points with a shape function that spreads each of them over several cells (cic or tsc).
#pragma once

#include "kernels/bin/replicated_grid.hpp"
#include "kernels/particle_mesh/grid_axis.hpp"

namespace miniapp::kernels::binning {

// The arguments of the deposit kernels. A cell's record holds the total weight, followed by `num_sums` weighted sums of
// the values.
struct Deposition {
  Points points;
  particle_mesh::GridAxes grid_axes;
  ReplicatedGrid grid;
  Index num_sums;
};

inline Index num_sums_of(const Binning& job) {
  return job.wants(BinStatistic::sum) || job.wants(BinStatistic::mean) ? length(job.values) : 0;
}

// A counter in device memory of the selected points that a kernel leaves out.
class LeftOutCounter {
 public:
  using Counter = unsigned long long;  // Every backend adds this integer type atomically in hardware.

  explicit LeftOutCounter(const Executor& exec) : array_(device::temporary(exec, DType::int64, {1})) {
    device::fill_bytes(exec, *array_.buffer, 0);
  }
  View<Counter*> view() const { return device::view<Counter*>(array_, 1); }

  Index count(const Executor& exec) const {
    Index result = 0;
    device::copy_to_host(exec, array_, &result);
    return result;
  }

 private:
  Array array_;
};

struct CountedDeposition : Deposition {
  View<LeftOutCounter::Counter*> left_out;

  // Returns whether point i is to be deposited. If it is not, but `where` selects it, it is counted as left out.
  KOKKOS_FORCEINLINE_FUNCTION bool accept(Index i, bool is_inside) const {
    if (is_inside && points.is_usable(i)) return true;
    if (points.is_selected(i)) Kokkos::atomic_add(&left_out(0), LeftOutCounter::Counter{1});
    return false;
  }

  // Returns the amount that point i deposits in a field, before the shape function divides it among the cells.
  KOKKOS_FORCEINLINE_FUNCTION double amount(Index i, Index field) const {
    return field == 0 ? points.weight_of(i) : points.weight_of(i) * points.value_of(i, field - 1);
  }
};

Index gpu_deposit_workspace_bytes(const Binning& binning, Index fields);

// Each of these returns how many of the selected points it left out.
Index deposit_on_gpu(const Executor& exec, const Deposition& deposition, const Binning& binning);
Index deposit_on_cpu(const Executor& exec, const Deposition& deposition, ShapeFunction shape_function);

// The CPU's deposit on a large grid, which has one copy. Points wait in queues, and are on the grid only after flush().
class QueuedDeposit {
 public:
  static bool suits(const Binning& whole);
  static Index size_bytes(const Binning& whole);
  static std::unique_ptr<QueuedDeposit> make(const Executor& exec, const Binning& whole);

  virtual ~QueuedDeposit() = default;
  virtual Index add(const Executor& exec, const Deposition& deposition) = 0;
  virtual void flush(const Executor& exec) = 0;
};

}  // namespace miniapp::kernels::binning
