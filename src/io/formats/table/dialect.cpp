#include "io/formats/table/dialect.hpp"

#include <algorithm>

#include "core/regex.hpp"
#include "io/formats/table/cells.hpp"
#include "io/formats/table/dates.hpp"
#include "io/formats/table/sample.hpp"

namespace miniapp::io::table {
namespace {

using Kind = TrialParse::Kind;
using Row = TrialParse::Row;

// Returns the most common value of `property` among the rows that hold numbers, or among all rows if none does. Later
// rows break ties.
template <class Property>
std::size_t most_common(const TrialParse& trial, const Property& property) {
  std::map<std::size_t, Index> votes;
  std::size_t winner = 0;
  for (const TrialParse::Row& row : trial.rows) {
    if (row.numbers == 0 && trial.rows_with_numbers > 0) continue;
    const Index count = ++votes[property(row)];
    if (count >= votes[winner]) winner = property(row);
  }
  return winner;
}

// A column is numeric if the second half of the sample has at least as many numbers in it as text cells.
std::vector<bool> numeric_columns(const TrialParse& trial, std::size_t columns) {
  std::vector<Index> balance(columns);
  for (std::size_t r = trial.rows.size() / 2; r < trial.rows.size(); ++r) {
    const Row& row = trial.rows[r];
    for (std::size_t c = 0; row.numbers > 0 && c < std::min(columns, row.kinds.size()); ++c)
      balance[c] += row.kinds[c] == Kind::number ? 1 : row.kinds[c] == Kind::missing ? 0 : -1;
  }
  std::vector<bool> numeric;
  numeric.reserve(columns);
  for (const Index b : balance) numeric.push_back(b >= 0);
  return numeric;
}

std::vector<std::string> names_in(const Cells& cells) {
  std::vector<std::string> names(cells.size());
  std::transform(cells.begin(), cells.end(), names.begin(), unescaped);
  return names;
}

bool has_date(const TrialParse& trial, const Row& row) {
  const Cells cells = trial.cells(row);
  return std::any_of(cells.begin(), cells.end(), is_date);
}

// Returns whether the sample has no numbers by which its header would show, but has dates, or texts that are wanted.
bool holds_only_text(const TrialParse& trial, const TableHints& hints) {
  return trial.rows_with_numbers == 0 &&
         (hints.has_text_columns || (!trial.rows.empty() && has_date(trial, trial.rows.back())));
}

// A column has ISO dates if its first cell that is not missing is one.
std::set<std::size_t> iso_date_columns(const TrialParse& trial, const Dialect& dialect) {
  std::set<std::size_t> columns;
  std::vector<bool> is_seen(dialect.columns);
  for (const Row& row : trial.rows) {
    const Cells cells = row.line < dialect.first_data_line ? Cells() : trial.cells(row);
    for (std::size_t c = 0; c < std::min(cells.size(), is_seen.size()); ++c) {
      if (is_seen[c] || is_missing(cells[c]) || cells[c] == "NaT") continue;
      is_seen[c] = true;
      if (looks_like_iso_date(cells[c])) columns.insert(c);
    }
  }
  return columns;
}

// Classifies the rows of the sample as titles, headings or data.
class RowClassifier {
 public:
  RowClassifier(const TableSample& sample, const TrialParse& trial, Dialect& dialect)
      : sample_(sample), trial_(trial), dialect_(dialect), first_data_(trial.rows.begin()) {}

  void find(const TableHints& hints) {
    if (!hints.header.value_or(true)) return start_data_at(first_data_);
    if (holds_only_text(trial_, hints)) {
      if (!hints.header && has_date(trial_, *first_data_)) return start_data_at(first_data_);
      dialect_.headings.push_back({first_data_->line, names_in(trial_.cells(*first_data_))});
      return start_data_at(first_data_ + 1);
    }
    find_data();
    find_headings();
    const bool has_header =
        find_commented_heading() || (!dialect_.headings.empty() && !dialect_.headings[0].is_comment);
    if (has_header && hints.header) dialect_.headings[0].holds_numbers = false;
    if (has_header || first_data_ == trial_.rows.end()) return;

    const Cells first = trial_.cells(*first_data_);
    const auto is_asked_for = [&](std::string_view cell) { return hints.quoted_numbers.count(std::string(cell)) > 0; };
    if (hints.header || std::any_of(first.begin(), first.end(), is_asked_for)) {
      dialect_.headings.insert(dialect_.headings.begin(), {first_data_->line, names_in(first)});
      return start_data_at(first_data_ + 1);
    }
    const std::size_t index_columns = first[0].empty() ? 1 : 0;
    dialect_.first_row_is_index = first.size() > 1;
    for (std::size_t c = index_columns; c < first.size(); ++c)
      dialect_.first_row_is_index = dialect_.first_row_is_index && first[c] == std::to_string(c - index_columns);
  }

