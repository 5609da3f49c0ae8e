// How far the running stage has come. Any thread may add to it, and the one that shows it only reads.
#pragma once

#include <atomic>

#include "core/shape.hpp"

namespace miniapp {

struct Progress {
  std::atomic<Index> total{0};  // In any unit; 0 where the stage cannot tell.
  std::atomic<Index> done{0};

  void expect(Index amount) {
    done = 0;
    total = amount;
  }
};

inline Progress progress;

}  // namespace miniapp
