#include "kernels/bin/cpu_routing.hpp"

#include <numeric>

#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {
namespace {

// Each thread has a queue for each owner, as a structure of arrays: the cells, each value, and the weights.
struct QueuePlan {
  Index threads = device::concurrency();
  Index owners = std::min<Index>(threads, 64);
  Index fields;
  Index capacity;  // A queue is full at this length, and has room for two more blocks.

  QueuePlan(Index points, Index values, bool has_weights)
      : fields(1 + values + (has_weights ? 1 : 0)),
        capacity(device::ceil_div(std::clamp<Index>(points / threads, 1, 1 << 14), owners * cell_block_size) *
                 cell_block_size) {}

  // The extra cache line makes the arrays start in different sets of the cache.
  Index pitch() const { return capacity + 2 * cell_block_size + 8; }
  Shape shape() const { return {threads, owners, fields, pitch()}; }

  // Runs of 64 cells are scattered over the owners, so that clustered points still keep them all busy.
  Index owner_of(Index cell) const {
    const auto hash = static_cast<std::uint32_t>(cell >> 6) * 0x9E3779B1U;
    return Index{hash} * owners >> 32;
  }
};

class PointQueues {
 public:
  PointQueues(const Executor& exec, const Points& points)
      : points_(points),
        values_(device::extent(points.value, 0)),
        plan_(points.count, values_, points.weight.size() > 0),
        memory_(device::temporary(exec, DType::float64, plan_.shape())),
        queues_(device::view<double****>(memory_, plan_.threads, plan_.owners, plan_.fields, plan_.pitch())),
        lengths_(to_size(plan_.threads * plan_.owners)) {}

  const QueuePlan& plan() const { return plan_; }

  // Queues the points from `first` on, until they end or a queue is full. Returns where it stopped.
  Index fill(Index thread, Index first, Index end) {
    Index lengths[64] = {};
    const QueuePlan plan = plan_;
    double* const own = &queues_(thread, 0, 0, 0);
    CellBlock block;
    for (Index longest = 0; first < end && longest < plan.capacity; first += cell_block_size) {
      block.locate(points_, first, end);
      for (Index i = 0; i < cell_block_size; ++i) {
        const Index cell = block.cell(i);
        if (cell == no_cell) continue;
        const Index owner = plan.owner_of(cell);
        double* const slot = own + owner * plan.fields * plan.pitch() + lengths[owner]++;
        *reinterpret_cast<Index*>(slot) = cell;
        for (Index f = 1; f < plan.fields; ++f)
          slot[f * plan.pitch()] = (f <= values_ ? block.values(f - 1) : block.weights())[i];
      }
      longest = *std::max_element(lengths, lengths + plan.owners);
    }
    for (Index owner = 0; owner < plan.owners; ++owner) {
      std::fill_n(reinterpret_cast<Index*>(&queues_(thread, owner, 0, lengths[owner])), cell_block_size, no_cell);
      lengths_[to_size(thread * plan.owners + owner)] = lengths[owner];
    }
    return first;
  }

  void drain(Index owner, FunctionRef<Index, const LocatedBlock&, const LocatedBlock&> add) const {
    std::optional<LocatedBlock> previous;
    for (Index thread = 0; thread < plan_.threads; ++thread) {
      for (Index first = 0; first < lengths_[to_size(thread * plan_.owners + owner)]; first += cell_block_size) {
        const auto field = [&](Index f) { return &queues_(thread, owner, std::min(f, plan_.fields - 1), first); };
        LocatedBlock block{reinterpret_cast<const Index*>(field(0)), {}, field(values_ + 1)};
        for (Index v = 0; v < std::max<Index>(values_, 1); ++v) block.value_data[v] = field(v + 1);
        // The next queue is still in the cache of the core that filled it.
        for (Index f = 0; f < plan_.fields && thread + 1 < plan_.threads; ++f)
          prefetch(&queues_(thread + 1, owner, f, first), cell_block_size);
        if (previous) add(0, *previous, block);
        previous = block;
      }
    }
    if (previous) add(0, *previous, *previous);
  }

 private:
  const Points& points_;
  Index values_;
  QueuePlan plan_;
  Array memory_;
  View<double****> queues_;
  Shape lengths_;
};

}  // namespace

void route_points(const Executor& exec, const char* label, const Points& points, Index copies,
                  FunctionRef<Index, const LocatedBlock&, const LocatedBlock&> add) {
  const Index threads = device::concurrency();
  if (copies == threads) {
    return device::for_each_subrange(exec, label, points.count, threads, [&](Index thread, Index begin, Index end) {
      CellBlock::for_each(points, begin, end,
                          [&](const CellBlock& block, const CellBlock& next) { add(thread, block, next); });
    });
  }
  PointQueues queues(exec, points);
  const auto start = [&](Index thread) { return points.count * thread / threads; };
  Shape positions(to_size(threads));
  for (Index t = 0; t < threads; ++t) positions[to_size(t)] = start(t);
  for (Index left = points.count; left > 0;) {
    const Index size = std::min(left, queues.plan().capacity * queues.plan().owners * threads);
    device::for_each_part(exec, "miniapp::bin::route", threads, size, [&](Index t) {
      positions[to_size(t)] = queues.fill(t, positions[to_size(t)], start(t + 1));
    });
    device::for_each_part(exec, label, queues.plan().owners, size, [&](Index owner) { queues.drain(owner, add); });
    left = 0;
    for (Index t = 0; t < threads; ++t) left += std::max<Index>(start(t + 1) - positions[to_size(t)], 0);
  }
}

Index cpu_routing_bytes(const Binning& part) {
  return element_count(QueuePlan(part.points(), length(part.values), part.weight.has_value()).shape()) *
         Index{sizeof(double)};
}

}  // namespace miniapp::kernels::binning
