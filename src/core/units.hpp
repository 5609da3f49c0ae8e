// The units of an array or of an axis, together with the calendar of a time. All comparison and conversion of units
// is done here.
#pragma once

#include <optional>
#include <string>

namespace miniapp {

struct Units {
  std::string text = {};      // As the file or the deck spells them. Empty if there are none.
  std::string calendar = {};  // Of a time. Empty for the standard calendar.

  bool empty() const { return text.empty(); }

  // Whether they have the form "days since 2000-01-01".
  bool is_time() const;

  // These accept each spelling that the CF conventions allow for degrees_east and degrees_north.
  bool is_longitude() const;
  bool is_latitude() const;

  // The units of a difference or a standard deviation of such values: "days" for "days since 2000-01-01".
  Units of_difference() const;

  // The units of a sum of such values. A sum of times has none.
  Units of_sum() const { return is_time() ? Units{} : *this; }

  // Compares the spelling. same_units() compares the meaning.
  bool operator==(const Units& other) const { return text == other.text && calendar == other.calendar; }
};

// The text in quotes, with the calendar of a time, or "no units".
std::string describe(const Units& units);

// y = (x * factor + offset) / divisor. Dividing last turns a whole number of hours into days with one rounding.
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

// Whether a number means the same in both, as in "m/s" and "m s-1".
bool same_units(const Units& a, const Units& b);

// Whether UDUNITS-2 can read the text as a unit. This loads its database.
bool is_known_unit(const std::string& text);

// The standard and the proleptic Gregorian calendar count as the same, since they have agreed since 1582.
bool same_calendar(const Units& a, const Units& b);

// Refuses values that are to be added or compared but have different units. Values without units fit any.
void require_same_units(const Units& a, const Units& b);

}  // namespace miniapp
