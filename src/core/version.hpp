#pragma once

#include <string>

namespace miniapp {

// "0.1.0"
std::string version();

}  // namespace miniapp
