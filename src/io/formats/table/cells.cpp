#include "io/formats/table/cells.hpp"

#include <algorithm>
#include <initializer_list>

#include "core/regex.hpp"
#include "core/text.hpp"

namespace miniapp::io::table {
namespace {

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> words) {
  constexpr std::size_t longest_word = 16;
  return cell.size() <= longest_word && std::find(words.begin(), words.end(), lower_case(cell)) != words.end();
}

bool starts_with(std::string_view text, const Regex& pattern) { return pattern.matches_start_of(text.substr(0, 40)); }

}  // namespace

bool is_missing(std::string_view cell) {
  return cell.size() <= 4 && is_one_of(cell, {"", "na", "n/a", "#n/a", "null", "none"});
}

std::string in_c_spelling(std::string_view cell, char decimal) {
  if (decimal != '.' && cell.find('.') != std::string_view::npos) return {};
  constexpr std::string_view unicode_minus = "\u2212";
  std::string text;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const char c = cell[i];
    const bool is_minus = c == unicode_minus[0] && cell.substr(i, unicode_minus.size()) == unicode_minus;
    text += is_minus ? '-' : c == decimal ? '.' : c == 'D' || c == 'd' ? 'e' : c;
    if (is_minus) i += unicode_minus.size() - 1;
  }
  return text;
}

std::string unescaped(std::string_view cell) {
  std::string text;
  for (std::size_t i = 0; i < cell.size(); i += cell.substr(i, 2) == "\"\"" ? 2U : 1U) text += cell[i];
  return text;
}

std::optional<double> cell_number(std::string_view cell, char decimal) {
  const std::optional<double> number = decimal == '.' ? parse_number(cell) : std::nullopt;
  return number ? number : parse_number(in_c_spelling(cell, decimal));
}

bool is_damaged_value(std::string_view cell) {
  if (is_one_of(cell, {"n.d.", "n.d", "nd", "n.a.", "bdl", "missing", "trace", "error"})) return true;
  static const Regex limit("(?:[<>~]|\u2264|\u2265)(?![^>]+>$).");
  static const Regex without_letters("(?![\\[(]|10[-^*]|1/)[^A-Za-z]*$");
  const bool has_digit = cell.find_first_of("0123456789") != std::string_view::npos;
  return starts_with(cell, limit) || starts_with_spreadsheet_error(cell) ||
         (has_digit && starts_with(cell, without_letters));
}

bool is_date(std::string_view cell) {
  static const Regex date(R"(\d{1,4}[-/.]\d{1,2}[-/.]\d|\d{1,2}:\d\d)");
  return starts_with(cell, date);
}

bool is_summary_label(std::string_view cell) {
  if (!cell.empty() && cell.back() == ':') cell = trim(cell.substr(0, cell.size() - 1));
  return is_one_of(cell, {"total", "totals", "grand total", "subtotal", "sum", "mean", "average"});
}

bool starts_with_spreadsheet_error(std::string_view line) {
  // The second half of the pattern is for other languages, as in "#WERT!".
  static const Regex error(
      "#(?:N/A|DIV/"
      "0!|NAME\\?|GETTING_DATA|(?:VALUE|NUM|REF|NULL|SPILL|CALC|FIELD|BLOCKED|BUSY|CONNECT|UNKNOWN|PYTHON|ERROR)!|(?:["
      "A-Z]+[!?]|NV)[,;|\\t])");
  return line.size() > 2 && line[0] == '#' && line[1] >= 'A' && line[1] <= 'Z' && starts_with(line, error);
}

}  // namespace miniapp::io::table
