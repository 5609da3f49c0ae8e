// Coordinate variables, which say where and when the cells of other variables lie. Their values are read on first use.
#pragma once

#include "io/read/variable.hpp"

namespace miniapp::io {

// Returns null unless the file holds real numbers under this name. Text, or a dimension without values, cannot serve as
// coordinates.
std::unique_ptr<Variable> open_real(const VariableOpener& open, const std::string& name);

// Returns the path of `name` in the group of `variable`, which is where the names in the variable's attributes are
// looked up.
std::string sibling_path(const std::string& variable, const std::string& name);

// Opens such a variable again, and reads a slice of it. Throws if it no longer has this shape.
void read_coordinates(const VariableOpener& open, const std::string& name, const Shape& shape, const Slice& subscripts,
                      const Target& target);

// Returns the variable `name` as the coordinates of an axis of `extent` cells, if it is a 1-D array of real numbers. If
// it has extent + 1 values, they are the edges of the cells. Any other wrong length throws if `is_strict`, and
// otherwise gives no coordinates.
std::optional<Coordinates> coordinates_in(const VariableOpener& open, const std::string& name, Index extent,
                                          bool is_strict);

// If the variable `name` holds the bounds of a time axis, returns the units of that axis, because CF lets bounds omit
// their units. Otherwise it returns empty units.
Units units_of_time_bounds(const VariableOpener& open, const std::string& name, const std::vector<Axis>& axes);

// Returns the function for ArrayInfo::scalar_time. The time comes from a time axis of which the slice picks one cell,
// from the variable's own value, or from one of its scalar coordinates.
std::function<std::optional<Coordinates>()> scalar_time_finder(const VariableOpener& open, const Source& source,
                                                               const Variable& variable, const std::vector<Axis>& axes);

}  // namespace miniapp::io
