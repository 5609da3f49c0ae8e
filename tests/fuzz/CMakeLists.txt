# A project of its own for scripts/fuzz, since libFuzzer needs Clang and the parsers need no Kokkos.
cmake_minimum_required(VERSION 3.21)
project(miniapp_fuzz CXX)

find_package(fmt REQUIRED)
find_package(FastFloat REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(io REQUIRED IMPORTED_TARGET libutf8proc libdeflate libzstd blosc)
find_library(udunits udunits2 REQUIRED)

set(src ${PROJECT_SOURCE_DIR}/../../src)
file(GLOB sources CONFIGURE_DEPENDS ${src}/core/*.cpp ${src}/expression/*.cpp ${src}/io/support/*.cpp
  ${src}/io/formats/binary/*.cpp ${src}/io/formats/table/*.cpp ${src}/io/formats/lammps/*.cpp
  ${src}/io/formats/zarr/*.cpp ${src}/io/formats/raster/headers.cpp)
list(FILTER sources EXCLUDE REGEX "/(version|fusion|writer)\\.cpp$")
foreach(name conventions coordinates geography hyperslab stored target_cells variable)
  list(APPEND sources ${src}/io/read/${name}.cpp)
endforeach()

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_executable(fuzz fuzz.cpp ${sources})
target_include_directories(fuzz PRIVATE ${src})
target_compile_features(fuzz PRIVATE cxx_std_17)
target_compile_definitions(fuzz PRIVATE _GLIBCXX_ASSERTIONS MINIAPP_FAST_FLOAT)
target_compile_options(fuzz PRIVATE -O1 -gline-tables-only ${sanitizers})
target_link_options(fuzz PRIVATE ${sanitizers})
target_link_libraries(fuzz PRIVATE fmt::fmt FastFloat::fast_float ZLIB::ZLIB PkgConfig::io ${udunits} resolv)
