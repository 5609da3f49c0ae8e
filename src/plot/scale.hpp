// From values to positions between 0 and 1, and the ticks that show how.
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
  // `start` goes to 0 and `end` to 1. Equal ends are moved apart.
  Scale(double start, double end, bool is_log = false);

  // That of a plot's values: its range, or else theirs. Warns of those that it cannot show.
  static Scale of_values(const Plot& plot);

  bool shows(double value) const;
  double position(double value) const;
  double value(double position) const;

  // At about `count` round values, which with `whole` are integers.
  std::vector<Tick> ticks(double count, bool whole = false) const;

 private:
  double start_;  // Logarithms, on a log scale.
  double end_;
  bool is_log_;
};

}  // namespace miniapp::plot