 private:
  using RowIterator = std::vector<Row>::const_iterator;

  bool is_numeric(std::size_t column) const {
    return column < dialect_.is_numeric.size() && dialect_.is_numeric[column];
  }

  bool is_wide_enough(const Row& row) const {
    const std::size_t filled = dialect_.filled_columns;
    return row.kinds.size() >=
           (trial_.syntax.separator == blanks ? std::min(filled, dialect_.leading_numeric_columns + 1) : filled);
  }

  bool has_text_for_a_number(const Row& row) const {
    for (std::size_t c = 0; c < row.kinds.size(); ++c) {
      if (is_numeric(c) && row.kinds[c] == Kind::text) return true;
    }
    return false;
  }

  // Returns whether a row without numbers is still data, because it holds a date or damaged values instead of names or
  // units.
  bool holds_values(const Row& row) const {
    const Cells cells = trial_.cells(row);
    bool has_damaged_value = false;
    bool has_word = false;
    for (std::size_t c = 0; c < cells.size(); ++c) {
      if (row.kinds[c] != Kind::text) continue;
      if (c == 0 && !is_numeric(c) && is_date(cells[c])) return true;
      if (is_numeric(c)) (is_damaged_value(cells[c]) ? has_damaged_value : has_word) = true;
    }
    return has_damaged_value && !has_word;
  }

  void start_data_at(RowIterator row) {
    first_data_ = row;
    dialect_.first_data_line = row != trial_.rows.end() ? row->line : sample_.rows.back().number + 1;
  }

  // The data starts at the first row that is certainly data, or at the rows directly above it that have only labels and
  // missing values.
  void find_data() {
    RowIterator row = std::find_if(trial_.rows.begin(), trial_.rows.end(), [&](const Row& r) {
      const bool is_blank = r.filled > 0 && std::count(r.kinds.begin(), r.kinds.end(), Kind::text) == 0;
      return (r.numbers > 0 || is_blank) && !has_text_for_a_number(r) && is_wide_enough(r);
    });
    const bool has_numeric_column = std::count(dialect_.is_numeric.begin(), dialect_.is_numeric.end(), true) > 0;
    for (; row != trial_.rows.begin() && has_numeric_column; --row) {
      const Row& above = *(row - 1);
      if (above.filled > 0 && (has_text_for_a_number(above) || !is_wide_enough(above))) break;
    }
    start_data_at(row);
  }

  // Collects the headings above the data. Below a heading, a row that mixes values and text is data with bad cells.
  // With no heading above it, such a row may be a heading itself.
  void find_headings() {
    std::vector<Heading>& headings = dialect_.headings;
    const RowIterator end = first_data_;
    bool has_full_heading = false;
    for (RowIterator row = trial_.rows.begin(); row != end; ++row) {
      const bool has_heading = !headings.empty() && !headings[0].holds_numbers;
      const bool fits = is_wide_enough(*row) && (trial_.syntax.separator != blanks || row->filled <= dialect_.columns);
      const bool is_blank = is_wide_enough(*row) && !has_text_for_a_number(*row);
      const bool has_values = row->numbers > 0 || holds_values(*row);
      if (has_heading && (row->numbers > 0 || (has_full_heading && (has_values || is_blank)))) {
        if (row < first_data_) start_data_at(row);
      } else if (fits && row->filled > 0) {
        for (auto above = headings.begin(); first_data_ != end && above != headings.end() && above->data_line == 0;
             ++above)
          above->data_line = first_data_->line;
        headings.insert(headings.begin(), {row->line, names_in(trial_.cells(*row)), has_values});
        has_full_heading = row->filled >= dialect_.filled_columns;
        start_data_at(end);
      }
    }
  }

  // Adds the last comment above the data as a heading if it has a word for each column. Returns whether it is certainly
  // a header, because it uses the table's separator.
  bool find_commented_heading() {
    auto comment = sample_.comments.lower_bound(dialect_.first_data_line);
    if (comment == sample_.comments.begin()) return false;
    const std::string& text = (--comment)->second;
    Cells names;
    trial_.syntax.split(text, names);
    const bool has_separator = names.size() >= dialect_.filled_columns;
    if (!has_separator) Syntax{blanks}.split(text, names);
    if (names.size() < dialect_.filled_columns || names.size() > dialect_.columns) return false;
    dialect_.headings.push_back({comment->first, names_in(names), false, true});
    return has_separator && names.size() > 1;
  }

