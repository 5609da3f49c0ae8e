#include "io/table/rows.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace miniapp::io::table {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

// The position of the quote that closes a cell; a doubled one stands for itself.
std::size_t closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('"', opening + 1);
  while (at != std::string_view::npos && text.substr(at, 2) == "\"\"") at = text.find('"', at + 2);
  return at;
}

}  // namespace

bool split(std::string_view text, char separator, Cells& cells) {
  const auto separates = [&](char c) { return separator == blanks ? is_blank(c) : c == separator; };
  cells.clear();
  for (std::size_t at = 0; at <= text.size(); ++at) {
    while (at < text.size() && is_blank(text[at]) && (separator == blanks || text[at] != separator)) ++at;
    if (separator == blanks && (at == text.size() || (text[at] == '#' && is_comment(text.substr(at))))) break;
    const std::size_t begin = at;
    const bool quoted = at < text.size() && text[at] == '"';
    if (quoted && (at = closing_quote(text, at)) == std::string_view::npos) return false;
    while (at < text.size() && !separates(text[at])) ++at;
    const std::string_view cell = trim(text.substr(begin, at - begin));
    cells.push_back(quoted && cell.back() == '"' ? trim(cell.substr(1, cell.size() - 2)) : cell);
  }
  return true;
}

bool is_comment(std::string_view line) {
  line = trim(line);
  if (line.empty() || line[0] != '#') return false;
  // What a spreadsheet writes for a failed formula is a cell, and must not drop its row unseen.
  constexpr std::array<std::string_view, 7> failures{"#N/A",  "#DIV/0!", "#VALUE!", "#NUM!",
                                                     "#REF!", "#NAME?",  "#NULL!"};
  return std::none_of(failures.begin(), failures.end(),
                      [&](std::string_view f) { return line.substr(0, f.size()) == f; });
}

bool is_missing(std::string_view cell) {
  if (cell.size() > 4) return false;
  const std::string word = lower_case(cell);
  return word.empty() || word == "na" || word == "n/a" || word == "#n/a";
}

std::optional<double> cell_number(std::string_view cell, char decimal) {
  if (decimal == '.') {
    if (const std::optional<double> number = parse_number(cell)) return number;
  } else if (cell.find('.') != std::string_view::npos) {
    return std::nullopt;
  }
  std::string text(cell);
  for (char& c : text) c = c == decimal ? '.' : c == 'D' || c == 'd' ? 'e' : c;
  return parse_number(text);
}

bool Rows::next() {
  while (const std::optional<std::string_view> text = lines_.next()) {
    line_ = lines_.number();
    if (is_comment(*text)) continue;
    if (!split(*text, separator_, cells_)) {
      joined_ = *text;
      for (bool closed = false; !closed;) {
        const std::optional<std::string_view> more = lines_.next();
        if (!more || joined_.size() > Lines::longest) throw error("a quote that opens here is never closed");
        joined_.append("\n").append(*more);
        closed = closing_quote(std::string("\"").append(*more), 0) != std::string::npos &&
                 split(joined_, separator_, cells_);
      }
    }
    if (std::any_of(cells_.begin(), cells_.end(), [](std::string_view cell) { return !cell.empty(); })) return true;
  }
  return false;
}

}  // namespace miniapp::io::table
