// Reads columns of CSV and whitespace tables. The text is streamed twice: once to count the rows, and once to parse
// them.
#include <algorithm>
#include <mutex>
#include <set>

#include "core/text.hpp"
#include "io/formats/table/block_stream.hpp"
#include "io/formats/table/cells.hpp"
#include "io/formats/table/columns.hpp"
#include "io/formats/table/dates.hpp"
#include "io/formats/table/plain_row.hpp"
#include "io/formats/table/rows.hpp"
#include "io/formats/table/values.hpp"
#include "io/support/tasks.hpp"
#include "io/support/unicode.hpp"
#include "io/support/values.hpp"

namespace miniapp::io {
namespace table {
namespace {

constexpr std::size_t max_categories = 1000000;

class TableReader : public Reader {
 public:
  TableReader(const std::string& path, const TableHints& hints, WarningHandler warn)
      : path_(path),
        hints_(hints),
        dialect_(find_dialect(path, hints)),
        finder_(path, dialect_, std::move(warn)),
        max_columns_(finder_.max_columns()),
        used_(std::min(dialect_.used_columns, max_columns_)),
        blocks_(find_blocks(path, hints, dialect_)),
        row_count_(blocks_.back().first_row - hints.skip_footer.value_or(0)),
        can_seek_(TextFile(path, hints.encoding).can_seek()) {
    if (row_count_ < 0)
      throw data_error("{} has {} rows, fewer than skip_footer leaves out", path, blocks_.back().first_row);
  }

  ArrayInfo request(const Source& source) override {
    if (!source.field.empty()) throw deck_error("a table has no fields; name the column with \"from\"");
    const std::size_t position = finder_.find(source);
    const bool has_dates = !source.date_format.empty() || dialect_.iso_date_columns.count(position) > 0;
    const Kind kind = source.has_categories ? Kind::category : has_dates ? Kind::date : Kind::number;
    const Array whole = Array::make(source.dtype.value_or(kind == Kind::category ? DType::int64 : DType::float64),
                                    {row_count_}, {}, kind == Kind::date ? date_units() : Units{});
    std::vector<AxisSelection> taken;
    const Array part = slice(whole, source.slice, &taken);
    const std::size_t axis =
        to_size(std::find(part.shape.begin(), part.shape.end(), taken[0].count) - part.shape.begin());
    const CellParser parser{kind, dialect_.decimal, source.dtype.has_value(), source.date_format,
                            kind == Kind::category ? categories_in(position, source.from) : nullptr};
    columns_.push_back({position, source, parser, taken[0], axis, taken[0]});
    StorageLayout layout{part.strides, Shape(part.rank(), 1), 0, true, !can_seek_};
    layout.scratch_bytes = std::min(blocks_.back().offset, block_bytes);
    ArrayInfo found{part.like(part.dtype), layout};
    found.categories = parser.categories;
    return found;
  }

  void set_categories(std::size_t request, const std::shared_ptr<const Categories>& categories) override {
    columns_[request].parser.categories = categories;
  }

  // Reads the blocks from the file one after another, and parses them in parallel.
  void read(const std::vector<Target>& wanted, const ReadResources& resources) override {
    std::vector<Target> targets(columns_.size(), {DType::float64, nullptr, {}, Patch{{0}, {0}}});
    for (const Target& target : wanted) targets[target.request] = target;
    Index first_row = row_count_;
    Index last_row = -1;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      columns_[c].narrow(targets[c].part);
      const AxisSelection& rows = columns_[c].rows;
      if (rows.count == 0) continue;
      first_row = std::min({first_row, rows.first, rows.first + (rows.count - 1) * rows.step});
      last_row = std::max({last_row, rows.first, rows.first + (rows.count - 1) * rows.step});
    }
    if (last_row < first_row) return;
    const std::size_t first = block_of(first_row);
    const auto count = static_cast<Index>(block_of(last_row) - first) + 1;

    const auto open = [&] { return std::make_shared<BlockStream>(path_, hints_.encoding, blocks_); };
    const auto stream = can_seek_ ? open() : resources.open_files.get<BlockStream>({this, 0, 0}, open);
    std::vector<Widths> widths(to_size(threads_for(count, block_bytes, resources.max_scratch_bytes)));
    const auto block_at = [&](Index task) { return first + to_size(task); };
    stream->for_each_block(count, length(widths), block_at, [&](std::size_t thread, Index task, std::string_view text) {
      read_block(text, block_at(task), targets, widths[thread]);
    });
    for (const Widths& other : widths) widths_.include(other);
    const auto [cells, line] = widths_.narrowest;
    if (cells < widths_.max_filled) throw wrong_width(line, cells);
  }

  std::vector<Entry> contents() const override { return finder_.contents(); }
  TableStyle table_style() const override { return finder_.style(); }

