// Depositing points that spread over several cells.
#pragma once

#include "kernels/bin/tally.hpp"
#include "kernels/cloud/ruler.hpp"
#include "kernels/cloud/sorting.hpp"

namespace miniapp::kernels::binning {

// A record has the weight, then `sums` weighted sums of the values.
struct Deposition {
  Points points;
  clouds::Rulers rulers;
  Tally tally;
  Index sums;
};

// Returns how many of the selected points it left out.
Index deposit_clouds_on_cpu(const Deposition& deposition, Cloud cloud, const clouds::Sorting& sorting);

}  // namespace miniapp::kernels::binning
