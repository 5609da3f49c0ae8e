// The options of `read` that say how a file is laid out.
#pragma once

#include "io/read/formats.hpp"
#include "stages/framework/stage.hpp"

namespace miniapp::stages {

std::vector<Option> file_options();

// Opens `path` as the options describe it, and refuses options that have no meaning for its format. The `sources` that
// will be requested help to find the header of a table.
std::unique_ptr<io::Reader> open_file(const std::string& path, const Options& options,
                                      const std::vector<io::Source>& sources, const WarningHandler& warn);

}  // namespace miniapp::stages
