// Turns the cells of a column into numbers, dates or the codes of categories.
#pragma once

#include "io/read/reader.hpp"

namespace miniapp::io::table {

struct CellParser {
  enum class Kind : std::uint8_t { number, date, category };

  Kind kind;
  char decimal;
  bool has_dtype;  // Whether the deck has chosen the dtype.
  std::string date_format;
  std::shared_ptr<const Categories> categories = {};

  // Stores the value of a cell as element `at` of the target, or throws the reason why it has none.
  void store(std::string_view cell, const Target& target, Index at) const;
};

}  // namespace miniapp::io::table
