// Detects the dialect of a table (its separator, decimal mark, headings and columns) from its first lines.
#pragma once

#include <string>
#include <vector>

#include "io/formats/table/rows.hpp"
#include "io/read/formats.hpp"

namespace miniapp::io::table {

// A line that could name the columns.
struct Heading {
  Index line;
  std::vector<std::string> names;
  bool holds_numbers = false;  // If true, the line might also be a row of data.
  bool is_comment = false;
  // If not 0, the number of a line that looks like data and lies between this heading and a later one.
  Index data_line = 0;
};

struct Dialect {
  Syntax syntax;
  char decimal = '.';
  bool shows_decimal = false;
  std::size_t columns = 0;
  std::size_t filled_columns = 0;  // The count without trailing columns that are usually empty.
  std::size_t used_columns = 0;    // The count up to the last column with a name or value in the sample.
  std::vector<bool> is_numeric;    // This has an entry for each column.
  std::size_t leading_numeric_columns = 0;
  std::set<std::size_t> iso_date_columns;
  std::vector<Heading> headings;  // The heading nearest to the data comes first.
  Index first_data_line = 1;
  // Whether the first row is 0, 1, ..., which is the header that pandas writes for unnamed columns.
  bool first_row_is_index = false;
  // Whether a line that starts with "#" may be a row, because the first column may hold text.
  bool comments_may_be_rows = false;

  // Throws if `line`, which must be the latest line of `lines`, starts with "#" but has the cells of a row.
  void check_comment(std::string_view line, const LineReader& lines) const;
};

// Throws if the text can be read in two ways, with a message that names the option that decides between them.
Dialect find_dialect(const std::string& path, const TableHints& hints);

}  // namespace miniapp::io::table
