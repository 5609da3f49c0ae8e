// The calendars of the CF conventions, and the dates in units such as "days since 2000-01-01".
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/shape.hpp"

namespace miniapp {

// The standard calendar is Julian up to 1582-10-04, and Gregorian from the next day, 1582-10-15.
enum class Calendar : std::uint8_t { standard, proleptic_gregorian, julian, no_leap, all_leap, days_360 };

// Takes CF's names and their aliases, in any case. The empty name is the standard calendar.
std::optional<Calendar> calendar_named(std::string_view name);

struct DateTime {
  Index year = 0;
  Index month = 1;
  Index day = 1;
  double seconds = 0;  // Since midnight in UTC, so a time zone can take them out of the range of one day.
};

// Reads "2000-1-1", "2000-01-01 12:00:00.5 -6:00", "2000-01-01T12:00Z" and the like.
std::optional<DateTime> parse_date_time(std::string_view text);

// Numbers the days of a calendar consecutively. The standard, Gregorian and Julian calendars give one day the same
// number. Returns nothing for a date that the calendar lacks.
std::optional<Index> day_number(const DateTime& date, Calendar calendar);

}  // namespace miniapp
