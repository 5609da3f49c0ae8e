// How a table is written, found from its first lines.
#pragma once

#include <string>
#include <vector>

#include "io/formats.hpp"

namespace miniapp::io::table {

struct Heading {
  Index line;
  std::vector<std::string> names;
  bool holds_numbers;  // So it might be a row of data.
  bool is_comment;
};

struct Dialect {
  char separator = ',';
  char decimal = '.';
  std::size_t columns = 0;
  std::size_t filled_columns = 0;  // Without those at the end that are mostly empty.
  std::vector<bool> is_numeric;    // For each column.
  std::size_t leading_numeric_columns = 0;
  std::vector<Heading> headings;  // The lines that could name the columns, nearest to the data first.
  Index first_data_line = 1;
};

// Refuses a text that can be read in two ways, and says which option settles it.
Dialect find_dialect(const std::string& path, const TableHints& hints);

}  // namespace miniapp::io::table
