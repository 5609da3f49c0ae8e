// What the formats of result files have in common, and the function that each of them provides.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/array.hpp"

namespace miniapp::io {

// The version of the layout of result files. It is stored in their attribute `miniapp_format`.
inline constexpr int result_format = 1;

// An array to be written. Only its shape, dtype and labels are used, and its values arrive later.
struct Output {
  std::string name;
  Array array;
};

// HDF5 files are also valid netCDF-4. The formats npy and raw hold exactly one array. The arrays of a CSV file must be
// real: either one 2-D array, or any number of 1-D arrays of equal length.
enum class ResultFormat : std::uint8_t { hdf5, compressed_hdf5, npy, raw, csv, geotiff, compressed_geotiff };

class CoordinateColumn;

struct ResultFile {
  std::string path;
  ResultFormat format;
  std::vector<Output> outputs;
  std::string deck = {};
  std::shared_ptr<CoordinateColumn> coordinates = {};  // If this is set, it is the first column of a CSV file.

  bool is_geotiff() const { return format == ResultFormat::geotiff || format == ResultFormat::compressed_geotiff; }
};

// The elements [first, first + count) of an output in C order, as they are encoded for the file.
struct EncodedRange {
  Index output;
  Index first;
  Index count;
  std::string_view bytes;
};
using RangeSink = std::function<void(const EncodedRange&)>;

// Calls a sink with all the ranges of one output, in order.
using RangeSource = std::function<void(std::size_t output, const RangeSink&)>;

struct Hdf5Layout {
  Shape offsets;                     // Where the values of each output belong in a file that is not compressed.
  std::vector<std::string> remarks;  // There is one for each axis that had to be renamed.
};

// Writes an HDF5 file at `path`. If it is compressed, its values are the `ranges` that compress_range() has made.
// Otherwise the file only has room for them.
Hdf5Layout write_hdf5(const ResultFile& file, const std::string& path, const RangeSource& ranges);

// The first throws if the known coordinates of the outputs cannot be those of a GeoTIFF. The second writes one at
// `path` from ranges of plain elements.
void check_geotiff(const ResultFile& file);
void write_geotiff(const ResultFile& file, const std::string& path, const RangeSource& ranges);

// These encode consecutive elements on several threads, and call `sink` from one thread at a time. The elements of a
// CSV file are those of all its outputs together, and `sink` gets their text in order.
void compress_range(const ResultFile& file, const EncodedRange& plain, Index max_scratch_bytes, const RangeSink& sink);
void format_csv_range(const ResultFile& file, Index first, Index count, const std::vector<const void*>& elements,
                      Index max_scratch_bytes, const RangeSink& sink);

// These return what comes before the values.
std::string npy_header_for(const Array& array);
std::string csv_header_for(const ResultFile& file);

// Returns the reason why ParaView could not show this output, or an empty string if it could.
std::string xdmf_exclusion_reason(const Output& output);

// Writes an XDMF file that describes to ParaView those outputs of an HDF5 file that it can show. The two files must be
// in the same folder.
void write_xdmf(const ResultFile& file, const std::string& path);

}  // namespace miniapp::io
