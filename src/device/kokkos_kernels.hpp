// Queues the calls into Kokkos Kernels in the order of an executor's other work.
#pragma once

#include "device/gpu_api.hpp"

namespace miniapp::device {

// `call` takes a parameter pack, which it passes on as the first arguments of a function of Kokkos Kernels. From
// version 4.2 on, the pack is the execution space instance. Earlier versions use the default instance, so on a GPU each
// of the two streams is made to wait for the other. The host does not wait.
template <class Call>
void call_kokkos_kernels([[maybe_unused]] const Executor& exec, const Call& call) {
#if KOKKOS_VERSION >= 40200
  call(space(exec));
#elif defined(MINIAPP_GPU)
  const auto wait = [](const Space& waiting, const Space& other) {
    if (stream_of(waiting) != stream_of(other))
      ignore_status(MINIAPP_GPU_API(StreamWaitEvent)(stream_of(waiting), record_event(other).get(), 0));
  };
  wait(Space(), space(exec));
  call();
  wait(space(exec), Space());
#else
  call();
#endif
}

}  // namespace miniapp::device