 private:
  using Kind = CellParser::Kind;

  // A row may omit empty cells at its end, but only if no row has a value in those columns.
  struct Widths {
    std::pair<std::size_t, Index> narrowest{SIZE_MAX, 0};  // The cell count and line number of the shortest row.
    std::size_t max_filled = 0;

    void include(const Widths& other) {
      narrowest = std::min(narrowest, other.narrowest);
      max_filled = std::max(max_filled, other.max_filled);
    }
  };

  struct Column {
    std::size_t position;
    Source source;
    CellParser parser;
    AxisSelection requested;
    std::size_t axis;    // The axis of the result that runs over the rows, if there are several.
    AxisSelection rows;  // The part of `requested` that the current read() takes.

    void narrow(const std::optional<Patch>& part) {
      rows = requested;
      if (part && part->size() == 0) rows.count = 0;
      if (part && rows.count > 1) rows = {rows.first + part->first[axis] * rows.step, rows.step, part->shape[axis]};
    }

    // Returns the offset of a row in the target, or nothing if the row is not wanted.
    std::optional<Index> offset_of(Index row, const Target& target) const {
      const Index at = (row - rows.first) / rows.step;
      if (at < 0 || at >= rows.count || rows.first + at * rows.step != row) return {};
      return at == 0 ? 0 : at * target.strides[axis];
    }
  };

  // Returns the block that holds a row.
  std::size_t block_of(Index row) const {
    const auto is_before = [](Index wanted, const RowBlock& block) { return wanted < block.first_row; };
    return to_size(std::upper_bound(blocks_.begin(), blocks_.end(), row, is_before) - blocks_.begin() - 1);
  }

  Error changed() const { return data_error("{} has changed since the run began; run again", path_); }

  // The codes of categories do not depend on a slice, so this reads every row.
  std::shared_ptr<const Categories> categories_in(std::size_t position, const std::string& name) const {
    std::set<std::string> all;
    std::mutex mutex;
    BlockStream stream(path_, hints_.encoding, blocks_);
    const Index count = length(blocks_) - 1;
    const auto block_at = [](Index task) { return to_size(task); };
    const auto collect = [&](std::size_t /*thread*/, Index task, std::string_view text) {
      const std::size_t block = block_at(task);
      LineReader lines(path_, text, blocks_[block].lines_before);
      RowReader rows(lines, dialect_.syntax);
      std::set<std::string> found;
      for (Index row = blocks_[block].first_row; row < row_count_ && rows.next(); ++row) {
        const std::string_view cell = position < rows.cells().size() ? rows.cells()[position] : "";
        if (!cell.empty() && found.insert(unescaped(cell)).second && !is_utf8(cell))
          throw rows.error("this text is not UTF-8; give an encoding, such as windows-1252");
      }
      const std::lock_guard lock(mutex);
      all.merge(found);
      if (all.size() > max_categories)
        throw data_error("column {} in {} has more than {} categories, which is the limit", quote(name), path_,
                         max_categories);
    };
    stream.for_each_block(count, threads_for(count, block_bytes), block_at, collect);
    return std::make_shared<const Categories>(all.begin(), all.end());
  }

  void read_block(std::string_view part, std::size_t block, const std::vector<Target>& targets, Widths& widths) const {
    LineReader lines(path_, part, blocks_[block].lines_before);
    RowReader rows(lines, dialect_.syntax);
    PlainRowParser plain(dialect_, max_columns_, used_);
    bool has_only_numbers = true;
    for (const Column& column : columns_) {
      if (column.rows.count == 0) continue;
      plain.want(column.position);
      has_only_numbers = has_only_numbers && column.parser.kind == Kind::number;
    }
    const Index begin = blocks_[block].first_row;
    const Index end = std::min(blocks_[block + 1].first_row, row_count_);
    const std::vector<WholeColumn> whole_columns = as_whole_columns(targets, begin, end);
    for (Index row = begin; row < end; ++row) {
      // The last row always takes the general path, which checks whether it is a row of totals.
      const std::size_t bytes = has_only_numbers && row + 1 < row_count_ ? plain.parse(lines.buffered()) : 0;
      if (bytes > 0 && !whole_columns.empty()) {
        for (const WholeColumn& whole : whole_columns)
          whole.first[(row - begin) * whole.stride] = plain[whole.position];
        lines.skip(bytes, 1);
      } else if (bytes > 0 && store_plain(plain, row, targets)) {
        lines.skip(bytes, 1);
      } else {
        if (!rows.next()) throw changed();
        store_row(rows, row, targets, widths);
      }
    }
    if (end == blocks_[block + 1].first_row && rows.next()) throw changed();
  }

