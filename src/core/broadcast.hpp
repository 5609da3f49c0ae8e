// NumPy's broadcasting, with axis names checked.
#pragma once

#include <vector>

#include "core/array.hpp"

namespace miniapp {

// The shape and axes on which some arrays meet.
struct Frame {
  Shape shape;
  std::vector<Axis> axes;

  // One axis that two arrays give coordinates, under one name. They should agree once both are known.
  struct Rivals {
    std::string name;
    Index extent;
    Coordinates first;
    Coordinates second;

    bool agree() const;
  };
  std::vector<Rivals> rivals;

  // Widens the frame to take `array`. Refuses extents that differ and are not 1, and long axes whose names differ.
  void include(const Array& array);
};

// A view of `array` repeated to `shape`.
Array broadcast_to(const Array& array, const Shape& shape);

}  // namespace miniapp
