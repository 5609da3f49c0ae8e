// Stands in for the reader and the writer of rasters in a build without GDAL.
#include "io/read/formats.hpp"
#include "io/write/writer.hpp"

namespace miniapp::io {
namespace {

Error without_gdal(const std::string& path) {
  return data_error("{} is a raster, and this miniapp was built without GDAL; build with -DMINIAPP_GDAL=ON", path);
}

}  // namespace

std::unique_ptr<Reader> open_raster(const std::string& path, const WarningHandler& /*warn*/) {
  throw without_gdal(path);
}

void check_geotiff(const ResultFile& file) { throw without_gdal(file.path); }

void write_geotiff(const ResultFile& file, const std::string& /*path*/, const RangeSource& /*ranges*/) {
  throw without_gdal(file.path);
}

std::string gdal_version() { return "is not built in (MINIAPP_GDAL)"; }

}  // namespace miniapp::io
