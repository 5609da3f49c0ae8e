// Names the arrays of the read stage that --list proposes.
#pragma once

#include <string>
#include <vector>

namespace miniapp::cli {

// Returns distinct names that an expression can use. Each has as many of the last components of its path as are needed
// to tell it from the others.
std::vector<std::string> names_for(std::vector<std::string> paths);

}  // namespace miniapp::cli
