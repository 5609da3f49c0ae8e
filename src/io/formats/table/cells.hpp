// Interprets the text of one cell.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace miniapp::io::table {

// Returns whether the cell is empty, "NA", "null" or a similar word for a missing value.
bool is_missing(std::string_view cell);

// Returns the cell as C would spell the number: with a decimal point, an ASCII minus, and e for Fortran's D. The result
// is empty if the cell has a point although the decimal mark is a comma.
std::string in_c_spelling(std::string_view cell, char decimal);

// Returns the text of a cell that was in quotes, where a doubled quote stands for one.
std::string unescaped(std::string_view cell);

std::optional<double> cell_number(std::string_view cell, char decimal);

// Returns whether a cell that is not a number still stands for a measurement, as "<0.1", "n.d." and "12%" do. It is
// false for units.
bool is_damaged_value(std::string_view cell);

bool is_date(std::string_view cell);

// Returns whether the cell is "Total", "Mean:" or a similar label.
bool is_summary_label(std::string_view cell);

// Returns whether the line starts with a spreadsheet's error value, such as "#DIV/0!". That is a cell, not a comment.
bool starts_with_spreadsheet_error(std::string_view line);

}  // namespace miniapp::io::table
