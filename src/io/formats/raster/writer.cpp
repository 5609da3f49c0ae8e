// Writes a GeoTIFF from values that arrive in C order. It is stored in strips, so that only one is in memory at a time.
#include "io/write/writer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/formats/raster/georeference.hpp"
#include "io/support/values.hpp"
#include "io/write/raster_layout.hpp"

namespace miniapp::io {
namespace raster {
namespace {

constexpr Index strip_bytes = 256 << 10;

GDALDataType gdal_type_of(DType dtype) {
  switch (dtype) {
    case DType::boolean: return GDT_Byte;
    case DType::int32: return GDT_Int32;
    case DType::float32: return GDT_Float32;
    case DType::float64: return GDT_Float64;
    case DType::complex64: return GDT_CFloat32;
    case DType::complex128: return GDT_CFloat64;
    default:
#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 5, 0)
      return GDT_Int64;
#else
      throw data_error("a GeoTIFF of int64 needs GDAL 3.5; convert the array with int32() or float64()");
#endif
  }
}

class GeoTiffWriter {
 public:
  explicit GeoTiffWriter(const ResultFile& file)
      : file_(file),
        layout_(file.outputs),
        place_(layout_.y, layout_.x, {layout_.rows, layout_.columns}),
        type_(gdal_type_of(layout_.dtype)),
        together_(layout_.is_interleaved ? layout_.bands : 1),
        row_elements_(layout_.columns * together_),
        strip_rows_(std::clamp<Index>(strip_bytes / (row_elements_ * size_bytes(layout_.dtype)), 1, layout_.rows)) {}

  void write(const std::string& path, const RangeSource& ranges) {
    create(path);
    place_.apply_to(dataset_.get());
    describe_bands();
    for (std::size_t output = 0; output < file_.outputs.size(); ++output) {
      const Array& array = file_.outputs[output].array;
      Index next = 0;
      ranges(output, [&](const EncodedRange& range) {
        if (range.first != next) return;
        next += range.count;
        append(range, array.dtype);
      });
      if (next != array.size()) throw data_error("its draft is damaged");
    }
    dataset_.reset();
    scope_.check();
    if (place_.has_crs() && GDAL_FUNCTION(GDALGetSpatialRef)(open_dataset(scope_, path, Driver::tiff).get()) == nullptr)
      throw data_error("a GeoTIFF cannot hold its CRS; write a .nc file");
  }

 private:
  void create(const std::string& path) {
    std::vector<std::string> options{fmt::format("BLOCKYSIZE={}", strip_rows_), "BIGTIFF=IF_SAFER",
                                     "PHOTOMETRIC=MINISBLACK",
                                     layout_.is_interleaved ? "INTERLEAVE=PIXEL" : "INTERLEAVE=BAND"};
    if (file_.format == ResultFormat::compressed_geotiff) {
      const bool is_float = is_inexact(layout_.dtype) && !is_complex(layout_.dtype);
      options.insert(options.end(), {"COMPRESS=DEFLATE", "ZLEVEL=4", "NUM_THREADS=ALL_CPUS",
                                     fmt::format("PREDICTOR={}", is_float                        ? 3
                                                                 : layout_.dtype == DType::int32 ? 2
                                                                                                 : 1)});
    }
    std::vector<char*> list(options.size() + 1);
    std::transform(options.begin(), options.end(), list.begin(), [](std::string& option) { return option.data(); });
    dataset_.reset(GDAL_FUNCTION(GDALCreate)(GDAL_FUNCTION(GDALGetDriverByName)("GTiff"), path.c_str(),
                                             static_cast<int>(layout_.columns), static_cast<int>(layout_.rows),
                                             static_cast<int>(layout_.bands), type_, list.data()));
    scope_.check(dataset_ != nullptr);
  }

  void* band_at(Index band) const {
    return GDAL_FUNCTION(GDALGetRasterBand)(dataset_.get(), static_cast<int>(band) + 1);
  }

