// Decides whether the coordinates of two axes match, and holds the rules for longitudes. These functions evaluate the
// coordinates, which must therefore be known.
#pragma once

#include <optional>
#include <string>

#include "core/axis.hpp"

namespace miniapp {

// Two axes of `extent` cells match if, in the same units, |a[i] - b[i]| is at most half a cell for every i. To allow
// for rounding and for stretched grids, half a cell is taken as 0.6 of the widest step next to cell i in either axis.
// Axes of one cell have no step, and so must be equal. Coordinates without units are compared as plain numbers.
// Projected coordinates do not match if the codes of their CRSs differ.
//
// Returns nothing if the axes match, and otherwise the first difference, as in "cell 0 is at 10 and at 20".
std::optional<std::string> coordinate_mismatch(const Coordinates& a, const Coordinates& b, Index extent);

// Returns whether the coordinates are equal up to rounding, after conversion to the same units.
bool coordinates_equal(const Coordinates& a, const Coordinates& b, Index extent);

// Throws unless two arrays can be combined along these axes. They can be if the axes match, or if they are slices of
// axes that match, as in u[1:] - v[:-1].
void require_match(const std::string& axis_name, const Coordinates& a, const Coordinates& b, Index extent);

// Returns whether the axis is in degrees east, and its cells are evenly spaced and cover 360 degrees exactly once.
bool spans_full_circle(const Axis& axis, Index extent);

// Throws if an axis in degrees east cannot be periodic because its last cell repeats its first, as 360 repeats 0.
void require_no_repeated_longitude(const Axis& axis, std::size_t position, Index extent);

}  // namespace miniapp
