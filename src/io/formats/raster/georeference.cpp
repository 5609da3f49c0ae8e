#include "io/formats/raster/georeference.hpp"

#include <cpl_vsi.h>

#include <cmath>

#include "core/text.hpp"

namespace miniapp::io::raster {
namespace {

using Crs = std::unique_ptr<void, void (*)(void*)>;

std::string wkt_from(void* crs) {
  const std::array<const char*, 2> options{"FORMAT=WKT2_2018", nullptr};
  char* text = nullptr;
  GDAL_FUNCTION(OSRExportToWktEx)(crs, &text, options.data());
  std::string wkt = text_or_empty(text);
  GDAL_FUNCTION(VSIFree)(text);
  return wkt;
}

// Returns the units of y and of x, with their standard names and the grid mapping.
std::array<Units, 2> units_in(void* crs) {
  if (crs == nullptr) return {};
  const std::string wkt = wkt_from(crs);
  AttributeMap mapping{{"crs_wkt", wkt}, {"spatial_ref", wkt}};
  std::array<std::string, 2> units{"degrees", "degrees"};
  std::array<std::string, 2> names{"grid_latitude", "grid_longitude"};
  const double degrees = GDAL_FUNCTION(OSRGetAngularUnits)(crs, nullptr) * 180 / M_PI;
  if (GDAL_FUNCTION(OSRIsGeographic)(crs) == 0) {
    const double metres = GDAL_FUNCTION(OSRGetLinearUnits)(crs, nullptr);
    units.fill(metres == 1                                ? "m"
               : std::abs(metres - 1200.0 / 3937) < 1e-12 ? "US_survey_foot"
                                                          : fmt::format("{} m", metres));
    names = {"projection_y_coordinate", "projection_x_coordinate"};
  } else if (std::abs(degrees - 1) > 1e-9) {
    units.fill(fmt::format("{} degrees", degrees));
  } else if (GDAL_FUNCTION(OSRIsDerivedGeographic)(crs) == 0) {
    units = {"degrees_north", "degrees_east"};
    names = {"latitude", "longitude"};
    mapping.emplace("grid_mapping_name", "latitude_longitude");
    mapping.emplace("semi_major_axis", std::vector{GDAL_FUNCTION(OSRGetSemiMajor)(crs, nullptr)});
    mapping.emplace("inverse_flattening", std::vector{GDAL_FUNCTION(OSRGetInvFlattening)(crs, nullptr)});
  }
  const auto shared = std::make_shared<const AttributeMap>(std::move(mapping));
  const auto of_axis = [&](std::size_t a, const char* letter) {
    return Units{units[a],
                 {},
                 std::make_shared<const AttributeMap>(AttributeMap{{"standard_name", names[a]}, {"axis", letter}}),
                 shared};
  };
  return {of_axis(0, "Y"), of_axis(1, "X")};
}

std::vector<double> numbers_of(const AttributeMap& mapping, const std::string& name) {
  if (mapping.count(name) == 0) return {};
  if (const auto* integers = std::get_if<std::vector<Index>>(&mapping.at(name)))
    return {integers->begin(), integers->end()};
  if (const auto* numbers = std::get_if<std::vector<double>>(&mapping.at(name))) return *numbers;
  throw data_error("the attribute {} of its grid mapping is not a number; write a .nc file", name);
}

// Returns the PROJ string of a grid mapping that is given by the parameters of CF's appendix F. Its false easting and
// northing are in the units of the coordinates.
std::string proj_string_of(const SharedAttributes& mapping, double metres_per_unit) {
  static const std::map<std::string, std::string> projections{{"latitude_longitude", "longlat"},
                                                              {"transverse_mercator", "tmerc"},
                                                              {"lambert_conformal_conic", "lcc"},
                                                              {"albers_conical_equal_area", "aea"},
                                                              {"lambert_azimuthal_equal_area", "laea"},
                                                              {"lambert_cylindrical_equal_area", "cea"},
                                                              {"azimuthal_equidistant", "aeqd"},
                                                              {"polar_stereographic", "stere"},
                                                              {"stereographic", "stere"},
                                                              {"mercator", "merc"},
                                                              {"orthographic", "ortho"},
                                                              {"sinusoidal", "sinu"}};
  static const std::map<std::string, std::string> parameters{{"longitude_of_central_meridian", "lon_0"},
                                                             {"longitude_of_projection_origin", "lon_0"},
                                                             {"straight_vertical_longitude_from_pole", "lon_0"},
                                                             {"latitude_of_projection_origin", "lat_0"},
                                                             {"scale_factor_at_central_meridian", "k_0"},
                                                             {"scale_factor_at_projection_origin", "k_0"},
                                                             {"longitude_of_prime_meridian", "pm"},
                                                             {"false_easting", "x_0"},
                                                             {"false_northing", "y_0"},
                                                             {"earth_radius", "R"},
                                                             {"semi_major_axis", "a"},
                                                             {"semi_minor_axis", "b"},
                                                             {"inverse_flattening", "rf"}};
  const std::string name = text_of(mapping, "grid_mapping_name");
  if (projections.count(name) == 0)
    throw data_error("its grid mapping {} has no crs_wkt, and is not one that a GeoTIFF can hold; write a .nc file",
                     quote(name));
  const std::string& projection = projections.at(name);
  std::string text = "+proj=" + projection;
  for (const auto& [attribute, parameter] : parameters) {
    const std::vector<double> given = numbers_of(*mapping, attribute);
    const bool is_false_origin = parameter == "x_0" || parameter == "y_0";
    if (!given.empty() && given[0] != 0)
      text += fmt::format(" +{}={}", parameter, given[0] * (is_false_origin ? metres_per_unit : 1));
  }
  if (const std::vector<double> parallels = numbers_of(*mapping, "standard_parallel"); !parallels.empty()) {
    text += projection == "lcc" || projection == "aea"
                ? fmt::format(" +lat_1={} +lat_2={}", parallels.front(), parallels.back())
                : fmt::format(" +lat_ts={}", parallels.front());
  }
  return mapping->count("earth_radius") + mapping->count("semi_major_axis") == 0 ? text + " +datum=WGS84" : text;
}

// The text comes from a file, so it goes only to the two parsers that cannot take it for a path or an address.
Crs parse_crs(std::string text) {
  Crs crs(GDAL_FUNCTION(OSRNewSpatialReference)(nullptr), [](void* owned) {
    GDAL_FUNCTION(OSRDestroySpatialReference)(owned);
  });
  char* start = text.data();
  const OGRErr status = text[0] == '+' ? GDAL_FUNCTION(OSRImportFromProj4)(crs.get(), start)
                                       : GDAL_FUNCTION(OSRImportFromWkt)(crs.get(), &start);
  if (status != OGRERR_NONE) throw data_error("GDAL does not understand its CRS {}; write a .nc file", quote(text));
  return crs;
}

// The centre of the first cell of an axis, and the step to the next.
struct Spacing {
  double first = 0.5;
  double step = 1;
};

Spacing spacing_of(const Axis& axis, std::size_t position, Index extent) {
  if (!axis.coordinates) return {};
  const Coordinates& cells = *axis.coordinates;
  Spacing spacing{cells.at(0), 1};
  if (extent > 1) {
    spacing.step = (cells.at(extent - 1) - spacing.first) / static_cast<double>(extent - 1);
  } else if (cells.bounds) {
    spacing.step = cells.bounds(0)[1] - cells.bounds(0)[0];
  } else if (const auto& parent = cells.parent_axis; parent && parent->extent > 1) {
    spacing.step = parent->coordinates.at(1) - parent->coordinates.at(0);
  }
  const double rounding = 2 * epsilon(cells.dtype) * std::max(std::abs(spacing.first), std::abs(cells.at(extent - 1)));
  for (Index i = 0; i < extent; ++i) {
    const double even = spacing.first + static_cast<double>(i) * spacing.step;
    if (spacing.step != 0 && std::abs(cells.at(i) - even) <= 0.01 * std::abs(spacing.step) + rounding) continue;
    throw data_error("axis {} is not evenly spaced, as a GeoTIFF needs: cell {} is at {}, not at {}; write a .nc file",
                     describe(axis, position), i, cells.at(i), even);
  }
  return spacing;
}

double metres_per_unit(const Units& units) {
  if (units.empty()) return 1;
  const std::optional<Conversion> conversion = conversion_between(units, {"m"});
  return conversion ? (*conversion)(1) : NAN;
}

}  // namespace

std::vector<Axis> axes_of(void* dataset) {
  std::array<double, 6> t{};
  if (GDAL_FUNCTION(GDALGetGeoTransform)(dataset, t.data()) != CE_None || t[2] != 0 || t[4] != 0 ||
      !std::isnormal(t[1]) || !std::isnormal(t[5]) || !std::isfinite(t[0] + t[3])) {
    return {{"y", {}}, {"x", {}}};
  }
  Coordinates y = Coordinates::uniform(t[3] + t[5] / 2, t[5]);
  Coordinates x = Coordinates::uniform(t[0] + t[1] / 2, t[1]);
  const std::array<Units, 2> units = units_in(GDAL_FUNCTION(GDALGetSpatialRef)(dataset));
  y.units = units[0];
  x.units = units[1];
  return {{"y", y}, {"x", x}};
}

// Latitudes and longitudes without a grid mapping are taken to be those of WGS 84.
Georeference::Georeference(const Axis& y, const Axis& x, const Shape& shape) {
  if (!y.coordinates && !x.coordinates) return;
  std::array<Spacing, 2> spacings{spacing_of(y, 0, shape[0]), spacing_of(x, 1, shape[1])};
  if (y.coordinates && x.coordinates) {
    const std::array<Units, 2> units{y.coordinates->units, x.coordinates->units};
    const SharedAttributes mapping = grid_mapping_of({y, x});
    std::string text = wkt_of(mapping);
    if (text.empty() && mapping) text = proj_string_of(mapping, metres_per_unit(units[1]));
    if (text.empty() && units[0].is_latitude() && units[1].is_longitude()) text = SRS_WKT_WGS84_LAT_LONG;
    if (!text.empty()) {
      const Crs crs = parse_crs(text);
      wkt_ = wkt_from(crs.get());
      for (std::size_t a = 0; a < 2 && GDAL_FUNCTION(OSRIsGeographic)(crs.get()) == 0 && !units[a].empty(); ++a) {
        const double factor = metres_per_unit(units[a]) / GDAL_FUNCTION(OSRGetLinearUnits)(crs.get(), nullptr);
        if (std::isnan(factor))
          throw data_error("its CRS measures lengths, but its coordinates have {}; write a .nc file",
                           describe(units[a]));
        if (std::abs(factor - 1) > 1e-12) spacings[a] = {spacings[a].first * factor, spacings[a].step * factor};
      }
    }
  }
  auto& [rows, columns] = spacings;
  reverses_rows_ = y.coordinates && rows.step > 0;
  if (reverses_rows_) rows = {rows.first + static_cast<double>(shape[0] - 1) * rows.step, -rows.step};
  transform_ = {columns.first - columns.step / 2, columns.step, 0, rows.first - rows.step / 2, 0, rows.step};
}

void Georeference::apply_to(void* dataset) const {
  if (std::optional<std::array<double, 6>> transform = transform_)
    GDAL_FUNCTION(GDALSetGeoTransform)(dataset, transform->data());
  if (has_crs()) GDAL_FUNCTION(GDALSetProjection)(dataset, wkt_.c_str());
}

}  // namespace miniapp::io::raster
