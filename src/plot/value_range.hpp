// Chooses the scale of a plot's values.
#pragma once

#include "plot/scale.hpp"

namespace miniapp::plot {

// Returns a scale that spans the plot's range if it has one, and otherwise the values of these layers. Percentiles are
// those of numpy.nanpercentile. It warns of values that the scale cannot show.
Scale scale_of_values(const Plot& plot, const std::vector<Layer>& layers);

}  // namespace miniapp::plot
