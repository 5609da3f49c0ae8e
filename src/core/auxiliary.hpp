// Auxiliary coordinates, such as the two-dimensional latitudes of a curvilinear grid. Their values stay in their file.
// Each axis of an array links to the dimensions of those that lie along it, and the links follow it through slices.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/dtype.hpp"
#include "core/units.hpp"

namespace miniapp {

// The `count` cells that a slice takes from one axis: first, first + step, ...
struct AxisSelection {
  Index first = 0;
  Index step = 1;
  Index count = 1;
};

struct Auxiliary {
  std::string name;
  std::size_t rank = 0;
  DType dtype = DType::float64;
  Units units;
  // Returns the selected cells in C order, as float64 or, for a dtype of integers, as int64.
  std::function<std::vector<std::byte>(const std::vector<AxisSelection>&)> read;
};

// Cell i of the axis lies at first + i * step along this dimension of the coordinates.
struct AuxiliaryLink {
  std::shared_ptr<const Auxiliary> source;
  std::size_t dimension = 0;
  Index first = 0;
  Index step = 1;

  bool operator==(const AuxiliaryLink& other) const {
    return source == other.source && dimension == other.dimension && first == other.first && step == other.step;
  }
};

// Adds those of `more` that `links` does not have. Where arrays meet, their links are only collected. Whether they
// agree is decided if the result is written.
void merge_links(std::vector<AuxiliaryLink>& links, const std::vector<AuxiliaryLink>& more);

struct Axis;

// The part of some auxiliary coordinates that belongs to an array.
struct AuxiliaryPart {
  std::shared_ptr<const Auxiliary> source;
  std::vector<std::size_t> axes;  // The array's axis for each dimension.
  std::vector<AxisSelection> cells;
};

// Returns whether two parts of one shape are equal in their first, middle and last rows.
bool are_alike(const AuxiliaryPart& a, const AuxiliaryPart& b);

// Returns the coordinates that are still true of an array: those that have an axis for every dimension, and on which
// all the arrays that have met are alike.
std::vector<AuxiliaryPart> auxiliaries_of(const std::vector<Axis>& axes, const Shape& shape);

}  // namespace miniapp
