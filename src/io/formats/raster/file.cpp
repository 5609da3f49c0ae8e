#include "io/formats/raster/file.hpp"

#include <filesystem>

#include "core/text.hpp"
#include "io/formats/raster/georeference.hpp"
#include "io/support/unicode.hpp"

namespace miniapp::io::raster {
namespace {

// Complex integers are read as the complex floats that hold them exactly.
std::pair<GDALDataType, StoredType> type_of_band(void* band) {
  const GDALDataType type = GDAL_FUNCTION(GDALGetRasterDataType)(band);
  const Index bytes = GDAL_FUNCTION(GDALGetDataTypeSizeBytes)(type);
  if (GDAL_FUNCTION(GDALDataTypeIsComplex)(type) != 0) {
    if (type == GDT_CInt32 || type == GDT_CFloat64) return {GDT_CFloat64, {'c', 16}};
    return {GDT_CFloat32, {'c', 8}};
  }
  const bool is_signed = GDAL_FUNCTION(GDALDataTypeIsSigned)(type) != 0 ||
                         metadata_item(band, "PIXELTYPE", "IMAGE_STRUCTURE") == "SIGNEDBYTE";
  return {type, {GDAL_FUNCTION(GDALDataTypeIsFloating)(type) != 0 ? 'f' : is_signed ? 'i' : 'u', bytes}};
}

std::optional<AttributeValue> nodata_of(void* band, const StoredType& type) {
  int exists = 0;
  AttributeValue value;
  if (type.bytes < 8 || is_inexact(type.dtype())) {
    value = std::vector{GDAL_FUNCTION(GDALGetRasterNoDataValue)(band, &exists)};
#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 5, 0)
  } else {
    value = Shape{type.is_uint64() ? static_cast<Index>(GDAL_FUNCTION(GDALGetRasterNoDataValueAsUInt64)(band, &exists))
                                   : GDAL_FUNCTION(GDALGetRasterNoDataValueAsInt64)(band, &exists)};
#endif
  }
  return exists != 0 ? std::optional(value) : std::nullopt;
}

AttributeMap attributes_of_band(void* dataset, const Band& band, const StoredType& type, Driver driver) {
  void* const handle = GDAL_FUNCTION(GDALGetRasterBand)(dataset, band.number);
  AttributeMap attributes;
  // The transparent colour of a PNG marks a pixel only if all its bands have it, so it says nothing about one band.
  const std::optional<AttributeValue> nodata = nodata_of(handle, type);
  if (nodata && metadata_item(dataset, "NODATA_VALUES").empty()) attributes.emplace("_FillValue", *nodata);
  const double scale = GDAL_FUNCTION(GDALGetRasterScale)(handle, nullptr);
  const double offset = GDAL_FUNCTION(GDALGetRasterOffset)(handle, nullptr);
  if (scale != 1 || offset != 0)
    attributes.insert({{"scale_factor", std::vector{scale}}, {"add_offset", std::vector{offset}}});
  std::string units = text_or_empty(GDAL_FUNCTION(GDALGetRasterUnitType)(handle));
  std::string name = metadata_item(handle, "long_name");
  if (name.empty()) name = band.description;
  if (driver == Driver::grib) {  // The items look like "[K]" and "Temperature [K]".
    units = metadata_item(handle, "GRIB_UNIT");
    units = units.size() < 2 || units == "[-]" ? "" : units.substr(1, units.size() - 2);
    name = metadata_item(handle, "GRIB_COMMENT");
    name = trim(name.substr(0, name.rfind('[')));
  }
  attributes.insert({{"units", sanitized_for_xml(units)},
                     {"long_name", sanitized_for_xml(name)},
                     {"standard_name", sanitized_for_xml(metadata_item(handle, "standard_name"))}});
  return attributes;
}

void check_envi_size(void* dataset, const Page& page, const WarningHandler& warn) {
  if (metadata_item(dataset, "file_compression", "ENVI") == "1")
    throw data_error("it is compressed; gunzip it, and delete \"file compression\" from its header");
  void* const band = GDAL_FUNCTION(GDALGetRasterBand)(dataset, 1);
  const Index needed = element_count({page.bands, page.shape[0], page.shape[1]}) *
                       GDAL_FUNCTION(GDALGetDataTypeSizeBytes)(GDAL_FUNCTION(GDALGetRasterDataType)(band));
  const Index available =
      static_cast<Index>(std::filesystem::file_size(page.name)) -
      std::max<Index>(parse_integer(metadata_item(dataset, "header_offset", "ENVI")).value_or(0), 0);
  const std::string sizes = fmt::format("its header describes {} bytes of pixels, and {} has {}", needed,
                                        std::filesystem::path(page.name).filename().string(), available);
  if (available < needed) throw data_error("{}; the file is truncated, or the header is wrong", sizes);
  if (available > needed) warn(sizes + "; the rest is not read");
}

// GRIB 2 stores longitudes from 0 to 360. A grid that starts in the west and crosses Greenwich starts below 0 instead.
void wrap_longitudes(std::optional<Coordinates>& x, Index extent) {
  constexpr double rounding = 1e-6;
  if (x && x->units.is_longitude() && x->at(0) >= 180 - rounding && x->at(extent - 1) >= 360 - rounding)
    x = x->converted({1, -360}, x->units);
}

}  // namespace

RasterFile::RasterFile(const std::string& path, const WarningHandler& warn)
    : driver(driver_for(path).value_or(Driver::tiff)) {
  // GDAL would give a meaning to a relative path such as "GTIFF_DIR:1:a".
  const std::string name = std::filesystem::absolute(driver == Driver::envi ? envi_data_path(path) : path);
  const GribGrid grid = driver == Driver::grib ? inspect_grib(name) : GribGrid{true, true};
  const Shape offsets = driver == Driver::tiff ? tiff_pages(name) : Shape{};
  add_page(name, warn);
  for (std::size_t p = 1; p < offsets.size(); ++p) add_page(fmt::format("GTIFF_DIR:off:{}:{}", offsets[p], name), warn);
  if (!grid.has_even_y) pages[0].axes[0].coordinates.reset();
  if (!grid.has_even_x) pages[0].axes[1].coordinates.reset();
  if (driver == Driver::grib) wrap_longitudes(pages[0].axes[1].coordinates, pages[0].shape[1]);
}

void RasterFile::add_page(const std::string& name, const WarningHandler& warn) {
  const GdalScope scope;
  const Dataset owner = open_dataset(scope, name, driver);
  void* const dataset = owner.get();
  const int count = GDAL_FUNCTION(GDALGetRasterCount)(dataset);
  if (count == 0) throw data_error("it has no bands");
  void* const first = GDAL_FUNCTION(GDALGetRasterBand)(dataset, 1);
  int block_width = 0;
  int block_height = 0;
  GDAL_FUNCTION(GDALGetBlockSize)(first, &block_width, &block_height);
  const Shape shape{GDAL_FUNCTION(GDALGetRasterYSize)(dataset), GDAL_FUNCTION(GDALGetRasterXSize)(dataset)};
  const bool is_picture = driver == Driver::png || driver == Driver::jpeg || driver == Driver::jpeg_2000;
  const bool is_interleaved =
      count > 1 && (is_picture || metadata_item(dataset, "INTERLEAVE", "IMAGE_STRUCTURE") == "PIXEL");
  const auto [read_as, type] = type_of_band(first);
  scope.check(block_width > 0 && block_height > 0);
  pages.push_back({name, shape, driver == Driver::grib ? shape : Shape{block_height, block_width}, count,
                   is_interleaved, read_as, type, axes_of(dataset)});
  if (driver == Driver::envi) check_envi_size(dataset, pages.back(), warn);
  for (int number = 1; number <= count; ++number) {
    void* const handle = GDAL_FUNCTION(GDALGetRasterBand)(dataset, number);
    Band& band =
        bands.emplace_back(Band{pages.size() - 1, number, text_or_empty(GDAL_FUNCTION(GDALGetDescription)(handle))});
    if (driver != Driver::grib) band.attributes = attributes_of_band(dataset, band, type, driver);
  }
  if (pages.size() > 1) return;
  std::filesystem::path data = name;
  for (const std::string& file : {name, name + ".aux.xml", name + ".hdr", data.replace_extension(".hdr").string()}) {
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) files.push_back(file);
  }
}

void RasterFile::load_attributes(std::size_t first, std::size_t end) {
  const GdalScope scope;
  Dataset dataset;
  for (std::size_t b = first; b < end; ++b) {
    if (bands[b].attributes) continue;
    if (!dataset) dataset = open(scope, 0);
    AttributeMap attributes = attributes_of_band(dataset.get(), bands[b], pages[0].type, driver);
    scope.check();
    bands[b].attributes = std::move(attributes);
  }
}

}  // namespace miniapp::io::raster
