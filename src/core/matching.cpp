#include "core/matching.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace miniapp {
namespace {

constexpr double half_a_cell = 0.6;
constexpr double longitude_rounding = 1e-4;  // In degrees. It is a few times the rounding error of float32 near 360.

// Describes the first pair of coordinates that differ by more than rounding, and by more than `cells` times the widest
// step next to them. Returns nothing if there is no such pair.
std::optional<std::string> first_difference(const Coordinates& a, const Coordinates& given, Index extent,
                                            double cells) {
  const std::optional<Conversion> conversion =
      a.units.empty() || given.units.empty() ? Conversion{} : conversion_between(given.units, a.units);
  if (!conversion) return fmt::format("they are in {} and in {}", describe(a.units), describe(given.units));
  const Coordinates b = given.converted(*conversion, a.units);
  const bool is_exact = a.exact && b.exact;
  const auto value = [&](const Coordinates& axis, Index i) {
    return is_exact ? static_cast<long double>(axis.exact(i)) : axis.at(i);
  };
  const double rounding = is_exact ? 0 : std::max({epsilon(a.dtype), epsilon(given.dtype), 1e-15});
  for (Index i = 0; i < extent; ++i) {
    const long double x = value(a, i);
    const long double y = value(b, i);
    if (x == y || (std::isnan(x) && std::isnan(y))) continue;
    long double step = 0;
    for (const Index next : {i - 1, i + 1}) {
      if (next >= 0 && next < extent)
        step = std::max({step, std::abs(value(a, next) - x), std::abs(value(b, next) - y)});
    }
    if (std::abs(x - y) <= std::max(cells * step, rounding * std::min(std::abs(x), std::abs(y)))) continue;
    const auto format_coordinate = [&](const Coordinates& axis) {
      return fmt::format("{}{}", axis.at(i), a.units == given.units ? "" : " in " + describe(axis.units));
    };
    return fmt::format("cell {} is at {} and at {}", i, format_coordinate(a), format_coordinate(given));
  }
  return {};
}

// Returns the axis, then the axis that it was sliced from, and so on, each with its extent.
std::vector<std::pair<const Coordinates*, Index>> ancestry(const Coordinates& coordinates, Index extent) {
  std::vector<std::pair<const Coordinates*, Index>> axes{{&coordinates, extent}};
  while (const auto& whole = axes.back().first->parent_axis) axes.emplace_back(&whole->coordinates, whole->extent);
  return axes;
}

}  // namespace

std::optional<std::string> coordinate_mismatch(const Coordinates& a, const Coordinates& b, Index extent) {
  if (a.units.grid_mapping != b.units.grid_mapping) {
    const std::string first = crs_code_of(a.units.grid_mapping);
    const std::string second = crs_code_of(b.units.grid_mapping);
    // The longitudes and latitudes of different datums are within some hundred metres of each other.
    if (!first.empty() && !second.empty() && first != second && !a.units.is_latitude() && !a.units.is_longitude())
      return fmt::format("the CRS is {} and {}", first, second);
  }
  return first_difference(a, b, extent, half_a_cell);
}

bool coordinates_equal(const Coordinates& a, const Coordinates& b, Index extent) {
  return !first_difference(a, b, extent, 0);
}

void require_match(const std::string& axis_name, const Coordinates& a, const Coordinates& b, Index extent) {
  if (a.identity == b.identity) return;
  const std::optional<std::string> difference = coordinate_mismatch(a, b, extent);
  if (!difference) return;
  for (const auto& [x, x_extent] : ancestry(a, extent)) {
    for (const auto& [y, y_extent] : ancestry(b, extent)) {
      if (x_extent == y_extent && !coordinate_mismatch(*x, *y, x_extent)) return;
    }
  }
  throw deck_error(
      "arrays meet on axis {}, whose coordinates do not match: {}; reverse or slice one array, or resample it with "
      "sample. To pair cells by position, remove one's coordinates with label, as in coords: {{AXIS: null}}",
      axis_name, *difference);
}

bool spans_full_circle(const Axis& axis, Index extent) {
  if (!axis.coordinates || !axis.coordinates->units.is_longitude() || extent < 2) return false;
  const auto& at = axis.coordinates->at;
  const double step = std::copysign(360 / static_cast<double>(extent), std::remainder(at(1) - at(0), 360));
  for (Index i = 1; i < extent; ++i) {
    const double error = std::remainder(at(i) - at(0) - static_cast<double>(i) * step, 360);
    if (!(std::abs(error) <= 0.01 * std::abs(step) + longitude_rounding)) return false;
  }
  return true;
}

void require_no_repeated_longitude(const Axis& axis, std::size_t position, Index extent) {
  if (!axis.coordinates || !axis.coordinates->units.is_longitude() || extent < 2) return;
  const double first = axis.coordinates->at(0);
  const double last = axis.coordinates->at(extent - 1);
  if (!(std::abs(last - first) >= 360 - longitude_rounding)) return;
  throw deck_error(
      "axis {} is to wrap round, but it runs from {} to {} degrees east, so it holds a longitude twice; drop the last "
      "cell, as in \"u[..., :-1]\"",
      describe(axis, position), first, last);
}

}  // namespace miniapp
