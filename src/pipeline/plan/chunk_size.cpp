// The search starts with one chunk, and again and again halves the axis along which that costs least. It estimates the
// cost and the memory of a tiling by planning four of its chunks. Costs are counted in bytes that take as long to
// copy.
#include "pipeline/plan/chunk_size.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/footprint.hpp"
#include "device/first_fit.hpp"
#include "device/runtime.hpp"
#include "kernels/rearrange/rearrange.hpp"
#include "pipeline/plan/chunk_plan.hpp"

namespace miniapp::pipeline {
namespace {

// Smaller chunks fit the caches, but repeat more halos and calls. They may add a quarter to the cost of a pass, or
// where memory demands it much more. Beyond that a run would seem to hang, and is refused.
constexpr double max_cost_ratio = 1.25;
constexpr double max_forced_cost_ratio = 64;

constexpr double launch_cost = device::is_gpu ? 1 << 20 : 64 << 10;  // The cost of running a task on one patch.
constexpr double row_cost = 256;    // The cost of starting a row of an array in memory.
constexpr double message_cost = 4;  // The cost of each byte that comes from another rank.

struct Estimate {
  Tiling tiling;
  ChunkMemory memory;
  Index array_bytes = 0;  // The most memory that the arrays of a chunk take at one time.
  Index work_bytes = 0;   // The size of the largest patch that a task works on, even if it lies in a resident array.
  double cost = 0;        // The cost of the whole pass.
};

class Estimator {
 public:
  Estimator(const Graph& graph, const Pass& pass, const Settings& settings)
      : graph_(graph), pass_(pass), settings_(settings) {
    for (std::size_t m = 0; m < pass.members.size(); ++m) {
      const Member& member = pass.members[m];
      shares_.emplace_back(member.is_sink ? task(m).domain : Shape{0});
      if (member.is_active) cache_bytes_ = add_bytes(cache_bytes_, task(m).cache_bytes);
      if (!member.is_sink || member.is_small) continue;
      const Shape& domain = task(m).domain;
      axes_ = std::max(axes_, to_size(std::count_if(domain.begin(), domain.end(), [](Index n) { return n > 1; })));
      most_cells_ = std::max(most_cells_, element_count(domain));
    }
  }

  std::size_t axes() const { return axes_; }
  bool can_halve(const Tiling& tiling) const { return tiling.chunks() < most_cells_; }

