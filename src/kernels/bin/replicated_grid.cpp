#include "kernels/bin/replicated_grid.hpp"

#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {

// Clearing and merging the private grids must remain a small part of the work, and the grids a small part of the
// memory.
bool can_privatise(const Binning& job, Index bytes_per_thread) {
  const Index budget = std::min(std::max(Index{64} << 20, 8 * job.points()), job.max_replica_bytes);
  return device::concurrency() == 1 || bytes_per_thread <= budget / (device::concurrency() - 1);
}

Index routing_bytes([[maybe_unused]] const Binning& part, [[maybe_unused]] Index copies,
                    [[maybe_unused]] Variant variant) {
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu && copies < device::concurrency()) return cpu_routing_bytes(part);
  }
  return 0;
}

Index copies_for(const Binning& job, Index width, Variant variant) {
  if (variant == Variant::cpu) {
    // Routing points to the owners of their cells costs less than many copies that outgrow the cores' own caches.
    const Index bytes = job.cells() * width * Index{sizeof(double)};
    const bool routing_is_faster =
        job.shape_function == ShapeFunction::ngp && device::concurrency() >= 8 && bytes > (2 << 20);
    return can_privatise(job, bytes) && !routing_is_faster ? device::concurrency() : 1;
  }
  Index copies = 1;  // A small grid is replicated on a GPU, to spread atomic contention over the copies.
  const Index max_cells =
      std::min({Index{1} << 17, job.points() / 8, job.max_replica_bytes / (16 * std::max<Index>(width, 1))});
  while (variant == Variant::gpu && copies < 256 && copies * job.cells() < max_cells) copies *= 2;
  return copies;
}

ReplicatedGridStorage::ReplicatedGridStorage(const Executor& exec, const Binning& job, Index width, Variant variant)
    : array_(device::temporary(exec, DType::float64, {copies_for(job, width, variant), job.cells(), width})) {
  device::fill_bytes(exec, *array_.buffer, 0);
}

void ReplicatedGridStorage::merge_copies(const Executor& exec) const {
  const ReplicatedGrid all = grid();
  device::for_each(
      exec, "miniapp::bin::merge", all.copies() > 1 ? all.cells() : 0, array_.shape[2],
      KOKKOS_LAMBDA(Index cell, Index field) {
        all.records(0, cell, field) = all.total(cell, field);
        for (Index copy = 1; copy < all.copies(); ++copy) all.records(copy, cell, field) = 0;
      });
}

Index ReplicatedGridStorage::size_bytes(const Binning& job, Index width, Variant variant) {
  return element_count({copies_for(job, width, variant), job.cells(), width}) * Index{sizeof(double)};
}

Index count_selected(const Executor& exec, const Points& points) {
  if (points.where.size() == 0) return points.count;
  Index selected = 0;
  device::reduce(
      exec, "miniapp::bin::selected", points.count,
      KOKKOS_LAMBDA(Index i, Index & count) { count += points.is_selected(i) ? 1 : 0; }, Kokkos::Sum<Index>(selected));
  return selected;
}

Index max_count(const Executor& exec, const View<double***>& records, Index field) {
  double largest = 0;
  device::reduce(
      exec, "miniapp::bin::max_count", device::extent(records, 1),
      KOKKOS_LAMBDA(Index cell, double& partial) { partial = greater(partial, records(0, cell, field)); },
      Kokkos::Max<double>(largest));
  return static_cast<Index>(largest);
}

BinSummary summarise(const Executor& exec, const View<double***>& records, Variant variant) {
  double counted = 0;
  device::reduce(
      exec, "miniapp::bin::total", device::extent(records, 1),
      KOKKOS_LAMBDA(Index cell, double& total) { total += records(0, cell, 0); }, Kokkos::Sum<double>(counted));
  return {-static_cast<Index>(counted), variant == Variant::plain ? max_count(exec, records, 0) : 0};
}

}  // namespace miniapp::kernels::binning
