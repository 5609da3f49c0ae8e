// Gives the axes of a variable the CRS and the auxiliary coordinates that its CF attributes name.
#pragma once

#include "io/read/variable.hpp"

namespace miniapp::io {

// `path` is that of the variable in its file, and `axes` are in the order that the user sees.
void attach_geography(const VariableOpener& open, const std::string& path, const Variable& variable,
                      std::vector<Axis>& axes);

}  // namespace miniapp::io
