// The execution space that the kernels are compiled for.
#pragma once

#include <Kokkos_Core.hpp>

namespace miniapp {

#if defined(MINIAPP_BACKEND_CUDA)
using ExecutionSpace = Kokkos::Cuda;
#elif defined(MINIAPP_BACKEND_HIP) && KOKKOS_VERSION < 40000
using ExecutionSpace = Kokkos::Experimental::HIP;
#elif defined(MINIAPP_BACKEND_HIP)
using ExecutionSpace = Kokkos::HIP;
#elif defined(MINIAPP_BACKEND_OpenMP)
using ExecutionSpace = Kokkos::OpenMP;
#elif defined(MINIAPP_BACKEND_Serial)
using ExecutionSpace = Kokkos::Serial;
#else
#error "Link the CMake target miniapp::miniapp, which defines the backend that the library was built for."
#endif

}  // namespace miniapp
