// Finds the axes that options refer to, and names the axes of results.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/array.hpp"

namespace miniapp::ops {

// Each entry is the name of an axis, or else its position, which counts from the end if it is negative: {"x", "-1"}.
using AxisList = std::vector<std::string>;

template <class Integer>
AxisList axis_list(const std::vector<Integer>& positions) {
  AxisList list;
  for (const Integer position : positions) list.push_back(std::to_string(position));
  return list;
}

// Returns the positions of the axes that the option at `path` lists. Refuses an axis that is listed twice.
std::vector<std::size_t> find_axes(const std::string& path, const AxisList& list, const Array& array);

// Gives each axis of `array` its name from the option `dims`. An empty entry leaves its axis without a name.
void name_axes(const std::vector<std::string>& dims, Array& array);

// Adds a suffix ("x_1") to each name that an earlier axis has.
void make_names_distinct(std::vector<Axis>& axes);

// `names` are meant for `axes`, in order. If one is the name of another of the axes, the lists are probably transposed.
// Returns the position of the first such name, and that of its axis.
std::optional<std::pair<std::size_t, std::size_t>> misplaced_name(const std::vector<std::string>& names,
                                                                  const std::vector<Axis>& axes);

}  // namespace miniapp::ops
