// Brings points to the CPU threads that add them to a grid, so that no thread needs atomics.
//
// A grid that is small enough has a copy for each thread, which adds its own points. Otherwise the threads share one
// copy, and each owns some of its cells. They then take turns at queueing their points for the owners, and at adding
// those that they own. The sums are the same in every run either way.
#pragma once

#include "kernels/bin/cpu_cell_block.hpp"

namespace miniapp::kernels::binning {

// Calls add(copy, block, next) for all the points, in blocks. `next` is the block that the same thread gets next.
void route_points(const Executor& exec, const char* label, const Points& points, Index copies,
                  FunctionRef<Index, const LocatedBlock&, const LocatedBlock&> add);

}  // namespace miniapp::kernels::binning
