// Starting and stopping Kokkos, and what it runs on. Includes no Kokkos header.
#pragma once

#include <string>
#include <vector>

#include "core/shape.hpp"

namespace miniapp::device {

#ifdef MINIAPP_BACKEND_CUDA
inline constexpr bool is_gpu = true;
#else
inline constexpr bool is_gpu = false;
#endif

// Kokkos runs for as long as this object lives. `flags` are the --kokkos-* arguments.
class Runtime {
 public:
  explicit Runtime(std::vector<std::string> flags);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
};

// A named region in a Kokkos Tools profile.
class Region {
 public:
  explicit Region(const std::string& name);
  ~Region();
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
};

std::string backend_name();
std::string kokkos_version();
Index concurrency();

// Waits for every kernel launched so far.
void fence();

}  // namespace miniapp::device
