# Finds Kokkos and Kokkos Kernels, and checks that they have the backend in MINIAPP_BACKEND.
# The site's own come first; scripts/install-kokkos builds into .deps/BACKEND when there are none.
list(APPEND CMAKE_PREFIX_PATH ${CMAKE_CURRENT_LIST_DIR}/../.deps/${MINIAPP_BACKEND})

find_package(Kokkos REQUIRED)
find_package(KokkosKernels REQUIRED)

string(TOUPPER ${MINIAPP_BACKEND} backend)
if(Kokkos_VERSION VERSION_LESS 3.4 OR NOT backend IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR
    "miniapp needs Kokkos 3.4 or later with the ${MINIAPP_BACKEND} backend, but ${Kokkos_DIR} has "
    "${Kokkos_VERSION} with ${Kokkos_DEVICES}. Name another in CMAKE_PREFIX_PATH, or run scripts/build.")
endif()

# Files that include Kokkos go to nvcc, and all others straight to the host compiler.
if(MINIAPP_BACKEND STREQUAL CUDA AND NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  kokkos_compilation(GLOBAL)
endif()
