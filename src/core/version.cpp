#include "core/version.hpp"

#include <fmt/core.h>

namespace miniapp {

std::string version() { return fmt::format("{}.{}.{}", MINIAPP_MAJOR, MINIAPP_MINOR, MINIAPP_PATCH); }

}  // namespace miniapp
