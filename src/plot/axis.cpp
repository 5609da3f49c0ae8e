#include "plot/axis.hpp"

#include <algorithm>
#include <cmath>

#include "core/calendar.hpp"

namespace miniapp::plot {
namespace {

constexpr Index day_seconds = 86400;
constexpr double month_seconds = 30.44 * day_seconds;

class DateTicks {
 public:
  DateTicks(const TimeScale& times, const Scale& scale)
      : times_(times),
        scale_(scale),
        low_(std::min(scale.value(0), scale.value(1))),
        high_(std::max(scale.value(0), scale.value(1))) {}

  // Returns no ticks for a span of less than a few seconds, or of times that have no dates. A long text takes the room
  // of several ticks if `is_horizontal`.
  std::vector<Tick> choose(double count, bool is_horizontal) {
    const double span = (high_ - low_) * times_.step_seconds;
    if (span < 3 || std::max(-low_, high_) * times_.step_seconds > 1e6 * 12 * month_seconds) return {};
    const auto fits = [&](double step, double widths) {
      return span / step <= std::max(count / (is_horizontal ? widths : 1), 3.0);
    };
    for (const Index seconds : {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200}) {
      if (fits(static_cast<double>(seconds), 2.2)) return within_days(seconds);
    }
    for (const Index days : {1, 2, 5, 10, 15}) {
      if (fits(static_cast<double>(days * day_seconds), 1.5)) return within_months(days);
    }
    for (const Index months : {1, 2, 3, 6}) {
      if (fits(static_cast<double>(months) * month_seconds, 1.1)) return on_months(months);
    }
    return on_months(12 * static_cast<Index>(std::max(round_step(span / count / (12 * month_seconds)), 1.0)));
  }

 private:
  void add(double time, int fields) {
    if (time < low_ || time > high_) return;
    std::string text = times_.iso_date(time, fields);
    std::replace(text.begin(), text.end(), 'T', ' ');
    ticks_.push_back({scale_.position(time), text});
  }

  std::vector<Tick> within_days(Index step) {
    const Index day = times_.date_of(low_).day_number;
    Index seconds = times_.microsecond_of_day(low_) / 1000000 / step * step;
    for (; times_.time_of(day, static_cast<double>(seconds)) <= high_; seconds += step)
      add(times_.time_of(day, static_cast<double>(seconds)), step < 60 ? 6 : 5);
    return ticks_;
  }

  // The ticks start again in each month, and none comes just before the next month's first.
  std::vector<Tick> within_months(Index step) {
    for (Index day = times_.date_of(low_).day_number; times_.time_of(day) <= high_; ++day) {
      const CalendarDate date(day, 0, times_.calendar);
      if ((date.day - 1) % step == 0 && CalendarDate(day + step / 2, 0, times_.calendar).month == date.month)
        add(times_.time_of(day), 3);
    }
    return ticks_;
  }

  std::vector<Tick> on_months(Index step) {
    const Index last = 12 * times_.date_of(high_).year + 11;
    for (Index month = floor_quotient(12 * times_.date_of(low_).year, step) * step; month <= last; month += step) {
      const Index year = floor_quotient(month, 12);
      if (const std::optional<Index> day = day_number({year, month - 12 * year + 1, 1}, times_.calendar))
        add(times_.time_of(*day), step < 12 ? 2 : 1);
    }
    return ticks_;
  }

  TimeScale times_;
  Scale scale_;
  double low_;
  double high_;
  std::vector<Tick> ticks_;
};

}  // namespace

std::string with_units(const std::string& name, const Units& units) {
  return units.empty() ? name : name.empty() ? units.text : name + " (" + units.text + ")";
}

PlotAxis::PlotAxis(const std::string& name, const Units& units, const Scale& scale, double count, bool integers_only,
                   bool is_horizontal)
    : label(name) {
  if (const std::optional<TimeScale> times = TimeScale::of(units); times && !scale.is_log())
    ticks = DateTicks(*times, scale).choose(count, is_horizontal);
  if (!ticks.empty()) return;
  label = with_units(name, units);
  ticks = scale.ticks(count, integers_only);
}

}  // namespace miniapp::plot
