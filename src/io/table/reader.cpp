// Columns of CSV and whitespace tables. The text is streamed twice: to count its rows, and to read them.
#include "io/reader.hpp"

#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "io/table/dialect.hpp"
#include "io/table/rows.hpp"
#include "io/values.hpp"

namespace miniapp::io {
namespace table {
namespace {

class TableReader : public Reader {
 public:
  TableReader(const std::string& path, const TableHints& hints, Warn warn)
      : path_(path), dialect_(find_dialect(path, hints)), warn_(std::move(warn)), widest_(dialect_.columns) {
    for (Rows rows = data_rows(); rows.next();) ++row_count_;
    if (!dialect_.headings.empty()) widest_ = std::max(widest_, dialect_.headings.front().names.size());
  }

  Array request(const Source& source) override {
    if (!source.field.empty()) throw deck_error("a table has no fields; name the column with \"from\"");
    const Array whole = Array::make(source.dtype.value_or(DType::float64), {row_count_});
    std::vector<Selection> taken;
    const Array part = slice(whole, source.slice, &taken);
    columns_.push_back({find_column(source.from), source, taken[0]});
    return part.like(part.dtype);
  }

  void read(const std::vector<void*>& targets) override {
    Index row = 0;
    for (Rows rows = data_rows(); rows.next(); ++row) {
      for (std::size_t c = 0; c < columns_.size(); ++c) {
        const Selection& s = columns_[c].rows;
        const Index at = s.step == 1 ? row - s.first : (row - s.first) / s.step;
        if (at >= 0 && at < s.count && s.first + at * s.step == row) {
          store_cell(rows, columns_[c], targets[c], at);
          if (row + 1 == row_count_) warn_of_totals(rows);
        }
      }
    }
    if (row != row_count_) throw data_error("{} has changed since the run began; run again", path_);
  }

 private:
  struct Column {
    std::size_t position;
    Source source;
    Selection rows;
  };

  Rows data_rows() const { return {path_, dialect_.separator, dialect_.first_data_line}; }

  // By its exact name, else by its name in any case.
  std::optional<std::size_t> find_in(const Heading& heading, const std::string& name) const {
    for (const bool exact : {true, false}) {
      const auto matches = [&](const std::string& n) {
        return exact ? n == name : lower_case(n) == lower_case(trim(name));
      };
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

  void store_cell(const Rows& rows, const Column& column, void* target, Index at) const {
    check_width(rows, column.position);
    const std::string_view cell = rows.cells()[column.position];
    const DType dtype = column.source.dtype.value_or(DType::float64);
    try {
      if (column.source.dtype && cell.find_first_not_of("+-0123456789") == std::string_view::npos) {
        if (const std::optional<Index> integer = parse_integer(cell)) return store_integer(*integer, dtype, target, at);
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
      store_number(*number, dtype, target, at);
    } catch (const Error& error) {
      throw rows.error(fmt::format("column {} holds {}: {}", quote(column.source.from), quote(cell), error.what()));
    }
  }

  std::string path_;
  Dialect dialect_;
  Warn warn_;
  std::size_t widest_;
  Index row_count_ = 0;
  std::vector<Column> columns_;
};

}  // namespace
}  // namespace table

std::unique_ptr<Reader> open_table(const std::string& path, const TableHints& hints, const Warn& warn) {
  return std::make_unique<table::TableReader>(path, hints, warn);
}

}  // namespace miniapp::io
