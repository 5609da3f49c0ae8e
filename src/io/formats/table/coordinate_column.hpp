// The coordinates of an axis as the first column of a CSV file.
#pragma once

#include "core/axis.hpp"

namespace miniapp::io {

class CoordinateColumn {
 public:
  // An axis without coordinates gives its subscripts.
  CoordinateColumn(Axis axis, Index extent) : axis_(std::move(axis)), extent_(extent) {}

  std::string name() const { return axis_.name.empty() ? "index" : axis_.name; }

  // Returns the cells [first, first + count). Times are ISO 8601 dates, all with the fields that any of them needs.
  // Only one thread may call this.
  std::vector<std::string> cells(Index first, Index count);

 private:
  Axis axis_;
  Index extent_;
  std::optional<Index> resolution_;  // The number of microseconds of which every time of day is a multiple.
};

}  // namespace miniapp::io