  const TableSample& sample_;
  const TrialParse& trial_;
  Dialect& dialect_;
  RowIterator first_data_;
};

// Throws if the commas could also be thousands separators, or if two columns of integers could be one column with
// decimal commas.
void refuse_ambiguous_commas(const LineReader& lines, const TrialParse& trial, const Dialect& dialect) {
  const auto all_data = [&](const auto& test) {
    return std::all_of(trial.rows.begin(), trial.rows.end(),
                       [&](const TrialParse::Row& row) { return row.line < dialect.first_data_line || test(row); });
  };
  const auto matches = [](std::string_view cell, const Regex& pattern) {
    return cell.size() < 100 && pattern.match(cell);
  };
  if (dialect.decimal == ',' && dialect.syntax.separator != ';') {
    const Regex grouped("[-+]?[1-9][0-9]{0,2},[0-9]{3}");
    if (all_data([&](const TrialParse::Row& row) {
          const Cells cells = trial.cells(row);
          for (std::size_t c = 0; c < cells.size(); ++c) {
            if (row.kinds[c] == Kind::number && cells[c].find(',') != std::string_view::npos &&
                !matches(cells[c], grouped))
              return false;
          }
          return true;
        })) {
      throw lines.error(dialect.first_data_line,
                        "in numbers like 1,234 the comma may mark decimals or thousands; give decimal: \",\", or save "
                        "the table without thousands separators");
    }
  }
  const bool one_name_above = dialect.headings.empty() && trial.rows.front().line < dialect.first_data_line;
  if (dialect.syntax.separator == ',' && dialect.columns == 2 && one_name_above) {
    const Regex whole("[-+]?[0-9]+");
    if (all_data([&](const TrialParse::Row& row) {
          const Cells cells = trial.cells(row);
          return matches(cells.front(), whole) && matches(cells.back(), whole);
        })) {
      throw lines.error(
          dialect.first_data_line,
          "this may be two columns, or one with a decimal comma; give separator: \",\" or decimal: \",\"");
    }
  }
}

}  // namespace

void Dialect::check_comment(std::string_view line, const LineReader& lines) const {
  Cells cells;
  if (!comments_may_be_rows || !Syntax{syntax.separator, false}.split(line, cells)) return;
  while (cells.size() > columns && cells.back().empty()) cells.pop_back();
  if (cells.size() < std::max<std::size_t>(filled_columns, 2)) return;
  // If blanks separate the cells, a label in the first column may have several words.
  const std::size_t extra =
      cells.size() > columns && syntax.separator == blanks && cells[0] != "#" ? cells.size() - columns : 0;
  if (cells.size() > columns + extra) return;
  for (std::size_t c = 1; c + extra < cells.size(); ++c) {
    const std::string_view cell = cells[c + extra];
    if (is_numeric[c] && !cell_number(cell, decimal) && !is_missing(cell) && !is_damaged_value(cell)) return;
  }
  throw lines.error(lines.number(),
                    "this line starts with # but has the cells of a row; give comment: none to read it, or comment: "
                    "\"#\" to skip it");
}

Dialect find_dialect(const std::string& path, const TableHints& hints) {
  LineReader lines(path, hints.encoding);
  const TableSample sample(lines, hints);
  TrialParse trial = choose_parse(sample, hints);
  // Below a header of one word, blanks are part of the text.
  if (!hints.separator && trial.syntax.separator == blanks && trial.rows_with_numbers == 0 && !trial.rows.empty() &&
      trial.rows[0].kinds.size() == 1) {
    const TrialParse whole(sample, {',', trial.syntax.has_comments}, '.');
    if (holds_only_text(whole, hints) && !whole.rows.empty()) trial = whole;
  }
  if (trial.rows.empty()) {
    throw data_error("cannot read {}: it has no rows{}", path,
                     sample.comments.empty() ? "" : "; if its rows start with #, give comment: none");
  }
  Dialect dialect;
  dialect.syntax = trial.syntax;
  dialect.decimal = trial.decimal;
  dialect.shows_decimal = trial.shows_decimal;
  dialect.columns = most_common(trial, [](const Row& row) { return row.kinds.size(); });
  dialect.filled_columns = most_common(trial, [](const Row& row) { return row.filled; });
  const std::vector<bool>& numeric = dialect.is_numeric =
      holds_only_text(trial, hints) ? std::vector<bool>(dialect.columns) : numeric_columns(trial, dialect.columns);
  dialect.leading_numeric_columns = to_size(std::find(numeric.begin(), numeric.end(), false) - numeric.begin());
  RowClassifier(sample, trial, dialect).find(hints);
  dialect.iso_date_columns = iso_date_columns(trial, dialect);
  const bool has_data = dialect.first_data_line <= sample.rows.back().number;
  dialect.comments_may_be_rows = !hints.comments && (!numeric[0] || !has_data);
  const Index header_line =
      dialect.headings.empty() || dialect.headings[0].is_comment ? dialect.first_data_line : dialect.headings[0].line;
  for (const Row& row : trial.rows) {
    if (row.line >= header_line) dialect.used_columns = std::max(dialect.used_columns, row.filled);
  }
  if (!hints.decimal && !(hints.separator == ',' && dialect.decimal == '.'))
    refuse_ambiguous_commas(lines, trial, dialect);
  return dialect;
}

}  // namespace miniapp::io::table
