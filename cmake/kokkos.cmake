# Finds Kokkos and Kokkos Kernels, and checks that they have the backend in MINIAPP_BACKEND.
# The site's own come first; scripts/install-kokkos builds into .deps/BACKEND when there are none.
cmake_path(SET own_kokkos NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../.deps/${MINIAPP_BACKEND})
list(APPEND CMAKE_PREFIX_PATH ${own_kokkos})

if(NOT TARGET Kokkos::kokkos)  # A project that includes this one may have its own already.
  find_package(Kokkos REQUIRED)
endif()
if(NOT TARGET Kokkos::kokkoskernels)
  find_package(KokkosKernels REQUIRED)
endif()

string(TOUPPER ${MINIAPP_BACKEND} backend)
if(Kokkos_VERSION AND (Kokkos_VERSION VERSION_LESS 3.4 OR NOT backend IN_LIST Kokkos_DEVICES))
  message(FATAL_ERROR
    "miniapp needs Kokkos 3.4 or later with the ${MINIAPP_BACKEND} backend, but ${Kokkos_DIR} has "
    "${Kokkos_VERSION} with ${Kokkos_DEVICES}. Name another in CMAKE_PREFIX_PATH, or run scripts/build.")
endif()

# Files that include Kokkos go to nvcc, and all others straight to the host compiler.
if(MINIAPP_BACKEND STREQUAL CUDA AND NOT CMAKE_CXX_COMPILER_ID MATCHES Clang AND COMMAND kokkos_compilation)
  kokkos_compilation(GLOBAL)
endif()
