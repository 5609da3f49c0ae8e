// Reads the dates and times in the cells of a table, as seconds since 1970-01-01 in UTC.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace miniapp::io::table {

inline Units date_units() { return {"seconds since 1970-01-01", "proleptic_gregorian"}; }

// Returns whether the cell starts as "2020-01-31" does.
bool looks_like_iso_date(std::string_view cell);

// Throws if `format` has a directive that could not be applied truly.
void check_date_format(const std::string& format);

// Reads a cell that is spelt as `format` says, in the language of strptime with %f for a fraction of a second, or else
// as ISO 8601. Returns nothing if it is neither, or if there is no such day.
std::optional<double> parse_date(std::string_view cell, const std::string& format);

}  // namespace miniapp::io::table
