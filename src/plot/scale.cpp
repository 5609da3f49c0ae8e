#include "plot/scale.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace miniapp::plot {
namespace {

// Rewrites a formatted number with a typographic minus sign and a short exponent: 1e+06 becomes 1e6.
std::string typeset(const std::string& number) {
  const std::size_t e = number.find('e');
  const std::string shortened =
      e == std::string::npos ? number : number.substr(0, e + 1) + std::to_string(std::stoi(number.substr(e + 1)));
  std::string result;
  for (const char c : shortened) result += c == '-' ? std::string("\u2212") : std::string(1, c);
  return result;
}

// Returns the multiples of `step` in [low, high], 50 at most. Adding 0.0 turns -0 into 0.
std::vector<double> multiples(double step, double low, double high) {
  std::vector<double> values;
  const double first = std::ceil(low / step - 1e-9);
  for (int n = 0; n < 50 && first + n <= high / step + 1e-9; ++n) values.push_back((first + n) * step + 0.0);
  return values;
}

}  // namespace

double round_step(double min_step) {
  const double power = std::pow(10, std::floor(std::log10(min_step)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= min_step) return factor * power;
  }
  return 10 * power;
}

Scale::Scale(double start, double end, bool is_log)
    : start_(is_log ? std::log10(start) : start), end_(is_log ? std::log10(end) : end), is_log_(is_log) {
  if (std::abs(end_ / 2 - start_ / 2) > std::max(1e-14 * std::abs(start_), 1e-305)) return;
  const double margin = is_log || std::abs(start_) < 1e-300 ? 0.5 : 0.05 * std::abs(start_);
  start_ = std::max(start_ - margin, -DBL_MAX);
  end_ = std::min(end_ + margin, DBL_MAX);
}

bool Scale::shows(double value) const { return std::isfinite(value) && (!is_log_ || value > 0); }

// The terms are halved, so that no difference overflows.
double Scale::position(double value) const {
  return ((is_log_ ? std::log10(value) : value) / 2 - start_ / 2) / (end_ / 2 - start_ / 2);
}

double Scale::value(double position) const {
  const double x = start_ * (1 - position) + end_ * position;
  return std::clamp(is_log_ ? std::pow(10, x) : x, -DBL_MAX, DBL_MAX);
}

std::vector<Tick> Scale::ticks(double count, bool integers_only) const {
  const double low = std::min(value(0), value(1));
  const double high = std::max(value(0), value(1));
  std::vector<Tick> ticks;
  if (const double decades = std::abs(end_ - start_); is_log_ && decades >= 1) {
    const double step = std::max(round_step(decades / count), 1.0);
    for (const double power : multiples(step, std::min(start_, end_) - 1, std::max(start_, end_))) {
      for (const double factor : {1, 2, 5}) {
        const double x = factor * std::pow(10, power);
        if ((factor > 1 && 2.5 * decades > count) || !(std::abs(position(x) - 0.5) <= 0.5 + 1e-9)) continue;
        ticks.push_back(
            {position(x), typeset(std::abs(power) < 5 ? fmt::format("{:g}", x) : fmt::format("{:.0e}", x))});
      }
    }
    return ticks;
  }
  const double step = std::max(round_step(high / count - low / count), integers_only ? 1.0 : 0.0);
  const double largest = std::max(std::abs(low), std::abs(high));
  const auto power_of = [](double x) { return static_cast<int>(std::floor(std::log10(x) + 1e-9)); };
  for (const double x : multiples(step, low, high)) {
    const bool is_fixed = (largest < 1e6 || step < 1e4) && largest >= 1e-3;
    ticks.push_back(
        {position(x), x == 0 ? "0"
                      : is_fixed
                          ? typeset(fmt::format("{:.{}f}", x, std::max(-power_of(step), 0)))
                          : typeset(fmt::format("{:.{}e}", x, std::max(power_of(std::abs(x)) - power_of(step), 0)))});
  }
  return ticks;
}

}  // namespace miniapp::plot
