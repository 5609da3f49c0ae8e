#include "core/units.hpp"

#include <udunits2.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "core/calendar.hpp"
#include "core/error.hpp"
#include "core/regex.hpp"
#include "core/text.hpp"

namespace miniapp {
namespace {

constexpr std::string_view since_keyword = " since ";
constexpr double seconds_per_day = 86400;

std::size_t position_of_since(const std::string& text) { return lower_case(text).find(since_keyword); }

bool is_degrees_toward(const std::string& text, const std::string& direction) {
  const std::string lower = lower_case(trim(text));
  const std::string initial = direction.substr(0, 1);
  for (const std::string stem : {"degree", "degrees"}) {
    if (lower.rfind(stem, 0) != 0) continue;
    const std::string rest = lower.substr(stem.size());
    if (rest == "_" + direction || rest == "_" + initial || rest == initial) return true;
  }
  return false;
}

ut_system* unit_system() {
  static const std::unique_ptr<ut_system, void (*)(ut_system*)> system = [] {
    ut_set_error_message_handler(ut_ignore);
    return std::unique_ptr<ut_system, void (*)(ut_system*)>(ut_read_xml(nullptr), ut_free_system);
  }();
  if (!system)
    throw data_error("the database of UDUNITS-2 cannot be read; install it, or name it in UDUNITS2_XML_PATH");
  return system.get();
}

// Returns null if UDUNITS-2 cannot parse the text.
std::unique_ptr<ut_unit, void (*)(ut_unit*)> parse_unit(const std::string& text) {
  const std::string trimmed(trim(text));
  return {trimmed.size() > 200 ? nullptr : ut_parse(unit_system(), trimmed.c_str(), UT_UTF8), ut_free};
}

std::optional<Conversion> udunits_conversion(const std::string& from, const std::string& to) {
  if (from == to) return Conversion{};
  const auto source = parse_unit(from);
  const auto target = parse_unit(to);
  if (!source || !target) return {};
  const std::unique_ptr<cv_converter, void (*)(cv_converter*)> converter(ut_get_converter(source.get(), target.get()),
                                                                         cv_free);
  if (!converter) return {};
  const auto at = [&](double x) { return cv_convert_double(converter.get(), x); };
  const double offset = at(0);
  const double factor = at(1) - offset;
  // UDUNITS-2 also converts between reciprocal units and between logarithmic units. A third point tells whether the
  // conversion is affine, as it must be here.
  if (!(std::abs(at(2) - at(1) - factor) <= 1e-9 * std::abs(factor))) return {};
  return Conversion{std::abs(factor - 1) < 1e-12 ? 1 : factor,
                    std::abs(offset) < 1e-12 * std::abs(factor) ? 0 : offset};
}

// The parsed form of units such as "days since 2000-01-01".
struct TimeUnits {
  DateTime epoch;
  Index epoch_day;
  double step_seconds;
  double step_months;  // It is 1 for a month and 12 for a year, whose lengths depend on the date, and otherwise 0.

