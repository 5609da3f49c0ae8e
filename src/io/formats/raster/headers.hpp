// What miniapp reads of a raster file without GDAL: its format, and the parts that show whether it is whole. GDAL would
// pad a short file with zeros, or leave out its last images.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/shape.hpp"

namespace miniapp::io::raster {

enum class Driver : std::uint8_t { tiff, envi, grib, png, jpeg, jpeg_2000 };

std::optional<Driver> driver_for(const std::string& path);

// Returns the data file of an ENVI raster, given that file or its header.
std::string envi_data_path(const std::string& path);

// Returns the offset of the directory of each page of a TIFF file. Overviews and masks are not pages.
Shape tiff_pages(const std::string& path);

// Says along which axes the cells of a GRIB file's first message are evenly spaced in the CRS that GDAL reports.
struct GribGrid {
  bool has_even_x;
  bool has_even_y;
};
GribGrid inspect_grib(const std::string& path);

}  // namespace miniapp::io::raster
