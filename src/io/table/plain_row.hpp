// The fast way through a row that has no quotes, as many cells as the table, and a plain number in each that is wanted.
// Any other row goes the long way, which also words the errors.
#pragma once

#include <charconv>
#include <string_view>
#include <vector>

#include "io/table/dialect.hpp"
#include "io/table/rows.hpp"

namespace miniapp::io::table {

class PlainRow {
 public:
  PlainRow(const Dialect& dialect, std::size_t columns)
      : separator_(dialect.separator),
        applies_(dialect.decimal == '.' && std::string_view(",;|\t ").find(separator_) != std::string_view::npos),
        cells_(columns) {}

  void want(std::size_t column) {
    applies_ = applies_ && column < cells_.size();
    if (applies_) cells_[column].is_wanted = true;
  }

  double operator[](std::size_t column) const { return cells_[column].value; }

  bool parse(std::string_view row) {
    const char* at = row.data();
    const char* const end = at + row.size();
    const auto is_padding = [&](char c) { return c == ' ' || (c == '\t' && separator_ != '\t'); };
    const auto ends_cell = [&](char c) { return separator_ == blanks ? is_padding(c) : c == separator_; };
    for (std::size_t c = 0; applies_ && c < cells_.size(); ++c) {
      if (c > 0 && (at == end || !ends_cell(*at++))) return false;
      while (at != end && is_padding(*at)) ++at;
      if (cells_[c].is_wanted) {
        const auto [rest, status] = std::from_chars(at, end, cells_[c].value);
        if (status != std::errc{}) return false;
        for (at = rest; at != end && is_padding(*at) && separator_ != blanks;) ++at;
      } else {
        if (separator_ == blanks && (at == end || *at == '#')) return false;
        while (at != end && !ends_cell(*at)) ++at;
      }
    }
    while (at != end && (*at == ' ' || *at == '\t')) ++at;
    return applies_ && at == end;
  }

 private:
  struct Cell {
    bool is_wanted = false;
    double value = 0;
  };

  char separator_;
  bool applies_;
  std::vector<Cell> cells_;
};

}  // namespace miniapp::io::table
