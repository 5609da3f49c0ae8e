// --help and --version.
#pragma once

#include <string>

namespace miniapp::pipeline {

// One line for each stage.
std::string list_stages();

// A stage's options, from their declaration.
std::string describe_stage(const std::string& name);

std::string describe_version();

}  // namespace miniapp::pipeline
