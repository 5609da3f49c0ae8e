// Times consecutive pieces of work without waiting for a GPU between them. This header includes no Kokkos header.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <utility>

#include "device/executor.hpp"

namespace miniapp::device {

class Stopwatch {
 public:
  // Unless it is running, it adds no times and costs nothing.
  explicit Stopwatch(const Executor& exec, bool is_running = true) : exec_(exec), is_running_(is_running) {
    lap(nullptr);
  }

  // Adds the time since the previous lap to `*seconds`, unless that is null. A lap ends when both the host and the GPU
  // have reached it, so the addition may happen as late as in the next call of wait().
  void lap(double* seconds);

  // Waits for the queued work, and so completes all laps.
  void wait();

 private:
  void add_completed_laps();

  const Executor& exec_;
  bool is_running_;
  std::chrono::steady_clock::time_point previous_;
  std::deque<std::pair<std::shared_ptr<void>, double*>> pending_;  // On a GPU, the event that ends each lap.
};

}  // namespace miniapp::device
