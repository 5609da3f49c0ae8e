#include "io/formats/table/blocks.hpp"

#include <algorithm>
#include <atomic>

#include "io/formats/binary/array.hpp"
#include "io/formats/table/rows.hpp"
#include "io/support/tasks.hpp"

namespace miniapp::io::table {
namespace {

unsigned char starts_number(char c) { return static_cast<unsigned char>(c - '0') < 10 || c == '-'; }

// Scans an uncompressed file on all threads, and appends blocks for as long as they have only plain rows. The file is
// cut every `block_bytes`, and each block runs from the first line feed after one cut to the first after the next.
void add_plain_blocks(const binary::File& file, std::vector<RowBlock>& blocks) {
  constexpr Index overlap = 16 << 10;
  const Index start = blocks.back().offset;
  const Index count = std::max<Index>(file.size_bytes() - start - overlap, 0) / block_bytes;
  // Each entry has the end offset of a block and its number of rows.
  std::vector<std::pair<Index, std::optional<Index>>> found(to_size(count));
  std::vector<std::string> texts(to_size(threads_for(count, block_bytes + overlap)));
  std::atomic<bool> found_irregular{false};
  for_each_task(count, length(texts), [&](std::size_t thread, Index b) {
    if (found_irregular) return;
    std::string& text = texts[thread];
    text.resize(block_bytes + overlap);
    file.read(start + b * block_bytes, length(text), text.data());
    const std::size_t begin = b == 0 ? 0 : text.find('\n') + 1;
    const std::size_t end = text.find('\n', block_bytes) + 1;
    if (begin < end)
      found[to_size(b)] = {start + b * block_bytes + static_cast<Index>(end),
                           count_plain_rows(std::string_view(text).substr(begin, end - begin))};
    if (!found[to_size(b)].second) found_irregular = true;
  });
  for (const auto& [end, rows] : found) {
    if (!rows) return;
    blocks.push_back({end, blocks.back().lines_before + *rows, blocks.back().first_row + *rows});
  }
}

}  // namespace

// The inner loop has no branch, so it vectorises, and is short enough for an 8-bit counter.
std::optional<Index> count_plain_rows(std::string_view text) {
  Index rows = 1;
  unsigned char irregular = 1 - starts_number(text[0]);
  for (std::size_t first = 0; first + 1 < text.size(); first += 192) {
    unsigned char feeds = 0;
    const char* const part = text.data() + first;
    const std::size_t size = std::min<std::size_t>(192, text.size() - 1 - first);
    for (std::size_t i = 0; i < size; ++i) {
      const auto is = [&](std::size_t offset, char c) -> unsigned char { return part[i + offset] == c; };
      feeds += is(0, '\n');
      irregular |= static_cast<unsigned char>(is(0, '"') | is(0, '\0') | (is(0, '\r') & ~is(1, '\n')) |
                                              (is(0, '\n') & ~starts_number(part[i + 1])));
    }
    rows += feeds;
  }
  return irregular == 0 ? std::optional(rows) : std::nullopt;
}

std::vector<RowBlock> find_blocks(const std::string& path, const TableHints& hints, const Dialect& dialect) {
  LineReader lines(path, hints.encoding);
  const auto check_comment = [&](std::string_view line) { dialect.check_comment(line, lines); };
  const bool has_header = !dialect.headings.empty() && !dialect.headings[0].is_comment;
  const Index preamble = has_header ? dialect.headings[0].line : hints.skip_rows;
  while (lines.number() + 1 < dialect.first_data_line) {
    const std::optional<std::string_view> line = lines.next();
    if (!line) break;
    if (lines.number() > preamble && dialect.syntax.is_comment(*line)) check_comment(*line);
  }
  std::vector<RowBlock> blocks{{lines.offset(), lines.number(), 0}};
  if (lines.can_seek() && starts_number(dialect.syntax.separator) == 0) {
    add_plain_blocks(binary::File(path), blocks);
    lines.seek(blocks.back().offset, blocks.back().lines_before);
  }
  Index row_count = blocks.back().first_row;
  for (RowReader rows(lines, dialect.syntax, check_comment); rows.next();) {
    ++row_count;
    if (lines.offset() - blocks.back().offset >= block_bytes)
      blocks.push_back({lines.offset(), lines.number(), row_count});
  }
  blocks.push_back({lines.offset(), lines.number(), row_count});
  return blocks;
}

}  // namespace miniapp::io::table
