#include "device/loop.hpp"

#ifndef MINIAPP_GPU

#include <vector>

#include "device/launch_history.hpp"

#ifdef MINIAPP_BACKEND_OpenMP
#include <omp.h>
#endif

namespace miniapp::device {
namespace {

using Clock = LaunchHistory::Clock;

std::size_t thread_number() {
#ifdef MINIAPP_BACKEND_OpenMP
  return static_cast<std::size_t>(omp_get_thread_num());
#else
  return 0;
#endif
}

// Calls body(i, j, k) for each point of a box, in parallel unless the history advises against it.
void launch_on_host(const Executor& exec, LaunchHistory::Kernel kernel, const detail::Point& n,
                    FunctionRef<Index, Index, Index> body) {
  if (n[0] * n[1] * n[2] == 1) return body(0, 0, 0);
  const Clock::time_point start = Clock::now();
  if (exec.launches().should_run_alone(kernel, start)) {
    for (Index flat = 0; flat < n[0] * n[1] * n[2]; ++flat) body(flat / n[2] / n[1], flat / n[2] % n[1], flat % n[2]);
    const Clock::time_point end = Clock::now();
    return exec.launches().record(kernel, end - start, start, end);
  }
  struct alignas(64) ThreadTimes {
    Clock::time_point first;
    Clock::time_point last;
  };
  std::vector<ThreadTimes> times(to_size(concurrency()));
  const detail::Policy<Kokkos::Iterate::Right> policy(space(exec), {Index{0}, Index{0}, Index{0}}, {n[0], n[1], n[2]},
                                                      {Index{1}, Index{1}, Index{1}});
  Kokkos::parallel_for(kernel.label, policy, [body, all = times.data()](Index i, Index j, Index k) {
    ThreadTimes& own = all[thread_number()];
    if (own.first == Clock::time_point()) own.first = Clock::now();
    body(i, j, k);
    own.last = Clock::now();
  });
  Clock::duration work{};
  for (const ThreadTimes& thread : times) work += thread.last - thread.first;
  exec.launches().record(kernel, work, start, Clock::now());
}

}  // namespace

// A tile has 1024 points, or fewer where a small box would otherwise leave threads idle.
void detail::for_each_host_tile(const Executor& exec, const char* label, const Point& n,
                                FunctionRef<HostTile> run_tile) {
  const Index points = std::clamp<Index>(n[0] * n[1] * n[2] / (8 * concurrency()), 1, 1024);
  const Index width = std::min(n[2], points);
  const Index height = std::min(n[1], points / width);
  launch_on_host(
      exec, {label, n[0] * n[1] * n[2]}, {n[0], ceil_div(n[1], height), ceil_div(n[2], width)},
      [&](Index i, Index j, Index k) {
        run_tile({i, j * height, std::min((j + 1) * height, n[1]), k * width, std::min((k + 1) * width, n[2])});
      });
}

void detail::for_each_host_team(const Executor& exec, const char* label, Index count, std::size_t scratch_bytes,
                                FunctionRef<const TeamMember&, Index> body) {
  launch_teams<1, 0>(exec, label, count, 1, scratch_bytes, body);
}

void for_each_part(const Executor& exec, const char* label, Index parts, Index work, FunctionRef<Index> body) {
  launch_on_host(exec, {label, work}, {1, 1, parts}, [&](Index /*i*/, Index /*j*/, Index part) { body(part); });
}

void for_each_subrange(const Executor& exec, const char* label, Index n, Index parts,
                       FunctionRef<Index, Index, Index> body) {
  parts = std::min(parts, n);
  const auto start = [&](Index part) { return n / parts * part + std::min(part, n % parts); };
  if (parts <= 0) return;
  for_each_part(exec, label, parts, n, [&](Index part) { body(part, start(part), start(part + 1)); });
}

void for_each_worker(const Executor& exec, const char* label, Index tasks, Index threads,
                     FunctionRef<Index, TaskQueue&> body) {
  TaskQueue queue(tasks);
  for_each_subrange(exec, label, tasks, threads,
                    [&](Index thread, Index /*begin*/, Index /*end*/) { body(thread, queue); });
}

}  // namespace miniapp::device

#endif
