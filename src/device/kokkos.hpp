// Kokkos itself, the execution space, and what differs between Kokkos versions and between compilers.
#pragma once

#include <Kokkos_Core.hpp>
#include <cmath>
#include <complex>

#ifdef MINIAPP_BACKEND_CUDA
#include <cuda/std/complex>
#endif

#include "device/runtime.hpp"

// Unrolls a loop of known length, so that the small arrays it indexes can live in registers.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define MINIAPP_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define MINIAPP_UNROLL
#else
#define MINIAPP_UNROLL _Pragma("GCC unroll 16")
#endif

// The same for a loop whose length only some GPU kernels know, and the opposite.
#ifdef __CUDA_ARCH__
#define MINIAPP_UNROLL_ON_GPU _Pragma("unroll")
#define MINIAPP_DO_NOT_UNROLL _Pragma("unroll 1")
#else
#define MINIAPP_UNROLL_ON_GPU
#define MINIAPP_DO_NOT_UNROLL
#endif

// Says that the passes of a CPU loop do not depend on each other. Unlike `omp simd`, it lets them have local structs.
#ifdef __clang__
#define MINIAPP_INDEPENDENT
#else
#define MINIAPP_INDEPENDENT _Pragma("GCC ivdep")
#endif

// Keeps rare or bulky code out of the kernel that calls it.
#define MINIAPP_OUT_OF_LINE KOKKOS_FUNCTION inline __attribute__((noinline))

namespace miniapp::device {

#if defined(MINIAPP_BACKEND_CUDA)
using Space = Kokkos::Cuda;
namespace complex_math = cuda::std;
#elif defined(MINIAPP_BACKEND_OpenMP)
using Space = Kokkos::OpenMP;
namespace complex_math = std;
#else
using Space = Kokkos::Serial;
namespace complex_math = std;
#endif

using Memory = Space::memory_space;

inline constexpr const char* threads_flag = KOKKOS_VERSION < 30700 ? "--kokkos-threads" : "--kokkos-num-threads";
inline constexpr const char* other_threads_flag = KOKKOS_VERSION < 30700 ? "--kokkos-num-threads" : "--kokkos-threads";

}  // namespace miniapp::device
