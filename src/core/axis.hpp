// The labels of an axis: its name, its coordinates, and whether it is periodic or lists components.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/auxiliary.hpp"
#include "core/dtype.hpp"
#include "core/units.hpp"

namespace miniapp {

// The axis from which a Fourier transform made a frequency axis. The inverse transform restores it from this record.
struct DualAxis {
  bool periodic = false;
  bool has_coordinates = false;
  bool has_bounds = false;
  double start = 0;
  double step = 1;
  Units units;
};

struct SizedCoordinates;

// The positions of the cells of an axis. They are functions of the subscript, so that planning need not store a table.
struct Coordinates {
  std::function<double(Index)> at;
  std::function<Index(Index)> exact;                   // Set only for integers, which a double would round above 2^53.
  std::function<std::array<double, 2>(Index)> bounds;  // Set only if the cells have edges.
  // False while the values depend on a stage that has not run yet. Until then the functions above must not be called.
  std::shared_ptr<const bool> known = std::make_shared<const bool>(true);
  DType dtype = DType::float64;
  Units units;
  // Set only for the unsliced frequency axis of a Fourier transform. Its start and step are valid once `known` is true.
  std::shared_ptr<const DualAxis> dual;
  // The axis that this one was taken from. Set only for a slice, or for the result of a moving window.
  std::shared_ptr<const SizedCoordinates> parent_axis;
  // Copies and slices share this token, which shows that they come from one axis without comparing their values.
  std::shared_ptr<const void> identity = std::make_shared<char>();

  // Returns the coordinates start + i * step.
  static Coordinates uniform(double start, double step);
  // Returns the coordinates values[i].
  static Coordinates from_values(std::vector<double> values);

  // Evaluates the first `count` coordinates.
  std::vector<double> values(Index count) const;

  // Returns the coordinates of the same cells in other units.
  Coordinates converted(const Conversion& conversion, const Units& new_units) const;
};

// The coordinates of an axis together with its extent, such as those of an axis before it was sliced.
struct SizedCoordinates {
  Coordinates coordinates;
  Index extent;
};

// Whether all those coordinates that exist are known.
bool are_known(const std::vector<std::optional<Coordinates>>& coordinates);

struct Axis {
  std::string name;  // May be empty.
  std::optional<Coordinates> coordinates;
  bool periodic = false;
  bool component = false;
  std::vector<AuxiliaryLink> auxiliaries = {};

  // Returns the labels of the `count` cells first, first + step, ... of this axis, which has `extent` cells.
  Axis sliced(Index extent, Index first, Index step, Index count) const;

  // Returns the labels of the complete blocks of `size` cells. A block's coordinate is the mean of its cells'
  // coordinates, and its bounds span theirs.
  Axis coarsened(Index extent, Index size) const;
};

// Says which way an axis runs on a map, as its name or the units and attributes of its coordinates show.
enum class Direction : std::uint8_t { none, x, y };
Direction direction_of(const Axis& axis);

// Returns the grid mapping that two of the axes have, or null if there is none.
SharedAttributes grid_mapping_of(const std::vector<Axis>& axes);

// Returns whether two names are equal, or both mean latitude ("lat", "latitude") or longitude ("lon", "longitude").
bool same_axis_name(const std::string& a, const std::string& b);

// Returns the axis's name in quotes, or its position if it has no name.
std::string describe(const Axis& axis, std::size_t position);

}  // namespace miniapp
