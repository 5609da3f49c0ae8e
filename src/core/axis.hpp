// What an axis means: its name, its coordinates, and whether it wraps or lists components.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.hpp"

namespace miniapp {

// What the frequencies of a Fourier transform remember of the axis they came from, for the way back.
struct Dual {
  bool periodic = false;
  bool has_coordinates = false;
  bool has_bounds = false;
  double start = 0;
  double step = 1;
  std::string units;
  std::string calendar;
};

// Where the cells of an axis lie, as functions of the subscript, so that planning stores no table.
struct Coordinates {
  std::function<double(Index)> at;
  std::function<Index(Index)> exact;                   // Only of integer coordinates, which may pass 2^53.
  std::function<std::array<double, 2>(Index)> bounds;  // Only of cells with edges.
  // False while the values wait for a stage that has not run. Until then the functions must not be called.
  std::shared_ptr<const bool> known = std::make_shared<const bool>(true);
  DType dtype = DType::float64;
  std::string units;
  std::string calendar;
  std::shared_ptr<const Dual> dual;  // Only of all the frequencies of a transform. Its numbers wait for `known` too.

  static Coordinates even(double start, double step);
  static Coordinates listed(std::vector<double> values);

  // Those of the cells first, first + step, ...
  Coordinates every(Index first, Index step) const;
  std::vector<double> values(Index count) const;
};

struct Axis {
  std::string name;  // May be empty.
  std::optional<Coordinates> coordinates;
  bool periodic = false;
  bool component = false;

  // What is left of an axis of `extent` cells when `count` are taken: first, first + step, ...
  Axis sliced(Index extent, Index first, Index step, Index count) const;
};

// The name in quotes, or the position where there is no name.
std::string describe(const Axis& axis, std::size_t position);

}  // namespace miniapp
