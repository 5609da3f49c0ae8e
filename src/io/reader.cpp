#include "io/reader.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "io/hdf5/library.hpp"

namespace miniapp::io {

Format detect_format(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    throw data_error("cannot read {}: it is a folder, a pipe or a device; name a file", path);
  }
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw data_error("cannot read {}: {} (paths start from the working directory)", path, std::strerror(errno));
  std::string start(16, '\0');
  file.read(start.data(), length(start));

  constexpr std::array<std::array<const char*, 2>, 7> unread{{{"CDF\x01", "classic netCDF"},
                                                              {"CDF\x02", "classic netCDF"},
                                                              {"CDF\x05", "classic netCDF"},
                                                              {"\x93NUMPY", "NumPy"},
                                                              {"MATLAB 5", "MATLAB"},
                                                              {"MATLAB 7", "MATLAB"},
                                                              {"PK\x03\x04", "zip (.xlsx, .npz)"}}};
  for (const auto& [magic, name] : unread) {
    if (start.rfind(magic, 0) == 0) {
      throw data_error("cannot read {}: it is a {} file; convert it to HDF5, netCDF-4 or CSV", path, name);
    }
  }
  return start.rfind("\x89HDF", 0) == 0 || hdf5::is_hdf5(path) ? Format::hdf5 : Format::table;
}

}  // namespace miniapp::io