  Estimate operator()(const Tiling& tiling) const {
    const Estimate empty{tiling, {0, 0, Shape(shares_.size()), Shape(shares_.size())}};
    Estimate estimate = empty;
    std::vector<Estimate> samples;
    Shape positions(shares_.size());
    bool is_in_order = true;
    // A chunk whose number has alternating bits has a halo on both sides, whichever axes those bits halve.
    const Index last = tiling.chunks() - 1;
    for (const Index chunk : std::set{Index{0}, tiling.middle(), last & 0x5555'5555'5555'5555, last}) {
      const OwnPatches own = [&](std::size_t m, Index rank) -> std::vector<Patch> {
        if (shares_[m].is_idle(rank) || (pass_.members[m].is_small && chunk > 0)) return {};
        const Patch& share = shares_[m].patch(rank);
        return {pass_.members[m].is_small ? share : tiling.largest_tile(task(m).domain, share, chunk)};
      };
      const std::vector<MemberWork> work = plan_chunk(graph_, pass_, own, !settings_.verify);
      if (is_irregular(graph_, pass_)) {
        // The run divides the chunks that need more, so samples far above the median are left out.
        include_memory(work, samples.emplace_back(empty));
        samples.back().cost = cost_of(work) / fraction_of(own);
      } else {
        include_memory(work, estimate);
        if (chunk == tiling.middle()) estimate.cost = cost_of(work) / fraction_of(own);
      }
      is_in_order = keeps_order(work, positions) && is_in_order;
    }
    std::stable_sort(samples.begin(), samples.end(),
                     [](const Estimate& a, const Estimate& b) { return a.array_bytes < b.array_bytes; });
    for (const Estimate& sample : samples) {
      if (sample.array_bytes / 2 <= samples[(samples.size() - 1) / 2].array_bytes) estimate = sample;
    }
    if (!is_in_order && tiling.chunks() > 1) estimate.cost = std::numeric_limits<double>::infinity();
    return on_all_ranks(estimate);
  }

 private:
  const stages::Task& task(std::size_t m) const { return *graph_.nodes[pass_.members[m].node].task; }

  // Under --verify a second variant runs, with results of its own.
  Index workspace_of(std::size_t m, const stages::Chunk& chunk) const {
    const Index bytes = task(m).workspace_bytes(settings_.variant, chunk);
    if (!settings_.verify || !task(m).computes()) return bytes;
    Index results = 0;
    Index most = std::max(bytes, task(m).workspace_bytes(settings_.other_variant(), chunk));
    for (const Array& output : chunk.outputs) results = add_bytes(results, output.size_bytes());
    for (const std::vector<Array>* arrays : {&chunk.inputs, &chunk.outputs}) {
      for (const Array& array : *arrays) most = std::max(most, kernels::comparison_workspace_bytes(array.size()));
    }
    return add_bytes(results, most);
  }

  Index workspace_of(std::size_t m, const MemberWork& work, bool is_chunked) const {
    Index received = 0;
    Index most = 0;
    for (const parallel::Import& import : work.imports) {
      received = add_bytes(received, import.receive_buffer().size_bytes());
      most = std::max(most, import.send_buffer_bytes());
    }
    for (const MemberWork::Copy& copy : work.copies)
      most = std::max(most, kernels::rearrange_workspace_bytes(copy.from, settings_.variant));
    Index importable = 0;  // Another chunk may have to import what this one finds in place.
    for (const MemberWork::Part& part : work.parts) {
      most = std::max(most, workspace_of(m, part.chunk));
      for (const Array& view : part.needs) {
        if (is_chunked && view.rank_offsets && view.size() > 0 && pass_.streamed.count(graph_.value_of(view)) == 0)
          importable = add_bytes(importable, 2 * static_cast<Index>(access_cost(view, 0)));
      }
    }
    return add_bytes(std::max(received, importable), most);
  }

  void include_memory(const std::vector<MemberWork>& work, Estimate& estimate) const {
    const bool is_chunked = estimate.tiling.chunks() > 1;
    ChunkMemory& memory = estimate.memory;
    device::FirstFit arena;
    std::map<const Buffer*, Index> offsets;
    const auto clamped = [](Index bytes) { return std::min(bytes, Index{1} << 48); };  // The sums must not overflow.
    Index live = 0;
    for (std::size_t m = 0; m < work.size(); ++m) {
      Index made = 0;
      for (const Array& array : work[m].temporaries) {
        offsets[array.buffer.get()] = arena.take(clamped(array.size_bytes()));
        made += clamped(array.size_bytes());
      }
      live += made;
      const Index workspace = clamped(workspace_of(m, work[m], is_chunked));
      arena.release(arena.take(workspace), workspace);
      memory.workspace_bytes[m] = std::max(memory.workspace_bytes[m], workspace);
      memory.member_bytes[m] = std::max(memory.member_bytes[m], made + workspace);
      memory.total_bytes = std::max(memory.total_bytes, live + workspace);

      Index arrays = live;
      for (const parallel::Import& import : work[m].imports) arrays += clamped(import.receive_buffer().size_bytes());
      estimate.array_bytes = std::max(estimate.array_bytes, arrays);
      for (const MemberWork::Part& part : work[m].parts)
        estimate.work_bytes = std::max(estimate.work_bytes, part.chunk.patch.size() * Index{sizeof(double)});
      for (const Array& array : work[m].freed) {
        arena.release(offsets.at(array.buffer.get()), clamped(array.size_bytes()));
        live -= clamped(array.size_bytes());
      }
    }
    if (!is_chunked) return;
    // Other chunks have slightly different sizes, and so may leave other gaps.
    memory.arena_bytes = std::max(memory.arena_bytes, arena.high_water() + arena.high_water() / 8 + (8 << 10));
    memory.total_bytes = add_bytes(memory.arena_bytes, cache_bytes_);
  }

  double cost_of(const std::vector<MemberWork>& work) const {
    double cost = 0;
    for (std::size_t m = 0; m < work.size(); ++m) {
      for (const parallel::Import& import : work[m].imports)
        cost += message_cost * static_cast<double>(import.receive_buffer().size_bytes());
      for (const MemberWork::Copy& copy : work[m].copies) cost += 2 * access_cost(copy.to, row_cost);
      for (const MemberWork::Part& part : work[m].parts) {
        cost += launch_cost + task(m).overhead(part.chunk.patch);
        for (const Array& input : part.chunk.inputs) cost += input.size() == 0 ? 0 : access_cost(input, row_cost);
        for (const Array& output : part.chunk.outputs) cost += static_cast<double>(output.size_bytes());
        const Index rows = part.chunk.patch.size() / range_length(task(m).domain, part.chunk.patch);
        cost += row_cost * static_cast<double>(rows);
      }
    }
    return cost;
  }

  // Returns the fraction of this rank's work that a chunk does.
  double fraction_of(const OwnPatches& own) const {
    double done = 0;
    double all = 0;
    for (std::size_t m = 0; m < shares_.size(); ++m) {
      if (!pass_.members[m].is_sink || pass_.members[m].is_small) continue;
      for (const Patch& patch : own(m, parallel::rank())) done += static_cast<double>(patch.size());
      all += static_cast<double>(shares_[m].patch().size());
    }
    return all > 0 ? done / all : 1;
  }

  // Whether each sequential task has one range of its domain to do, which does not start before its `positions`.
  bool keeps_order(const std::vector<MemberWork>& work, Shape& positions) const {
    for (std::size_t m = 0; m < work.size(); ++m) {
      if (!task(m).is_sequential || work[m].parts.empty() || pass_.members[m].is_small) continue;
      const Patch& patch = work[m].parts[0].chunk.patch;
      const Index first = position_in(task(m).domain, patch);
      if (work[m].parts.size() > 1 || range_length(task(m).domain, patch) < patch.size() || first < positions[m])
        return false;
      positions[m] = first;
    }
    return true;
  }

  static Estimate on_all_ranks(Estimate estimate) {
    struct Figures {
      Index arena, total, arrays, work;
      double cost;
    };
    ChunkMemory& memory = estimate.memory;
    for (const Figures& other : parallel::allgather(Figures{
             memory.arena_bytes, memory.total_bytes, estimate.array_bytes, estimate.work_bytes, estimate.cost})) {
      memory.arena_bytes = std::max(memory.arena_bytes, other.arena);
      memory.total_bytes = std::max(memory.total_bytes, other.total);
      estimate.array_bytes = std::max(estimate.array_bytes, other.arrays);
      estimate.work_bytes = std::max(estimate.work_bytes, other.work);
      estimate.cost = std::max(estimate.cost, other.cost);
    }
    return estimate;
  }

  const Graph& graph_;
  const Pass& pass_;
  const Settings& settings_;
  std::vector<parallel::Decomposition> shares_;  // How each sink is divided among the ranks.
  std::size_t axes_ = 0;
  Index most_cells_ = 0;
  Index cache_bytes_ = 0;
};

// A later axis is halved only if that is clearly cheaper.
Estimate cheapest_halving(const Estimator& estimate, const Tiling& tiling) {
  std::optional<Estimate> best;
  for (std::size_t axis = 0; axis < estimate.axes(); ++axis) {
    Tiling finer = tiling;
    ++finer.halvings[axis];
    Estimate candidate = estimate(finer);
    if (!best || candidate.cost < 0.97 * best->cost) best = std::move(candidate);
  }
  return best.value_or(Estimate());
}

}  // namespace

ChunkMemory choose_tiling(const Graph& graph, Pass& pass, const Settings& settings, Index chunk_bytes,
                          Index available_bytes) {
  const Estimator estimate(graph, pass, settings);
  Estimate current = estimate({settings.halvings.value_or(std::vector<int>(estimate.axes()))});
  Estimate chosen = current;
  // Work on resident arrays is divided too, for the sake of the progress bar and of checkpoints. A caller who
  // waits for outputs only has to be able to stop the run.
  const Index max_work_bytes =
      settings.repeat > 1 ? std::numeric_limits<Index>::max() : (settings.outputs.empty() ? 8 : 64) * chunk_bytes;
  for (const double whole_cost = current.cost; !settings.halvings && estimate.can_halve(current.tiling);) {
    const bool fits = chosen.memory.total_bytes <= available_bytes;
    // Where memory is short, a chunk's workspace counts too, so that a larger file does not take a larger share of it.
    const bool leaves_room = current.memory.total_bytes <= available_bytes / 2;
    if (fits && leaves_room && current.array_bytes <= chunk_bytes && current.work_bytes <= max_work_bytes) break;
    current = cheapest_halving(estimate, current.tiling);
    if (!(current.cost <= (fits ? max_cost_ratio : max_forced_cost_ratio) * whole_cost)) break;
    if (current.memory.total_bytes <= std::max(available_bytes, chosen.memory.total_bytes)) chosen = current;
  }
  pass.tiling = chosen.tiling;
  pass.arena_bytes = chosen.memory.arena_bytes;
  return chosen.memory;
}

}  // namespace miniapp::pipeline
