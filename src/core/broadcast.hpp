// NumPy's broadcasting, with axis names checked.
#pragma once

#include <vector>

#include "core/array.hpp"

namespace miniapp {

// The shape and axes on which some arrays meet.
struct Frame {
  Shape shape;
  std::vector<Axis> axes;

  // Two arrays' coordinates for one axis. They must match, which can be checked once both are known.
  struct CoordinatePair {
    std::string axis_name;
    Index extent;
    Coordinates first;
    Coordinates second;
  };
  std::vector<CoordinatePair> pairs;

  // Widens the frame to take `array`. Refuses extents that differ and are not 1, and long axes whose names differ.
  void include(const Array& array);

  // For a frame of one axis, where the deck pairs axes whatever their names. Includes one axis of `array`, unless its
  // name shows that it measures something else.
  void pair_with(const Array& array, std::size_t position);
};

// A view of `array` repeated to `shape`.
Array broadcast_to(const Array& array, const Shape& shape);

}  // namespace miniapp
