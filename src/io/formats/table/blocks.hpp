// The first pass over a table, which counts the rows and divides them into blocks for threads to parse.
#pragma once

#include "io/formats/table/dialect.hpp"

namespace miniapp::io::table {

inline constexpr Index block_bytes = 256 << 10;  // The approximate size of a block.

// The start of a block of whole rows.
struct RowBlock {
  Index offset;  // The byte offset in the decompressed UTF-8 text.
  Index lines_before;
  Index first_row;
};

// Returns the number of lines in `text`, which ends in a line feed, if each line evidently is one row: it starts with a
// number, and has no quote, null or lone carriage return.
std::optional<Index> count_plain_rows(std::string_view text);

// Returns the start of every block, followed by one entry for the end of the table.
std::vector<RowBlock> find_blocks(const std::string& path, const TableHints& hints, const Dialect& dialect);

}  // namespace miniapp::io::table
