// Columns of CSV and whitespace tables. The text is streamed twice: to count its rows, and to read them.
#include <algorithm>
#include <limits>

#include "core/progress.hpp"
#include "core/text.hpp"
#include "io/table/blocks.hpp"
#include "io/table/plain_row.hpp"
#include "io/table/rows.hpp"
#include "io/tasks.hpp"
#include "io/unicode.hpp"
#include "io/values.hpp"

namespace miniapp::io {
namespace table {
namespace {

class TableReader : public Reader {
 public:
  TableReader(const std::string& path, const TableHints& hints, Warn warn)
      : path_(path),
        encoding_(hints.encoding),
        dialect_(find_dialect(path, hints)),
        warn_(std::move(warn)),
        widest_(dialect_.columns) {
    if (!dialect_.headings.empty()) widest_ = std::max(widest_, dialect_.headings.front().names.size());
    blocks_ = find_blocks(path, encoding_, dialect_);
    row_count_ = blocks_.back().first_row;
  }

  Array request(const Source& source) override {
    if (!source.field.empty()) throw deck_error("a table has no fields; name the column with \"from\"");
    const Array whole = Array::make(source.dtype.value_or(DType::float64), {row_count_});
    std::vector<Selection> taken;
    const Array part = slice(whole, source.slice, &taken);
    const std::size_t axis =
        to_size(std::find(part.shape.begin(), part.shape.end(), taken[0].count) - part.shape.begin());
    columns_.push_back({find_column(source.from), source, taken[0], axis, taken[0]});
    return part.like(part.dtype);
  }

  // Takes the blocks from the file in turn, and parses them in parallel.
  void read(const std::vector<Target>& targets) override {
    for (std::size_t c = 0; c < columns_.size(); ++c) columns_[c].narrow(targets[c].part);
    const auto is_wanted = [&](std::size_t b) {
      return std::any_of(columns_.begin(), columns_.end(), [&](const Column& column) {
        return column.has_rows_in(blocks_[b].first_row, blocks_[b + 1].first_row);
      });
    };
    std::size_t first = 0;
    std::size_t end = blocks_.size() - 1;
    while (first < end && !is_wanted(first)) ++first;
    while (first < end && !is_wanted(end - 1)) --end;
    if (first == end) return;

    Text text(path_, encoding_);
    std::string ahead;
    const auto take = [&](std::string& part, Index bytes) {
      part = ahead;
      while (length(part) < bytes && text.append_to(part, to_size(bytes) - part.size())) {
      }
      if (length(part) < bytes) throw changed();
      ahead = part.substr(to_size(bytes));
      part.resize(to_size(bytes));
    };
    std::vector<std::string> parts(to_size(threads()));
    for (Index rest = blocks_[first].offset; rest > 0; rest -= block_bytes) take(parts[0], std::min(rest, block_bytes));
    for_each_task(
        static_cast<Index>(end - first), threads(),
        [&](std::size_t thread, Index b) { read_block(parts[thread], first + to_size(b), targets); },
        [&](std::size_t thread, Index b) {
          take(parts[thread], blocks_[first + to_size(b + 1)].offset - blocks_[first + to_size(b)].offset);
        });
  }

  std::vector<Entry> contents() const override {
    std::vector<std::string> names = likeliest_names();
    while (!names.empty() && names.back().empty()) names.pop_back();
    std::vector<Entry> entries(std::min(std::max(dialect_.filled_columns, names.size()), widest_));
    for (std::size_t c = 0; c < entries.size(); ++c) {
      const bool is_named = c < names.size() && !names[c].empty() && !parse_integer(names[c]) && is_utf8(names[c]) &&
                            std::count(names.begin(), names.end(), names[c]) == 1;
      entries[c].source.from = is_named ? names[c] : std::to_string(c);
      if (c < dialect_.is_numeric.size() && !dialect_.is_numeric[c]) entries[c].obstacle = "it holds text, not numbers";
    }
    return entries;
  }

  Index workspace_bytes() const override { return threads() * std::min(blocks_.back().offset, block_bytes); }

 private:
  struct Column {
    std::size_t position;
    Source source;
    Selection requested;
    std::size_t axis;  // Of the result, if it has several rows.
    Selection rows;    // That are being read.

    void narrow(const std::optional<Patch>& part) {
      rows = requested;
      if (part && part->size() == 0) rows.count = 0;
      if (part && rows.count > 1) rows = {rows.first + part->first[axis] * rows.step, rows.step, part->shape[axis]};
    }

