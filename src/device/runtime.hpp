// Initialises and finalises Kokkos, and describes the backend. This header includes no Kokkos header.
#pragma once

#include <future>
#include <string>
#include <vector>

#include "core/shape.hpp"

namespace miniapp::device {

#ifdef MINIAPP_GPU
inline constexpr bool is_gpu = true;
#else
inline constexpr bool is_gpu = false;
#endif

// A scope guard for Kokkos. `flags` are the --kokkos-* arguments. Unless those or the environment choose otherwise,
// the GPUs of a node are assigned round-robin by `rank_on_node`, and a `threads` above 0 sets the number of threads.
//
// A GPU takes some tenths of a second to start, so that happens in the background, and the caller can open its files
// meanwhile. Nothing may use the GPU or Kokkos before wait() has returned.
class Runtime {
 public:
  explicit Runtime(std::vector<std::string> flags, Index rank_on_node = 0, Index threads = 0);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  void wait();

 private:
  bool is_given(const char* word, const char* variable) const;
  void initialise_kokkos();

  std::vector<std::string> flags_;
  Index rank_on_node_;
  std::future<int> gpu_count_;
  bool is_initialised_ = false;
};

// A scope guard for a named region in a Kokkos Tools profile.
class Region {
 public:
  explicit Region(const std::string& name);
  ~Region();
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
};

std::string backend_name();
std::string kokkos_version();

// The number of the GPU that this thread uses, or -1 where kernels run on the host.
int current_gpu();

// Waits for all the work on the device, including that of other libraries.
void fence_all();

// The number of threads that the execution space can run at once.
Index concurrency();

}  // namespace miniapp::device
