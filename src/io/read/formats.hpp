// Detects the format of an input file, and opens a reader for it.
#pragma once

#include <memory>
#include <set>

#include "io/read/reader.hpp"
#include "io/read/stored.hpp"

namespace miniapp::io {

// MAT 7.3 and netCDF-4 files are HDF5 files. The order matters: the formats from `table` on have no signature, and
// those from `raw` on need a BinaryLayout.
enum class Format { hdf5, classic_netcdf, npy, zarr, raster, lammps, table, raw, fortran };

// What the user says about the dialect of a text table. The rest is detected from the text.
struct TableHints {
  std::optional<char> separator;  // ' ' stands for any run of blanks.
  std::optional<char> decimal;
  Index skip_rows = 0;
  std::string encoding;  // The name that iconv uses, or empty for UTF-8.
  std::optional<Index> skip_footer = {};
  std::optional<bool> header = {};
  std::optional<bool> comments = {};  // Whether "#" starts a comment.
  // The requested column names that are numbers in quotes. A first row that contains one of them is a header.
  std::set<std::string> quoted_numbers = {};
  bool has_text_columns = false;  // Whether a column is requested as dates or as categories.
};

// Describes the array in a raw file, or in one record of a Fortran file.
struct BinaryLayout {
  Shape shape;  // One extent may be -1, and then follows from the size.
  StoredType type;
  bool fortran_order = false;
  bool is_endian_given = false;  // If false, the record markers of a Fortran file give the byte order.
  std::optional<Index> offset;   // The offset in bytes. Without it, the array must fill the file or record.
  Index record = 0;
};

struct FileOptions {
  std::optional<Format> format;  // If absent, the format is detected from the content.
  TableHints table;
  BinaryLayout binary;
};

// Throws if the file is missing, or if it has a known format for which there is no reader.
Format format_of(const std::string& path, const FileOptions& options);
std::string format_name(Format format);

std::unique_ptr<Reader> open_file(const std::string& path, const FileOptions& options, const WarningHandler& warn);

// Returns a line such as "HDF5 1.10.8" for each file format library.
std::string describe_libraries();

// open_file() dispatches to these functions, which are defined in io/formats.
std::unique_ptr<Reader> open_hdf5(const std::string& path);
std::unique_ptr<Reader> open_classic_netcdf(const std::string& path);
std::unique_ptr<Reader> open_npy(const std::string& path);
std::unique_ptr<Reader> open_zarr(const std::string& path);
std::unique_ptr<Reader> open_raster(const std::string& path, const WarningHandler& warn);
std::unique_ptr<Reader> open_lammps(const std::string& path);
std::unique_ptr<Reader> open_raw(const std::string& path, const BinaryLayout& layout, const WarningHandler& warn);
std::unique_ptr<Reader> open_fortran(const std::string& path, const BinaryLayout& layout, const WarningHandler& warn);
std::unique_ptr<Reader> open_table(const std::string& path, const TableHints& hints, const WarningHandler& warn);
bool is_zarr(const std::string& path);
std::string netcdf_version();
std::string gdal_version();

}  // namespace miniapp::io