    bool has_rows_in(Index begin, Index end) const {
      const Index last = rows.first + (rows.count - 1) * rows.step;
      return rows.count > 0 && std::min(rows.first, last) < end && std::max(rows.first, last) >= begin;
    }

    // Where a row goes in the result, if it is wanted.
    std::optional<Index> offset_of(Index row, const Target& target) const {
      const Index at = (row - rows.first) / rows.step;
      if (at < 0 || at >= rows.count || rows.first + at * rows.step != row) return {};
      return at == 0 ? 0 : at * target.strides[axis];
    }
  };

  Index threads() const { return threads_for(length(blocks_) - 1, block_bytes); }
  Error changed() const { return data_error("{} has changed since the run began; run again", path_); }

  void read_block(std::string_view part, std::size_t block, const std::vector<Target>& targets) const {
    Lines lines(path_, part, blocks_[block].lines_before);
    Rows rows(lines, dialect_.separator);
    PlainRow plain(dialect_, widest_);
    for (const Column& column : columns_) plain.want(column.position);
    const Index begin = blocks_[block].first_row;
    const Index end = blocks_[block + 1].first_row;
    const std::vector<WholeColumn> wholes = as_whole_columns(targets, begin, end);
    for (Index row = begin; row < end; ++row) {
      const std::size_t bytes = row + 1 < row_count_ ? plain.parse(lines.ahead()) : 0;
      if (bytes > 0 && !wholes.empty()) {
        for (const WholeColumn& whole : wholes) whole.first[(row - begin) * whole.stride] = plain[whole.position];
        lines.pass(bytes, 1);
      } else if (bytes > 0 && store_plain(plain, row, targets)) {
        lines.pass(bytes, 1);
      } else {
        if (!rows.next()) throw changed();
        store_row(rows, row, targets);
      }
    }
    if (rows.next()) throw changed();
    for (const Column& column : columns_) progress.done += column.requested.count / (length(blocks_) - 1);
  }

  // The usual request, in which every column is float64 and takes all the rows of a block. Empty for any other.
  struct WholeColumn {
    std::size_t position;
    double* first;
    Index stride;
  };
  std::vector<WholeColumn> as_whole_columns(const std::vector<Target>& targets, Index begin, Index end) const {
    std::vector<WholeColumn> wholes;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      const Column& column = columns_[c];
      if (column.source.dtype || targets[c].dtype != DType::float64 || !column.source.slice.empty()) return {};
      const std::optional<Index> offset = column.offset_of(begin, targets[c]);
      if (!offset || !column.offset_of(end - 1, targets[c])) return {};
      wholes.push_back({column.position, reinterpret_cast<double*>(targets[c].first) + *offset, targets[c].strides[0]});
    }
    return wholes;
  }

  // Returns false where a dtype might change an integer, which only the cell's text can tell.
  bool store_plain(const PlainRow& plain, Index row, const std::vector<Target>& targets) const {
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      const double number = plain[columns_[c].position];
      if (columns_[c].source.dtype && !(is_inexact(targets[c].dtype) && std::abs(number) < 0x1p24)) return false;
      if (const std::optional<Index> at = columns_[c].offset_of(row, targets[c]))
        store_number(number, targets[c].dtype, targets[c].first, *at);
    }
    return true;
  }

  void store_row(const Rows& rows, Index row, const std::vector<Target>& targets) const {
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      const std::optional<Index> at = columns_[c].offset_of(row, targets[c]);
      if (!at) continue;
      store_cell(rows, columns_[c], targets[c], *at);
      if (row + 1 == row_count_) warn_of_totals(rows);
    }
  }

  // The line nearest to the data, unless that looks like a row of units below a full header.
  std::vector<std::string> likeliest_names() const {
    const std::vector<Heading>& headings = dialect_.headings;
    if (headings.empty()) return {};
    const bool has_units = headings.size() > 1 && !headings[1].is_comment && headings[1].line + 1 == headings[0].line &&
                           std::count(headings[1].names.begin(), headings[1].names.end(), "") == 0;
    return headings[has_units ? 1 : 0].names;
  }

  // By its exact name, else by its name in any case, however its accents are composed.
  std::optional<std::size_t> find_in(const Heading& heading, const std::string& name) const {
    for (const bool exact : {true, false}) {
      const auto matches = [&](const std::string& n) { return exact ? n == name : folded(n) == folded(trim(name)); };
      const auto found = std::find_if(heading.names.begin(), heading.names.end(), matches);
      if (found == heading.names.end()) continue;
      if (std::any_of(found + 1, heading.names.end(), matches)) {
        throw data_error("{}:{}: two columns are called {}; give the column's number, from 0", path_, heading.line,
                         quote(name));
      }
      return to_size(found - heading.names.begin());
    }
    return std::nullopt;
  }

