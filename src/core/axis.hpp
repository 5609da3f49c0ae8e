// What an axis means: its name, its coordinates, and whether it wraps or lists components.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.hpp"
#include "core/units.hpp"

namespace miniapp {

// What the frequencies of a Fourier transform remember of the axis they came from, for the way back.
struct Dual {
  bool periodic = false;
  bool has_coordinates = false;
  bool has_bounds = false;
  double start = 0;
  double step = 1;
  Units units;
};

struct WholeAxis;

// Where the cells of an axis lie, as functions of the subscript, so that planning stores no table.
struct Coordinates {
  std::function<double(Index)> at;
  std::function<Index(Index)> exact;                   // Only of integer coordinates, which may pass 2^53.
  std::function<std::array<double, 2>(Index)> bounds;  // Only of cells with edges.
  // False while the values wait for a stage that has not run. Until then the functions must not be called.
  std::shared_ptr<const bool> known = std::make_shared<const bool>(true);
  DType dtype = DType::float64;
  Units units;
  std::shared_ptr<const Dual> dual;  // Only of all the frequencies of a transform. Its numbers wait for `known` too.
  std::shared_ptr<const WholeAxis> cut_from;  // Only of a slice, or of the result of a window.
  // Copies and slices share this token, which shows that they come from one axis without comparing their values.
  std::shared_ptr<const void> identity = std::make_shared<char>();

  static Coordinates even(double start, double step);
  static Coordinates listed(std::vector<double> values);

  std::vector<double> values(Index count) const;

  // The same cells in other units.
  Coordinates converted(const Conversion& conversion, const Units& new_units) const;
};

// The coordinates of an axis before it was sliced.
struct WholeAxis {
  Coordinates coordinates;
  Index extent;
};

struct Axis {
  std::string name;  // May be empty.
  std::optional<Coordinates> coordinates;
  bool periodic = false;
  bool component = false;

  // What is left of an axis of `extent` cells when `count` are taken: first, first + step, ...
  Axis sliced(Index extent, Index first, Index step, Index count) const;

  // The axis of whole blocks of `size` cells. Each has the mean of its cells' coordinates, and spans their bounds.
  Axis coarsened(Index extent, Index size) const;
};

// Whether two names are equal, or are the short and the long name of latitude or of longitude.
bool same_axis_name(const std::string& a, const std::string& b);

// The name in quotes, or the position where there is no name.
std::string describe(const Axis& axis, std::size_t position);

}  // namespace miniapp
