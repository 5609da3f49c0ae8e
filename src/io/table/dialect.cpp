#include "io/table/dialect.hpp"

#include <algorithm>
#include <map>
#include <regex>

#include "core/text.hpp"
#include "io/table/rows.hpp"

namespace miniapp::io::table {
namespace {

constexpr std::size_t sampled_rows = 1000;

struct Line {
  Index number;
  std::string text;
};

struct Sample {
  std::vector<Line> rows;
  std::optional<char> declared_separator;  // By a spreadsheet's "sep=;" line.
  std::map<Index, std::string> comments;   // The last comment of each run, without its "#".
};

Sample take_sample(Lines& lines, Index skip_rows) {
  Sample sample;
  std::size_t bytes = 0;
  while (sample.rows.size() < sampled_rows && bytes < Lines::longest) {
    const std::optional<std::string_view> text = lines.next();
    if (!text) break;
    const std::string_view content = trim(*text);
    if (lines.number() <= skip_rows || content.empty()) continue;
    bytes += text->size();
    if (is_comment(content)) {
      const std::size_t start = content.find_first_not_of('#');
      if (start == std::string_view::npos) continue;
      sample.comments.erase(lines.number() - 1);
      sample.comments[lines.number()] = content.substr(start);
    } else if (sample.rows.empty() && text->size() == 5 && lower_case(text->substr(0, 4)) == "sep=") {
      sample.declared_separator = text->back();
    } else {
      sample.rows.push_back({lines.number(), std::string(*text)});
    }
  }
  return sample;
}

// The sample as one separator and decimal mark would have it.
struct Reading {
  struct Row {
    Index line;
    Cells cells;
    std::vector<bool> is_number;
    std::size_t numbers = 0;
    std::size_t filled = 0;                        // Cells up to the last that is not empty.
    std::shared_ptr<const std::string> text = {};  // Of a row that spans lines.
  };

  char separator;
  char decimal;
  std::vector<Row> rows;
  Index digits = 0;  // In the cells that are numbers.
  Index rows_with_numbers = 0;
  Index cut_rows = 0;      // Those of them that have several cells.
  Index numeric_rows = 0;  // Those of them that hold nothing else.

  Reading(const Sample& sample, char separator_used, char decimal_used)
      : separator(separator_used), decimal(decimal_used) {
    for (auto line = sample.rows.begin(); line != sample.rows.end(); ++line) {
      Row row{line->number, {}, {}};
      if (!split(line->text, separator, row.cells)) line = join(line, sample.rows.end(), row);
      for (const std::string_view cell : row.cells) {
        const bool number = cell_number(cell, decimal).has_value();
        row.is_number.push_back(number);
        if (!cell.empty()) row.filled = row.is_number.size();
        if (!number) continue;
        ++row.numbers;
        digits += std::count_if(cell.begin(), cell.end(), [](char c) { return c >= '0' && c <= '9'; });
      }
      if (row.numbers > 0) {
        ++rows_with_numbers;
        cut_rows += row.cells.size() > 1 ? 1 : 0;
        numeric_rows += row.numbers == row.cells.size() ? 1 : 0;
      }
      if (row.filled > 0) rows.push_back(std::move(row));
    }
  }

