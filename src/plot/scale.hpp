// Maps values to positions between 0 and 1 on a linear or a log scale, and chooses the ticks.
#pragma once

#include <string>
#include <vector>

#include "plot/plot.hpp"

namespace miniapp::plot {

struct Tick {
  double position;
  std::string text;
};

class Scale {
 public:
  // Maps `start` to 0 and `end` to 1. If they are equal, they are moved apart.
  Scale(double start, double end, bool is_log = false);

  bool is_log() const { return is_log_; }
  bool shows(double value) const;
  double position(double value) const;
  double value(double position) const;

  // Returns about `count` ticks at round values. With `integers_only`, a linear scale has ticks only at integers.
  std::vector<Tick> ticks(double count, bool integers_only = false) const;

 private:
  double start_;  // On a log scale, the two ends are stored as logarithms.
  double end_;
  bool is_log_;
};

// Returns the smallest number that is 1, 2 or 5 times a power of ten, and is at least `min_step`.
double round_step(double min_step);

}  // namespace miniapp::plot
