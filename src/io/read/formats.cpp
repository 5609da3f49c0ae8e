#include "io/read/formats.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "io/formats/hdf5/library.hpp"
#include "io/formats/raster/headers.hpp"
#include "io/formats/table/text.hpp"

namespace miniapp::io {
namespace {

constexpr const char* adios_complaint = "it is in the format of ADIOS2; convert it to HDF5 with adios2_reorganize";

// Returns what to say of a file whose format is known but not read, or null. A zip archive lists its members at its
// end.
const char* complaint_about(const std::string& start, std::ifstream& file) {
  const auto starts = [&](const char* magic) { return start.rfind(magic, 0) == 0; };
  if (starts("MATLAB 5")) return "it is a MAT file older than 7.3; in MATLAB, save it with -v7.3";
  if (starts("ADIOS-BP")) return adios_complaint;
  if (starts("PAR1\x15") || start.rfind(std::string("PAR1\0", 5), 0) == 0)
    return "it is a Parquet file; save the table as CSV or HDF5";
  if (starts("\xD0\xCF\x11\xE0")) return "it is an Excel spreadsheet or another Office document; save the sheet as CSV";
  if (!starts("PK\x03\x04")) return nullptr;
  file.clear();
  const std::streamoff size = file.seekg(0, std::ios::end).tellg();
  std::string end(to_size(std::min<Index>(size, 1 << 20)), '\0');
  file.seekg(size - length(end)).read(end.data(), length(end));
  return end.find("xl/workbook.") != std::string::npos
             ? "it is an Excel spreadsheet; save the sheet as CSV"
             : "it is a spreadsheet or a zip archive; save the sheet as CSV, or unzip an .npz";
}

bool is_lammps_dump(const std::string& path) {
  std::string start;
  table::TextFile(path, {}).append_to(start, 16);
  return start.rfind("ITEM: TIME", 0) == 0 || start.rfind("ITEM: UNITS", 0) == 0;
}

}  // namespace

Format format_of(const std::string& path, const FileOptions& options) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  if (std::filesystem::is_directory(status) && options.format < Format::table) {
    if (is_zarr(path)) return Format::zarr;
    if (std::filesystem::exists(path + "/md.idx", ignored))
      throw data_error("cannot read {}: {}", path, adios_complaint);
  }
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    throw data_error("cannot read {}: it is a folder, a pipe or a device; name a file or a Zarr store", path);
  }
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw data_error("cannot read {}: {} (paths start from the working directory)", path, std::strerror(errno));
  if (options.format >= Format::table) return *options.format;

  std::string start(16, '\0');
  file.read(start.data(), length(start));
  const auto starts = [&](const char* magic) { return start.rfind(magic, 0) == 0; };
  if (starts("CDF\x01") || starts("CDF\x02") || starts("CDF\x05")) return Format::classic_netcdf;
  if (starts("\x93NUMPY")) return Format::npy;
  if (starts("\x89HDF") || starts("MATLAB 7") || hdf5::is_hdf5(path)) return Format::hdf5;
  if (const char* complaint = complaint_about(start, file)) throw data_error("cannot read {}: {}", path, complaint);
  if (raster::driver_for(path)) return Format::raster;
  if (is_lammps_dump(path)) return Format::lammps;
  return options.format.value_or(Format::table);
}

std::string format_name(Format format) {
  constexpr std::array names{"HDF5",          "classic netCDF", "NumPy .npy", "a Zarr store",   "a raster",
                             "a LAMMPS dump", "a text table",   "raw binary", "Fortran records"};
  return names[static_cast<std::size_t>(format)];
}

std::unique_ptr<Reader> open_file(const std::string& path, const FileOptions& options, const WarningHandler& warn) {
  switch (format_of(path, options)) {
    case Format::hdf5: return open_hdf5(path);
    case Format::classic_netcdf: return open_classic_netcdf(path);
    case Format::npy: return open_npy(path);
    case Format::zarr: return open_zarr(path);
    case Format::raster: return open_raster(path, warn);
    case Format::lammps: return open_lammps(path);
    case Format::raw: return open_raw(path, options.binary, warn);
    case Format::fortran: return open_fortran(path, options.binary, warn);
    default: return open_table(path, options.table, warn);
  }
}

std::string describe_libraries() {
  return fmt::format("HDF5 {}.{}.{}\nnetCDF {}\nGDAL {}\n", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE,
                     netcdf_version(), gdal_version());
}

}  // namespace miniapp::io
