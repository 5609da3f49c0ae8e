// The cic and tsc deposit on a large grid, for the CPU. All threads share one grid, and need no atomics.
//
// Each thread queues its points by bucket, and the queues last from one part of the points to the next. When one is
// full, the buckets are divided into ranges with about equal numbers of points. Each range is longer than a stencil
// reaches, so the threads can drain all even ranges at once, and then all odd ones. A bucket stays in the cache while
// it gets the points of all threads.
#include <numeric>

#include "kernels/bin/cpu_deposit.hpp"
#include "kernels/particle_mesh/cpu_queues.hpp"

namespace miniapp::kernels::binning {
namespace {

using particle_mesh::BucketPlan;

Index fields_of(const Binning& job) { return num_sums_of(job) + 1; }

// The payload of a record is the amount that the point adds to each field. It is empty if that amount is always 1.
BucketPlan plan_buckets(const Binning& job) {
  const Index fields = fields_of(job);
  const Index cell_bytes = fields * Index{sizeof(double)};
  BucketPlan plan(job.points(), job.cells(), cell_bytes,
                  1 + length(job.axes) + (fields == 1 && !job.weight ? 0 : fields));
  plan.queues = ((job.cells() - 1) >> plan.shift) + 1;
  const Index budget = std::min(std::max(job.cells() * cell_bytes, Index{32} << 20), job.max_replica_bytes);
  const Index fitting = budget / (device::concurrency() * plan.queues * plan.width * Index{sizeof(double)});
  plan.capacity =
      std::max<Index>(std::min(plan.capacity, fitting / BucketPlan::group_size * BucketPlan::group_size), 64);
  return plan;
}

// The fewest buckets in a range. A stencil reaches forward through its planes, and one plane back round a periodic
// axis.
Index min_range(const Binning& job, const BucketPlan& plan) {
  const Index planes = job.shape_function == ShapeFunction::cic ? 3 : 4;
  return device::ceil_div(planes * (job.cells() / job.axes[0].bins), Index{1} << plan.shift);
}

// The number is even, because the last range borders on the first. The last bucket may be short, and does not count.
Index range_count(const Binning& job, const BucketPlan& plan) {
  return 2 * std::min(device::concurrency(), (plan.queues - 1) / min_range(job, plan) / 2);
}

template <int Width, int Rank>
class TypedQueuedDeposit final : public QueuedDeposit {
 public:
  TypedQueuedDeposit(const Executor& exec, const Binning& whole)
      : plan_(plan_buckets(whole)),
        min_range_(min_range(whole, plan_)),
        ranges_(range_count(whole, plan_)),
        buffer_(device::temporary(exec, DType::float64, plan_.shape())) {
    for (Index t = 0; t < device::concurrency(); ++t) queues_.push_back(std::make_unique<Queues>(plan_, buffer_, t));
  }

  Index add(const Executor& exec, const Deposition& deposition) override {
    grid_ = deposition.grid;
    axes_.assign(deposition.grid_axes.data(), deposition.grid_axes.data() + Rank);
    const Index threads = length(queues_);
    Shape positions;
    for (Index t = 0; t <= threads; ++t) positions.push_back(deposition.points.count / threads * t);
    positions.back() = deposition.points.count;
    const Shape ends(positions.begin() + 1, positions.end());
    std::atomic<Index> left_out{0};
    for (;; flush(exec)) {
      const Index remaining =
          std::accumulate(ends.begin(), ends.end(), -std::accumulate(positions.begin(), positions.end() - 1, Index{0}));
      device::for_each_part(exec, "miniapp::bin::queue", threads, remaining, [&](Index t) {
        left_out += fill(*queues_[to_size(t)], deposition, positions[to_size(t)], ends[to_size(t)]);
      });
      if (std::none_of(queues_.begin(), queues_.end(), [](const auto& own) { return own->are_full(); }))
        return left_out;
    }
  }

  void flush(const Executor& exec) override {
    if (axes_.empty()) return;
    device::for_each(exec, "miniapp::bin::seal", length(queues_), [&](Index t) { queues_[to_size(t)]->seal(); });
    const Shape ends = cumulative_lengths();
    const Shape starts = balanced_ranges(ends);
    for (const Index parity : {0, 1}) {
      device::for_each_part(exec, "miniapp::bin::drain", ranges_ / 2, ends.back(), [&](Index pair) {
        const std::size_t range = to_size(2 * pair + parity);
        for (Index bucket = starts[range]; bucket < starts[range + 1]; ++bucket) drain(bucket);
      });
    }
  }

 private:
  using Queues = particle_mesh::BucketQueues<Width, Rank>;
  using PointBlock = particle_mesh::StencilBlock<Width, Rank>;

  // Queues the points from `position` on, until they end or a queue is full. Returns how many it left out.
  __attribute__((noinline)) Index fill(Queues& queues, const Deposition& deposition, Index& position, Index end) const {
    BlockAmounts amounts;
    PointBlock block(deposition.grid_axes);
    Index left_out = 0;
    Index first = position;
    for (; first < end && !queues.are_full(); first += block_size) {
      block.locate(first, end);
      amounts.load_block(deposition.points, first, block.count());
      const auto is_regular = [&](Index i, Index /*queue*/) {
        if (amounts.status(i) == BlockAmounts::finite && block.is_interior(i)) return true;
        left_out += queue_irregular(queues, block, amounts, i);
        return false;
      };
      queues.push(block, is_regular, amounts);
    }
    position = first;
    nontemporal_fence();
    return left_out;
  }

