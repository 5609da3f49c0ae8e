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

// Kokkos runs for as long as this object lives. `flags` are the --kokkos-* arguments. Unless they or the
// environment say otherwise, it takes the GPU of `rank_on_node`, and `threads` threads if that is not 0.
class Runtime {
 public:
  explicit Runtime(std::vector<std::string> flags, Index rank_on_node = 0, Index threads = 0);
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
