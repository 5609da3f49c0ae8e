// The first half of a scan, with which `filter` counts its rows.
#pragma once

#include "kernels/scan/scan.hpp"
#include "stages/framework/stage.hpp"

namespace miniapp::stages {

// Plans a helper that gives the total of each block of job.in. The job needs no other array.
Array block_totals(Context& context, const kernels::Scan& job);

}  // namespace miniapp::stages
