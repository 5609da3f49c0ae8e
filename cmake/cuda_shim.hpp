// Included before every file that nvcc compiles against the Kokkos 3.4 of scripts/install-kokkos.
// It gives back what that Kokkos expects and CUDA 13 no longer has.
#pragma once

#define KOKKOS_CUDA_HALF_HPP_  // Skips Kokkos's half type, which clashes with today's cuda_fp16.h.

#include <cuda_runtime.h>

#if CUDART_VERSION >= 13000
inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                            size_t count) {
  return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}

inline cudaMemLocation miniapp_cuda_location(int device) {
  cudaMemLocation location{};
  location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  location.id = device;
  return location;
}

inline cudaError_t cudaMemAdvise(const void* data, size_t bytes, cudaMemoryAdvise advice, int device) {
  return cudaMemAdvise(data, bytes, advice, miniapp_cuda_location(device));
}

inline cudaError_t cudaMemPrefetchAsync(const void* data, size_t bytes, int device, cudaStream_t stream) {
  return cudaMemPrefetchAsync(data, bytes, miniapp_cuda_location(device), 0, stream);
}
#endif