  // Handles a point whose stencil crosses the boundary or whose amounts are not finite, and returns 1 if it is left
  // out. Its record has a negative number in place of the corner, which encodes its cell on each axis.
  __attribute__((noinline)) Index queue_irregular(Queues& queues, const PointBlock& block, const BlockAmounts& amounts,
                                                  Index i) const {
    if (amounts.status(i) < BlockAmounts::infinite || !block.is_inside(i))
      return amounts.status(i) == BlockAmounts::unselected ? 0 : 1;
    Index code = 0;
    for (int a = 0; a < Rank; ++a) code = code * nodes(a) + static_cast<Index>(block.cell(a, i)) + 1;
    const double lowest = particle_mesh::lowest_cell<Width>({block.cell(0, i), block.fraction(0, i)});
    const auto plane_start = static_cast<Index>(std::clamp(lowest, 0.0, axes_[0].cells - Width) * axes_[0].stride);
    queues.append(plane_start >> plan_.shift, -1 - code, block, i, amounts);
    return 0;
  }

  Index nodes(int axis) const { return static_cast<Index>(axes_[to_size(axis)].cells) + 1; }

  using Adder = GridAdder<Width, Rank, false>;

  __attribute__((noinline)) void add_irregular(const Adder& adder, Index corner, const double* record) const {
    Index code = -1 - corner / adder.fields;
    particle_mesh::CellWeight weights[Rank][Width];
    for (int a = Rank - 1; a >= 0; --a) {
      const particle_mesh::AxisLocation location{static_cast<double>(pop_subscript(code, nodes(a)) - 1), record[a]};
      for (int k = 0; k < Width; ++k) weights[a][k] = axes_[to_size(a)].template cell_weight<Width>(location, k);
    }
    for (Index field = 0; field < adder.fields; ++field) {
      const double amount = adder.has_amounts ? record[Rank + field] : 1;
      particle_mesh::for_each_cell<Width, Rank>(
          {0, 1}, [&](int a, int k) { return weights[a][k]; },
          [&](particle_mesh::CellWeight entry) {
            adder.add(entry.index * adder.fields + field, particle_mesh::weighted(entry.weight, amount));
          });
    }
  }

  void drain(Index bucket) const {
    const Index fields = device::extent(grid_.records, 2);
    const Adder adder{device::vector_at(grid_.records.data(), grid_.cells() * fields), fields, plan_.width > 1 + Rank};
    const particle_mesh::FlatGrid<double, Rank> grid(device::vector_at(axes_.data(), Rank),
                                                     Kokkos::subview(grid_.records, 0, Kokkos::ALL, Kokkos::ALL));
    for (Index t = 0; t < length(queues_); ++t) {
      queues_[to_size(t)]->drain(bucket, t, length(queues_), grid, 0,
                                 [adder, this](const auto& stencil, const double* payload, double* /*output*/) {
                                   if (stencil.corner < 0) return add_irregular(adder, stencil.corner, payload - Rank);
                                   adder.add(stencil, [&](Index field) { return payload[field]; });
                                 });
    }
  }

  // Returns the number of queued points in the buckets up to each.
  Shape cumulative_lengths() const {
    Shape ends(to_size(plan_.queues));
    for (Index bucket = 0; bucket < plan_.queues; ++bucket) {
      for (const auto& own : queues_) ends[to_size(bucket)] += own->length(bucket);
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    return ends;
  }

  // Returns the first bucket of each range, and the number of buckets.
  Shape balanced_ranges(const Shape& ends) const {
    Shape starts{0};
    for (Index range = 1; range < ranges_; ++range) {
      const Index even = std::upper_bound(ends.begin(), ends.end(), ends.back() * range / ranges_) - ends.begin();
      starts.push_back(std::clamp(even, starts.back() + min_range_, plan_.queues - 1 - (ranges_ - range) * min_range_));
    }
    starts.push_back(plan_.queues);
    return starts;
  }

  BucketPlan plan_;
  Index min_range_;
  Index ranges_;
  Array buffer_;
  std::vector<std::unique_ptr<Queues>> queues_;  // Each thread has its own.
  // These two are set by add(). Only the geometry of the axes is used later, and not their coordinates.
  ReplicatedGrid grid_;
  std::vector<particle_mesh::GridAxis> axes_;
};

}  // namespace

// A small grid stays in the cache as it is. One with few planes has too few ranges to keep the threads busy.
bool QueuedDeposit::suits(const Binning& whole) {
  if (length(whole.axes) > particle_mesh::max_unrolled || whole.cells() == 0) return false;
  const BucketPlan plan = plan_buckets(whole);
  return plan.queues > 8 && range_count(whole, plan) >= std::min<Index>(2 * device::concurrency(), 8);
}

Index QueuedDeposit::size_bytes(const Binning& whole) { return plan_buckets(whole).size_bytes(); }

std::unique_ptr<QueuedDeposit> QueuedDeposit::make(const Executor& exec, const Binning& whole) {
  std::unique_ptr<QueuedDeposit> result;
  with_stencil_shape(whole.shape_function, length(whole.axes), [&](auto width, auto rank) {
    result = std::make_unique<TypedQueuedDeposit<decltype(width)::value, decltype(rank)::value>>(exec, whole);
  });
  return result;
}

}  // namespace miniapp::kernels::binning
