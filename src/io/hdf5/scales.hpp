// The names and coordinates of a dataset's axes, from its dimension scales.
#pragma once

#include "io/hdf5/library.hpp"

namespace miniapp::io::hdf5 {

std::vector<Axis> scale_axes(const Id& dataset);

}  // namespace miniapp::io::hdf5
