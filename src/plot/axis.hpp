// The label and the ticks of an axis or of the colour bar.
#pragma once

#include "plot/scale.hpp"

namespace miniapp::plot {

struct PlotAxis {
  // Chooses about `count` ticks, which are dates if the units are those of a time.
  PlotAxis(const std::string& name, const Units& units, const Scale& scale, double count, bool integers_only,
           bool is_horizontal = false);

  std::string label;
  std::vector<Tick> ticks;  // Their positions run from the left, or from the bottom.
};

// Returns a label such as "depth (km)".
std::string with_units(const std::string& name, const Units& units);

}  // namespace miniapp::plot
