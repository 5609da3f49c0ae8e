# One library for each folder, made of all its sources. USES are the folders below it; NEEDS are outside libraries,
# which stay private so that no other folder can include them.
function(miniapp_folder name)
  cmake_parse_arguments(arg "" "" "USES;NEEDS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(MINIAPP_BACKEND STREQUAL CUDA)
    list(FILTER sources EXCLUDE REGEX "/cpu[a-z_]*\\.cpp$")
  endif()
  list(FILTER sources EXCLUDE REGEX "/parallel/${unused_ranks}\\.cpp$")
  list(TRANSFORM arg_USES PREPEND miniapp_)
  add_library(miniapp_${name} STATIC ${sources})
  target_link_libraries(miniapp_${name} PUBLIC miniapp_flags fmt::fmt ${arg_USES} PRIVATE miniapp_warnings ${arg_NEEDS})
endfunction()

if(NOT TARGET yaml-cpp::yaml-cpp)  # Its name before yaml-cpp 0.8.
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

set(unused_ranks mpi)
if(MINIAPP_MPI)
  set(unused_ranks alone)
endif()

miniapp_folder(core NEEDS udunits2)
miniapp_folder(device USES core NEEDS Kokkos::kokkos)
miniapp_folder(kernels USES device NEEDS Kokkos::kokkos Kokkos::kokkoskernels miniapp_fft)
target_include_directories(miniapp_kernels SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
miniapp_folder(parallel USES kernels NEEDS $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
miniapp_folder(expression USES kernels)
miniapp_folder(io USES core NEEDS hdf5::hdf5_hl hdf5::hdf5 ZLIB::ZLIB PkgConfig::io_libraries pugixml::pugixml
  FastFloat::fast_float $<TARGET_NAME_IF_EXISTS:PkgConfig::netcdf> $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
target_compile_definitions(miniapp_io PUBLIC $<$<BOOL:${MINIAPP_NETCDF}>:MINIAPP_NETCDF>)
miniapp_folder(plot USES io NEEDS PNG::PNG pugixml::pugixml resolv)  # The C library keeps base64 in resolv.
miniapp_folder(deck USES core NEEDS yaml-cpp::yaml-cpp)
miniapp_folder(stages USES deck expression io parallel plot)
miniapp_folder(pipeline USES stages NEEDS nlohmann_json::nlohmann_json Threads::Threads)

add_executable(miniapp main.cpp)
target_link_libraries(miniapp PRIVATE miniapp_pipeline miniapp_warnings CLI11::CLI11)

# Weighted sums gain speed and accuracy from fused multiply-add.
file(GLOB weighted_sums kernels/stencil/*.cpp kernels/covariance/*.cpp)
set_source_files_properties(${weighted_sums} PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

# This file's vectors are explicit, and GCC 12 crashes looking for more when it tunes for an AMD processor with AVX-512.
set_property(SOURCE kernels/covariance/cpu.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # Its loops over a window of known size are longer than GCC would unroll.
  set_property(SOURCE kernels/covariance/cpu.cpp APPEND PROPERTY COMPILE_OPTIONS --param=max-completely-peeled-insns=2000)
endif()

# An expression's slots hold one type after another, and its results must be the same in every interpreter.
file(GLOB interpreters kernels/expression/*.cpp)
set_property(SOURCE ${interpreters} PROPERTY COMPILE_OPTIONS -fno-strict-aliasing)
# In these a fused share could fall below 0.
set(clouds kernels/bin/clouds.cpp kernels/bin/gpu_clouds.cpp kernels/cloud/rows.cpp kernels/sample/gpu.cpp
           kernels/sample/sample.cpp)
if(MINIAPP_BACKEND STREQUAL CUDA AND NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  set_property(SOURCE ${interpreters} ${clouds} APPEND PROPERTY COMPILE_OPTIONS --fmad=false)
endif()

# These give the same bits in every variant. Where GCC 12 packs a complex product into one vector, it fuses multiply
# and add even when told not to.
file(GLOB matrices kernels/matrix/*.cpp)
set_property(SOURCE ${interpreters} ${matrices} APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)

# As numbers, because quotes do not survive Kokkos's compiler launcher.
set_property(SOURCE core/version.cpp PROPERTY COMPILE_DEFINITIONS
  MINIAPP_MAJOR=${PROJECT_VERSION_MAJOR} MINIAPP_MINOR=${PROJECT_VERSION_MINOR} MINIAPP_PATCH=${PROJECT_VERSION_PATCH})