  // In the usual request, every column is float64 and takes all the rows of a block, so values can be stored without
  // checks. For any other request, as_whole_columns() returns an empty list.
  struct WholeColumn {
    std::size_t position;
    double* first;
    Index stride;
  };
  std::vector<WholeColumn> as_whole_columns(const std::vector<Target>& targets, Index begin, Index end) const {
    std::vector<WholeColumn> whole_columns;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      const Column& column = columns_[c];
      if (column.rows.count == 0) continue;
      if (column.source.dtype || targets[c].dtype != DType::float64 || !column.source.slice.empty()) return {};
      const std::optional<Index> offset = column.offset_of(begin, targets[c]);
      if (!offset || !column.offset_of(end - 1, targets[c])) return {};
      whole_columns.push_back(
          {column.position, reinterpret_cast<double*>(targets[c].first) + *offset, targets[c].strides[0]});
    }
    return whole_columns;
  }

  // Stores a plain row. Returns false if a dtype might change an integer, which only the text of the cell can show.
  bool store_plain(const PlainRowParser& plain, Index row, const std::vector<Target>& targets) const {
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      const double number = plain[columns_[c].position];
      if (columns_[c].source.dtype && !(is_inexact(targets[c].dtype) && std::abs(number) < 0x1p24)) return false;
      if (const std::optional<Index> at = columns_[c].offset_of(row, targets[c]))
        store_number(number, targets[c].dtype, targets[c].first, *at);
    }
    return true;
  }

  void store_row(const RowReader& rows, Index row, const std::vector<Target>& targets, Widths& widths) const {
    const Cells& cells = rows.cells();
    const bool is_blank = cells.size() == 1 && cells[0].empty();
    bool is_checked = is_blank;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      const Column& column = columns_[c];
      const std::optional<Index> at = column.offset_of(row, targets[c]);
      if (!at) continue;
      if (!std::exchange(is_checked, true)) {
        if (row + 1 == row_count_) refuse_summary(rows);
        note_width(rows, widths);
      }
      if (!is_blank && !has_cell_in_place(cells.size(), column.position)) throw wrong_width(rows.line(), cells.size());
      const std::string_view cell = column.position < cells.size() ? cells[column.position] : "";
      try {
        column.parser.store(cell, targets[c], *at);
      } catch (const Error& error) {
        throw rows.error(fmt::format("column {} holds {}: {}", quote(column.source.from), quote(cell), error.what()));
      }
    }
  }

  void refuse_summary(const RowReader& last) const {
    const auto label = std::find_if(last.cells().begin(), last.cells().end(), is_summary_label);
    if (label == last.cells().end() || hints_.skip_footer == 0) return;
    throw last.error(
        fmt::format("the last row is labelled {}, so it may not be data; leave it out with skip_footer: {}, or keep it "
                    "with skip_footer: 0",
                    quote(*label), hints_.skip_footer.value_or(0) + 1));
  }

  // A row of a different width is an error, because its cells may lie under the wrong names.
  Error wrong_width(Index line, std::size_t cells) const {
    return data_error(
        "{}:{}: the row has {} cells where the table has {}; the file may be cut short, a text may need quotes, or a "
        "footer may need skip_footer",
        path_, line, cells, max_columns_);
  }

  // Returns whether the cell at `position` certainly belongs to that column. If blanks separate the cells, the text
  // after the leading numeric columns may have any number of words.
  bool has_cell_in_place(std::size_t cells, std::size_t position) const {
    const std::size_t leading = dialect_.leading_numeric_columns;
    const bool text_follows =
        position < leading && leading < max_columns_ && cells >= std::min(dialect_.filled_columns, leading + 1);
    return dialect_.syntax.separator != blanks || cells == max_columns_ || (text_follows && position < cells);
  }

  void note_width(const RowReader& rows, Widths& widths) const {
    if (dialect_.syntax.separator == blanks) return;
    const Cells& cells = rows.cells();
    std::size_t filled = cells.size();
    while (filled > 0 && cells[filled - 1].empty()) --filled;
    if (filled > max_columns_ || cells.size() < used_) throw wrong_width(rows.line(), cells.size());
    widths.include({{cells.size(), rows.line()}, filled});
  }

  std::string path_;
  TableHints hints_;
  Dialect dialect_;
  ColumnFinder finder_;
  std::size_t max_columns_;
  std::size_t used_;              // Every row must have this many cells.
  std::vector<RowBlock> blocks_;  // The last entry marks the end of the table.
  Index row_count_;               // The number of rows, without the footer.
  bool can_seek_;
  std::vector<Column> columns_;
  Widths widths_;  // Those of all the rows that have been read.
};

}  // namespace
}  // namespace table

std::unique_ptr<Reader> open_table(const std::string& path, const TableHints& hints, const WarningHandler& warn) {
  return std::make_unique<table::TableReader>(path, hints, warn);
}

}  // namespace miniapp::io