  std::size_t find_column(const std::string& name) const {
    const std::vector<Heading>& headings = dialect_.headings;
    const std::optional<Index> number = parse_integer(name);
    if (number && to_size(*number) < widest_) {
      if (!headings.empty() && headings.front().holds_numbers) {
        throw data_error(
            "{}:{}: this line mixes numbers and text, so it may be a header or a damaged row; mend it, "
            "or pass it with skip_rows: {}",
            path_, headings.front().line, headings.front().line);
      }
      return to_size(*number);
    }
    for (const Heading& heading : headings) {
      const std::optional<std::size_t> position = find_in(heading, name);
      if (!position) continue;
      const auto below = std::count_if(headings.begin(), headings.end(),
                                       [&](const Heading& h) { return h.line > heading.line && !h.is_comment; });
      if (below > 0)
        warn_(fmt::format("{}: {} row(s) of text below the header on line {} skipped", path_, below, heading.line));
      return *position;
    }
    if (number) throw data_error("{} has no column {}; its {} columns are numbered from 0", path_, *number, widest_);
    if (headings.empty()) {
      throw data_error("{} has no column {}: no line above line {} names its {} columns; give a number, from 0", path_,
                       quote(name), dialect_.first_data_line, widest_);
    }
    if (!std::all_of(headings.front().names.begin(), headings.front().names.end(), is_utf8)) {
      throw data_error(
          "{}:{}: there is no column {}, and this header is not UTF-8; give an encoding, such as windows-1252", path_,
          headings.front().line, quote(name));
    }
    throw data_error("{}:{}: there is no column {}; {}", path_, headings.front().line, quote(name),
                     suggest(name, headings.front().names));
  }

  void warn_of_totals(const Rows& last) const {
    const std::string label = lower_case(last.cells().front());
    if (label != "total" && label != "totals" && label != "grand total" && label != "sum") return;
    warn_(fmt::format("{}:{}: the last row, {}, is read as data; if it is not, leave it out with slice: \":-1\"", path_,
                      last.line(), quote(last.cells().front())));
  }

  // A row of another width may have its cells under the wrong names.
  void check_width(const Rows& rows, std::size_t position) const {
    const Cells& cells = rows.cells();
    bool fits = position < cells.size();
    if (dialect_.separator == blanks) {
      const bool text_follows =
          position < dialect_.leading_numeric_columns && dialect_.leading_numeric_columns < widest_;
      fits = fits && (cells.size() == widest_ || text_follows);
    } else if (cells.size() > widest_) {
      fits = fits && std::all_of(cells.begin() + Index(widest_), cells.end(), [](auto cell) { return cell.empty(); });
    }
    if (!fits) {
      throw rows.error(
          fmt::format("the row has {} cells where the table has {}; the file may be cut short, or a text "
                      "may need quotes",
                      cells.size(), widest_));
    }
  }

  void store_cell(const Rows& rows, const Column& column, const Target& target, Index at) const {
    check_width(rows, column.position);
    const std::string_view cell = rows.cells()[column.position];
    const DType dtype = target.dtype;
    try {
      if (column.source.dtype && cell.find_first_not_of("+-0123456789") == std::string_view::npos) {
        if (const std::optional<Index> integer = parse_integer(cell))
          return store_integer(*integer, dtype, target.first, at);
      }
      std::optional<double> number = cell_number(cell, dialect_.decimal);
      if (!number && is_missing(cell)) number = std::numeric_limits<double>::quiet_NaN();
      if (!number) {
        throw data_error("it is not a number with the decimal mark \"{}\"; mend or empty it, or give \"decimal\"",
                         dialect_.decimal);
      }
      if (!is_inexact(dtype) && !parse_integer(fmt::format("{}", *number))) {
        throw data_error("it is not an integer, as dtype {} needs", name_of(dtype));
      }
      store_number(*number, dtype, target.first, at);
    } catch (const Error& error) {
      throw rows.error(fmt::format("column {} holds {}: {}", quote(column.source.from), quote(cell), error.what()));
    }
  }

  std::string path_;
  std::string encoding_;
  Dialect dialect_;
  Warn warn_;
  std::size_t widest_;
  Index row_count_ = 0;
  std::vector<Block> blocks_;  // And where the last one ends.
  std::vector<Column> columns_;
};

}  // namespace
}  // namespace table

std::unique_ptr<Reader> open_table(const std::string& path, const TableHints& hints, const Warn& warn) {
  return std::make_unique<table::TableReader>(path, hints, warn);
}

}  // namespace miniapp::io
