// How many points a CPU thread holds back, sorted by their part of the grid.
#pragma once

#include <algorithm>

#include "core/shape.hpp"
#include "device/runtime.hpp"

namespace miniapp::kernels::clouds {

struct Sorting {
  static constexpr Index part_bytes = 256 << 10;  // Fits a core's second-level cache, and its table of pages.
  static constexpr Index most_queues = 256;
  static constexpr Index spare_records = 5;  // To prefetch from, and so that queues start in different cache sets.

  int shift = 0;  // A cell's position, shifted right, is its queue.
  Index queues = 1;
  Index capacity = 256;  // The records of a queue. At most an eighth of many points wait at a time.
  Index width;           // The numbers of a record.

  Sorting(Index points, Index cells, Index cell_bytes, Index record_width) : width(record_width) {
    while ((cell_bytes << shift) < part_bytes || (cells - 1) >> shift >= most_queues) ++shift;
    queues = ((cells - 1) >> shift) + 1;
    if (queues > 1) capacity = std::clamp<Index>(points / (8 * device::concurrency() * queues), 16, 8192);
  }

  Shape shape() const { return {device::concurrency(), queues, capacity + spare_records, width}; }
  Index size_bytes() const { return element_count(shape()) * Index{sizeof(double)}; }
};

}  // namespace miniapp::kernels::clouds