  void describe_bands() const {
    for (Index b = 0; b < layout_.bands; ++b) {
      const Output& output = file_.outputs[file_.outputs.size() > 1 ? to_size(b) : 0];
      std::string name = output.name;
      if (output.array.rank() == 3) {
        const Axis& axis = output.array.axes[layout_.is_interleaved ? 2 : 0];
        name += axis.coordinates ? fmt::format(" {}={}", axis.name, axis.coordinates->at(b)) : fmt::format("_{}", b);
      }
      GDAL_FUNCTION(GDALSetDescription)(band_at(b), name.c_str());
      if (!output.array.units.empty())
        GDAL_FUNCTION(GDALSetRasterUnitType)(band_at(b), output.array.units.text.c_str());
      for (const char* key : {"long_name", "standard_name"}) {
        if (const std::string text = text_of(output.array.units.attributes, key); !text.empty())
          GDAL_FUNCTION(GDALSetMetadataItem)(band_at(b), key, text.c_str(), nullptr);
      }
      if (is_inexact(layout_.dtype)) GDAL_FUNCTION(GDALSetRasterNoDataValue)(band_at(b), NAN);
    }
  }

  // Returns how many rows the strip has that the next row belongs to. The file's last strip may be short.
  Index rows_in_strip() const {
    const Index left = layout_.rows - row_;
    return place_.reverses_rows() ? (left - 1) % strip_rows_ + 1 : std::min(strip_rows_, left);
  }

  void append(const EncodedRange& range, DType dtype) {
    const Index bytes = size_bytes(layout_.dtype);
    strip_.resize(to_size(strip_rows_ * row_elements_ * bytes));
    for (Index done = 0, count = 0; done < range.count; done += count) {
      count = std::min(range.count - done, rows_in_strip() * row_elements_ - filled_);
      convert(range.bytes.data() + done * size_bytes(dtype), dtype, nullptr, strip_.data() + filled_ * bytes,
              layout_.dtype, count);
      filled_ += count;
      if (filled_ == rows_in_strip() * row_elements_) write_strip();
    }
  }

  void write_strip() {
    const Index rows = rows_in_strip();
    const Index row_bytes = row_elements_ * size_bytes(layout_.dtype);
    std::byte* const first = strip_.data();
    for (Index row = 0; place_.reverses_rows() && row < rows / 2; ++row)
      std::swap_ranges(first + row * row_bytes, first + (row + 1) * row_bytes, first + (rows - 1 - row) * row_bytes);
    const Index top = place_.reverses_rows() ? layout_.rows - row_ - rows : row_;
    // A block of an interleaved file can only be written through all of its bands.
    std::vector<int> bands(to_size(together_));
    std::iota(bands.begin(), bands.end(), static_cast<int>(band_) + 1);
    const auto width = static_cast<int>(layout_.columns);
    const auto height = static_cast<int>(rows);
    scope_.check(GDAL_FUNCTION(GDALDatasetRasterIOEx)(dataset_.get(), GF_Write, 0, static_cast<int>(top), width, height,
                                                      first, width, height, type_, static_cast<int>(together_),
                                                      bands.data(), together_ * size_bytes(layout_.dtype), row_bytes,
                                                      size_bytes(layout_.dtype), nullptr) == CE_None);
    for (Index b = band_; b < band_ + together_; ++b)
      scope_.check(GDAL_FUNCTION(GDALFlushRasterCache)(band_at(b)) == CE_None);
    filled_ = 0;
    row_ = (row_ + rows) % layout_.rows;
    if (row_ == 0) band_ += together_;
  }

  const ResultFile& file_;
  GdalScope scope_{true};
  RasterLayout layout_;
  Georeference place_;
  GDALDataType type_;
  Index together_;  // The number of bands in a strip.
  Index row_elements_;
  Index strip_rows_;
  Dataset dataset_;
  std::vector<std::byte> strip_;
  // The band and the row of the arrays at which `strip_` starts, and the number of elements in it so far.
  Index band_ = 0;
  Index row_ = 0;
  Index filled_ = 0;
};

}  // namespace
}  // namespace raster

void check_geotiff(const ResultFile& file) { const raster::GeoTiffWriter writer(file); }

void write_geotiff(const ResultFile& file, const std::string& path, const RangeSource& ranges) {
  raster::GeoTiffWriter(file).write(path, ranges);
}

}  // namespace miniapp::io
