#include "io/formats/table/values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "io/formats/table/cells.hpp"
#include "io/formats/table/dates.hpp"
#include "io/support/values.hpp"

namespace miniapp::io::table {
namespace {

void store_number_cell(std::string_view cell, char decimal, bool has_dtype, const Target& target, Index at) {
  const DType dtype = target.dtype;
  std::optional<double> number = cell_number(cell, decimal);
  if (!number && is_missing(cell)) number = std::numeric_limits<double>::quiet_NaN();
  if (!number && is_date(cell))
    throw data_error("it is not a number; if it is a date, give its spelling, as in date: \"%d/%m/%Y\"");
  if (!number) {
    throw data_error(
        "it is not a number with the decimal mark \"{}\"; mend or empty it, or give \"decimal\", \"date\" or "
        "\"categories\"",
        decimal);
  }
  if (is_inexact(dtype) && !(std::abs(*number) >= 0x1p24)) return store_number(*number, dtype, target.first, at);
  const std::string text = in_c_spelling(cell, decimal);
  if (!is_inexact(dtype)) {
    const std::optional<Index> integer = parse_integer(text);
    if (!integer) throw data_error("it is not an integer below 2^63, as dtype {} needs", name_of(dtype));
    return store_integer(*integer, dtype, target.first, at);
  }
  const std::size_t first_digit = text.find_first_of("123456789");
  if (std::isinf(*number) && first_digit != std::string::npos) throw data_error("it is too large for float64");
  const bool is_integer_text = text.find_first_not_of("+-0123456789") == std::string::npos;
  const double held = std::abs(is_single(dtype) ? static_cast<float>(*number) : *number);
  if (is_integer_text && (is_single(dtype) || !has_dtype) && fmt::format("{:.0f}", held) != text.substr(first_digit)) {
    throw data_error("{} would change this integer; give dtype: int64 to keep it, or dtype: float64 to allow rounding",
                     name_of(dtype));
  }
  store_number(*number, dtype, target.first, at);
}

void store_date_cell(std::string_view cell, const std::string& format, const Target& target, Index at) {
  const std::optional<double> time = parse_date(cell, format);
  if (!time && (is_missing(cell) || cell == "NaT" || lower_case(cell) == "nan"))
    return store_number(NAN, target.dtype, target.first, at);
  if (!time) {
    throw data_error(
        "it is not a day of the calendar, spelt in ISO 8601{}; mend or empty it, or give its spelling with \"date\"",
        format.empty() ? "" : " or as " + quote(format));
  }
  const double held = is_single(target.dtype)    ? static_cast<float>(*time)
                      : is_inexact(target.dtype) ? *time
                                                 : std::trunc(*time);
  if (held != *time)
    throw data_error("dtype {} would change this time; give the column dtype: float64", name_of(target.dtype));
  store_number(*time, target.dtype, target.first, at);
}

}  // namespace

void CellParser::store(std::string_view cell, const Target& target, Index at) const {
  if (kind == Kind::number) return store_number_cell(cell, decimal, has_dtype, target, at);
  if (kind == Kind::date) return store_date_cell(cell, date_format, target, at);
  const std::string text = unescaped(cell);
  const auto found = std::lower_bound(categories->begin(), categories->end(), text);
  if (!text.empty() && (found == categories->end() || *found != text))
    throw data_error("the file has changed since the run began; run again");
  store_integer(text.empty() ? -1 : found - categories->begin(), target.dtype, target.first, at);
}

}  // namespace miniapp::io::table
