// The first argument of every function that launches a kernel, or allocates or copies device memory.
// This header includes no Kokkos header.
#pragma once

#include <memory>

#include "core/progress.hpp"

namespace miniapp {
namespace device {

class LaunchHistory;
class MemoryPool;
class Staging;
struct SpaceInstance;  // It wraps a Kokkos execution space instance, and is defined in device/kokkos.hpp.

// Says where work runs: an execution space instance that queues the kernels, a pool that their memory comes from, and
// the counter that they report progress to. An executor lives on the host, so a kernel must not capture it. It must be
// destroyed before Kokkos is finalised.
class Executor {
 public:
  // Uses the default instance of the execution space, and a pool of its own.
  explicit Executor(Progress& progress);
  // Uses a caller's instance. On a GPU, memory is then allocated and freed in the order of that instance's stream, so
  // that no other stream is held up.
  Executor(Progress& progress, const SpaceInstance& instance);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const SpaceInstance& instance() const { return *instance_; }
  MemoryPool& pool() const { return *pool_; }
  Staging& staging() const { return *staging_; }
  LaunchHistory& launches() const { return *launches_; }
  Progress& progress() const { return progress_; }

  // Waits for every kernel launched so far, and throws if the GPU refused to launch one.
  void fence() const;
  // Throws in that case too, but does not wait.
  void check_launches() const;

 private:
  Executor(Progress& progress, const SpaceInstance& instance, bool is_stream_ordered);

  std::shared_ptr<const SpaceInstance> instance_;
  std::shared_ptr<MemoryPool> pool_;
  std::shared_ptr<Staging> staging_;
  std::shared_ptr<LaunchHistory> launches_;
  Progress& progress_;
};

}  // namespace device

using device::Executor;

}  // namespace miniapp
