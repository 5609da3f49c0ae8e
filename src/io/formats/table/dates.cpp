#include "io/formats/table/dates.hpp"

#include <algorithm>
#include <ctime>

#include "core/calendar.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace miniapp::io::table {
namespace {

constexpr const char* decimal_digits = "0123456789";

std::optional<double> seconds_since_1970(const DateTime& date) {
  const std::optional<Index> day = day_number(date, Calendar::proleptic_gregorian);
  if (!day) return {};
  return static_cast<double>(*day - days_before(1970, Calendar::proleptic_gregorian)) * 86400 + date.seconds;
}

// Takes the fields of a date from the front of a text. parse_date_time() takes far more spellings, but far more time.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : text_(text) {}

  bool is_valid() const { return is_valid_ && text_.empty(); }
  bool has_digit() const { return !text_.empty() && text_[0] >= '0' && text_[0] <= '9'; }

  bool skip(std::string_view word) {
    const bool is_there = text_.substr(0, word.size()) == word;
    if (is_there) text_.remove_prefix(word.size());
    return is_there;
  }

  Index field(int digits, Index highest) {
    Index value = 0;
    for (; digits > 0 && has_digit(); --digits, text_.remove_prefix(1)) value = 10 * value + (text_[0] - '0');
    is_valid_ = is_valid_ && digits == 0 && value <= highest;
    return value;
  }

  double fraction() {
    double value = 0;
    double scale = 1;
    for (; has_digit(); text_.remove_prefix(1)) {
      if (scale > 1e15) continue;
      value = 10 * value + (text_[0] - '0');
      scale *= 10;
    }
    return value / scale;
  }

  // Returns how many seconds the zone is ahead of UTC.
  Index zone() {
    skip(" ");
    const Index sign = skip("+") ? 1 : skip("-") ? -1 : 0;
    if (sign == 0) {
      if (!skip("Z")) skip("UTC");
      return 0;
    }
    const Index hours = field(2, 23);
    return sign * 60 * (60 * hours + (skip(":") || has_digit() ? field(2, 59) : 0));
  }

 private:
  std::string_view text_;
  bool is_valid_ = true;
};

std::optional<double> parse_iso(std::string_view cell) {
  if (!looks_like_iso_date(cell)) return {};
  DateScanner scanner(cell);
  DateTime date;
  date.year = scanner.field(4, 9999);
  scanner.skip("-");
  date.month = scanner.field(2, 12);
  scanner.skip("-");
  date.day = scanner.field(2, 31);
  if (scanner.skip("T") || scanner.skip(" ")) {
    Index seconds = 3600 * scanner.field(2, 24);
    if (scanner.skip(":")) {
      seconds += 60 * scanner.field(2, 59);
      if (scanner.skip(":")) {
        seconds += scanner.field(2, 60);
        if (scanner.skip(".") || scanner.skip(",")) date.seconds = scanner.fraction();
      }
    }
    if (seconds > 86400) return {};
    date.seconds += static_cast<double>(seconds - scanner.zone());
  }
  return scanner.is_valid() ? seconds_since_1970(date) : std::nullopt;
}

// strptime has no %f, so the fraction is cut out of the cell first.
std::optional<double> parse_with_format(std::string cell, std::string format) {
  std::tm time{};
  double fraction = 0;
  if (const std::size_t at = format.find("%f"); at != std::string::npos) {
    const char* const digits = strptime(cell.c_str(), format.substr(0, at).c_str(), &time);
    if (digits == nullptr) return {};
    fraction = DateScanner(digits).fraction();
    const std::size_t start = to_size(digits - cell.data());
    cell.erase(start, std::min(cell.find_first_not_of(decimal_digits, start), cell.size()) - start);
    format.erase(at, 2);
  }
  time = {};
  time.tm_mday = 1;
  const char* const rest = strptime(cell.c_str(), format.c_str(), &time);
  // %Y would take the 21 of 2021 for a year of the first century.
  if (rest == nullptr || *rest != '\0' || time.tm_year + 1900 < 1000) return {};
  const Index seconds = 3600 * time.tm_hour + 60 * time.tm_min + time.tm_sec - time.tm_gmtoff;
  return seconds_since_1970(
      {time.tm_year + 1900, time.tm_mon + 1, time.tm_mday, static_cast<double>(seconds) + fraction});
}

}  // namespace

bool looks_like_iso_date(std::string_view cell) {
  constexpr std::string_view form = "0000-00-00";
  return cell.size() >= form.size() && std::equal(form.begin(), form.end(), cell.begin(), [](char wanted, char c) {
           return wanted == '-' ? c == '-' : c >= '0' && c <= '9';
         });
}

void check_date_format(const std::string& format) {
  constexpr std::string_view directives = "YymbBdejHIpMSfzaAFT%";
  if (format.find('%') == std::string::npos) throw deck_error("must be a format such as \"%d/%m/%Y %H:%M\"");
  for (std::size_t at = 0; (at = format.find('%', at)) != std::string::npos; at += 2) {
    if (directives.find(format[at + 1]) == std::string_view::npos)
      throw deck_error("has the directive {}; the letters that may follow % are {}", quote(format.substr(at, 2)),
                       directives);
  }
}

std::optional<double> parse_date(std::string_view cell, const std::string& format) {
  const std::optional<double> time = format.empty() ? std::nullopt : parse_with_format(std::string(cell), format);
  return time ? time : parse_iso(cell);
}

}  // namespace miniapp::io::table
