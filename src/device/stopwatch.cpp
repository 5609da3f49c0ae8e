#include "device/stopwatch.hpp"

#include "device/gpu_api.hpp"

namespace miniapp::device {

#ifdef MINIAPP_GPU

void Stopwatch::lap(double* seconds) {
  if (!is_running_) return;
  pending_.emplace_back(record_event(space(exec_)), seconds);
  add_completed_laps();
}

void Stopwatch::add_completed_laps() {
  const auto event = [&](std::size_t i) { return static_cast<MINIAPP_GPU_API(Event_t)>(pending_[i].first.get()); };
  for (; pending_.size() > 1 && MINIAPP_GPU_API(EventQuery)(event(1)) == MINIAPP_GPU_API(Success);
       pending_.pop_front()) {
    float milliseconds = 0;
    ignore_status(MINIAPP_GPU_API(EventElapsedTime)(&milliseconds, event(0), event(1)));
    if (pending_[1].second != nullptr) *pending_[1].second += 1e-3 * milliseconds;
  }
}

#else

void Stopwatch::lap(double* seconds) {
  if (!is_running_) return;
  const std::chrono::steady_clock::time_point start = std::exchange(previous_, std::chrono::steady_clock::now());
  if (seconds != nullptr) *seconds += std::chrono::duration<double>(previous_ - start).count();
}

void Stopwatch::add_completed_laps() {}

#endif

void Stopwatch::wait() {
  exec_.fence();
  add_completed_laps();
}

}  // namespace miniapp::device
