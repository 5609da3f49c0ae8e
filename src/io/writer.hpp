// Result files.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/array.hpp"

namespace miniapp::io {

// The version of the layout of result files, in their attribute `miniapp_format`.
inline constexpr int result_format = 1;

struct Output {
  std::string name;
  Array array;  // For its shape, dtype and labels.
  // Calls its argument with the elements, in host memory and C order.
  std::function<void(const std::function<void(const void*)>&)> with_elements;
};

struct ResultFile {
  std::string path;
  std::vector<Output> outputs;
  std::string deck;
  bool compress = false;
};

// Writes HDF5 that is also netCDF-4. Returns a remark for each axis that had to be renamed.
std::vector<std::string> write_hdf5(const ResultFile& file);

// Of the libraries behind the formats.
std::string hdf5_version();

}  // namespace miniapp::io
