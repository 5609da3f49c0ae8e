// The units of an array or of an axis, together with the calendar of a time. All comparison and conversion of units
// is done here.
#pragma once

#include <optional>
#include <string>

#include "core/attributes.hpp"
#include "core/calendar_date.hpp"

namespace miniapp {

struct Units {
  std::string text = {};      // The units as the file or the deck spells them, or empty if there are none.
  std::string calendar = {};  // The calendar of a time, or empty for the standard calendar.
  // These stay with the units for as long as the values are the same quantity, as they are after a filter or a mean.
  // The first has names such as `long_name`. The second is the CRS, which only the coordinates of a map have.
  SharedAttributes attributes = nullptr;
  SharedAttributes grid_mapping = nullptr;

  // Returns the same units for another quantity.
  Units unnamed() const { return {text, calendar}; }

  bool empty() const { return text.empty(); }

  // Returns whether the units have the form "days since 2000-01-01".
  bool is_time() const;

  // These accept each spelling that the CF conventions allow for degrees_east and degrees_north.
  bool is_longitude() const;
  bool is_latitude() const;

  // Returns the units of a difference or a standard deviation of such values: "days" for "days since 2000-01-01".
  Units of_difference() const;

  // Returns the units of a sum of such values. A sum of times has no units.
  Units of_sum() const { return is_time() ? Units{} : unnamed(); }

  // Compares the spelling, whereas same_units() compares the meaning.
  bool operator==(const Units& other) const { return text == other.text && calendar == other.calendar; }
};

// Returns the units in quotes, followed by the calendar of a time, or "no units".
std::string describe(const Units& units);

// The meaning of units such as "days since 2000-01-01", by which times and dates convert into each other.
class TimeScale {
 public:
  // Throws unless the units are those of a time, with a step of a fixed length.
  explicit TimeScale(const Units& units);

  // Returns nothing where the constructor would throw.
  static std::optional<TimeScale> of(const Units& units);

  Calendar calendar;
  Index epoch_day;       // The day number of the epoch.
  double epoch_seconds;  // The time of day of the epoch.
  double step_seconds;

  // The first throws if the time is NaN or has no date. The second returns the time at which a day starts.
  CalendarDate date_of(double time) const;
  double time_of(Index day_number, double seconds = 0) const;

  Index microsecond_of_day(double time) const;

  // Spells a time in ISO 8601. The seven possible `fields` are year, month, day, hour, minute, second and microsecond.
  std::string iso_date(double time, int fields) const;

  // The times from `start` up to but not including `end`. They are equal for a date with a time of day.
  struct Period {
    double start;
    double end;
  };
  // Parses an ISO date such as "1991", "2000-06" or "2000-06-30T12:00". Throws if the calendar lacks it.
  Period period_of(const std::string& date) const;
};

// The affine map y = (x * factor + offset) / divisor. Dividing last turns whole hours into days with only one rounding.
struct Conversion {
  double factor = 1;
  double offset = 0;
  double divisor = 1;

  double operator()(double x) const { return (x * factor + offset) / divisor; }
  bool is_identity() const { return factor == divisor && offset == 0; }
};

// Returns nothing if the units measure different things, if only one is empty, if they are times in different
// calendars, or if they are spelt differently and UDUNITS-2 does not know one of them. The database of UDUNITS-2 is
// loaded only when two spellings differ.
std::optional<Conversion> conversion_between(const Units& from, const Units& to);

// Returns whether a number means the same in both units, as it does in "m/s" and "m s-1".
bool same_units(const Units& a, const Units& b);

// Returns whether UDUNITS-2 can parse the text as a unit. This loads its database.
bool is_known_unit(const std::string& text);

// The standard and the proleptic Gregorian calendar count as the same, since they have agreed since 1582.
bool same_calendar(const Units& a, const Units& b);

// Throws if values that are to be added or compared have different units. Values without units go with any units.
void require_same_units(const Units& a, const Units& b);

}  // namespace miniapp
