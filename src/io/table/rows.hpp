// The rows of a table, cut into cells, and the numbers in cells.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/lines.hpp"

namespace miniapp::io::table {

// As a separator: any run of spaces and tabs.
inline constexpr char blanks = ' ';

using Cells = std::vector<std::string_view>;

// Cuts `text` into trimmed cells, without their quotes. Returns false if it ends inside quotes.
bool split(std::string_view text, char separator, Cells& cells);

bool is_comment(std::string_view line);

// Empty, NA, and the like.
bool is_missing(std::string_view cell);

// With `decimal` as the decimal mark. Fortran's 1.0D+03 is a number too.
std::optional<double> cell_number(std::string_view cell, char decimal);

// The rows that hold something.
class Rows {
 public:
  Rows(Lines& lines, char separator) : lines_(lines), separator_(separator) {}

  bool next();
  const Cells& cells() const { return cells_; }
  Index line() const { return line_; }
  Error error(const std::string& message) const { return lines_.error(line_, message); }

 private:
  Lines& lines_;
  char separator_;
  Index line_ = 0;
  Cells cells_;
  std::string joined_;  // A row whose quoted cell spans lines.
};

}  // namespace miniapp::io::table
