#include "io/formats/table/columns.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/text.hpp"
#include "core/units.hpp"
#include "io/support/unicode.hpp"

namespace miniapp::io::table {
namespace {

// Returns whether a row of text can be the units of the numeric columns, rather than a data row with words or dashes in
// place of numbers. One likely unit is enough. A row with a label in every text column looks like data, so it needs
// stronger evidence.
bool may_be_units(const Heading& row, const std::vector<bool>& is_numeric) {
  const auto is_word = [](const std::string& cell) {
    return !cell.empty() && std::all_of(cell.begin(), cell.end(), [](unsigned char c) { return std::isalpha(c) != 0; });
  };
  const auto is_placeholder = [](const std::string& cell) { return cell.find_first_not_of("-?*. ") == cell.npos; };
  std::vector<std::string> words;
  bool has_label = false;
  bool lacks_label = false;
  for (std::size_t c = 0; c < std::min(row.names.size(), is_numeric.size()); ++c) {
    const std::string& cell = row.names[c];
    if (!is_numeric[c]) {
      const bool describes =
          is_placeholder(cell) || cell[0] == '[' || cell[0] == '(' || lower_case(cell).rfind("unit", 0) == 0;
      (describes ? lacks_label : has_label) = true;
    } else if (is_word(cell)) {
      words.push_back(cell);
    } else if (!is_placeholder(cell)) {
      return true;  // The cell is something like "m/s", "[kg]", "%" or "degrees_east".
    }
  }
  const auto is_likely = [&](const std::string& word) {
    return word.size() <= (has_label && !lacks_label ? 2U : 4U) || word.substr(1) != lower_case(word.substr(1));
  };
  const auto is_unit = [](const std::string& word) {
    static const std::set<std::string> others{"dimensionless", "double",  "fraction", "float",   "index",
                                              "int",           "integer", "mag",      "msun",    "number",
                                              "pixels",        "psu",     "ratio",    "unitless"};
    return others.count(lower_case(word)) > 0 || is_known_unit(word);
  };
  return std::any_of(words.begin(), words.end(), is_likely) || std::any_of(words.begin(), words.end(), is_unit);
}

}  // namespace

ColumnFinder::ColumnFinder(std::string path, const Dialect& dialect, WarningHandler warn)
    : path_(std::move(path)),
      dialect_(dialect),
      warn_(std::move(warn)),
      max_columns_(dialect.columns),
      indices_(dialect.headings.size()) {
  if (!dialect.headings.empty()) max_columns_ = std::max(max_columns_, dialect.headings.front().names.size());
}

// Returns the heading nearest to the data, unless that looks like a row of units below a full header.
const Heading* ColumnFinder::likeliest_heading() const {
  const std::vector<Heading>& headings = dialect_.headings;
  if (headings.empty()) return nullptr;
  const bool has_units = headings.size() > 1 && !headings[1].is_comment && headings[1].line + 1 == headings[0].line &&
                         std::count(headings[1].names.begin(), headings[1].names.end(), "") == 0;
  return &headings[has_units ? 1 : 0];
}

// Looks for the exact name first, and then ignores case and the composition of accents.
std::optional<std::size_t> ColumnFinder::find_in(std::size_t heading, const std::string& name) {
  const std::vector<std::string>& names = dialect_.headings[heading].names;
  NameIndex& index = indices_[heading];
  for (const bool exact : {true, false}) {
    Positions& positions = exact ? index.exact : index.folded;
    for (std::size_t c = positions.size(); c < names.size(); ++c)
      positions.emplace(exact ? names[c] : case_folded(names[c]), c);
    const auto [first, end] = positions.equal_range(exact ? name : case_folded(trim(name)));
    if (first == end) continue;
    if (std::next(first) != end) {
      throw data_error("{}:{}: two columns are called {}; give the column's number, from 0", path_,
                       dialect_.headings[heading].line, quote(name));
    }
    return first->second;
  }
  return std::nullopt;
}

std::optional<std::size_t> ColumnFinder::find_by_name(const std::string& name) {
  constexpr std::ptrdiff_t max_rows_of_units = 2;  // Data loggers write the units, and then the statistic.
  const std::vector<Heading>& headings = dialect_.headings;
  for (std::size_t h = 0; h < headings.size(); ++h) {
    const std::optional<std::size_t> position = find_in(h, name);
    if (!position) continue;
    const Heading& heading = headings[h];
    const auto below = std::count_if(headings.begin(), headings.end(), [&](const Heading& other) {
      return other.line > heading.line && !other.is_comment;
    });
    if (heading.data_line != 0 || below > max_rows_of_units) {
      throw data_error(
          "{}:{}: this line has text where later rows have numbers, so the rows between it and the header on line {} "
          "would be lost; mend or empty its cells",
          path_, headings[0].line, heading.line);
    }
    for (const Heading& skipped : headings) {
      if (skipped.line <= heading.line || skipped.is_comment || may_be_units(skipped, dialect_.is_numeric)) continue;
      throw data_error(
          "{}:{}: this line has no number, so it may be a row of units or a damaged row; mend or empty its cells, or "
          "put a unit in [brackets]",
          path_, skipped.line);
    }
    if (below > 0)
      warn_(fmt::format("{}: {} row(s) of text below the header on line {} skipped", path_, below, heading.line));
    return position;
  }
  return std::nullopt;
}

// Throws if the first row could be either a header or data. A column name would decide that, but a column number does
// not.
void ColumnFinder::require_clear_first_row() const {
  if (dialect_.first_row_is_index) {
    throw data_error(
        "{}:{}: this line counts from 0, so it may be a header or a row; give header: true or header: false", path_,
        dialect_.first_data_line);
  }
  if (dialect_.headings.empty() || !dialect_.headings[0].holds_numbers) return;
  throw data_error(
      "{}:{}: this line mixes numbers and text, so it may be a header or a damaged row; mend it, or give header: true",
      path_, dialect_.headings[0].line);
}

Error ColumnFinder::no_such_column(const std::string& name) const {
  if (dialect_.headings.empty() && parse_number(name)) {
    return data_error(
        "{} has no column {}; its {} columns are numbered from 0, and a number in its header is asked for in quotes",
        path_, name, max_columns_);
  }
  if (parse_integer(name))
    return data_error("{} has no column {}; its {} columns are numbered from 0", path_, name, max_columns_);
  if (dialect_.headings.empty()) {
    return data_error("{} has no column {}: no line above line {} names its {} columns; give a number, from 0", path_,
                      quote(name), dialect_.first_data_line, max_columns_);
  }
  const Heading& nearest = dialect_.headings[0];
  if (!std::all_of(nearest.names.begin(), nearest.names.end(), is_utf8)) {
    return data_error(
        "{}:{}: there is no column {}, and this header is not UTF-8; give an encoding, such as windows-1252", path_,
        nearest.line, quote(name));
  }
  return data_error("{}:{}: there is no column {}; {}", path_, nearest.line, quote(name), suggest(name, nearest.names));
}

std::size_t ColumnFinder::find(const Source& source) {
  const std::size_t number = to_size(parse_integer(source.from).value_or(-1));
  const bool may_be_name = source.is_quoted || number >= max_columns_;
  if (const std::optional<std::size_t> position = may_be_name ? find_by_name(source.from) : std::nullopt)
    return *position;
  if (number >= max_columns_) throw NotFoundError(no_such_column(source.from));
  require_clear_first_row();
  uses_numbers_ = true;
  return number;
}

TableStyle ColumnFinder::style() const {
  TableStyle style;
  if (dialect_.shows_decimal) style.decimal = dialect_.decimal;
  const Heading* const heading = likeliest_heading();
  if (!uses_numbers_ || heading == nullptr) return style;
  // A comment with a number in it, such as "# time 0.5", is about the file and does not name columns.
  const auto has_number = [](const std::string& word) {
    return parse_number(word.substr(word.find_last_of("=:") + 1)).has_value();
  };
  if (heading->is_comment && std::any_of(heading->names.begin(), heading->names.end(), has_number)) return style;
  style.header = heading->names;
  while (!style.header.empty() && style.header.back().empty()) style.header.pop_back();
  return style;
}

std::vector<Entry> ColumnFinder::contents() const {
  const Heading* const heading = likeliest_heading();
  std::vector<std::string> names = heading == nullptr ? std::vector<std::string>{} : heading->names;
  while (!names.empty() && names.back().empty()) names.pop_back();
  std::unordered_map<std::string, int> counts;
  for (const std::string& name : names) ++counts[name];
  std::vector<Entry> entries(std::min(std::max(dialect_.filled_columns, names.size()), max_columns_));
  for (std::size_t c = 0; c < entries.size(); ++c) {
    const bool is_named =
        c < names.size() && !names[c].empty() && !parse_integer(names[c]) && is_utf8(names[c]) && counts[names[c]] == 1;
    entries[c].source.from = is_named ? names[c] : std::to_string(c);
    if (c < dialect_.is_numeric.size() && !dialect_.is_numeric[c] && dialect_.iso_date_columns.count(c) == 0)
      entries[c].unreadable_reason = "it holds text, not numbers; give it categories: true, or date: FORMAT";
  }
  return entries;
}

}  // namespace miniapp::io::table
