// Includes Kokkos, names the execution space, and hides the differences between Kokkos versions and between compilers.
#pragma once

#include <cmath>
#include <complex>

#ifdef MINIAPP_BACKEND_CUDA
#include <cuda/std/complex>
#endif

#include "device/executor.hpp"
#include "device/runtime.hpp"
#include "miniapp/space.hpp"

// This is defined while the compiler generates code for a GPU, and not while it compiles the same source for the host.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define MINIAPP_DEVICE_CODE
#endif

// Unrolls a loop of known length, so that the small arrays it indexes can live in registers.
#if defined(MINIAPP_NO_UNROLLING)
#define MINIAPP_UNROLL
#elif defined(__CUDA_ARCH__) || defined(__clang__)
#define MINIAPP_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define MINIAPP_UNROLL
#else
#define MINIAPP_UNROLL _Pragma("GCC unroll 16")
#endif

// These two act in device code only: the first asks the compiler to unroll a loop, and the second forbids it.
#ifdef MINIAPP_DEVICE_CODE
#define MINIAPP_UNROLL_ON_GPU _Pragma("unroll")
#define MINIAPP_DO_NOT_UNROLL _Pragma("unroll 1")
#else
#define MINIAPP_UNROLL_ON_GPU
#define MINIAPP_DO_NOT_UNROLL
#endif

// Declares that the iterations of a CPU loop are independent. Unlike `omp simd`, it allows local structs in the body.
#ifdef __clang__
#define MINIAPP_INDEPENDENT
#else
#define MINIAPP_INDEPENDENT _Pragma("GCC ivdep")
#endif

// Keeps a rarely used or large function from being inlined into the kernel that calls it.
#define MINIAPP_OUT_OF_LINE KOKKOS_FUNCTION inline __attribute__((noinline))

namespace miniapp::device {

#ifdef MINIAPP_BACKEND_CUDA
namespace complex_math = cuda::std;
#else
namespace complex_math = std;
#endif

using Space = ExecutionSpace;
using Memory = Space::memory_space;

// The number of GPU threads that run in lockstep: a warp, or on AMD's data-centre GPUs a wavefront. Kernels use it for
// speed, and are right for any power of two.
#ifdef MINIAPP_BACKEND_HIP
inline constexpr int log2_warp_size = 6;
#else
inline constexpr int log2_warp_size = 5;
#endif
inline constexpr int warp_size = 1 << log2_warp_size;

// HIP reads the second launch bound as a number of wavefronts, so the bounds that were tuned for CUDA are left out
// there.
#ifdef MINIAPP_BACKEND_HIP
template <int MaxThreads, int MinBlocksPerSM>
using LaunchBounds = Kokkos::LaunchBounds<MaxThreads, 1>;
#else
template <int MaxThreads, int MinBlocksPerSM>
using LaunchBounds = Kokkos::LaunchBounds<MaxThreads, MinBlocksPerSM>;
#endif

struct SpaceInstance {
  Space space;
};

// The execution space instance to pass to every policy and deep_copy.
inline const Space& space(const Executor& exec) { return exec.instance().space; }

// Kokkos 3.7 renamed this flag. Users may give either spelling.
inline constexpr const char* threads_flag = KOKKOS_VERSION < 30700 ? "--kokkos-threads" : "--kokkos-num-threads";
inline constexpr const char* other_threads_flag = KOKKOS_VERSION < 30700 ? "--kokkos-num-threads" : "--kokkos-threads";

}  // namespace miniapp::device
