#include "pipeline/plan/plan.hpp"

#include <algorithm>
#include <utility>

#include "device/runtime.hpp"

namespace miniapp::pipeline {
namespace {

// The arrays of a chunk fit in a processor's last cache. A GPU needs more work to hide the launches of its kernels.
constexpr Index usual_chunk_bytes = device::is_gpu ? 128 << 20 : 16 << 20;

// While a GPU starts, the stages are planned as if it had this much memory. They are planned again if it has less.
constexpr Index ample_gpu_bytes = Index{8} << 30;

// The libraries allocate about this much for any deck, so it is not counted as a part of the plan.
constexpr Index library_bytes = 8 << 20;

MemoryLimit memory_limit(const Settings& settings) {
  const Index ranks_on_node = parallel::rank_info().ranks_on_node;
  MemoryLimit limit = settings.available_memory ? *settings.available_memory : device_memory_limit(ranks_on_node);
  limit.bytes = parallel::allreduce_min(limit.bytes);
  return settings.memory_bytes && *settings.memory_bytes < limit.bytes ? MemoryLimit{*settings.memory_bytes, "--memory"}
                                                                       : limit;
}

// The free memory of a GPU differs a little from run to run. It is rounded down, so that the plan does not follow it.
stages::Budget budget_for(const MemoryLimit& limit, const Settings& settings) {
  Index bytes = limit.bytes;
  if (device::is_gpu && settings.memory_bytes != bytes) {
    for (bytes = 1; 2 * bytes <= limit.bytes;) bytes *= 2;
  }
  return {bytes, std::min(usual_chunk_bytes, bytes / 4),
          std::min<Index>(settings.memory_bytes.value_or(Index{1} << 40) / 64, 64 << 20),
          settings.halvings.has_value()};
}

}  // namespace

Planner& Plan::new_planner(const std::function<Limits()>& find_limits, SegmentRunner* runner, bool halves_estimates) {
  planner.reset();
  planner = std::make_unique<Planner>(
      Planner::Job{*deck, *settings, warn, limits.budget, find_limits, start, runner, halves_estimates});
  return *planner;
}

Plan make_plan(const deck::Deck& deck, const Settings& settings, const WarningHandler& warn,
               const StartFinder& find_start, const std::function<void()>& wait_for_gpu) {
  if (settings.walltime && !deck.checkpoint)
    throw deck_error("--walltime needs a place to save the run; add \"checkpoint: {{file: state.h5}}\" to the deck");
  Plan plan{std::make_shared<const deck::Deck>(deck), std::make_shared<const Settings>(settings), warn};
  Limits& limits = plan.limits;
  limits.memory = device::is_gpu
                      ? MemoryLimit{std::min(settings.memory_bytes.value_or(ample_gpu_bytes), ample_gpu_bytes), ""}
                      : memory_limit(settings);
  limits.budget = budget_for(limits.memory, settings);

  const bool counts_planning = !device::is_gpu && !settings.available_memory;
  const Index bytes_at_start = counts_planning ? resident_bytes() : 0;
  bool are_limits_final = false;
  const auto find_limits = [&] {
    if (std::exchange(are_limits_final, true)) return limits;
    if (device::is_gpu) {
      if (wait_for_gpu) wait_for_gpu();
      limits.memory = memory_limit(settings);
      limits.budget = budget_for(limits.memory, settings);
    } else if (counts_planning) {
      // The host memory of the plan itself is large only for very many columns or files.
      limits.planning_bytes =
          parallel::allreduce_max(std::max<Index>(resident_bytes() - bytes_at_start - library_bytes, 0));
    }
    return limits;
  };
  const auto check = [&](bool halves_estimates = false) {
    plan.new_planner(find_limits, nullptr, halves_estimates).walk();
  };
  check();
  if (find_limits().budget.memory_bytes < plan.planner->budget.memory_bytes) check();

  // An error that stays the same for other lengths does not depend on the data.
  if (const std::optional<Error> error = plan.findings().error_after_estimate) {
    check(true);
    const std::optional<Error>& other = plan.findings().error_after_estimate;
    if (other && other->line() == error->line()) throw *error;
    check();
  }
  plan.findings().files.check_conflicts(deck, settings);
  if (const std::optional<Position> start = find_start ? find_start(plan) : std::nullopt) {
    plan.start = *start;
    check();
  }
  if (plan.findings().exceeds_memory && plan.planner->can_be_tighter && !limits.budget.is_tight &&
      settings.repeat == 1) {
    limits.budget.is_tight = true;
    check();
  }
  if (plan.findings().memory_error) throw *plan.findings().memory_error;
  if (plan.findings().disk_error) throw *plan.findings().disk_error;
  return plan;
}

}  // namespace miniapp::pipeline
