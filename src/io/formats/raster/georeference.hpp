// Converts between GDAL's geotransform and CRS, and the coordinates and CF grid mapping of the axes y and x.
#pragma once

#include <array>

#include "core/axis.hpp"
#include "io/formats/raster/gdal.hpp"

namespace miniapp::io::raster {

// Returns the axes y and x of a dataset. They have no coordinates if its grid is rotated or not placed.
std::vector<Axis> axes_of(void* dataset);

// The place of a grid on the map.
class Georeference {
 public:
  // Throws if the coordinates are uneven, or if a GeoTIFF cannot hold their CRS. `shape` has the rows and the columns.
  Georeference(const Axis& y, const Axis& x, const Shape& shape);

  // GIS programs expect north at the top, so rows whose coordinates rise are written in reverse.
  bool reverses_rows() const { return reverses_rows_; }
  bool has_crs() const { return !wkt_.empty(); }

  void apply_to(void* dataset) const;

 private:
  std::optional<std::array<double, 6>> transform_;
  std::string wkt_;
  bool reverses_rows_ = false;
};

}  // namespace miniapp::io::raster