  static std::optional<TimeUnits> parse(const Units& units) {
    const std::optional<Calendar> calendar = calendar_named(units.calendar);
    const std::optional<DateTime> epoch =
        parse_date_time(units.text.substr(position_of_since(units.text) + since_keyword.size()));
    if (!calendar || !epoch) return {};
    const std::optional<Index> day = day_number(*epoch, *calendar);
    const std::string step = lower_case(units.of_difference().text);
    // The usual steps are looked up here, because loading the database takes longer than many a whole run.
    static const std::map<std::string, double> usual{
        {"days", seconds_per_day}, {"hours", 3600}, {"minutes", 60}, {"seconds", 1}};
    const std::optional<Conversion> seconds =
        usual.count(step) > 0 ? Conversion{usual.at(step)} : udunits_conversion(step, "s");
    if (!day || !seconds) return {};
    const double months = step == "month" || step == "months" ? 1 : step == "year" || step == "years" ? 12 : 0;
    if (months > 0 && calendar == Calendar::days_360) return TimeUnits{*epoch, *day, months * 30 * seconds_per_day, 0};
    return TimeUnits{*epoch, *day, seconds->factor, months};
  }
};

// UDUNITS-2 knows only the standard calendar, so the days between the epochs are counted here.
std::optional<Conversion> time_conversion(const Units& from, const Units& to) {
  if (!same_calendar(from, to)) return {};
  if (from.text == to.text && calendar_named(from.calendar) == calendar_named(to.calendar)) return Conversion{};
  const std::optional<TimeUnits> a = TimeUnits::parse(from);
  const std::optional<TimeUnits> b = TimeUnits::parse(to);
  if (!a || !b) return {};
  const double seconds = a->epoch.seconds - b->epoch.seconds;
  if (a->step_months == 0 && b->step_months == 0) {
    const auto days = static_cast<double>(a->epoch_day - b->epoch_day);
    return Conversion{a->step_seconds, days * seconds_per_day + seconds, b->step_seconds};
  }
  if (a->step_months == 0 || b->step_months == 0 || a->epoch.day != b->epoch.day || seconds != 0) return {};
  const auto months = static_cast<double>(12 * (a->epoch.year - b->epoch.year) + a->epoch.month - b->epoch.month);
  return Conversion{a->step_months, months, b->step_months};
}

}  // namespace

bool Units::is_time() const { return position_of_since(text) != std::string::npos; }
bool Units::is_longitude() const { return is_degrees_toward(text, "east"); }
bool Units::is_latitude() const { return is_degrees_toward(text, "north"); }

Units Units::of_difference() const {
  return is_time() ? Units{std::string(trim(text.substr(0, position_of_since(text))))} : unnamed();
}

TimeScale::TimeScale(const Units& units) {
  if (!units.is_time()) {
    throw deck_error(
        "a date needs times, with units such as \"days since 2000-01-01\", but these values have {}; set "
        "their units with label",
        describe(units));
  }
  const std::optional<TimeUnits> parsed = TimeUnits::parse(units);
  if (!parsed)
    throw deck_error("the times have {}, which give no dates; correct the units with label", describe(units));
  if (parsed->step_months > 0) {
    throw deck_error("the times have {}, whose steps differ in length; convert them to days with compute and label",
                     describe(units));
  }
  calendar = calendar_named(units.calendar).value_or(Calendar::standard);
  epoch_day = parsed->epoch_day;
  epoch_seconds = parsed->epoch.seconds;
  step_seconds = parsed->step_seconds;
}

CalendarDate TimeScale::date_of(double time) const {
  const double seconds = time * step_seconds + epoch_seconds;
  if (!(std::abs(seconds) < CalendarDate::max_seconds)) throw data_error("the time {} has no date", time);
  return {epoch_day, seconds, calendar};
}

std::optional<TimeScale> TimeScale::of(const Units& units) {
  if (!units.is_time()) return {};
  try {
    return TimeScale(units);
  } catch (const Error&) {
    return {};
  }
}

// A time that differs from a whole second only by rounding counts as that second.
Index TimeScale::microsecond_of_day(double time) const {
  const double seconds = time * step_seconds + epoch_seconds;
  const double of_day = seconds - static_cast<double>(date_of(time).day_number - epoch_day) * seconds_per_day;
  const bool is_whole = std::abs(of_day - std::round(of_day)) <= 5e-7 + 4e-16 * std::abs(seconds);
  return std::clamp<Index>(std::llround(1e6 * (is_whole ? std::round(of_day) : of_day)), 0, 86'399'999'999);
}

std::string TimeScale::iso_date(double time, int fields) const {
  const CalendarDate date = date_of(time);
  const Index micro = microsecond_of_day(time);
  const Index seconds = micro / 1000000;
  const std::array<Index, 6> values{date.month,        date.day,     seconds / 3600,
                                    seconds / 60 % 60, seconds % 60, micro % 1000000};
  std::string text = fmt::format("{}{:04}", date.year < 0 ? "-" : "", std::abs(date.year));
  for (std::size_t i = 0; i + 1 < to_size(fields); ++i)
    text += fmt::format("{}{:0{}}", "--T::."[i], values[i], i == 5 ? 6 : 2);
  return text;
}

double TimeScale::time_of(Index day_number, double seconds) const {
  return (static_cast<double>(day_number - epoch_day) * seconds_per_day + (seconds - epoch_seconds)) / step_seconds;
}

TimeScale::Period TimeScale::period_of(const std::string& date) const {
  static const Regex iso(R"(-?\d{4}(?:-\d\d?(?:-\d\d?(?:[T ]([01]?\d|2[0-4])(?::[0-5]\d){0,2}(?:[.Z +-].*)?)?)?)?)");
  const std::optional<DateTime> first = date.size() < 100 && iso.match(date) ? parse_date_time(date) : std::nullopt;
  if (!first) throw deck_error("{} is not a date such as 1995, 1995-06-30 or 1995-06-30T12:00", quote(date));
  const std::optional<Index> day = day_number(*first, calendar);
  if (!day) throw deck_error("the calendar of the times has no date {}", date);
  const double start = time_of(*day, first->seconds);
  if (first->fields > 3) return {start, start};
  const auto is_within = [&](const CalendarDate& next) {
    return first->fields < 3 && next.year == first->year && (first->fields == 1 || next.month == first->month);
  };
  Index end = *day + 1;
  while (is_within({end, 0, calendar})) ++end;
  return {start, time_of(end)};
}

std::string describe(const Units& units) {
  if (units.empty()) return "no units";
  if (!units.is_time() || units.calendar.empty()) return quote(units.text);
  return fmt::format("{} (calendar {})", quote(units.text), quote(units.calendar));
}

std::optional<Conversion> conversion_between(const Units& from, const Units& to) {
  if (from == to) return Conversion{};
  if (from.empty() != to.empty() || from.is_time() != to.is_time()) return {};
  return from.is_time() ? time_conversion(from, to) : udunits_conversion(from.text, to.text);
}

bool same_units(const Units& a, const Units& b) {
  const std::optional<Conversion> conversion = conversion_between(a, b);
  return conversion && conversion->is_identity();
}

bool is_known_unit(const std::string& text) { return parse_unit(text) != nullptr; }

bool same_calendar(const Units& a, const Units& b) {
  const auto kind = [](const Units& units) {
    const std::optional<Calendar> calendar = calendar_named(units.calendar);
    return calendar == Calendar::proleptic_gregorian ? Calendar::standard : calendar;
  };
  return a.calendar == b.calendar || (kind(a) && kind(a) == kind(b));
}

void require_same_units(const Units& a, const Units& b) {
  if (a.empty() || b.empty() || same_units(a, b)) return;
  throw deck_error(
      "values in {} meet values in {}; convert one of them with compute (a product, such as 1000 * x, has no units), "
      "or correct its units with label",
      describe(a), describe(b));
}

}  // namespace miniapp
