#include "device/runtime.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/error.hpp"
#include "device/gpu_api.hpp"

namespace miniapp::device {
namespace {

// Starts the driver, and returns the number of GPUs. If there are several, the choice of one is left to Kokkos.
int start_gpu() {
  int count = 0;
#ifdef MINIAPP_GPU
  if (const MINIAPP_GPU_API(Error_t) status = MINIAPP_GPU_API(GetDeviceCount)(&count);
      status != MINIAPP_GPU_API(Success)) {
    throw Error(ExitCode::failure, std::string("no GPU can be used (") + MINIAPP_GPU_API(GetErrorString)(status) +
                                       "); run on a GPU node, or build the openmp preset");
  }
  if (count == 1) ignore_status(MINIAPP_GPU_API(Free)(nullptr));  // This creates the context.
#endif
  return count;
}

}  // namespace

Runtime::Runtime(std::vector<std::string> flags, Index rank_on_node, Index threads)
    : flags_(std::move(flags)), rank_on_node_(rank_on_node) {
  if (threads > 0 && !is_gpu && !is_given("threads", "OMP_NUM_THREADS") && !is_given("threads", "KOKKOS_NUM_THREADS"))
    flags_.push_back(std::string(threads_flag) + "=" + std::to_string(threads));
  if (is_gpu) {
    gpu_count_ = std::async(std::launch::async, start_gpu);
  } else {
    initialise_kokkos();
  }
}

void Runtime::wait() {
  if (!gpu_count_.valid()) return;
  const int gpus = gpu_count_.get();
  if (rank_on_node_ > 0 && !is_given("device", "KOKKOS_DEVICE_ID"))
    flags_.push_back("--kokkos-device-id=" + std::to_string(rank_on_node_ % gpus));
  initialise_kokkos();
}

bool Runtime::is_given(const char* word, const char* variable) const {
  return std::getenv(variable) != nullptr || std::any_of(flags_.begin(), flags_.end(), [&](const std::string& flag) {
           return flag.find(word) != std::string::npos;
         });
}

void Runtime::initialise_kokkos() {
  std::vector<std::string> flags = flags_;
  const std::string other = std::string(other_threads_flag) + "=";
  for (std::string& flag : flags) {
    if (flag.rfind(other, 0) == 0) flag.replace(0, other.size() - 1, threads_flag);
  }
  // Kokkos would warn on every run that OMP_PROC_BIND is unset, which only a job script can change.
  flags.insert(flags.begin(), {"miniapp", "--kokkos-disable-warnings"});
  std::vector<char*> arguments;
  arguments.reserve(flags.size() + 1);
  for (std::string& flag : flags) arguments.push_back(flag.data());
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  Kokkos::initialize(count, arguments.data());
  is_initialised_ = true;
}

Runtime::~Runtime() {
  if (is_initialised_) Kokkos::finalize();
}

Region::Region(const std::string& name) { Kokkos::Profiling::pushRegion(name); }
Region::~Region() { Kokkos::Profiling::popRegion(); }

std::string backend_name() { return Space::name() == std::string("Cuda") ? "CUDA" : Space::name(); }

std::string kokkos_version() {
  return std::to_string(KOKKOS_VERSION / 10000) + "." + std::to_string(KOKKOS_VERSION / 100 % 100) + "." +
         std::to_string(KOKKOS_VERSION % 100);
}

int current_gpu() {
  int gpu = -1;
#ifdef MINIAPP_GPU
  ignore_status(MINIAPP_GPU_API(GetDevice)(&gpu));
#endif
  return gpu;
}

void fence_all() { Kokkos::fence(); }

Index concurrency() { return Space().concurrency(); }

}  // namespace miniapp::device
