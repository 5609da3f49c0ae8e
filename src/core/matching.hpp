// The one rule for whether two axes match, and the rules for longitudes. All coordinates must be known.
#pragma once

#include <optional>
#include <string>

#include "core/axis.hpp"

namespace miniapp {

// Two axes of `extent` cells match if, in the same units, each coordinate of one lies within half a cell of the same
// coordinate of the other. To allow for rounding and stretching, half a cell is 0.6 of the widest step beside the
// coordinate in either axis. Axes of one cell must therefore be equal. Coordinates without units compare as numbers.
//
// Returns nothing if they match, and otherwise words that show the difference: "cell 0 is at 10 and at 20".
std::optional<std::string> mismatch(const Coordinates& a, const Coordinates& b, Index extent);

// Whether they are equal in the same units, but for rounding.
bool are_equal(const Coordinates& a, const Coordinates& b, Index extent);

// Refuses axes on which two arrays cannot be combined. They can be if the axes match, or if they were cut from axes
// that match, as in u[1:] - v[:-1].
void require_match(const std::string& axis_name, const Coordinates& a, const Coordinates& b, Index extent);

// Whether the axis is in degrees east, and its even cells go round the circle exactly once.
bool closes_circle(const Axis& axis, Index extent);

// Refuses to wrap round an axis in degrees east whose last cell repeats its first, as 360 repeats 0.
void require_no_repeated_longitude(const Axis& axis, std::size_t position, Index extent);

}  // namespace miniapp
