// What the stages that make files share.
#pragma once

#include "io/writer.hpp"
#include "stages/stage.hpp"

namespace miniapp::stages {

// Which of `extensions` the path has, in any case. Refuses a path that cannot be written, and records it.
std::string claim_file(const Node& path, const std::vector<std::string>& extensions, Context& context);

// A slice that is not contiguous is gathered only while it is written, in gathering_bytes() of workspace.
io::Output output_of(const std::string& name, const Array& array);
Index gathering_bytes(const Array& array);

}  // namespace miniapp::stages
