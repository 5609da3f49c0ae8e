#include "device/executor.hpp"

#include "core/error.hpp"
#include "device/gpu_api.hpp"
#include "device/launch_history.hpp"
#include "device/memory_pool.hpp"
#include "device/staging.hpp"

namespace miniapp::device {

Executor::Executor(Progress& progress) : Executor(progress, SpaceInstance(), false) {}

Executor::Executor(Progress& progress, const SpaceInstance& instance) : Executor(progress, instance, true) {}

Executor::Executor(Progress& progress, const SpaceInstance& instance, bool is_stream_ordered)
    : instance_(std::make_shared<SpaceInstance>(instance)),
      pool_(std::make_shared<MemoryPool>(is_stream_ordered ? instance_ : nullptr)),
      staging_(std::make_shared<Staging>()),
      launches_(std::make_shared<LaunchHistory>()),
      progress_(progress) {}

void Executor::fence() const {
  instance_->space.fence();
  check_launches();
}

void Executor::check_launches() const {
#ifdef MINIAPP_GPU
  // Kokkos does not check whether a launch was refused, and a refused launch would leave its result unwritten.
  if (const MINIAPP_GPU_API(Error_t) status = MINIAPP_GPU_API(GetLastError)(); status != MINIAPP_GPU_API(Success)) {
    throw data_error("a GPU kernel failed: {}", MINIAPP_GPU_API(GetErrorString)(status));
  }
#endif
}

}  // namespace miniapp::device