  // Takes in the line that closes the quote which `first` opens, and returns it. What lies between is only text.
  using Place = std::vector<Line>::const_iterator;
  Place join(Place first, Place end, Row& row) const {
    const Place last = std::find_if(
        first + 1, end, [](const Line& line) { return std::count(line.text.begin(), line.text.end(), '"') % 2 == 1; });
    row.text = std::make_shared<const std::string>(first->text + "\n" + (last == end ? "\"" : last->text));
    if (!split(*row.text, separator, row.cells)) row.cells.emplace_back("\"");
    return last == end ? first : last;
  }
};

// The decimal mark that makes more of the cells numbers; the point if they tie.
Reading read_with(const Sample& sample, char separator, const TableHints& hints) {
  Reading point(sample, separator, hints.decimal.value_or('.'));
  if (hints.decimal) return point;
  Reading comma(sample, separator, ',');
  return comma.digits > point.digits ? comma : point;
}

// A separator that cuts most rows wins over blanks, which also stand inside text, unless blanks leave only numbers.
Reading choose_reading(const Sample& sample, const TableHints& hints) {
  if (const auto given = hints.separator ? hints.separator : sample.declared_separator) {
    return read_with(sample, *given, hints);
  }
  const Reading spaced = read_with(sample, blanks, hints);
  std::optional<Reading> best;
  for (const char separator : {'\t', ';', '|', ','}) {
    Reading reading = read_with(sample, separator, hints);
    const bool cuts_most = spaced.digits == 0
                               ? std::any_of(reading.rows.begin(), reading.rows.end(),
                                             [](const Reading::Row& row) { return row.cells.size() > 1; })
                               : 2 * reading.cut_rows >= spaced.rows_with_numbers;
    if (separator == ',' && hints.decimal == ',' && spaced.digits >= reading.digits) continue;
    if (cuts_most && (!best || reading.digits > best->digits)) best = std::move(reading);
  }
  const bool only_numbers = 2 * spaced.numeric_rows > spaced.rows_with_numbers;
  return !best || (only_numbers && spaced.digits > best->digits) ? spaced : *best;
}

// The most common value among the rows that hold numbers, later rows breaking ties.
template <class Measure>
std::size_t usual(const Reading& reading, const Measure& measure) {
  std::map<std::size_t, Index> votes;
  std::size_t winner = 0;
  for (const Reading::Row& row : reading.rows) {
    if (row.numbers == 0 && reading.rows_with_numbers > 0) continue;
    const Index count = ++votes[measure(row)];
    if (count >= votes[winner]) winner = measure(row);
  }
  return winner;
}

// A column is numeric if the later rows hold more numbers in it than text.
std::vector<bool> numeric_columns(const Reading& reading, std::size_t columns) {
  std::vector<Index> balance(columns);
  for (std::size_t r = reading.rows.size() / 2; r < reading.rows.size(); ++r) {
    const Reading::Row& row = reading.rows[r];
    for (std::size_t c = 0; row.numbers > 0 && c < std::min(columns, row.cells.size()); ++c) {
      balance[c] += row.is_number[c] ? 1 : is_missing(row.cells[c]) ? 0 : -1;
    }
  }
  std::vector<bool> numeric;
  numeric.reserve(columns);
  for (const Index b : balance) numeric.push_back(b >= 0);
  return numeric;
}

void find_headings(const Sample& sample, const Reading& reading, Dialect& dialect) {
  const std::size_t filled = dialect.filled_columns =
      usual(reading, [](const Reading::Row& row) { return row.filled; });
  dialect.is_numeric = numeric_columns(reading, dialect.columns);
  const std::vector<bool>& numeric = dialect.is_numeric;
  dialect.leading_numeric_columns = to_size(std::find(numeric.begin(), numeric.end(), false) - numeric.begin());
  const auto is_wide_enough = [&](const Cells& cells) {
    return cells.size() >=
           (dialect.separator == blanks ? std::min(filled, dialect.leading_numeric_columns + 1) : filled);
  };
  const auto is_data = [&](const Reading::Row& row) {
    for (std::size_t c = 0; c < row.cells.size(); ++c) {
      const bool should_be_number = row.numbers == 0 || (c < numeric.size() && numeric[c]);
      if (should_be_number && !row.is_number[c] && !is_missing(row.cells[c])) return false;
    }
    return is_wide_enough(row.cells);
  };

  const auto first_clean = std::find_if(reading.rows.begin(), reading.rows.end(), is_data);
  const Index end = first_clean != reading.rows.end() ? first_clean->line : sample.rows.back().number + 1;
  dialect.first_data_line = end;
  // Rows that mix numbers and text below a heading are data with bad cells; with none above, they may be one.
  for (auto row = reading.rows.begin(); row != first_clean; ++row) {
    const bool has_heading = !dialect.headings.empty() && !dialect.headings.front().holds_numbers;
    const bool fits = is_wide_enough(row->cells) && (dialect.separator != blanks || row->filled <= dialect.columns);
    if (has_heading && row->numbers > 0) {
      dialect.first_data_line = std::min(dialect.first_data_line, row->line);
    } else if (fits) {
      dialect.headings.insert(dialect.headings.begin(),
                              {row->line, {row->cells.begin(), row->cells.end()}, row->numbers > 0, false});
      dialect.first_data_line = end;
    }
  }
  if (auto comment = sample.comments.lower_bound(end); comment != sample.comments.begin()) {
    Cells names;
    split((--comment)->second, dialect.separator, names);
    if (names.size() < filled) split(comment->second, blanks, names);
    if (names.size() >= filled && names.size() <= dialect.columns) {
      dialect.headings.push_back({comment->first, {names.begin(), names.end()}, false, true});
    }
  }
}

void refuse_ambiguous_commas(const Lines& lines, const Reading& reading, const Dialect& dialect) {
  const auto all_data = [&](const auto& test) {
    return std::all_of(reading.rows.begin(), reading.rows.end(),
                       [&](const Reading::Row& row) { return row.line < dialect.first_data_line || test(row); });
  };
  const auto matches = [](std::string_view cell, const std::regex& pattern) {
    return cell.size() < 100 && std::regex_match(cell.begin(), cell.end(), pattern);
  };
  if (dialect.decimal == ',' && dialect.separator != ';') {
    const std::regex grouped("[-+]?[1-9][0-9]{0,2},[0-9]{3}");
    if (all_data([&](const Reading::Row& row) {
          for (std::size_t c = 0; c < row.cells.size(); ++c) {
            if (row.is_number[c] && row.cells[c].find(',') != std::string_view::npos && !matches(row.cells[c], grouped))
              return false;
          }
          return true;
        })) {
      throw lines.error(dialect.first_data_line,
                        "in numbers like 1,234 the comma may mark decimals or thousands; give decimal: \",\", or save "
                        "the table without thousands separators");
    }
  }
  const bool one_name_above = dialect.headings.empty() && reading.rows.front().line < dialect.first_data_line;
  if (dialect.separator == ',' && dialect.columns == 2 && one_name_above) {
    const std::regex whole("[-+]?[0-9]+");
    if (all_data([&](const Reading::Row& row) {
          return matches(row.cells[0], whole) && matches(row.cells.back(), whole);
        })) {
      throw lines.error(
          dialect.first_data_line,
          "this may be two columns, or one with a decimal comma; give separator: \",\" or decimal: \",\"");
    }
  }
}

}  // namespace

Dialect find_dialect(const std::string& path, const TableHints& hints) {
  Lines lines(path, hints.encoding);
  const Sample sample = take_sample(lines, hints.skip_rows);
  const Reading reading = choose_reading(sample, hints);
  if (reading.rows.empty()) throw data_error("cannot read {}: it has no rows", path);
  Dialect dialect;
  dialect.separator = reading.separator;
  dialect.decimal = reading.decimal;
  dialect.columns = usual(reading, [](const Reading::Row& row) { return row.cells.size(); });
  find_headings(sample, reading, dialect);
  if (!hints.decimal && !(hints.separator == ',' && dialect.decimal == '.'))
    refuse_ambiguous_commas(lines, reading, dialect);
  return dialect;
}

}  // namespace miniapp::io::table
