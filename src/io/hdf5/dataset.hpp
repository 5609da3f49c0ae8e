// The numbers of an HDF5 dataset or attribute, or of what MATLAB or openPMD keep in one.
#pragma once

#include "io/variable.hpp"

namespace miniapp::io::hdf5 {

Opener opener_of(const std::string& path);

}  // namespace miniapp::io::hdf5
