# Adds the library miniapp_NAME, made of SOURCES and of every source in FOLDERS. It is one translation unit in a unity
# build. USES are the layers below it. SETTINGS come from cmake/flags.cmake. NEEDS are outside libraries, which stay
# private so that no other layer can include them.
function(miniapp_library name)
  cmake_parse_arguments(arg "" "" "FOLDERS;SOURCES;EXCEPT;USES;SETTINGS;NEEDS" ${ARGN})
  foreach(folder IN LISTS arg_FOLDERS)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
    list(APPEND arg_SOURCES ${found})
  endforeach()
  list(REMOVE_ITEM arg_SOURCES ${arg_EXCEPT})
  list(TRANSFORM arg_USES PREPEND miniapp_)
  list(TRANSFORM arg_SETTINGS PREPEND miniapp_)
  add_library(miniapp_${name} STATIC ${arg_SOURCES})
  target_link_libraries(miniapp_${name} PUBLIC miniapp_flags fmt::fmt ${arg_USES}
                        PRIVATE miniapp_warnings ${arg_SETTINGS} ${arg_NEEDS})
endfunction()

miniapp_library(core FOLDERS core SETTINGS light_optimisation NEEDS udunits2)
# The version is passed as numbers, because quotes do not survive Kokkos's compiler launcher.
target_compile_definitions(miniapp_core PRIVATE
  MINIAPP_MAJOR=${PROJECT_VERSION_MAJOR} MINIAPP_MINOR=${PROJECT_VERSION_MINOR} MINIAPP_PATCH=${PROJECT_VERSION_PATCH})

miniapp_library(device FOLDERS device USES core NEEDS Kokkos::kokkos)
add_subdirectory(kernels)
miniapp_library(expression FOLDERS expression USES kernels SETTINGS light_optimisation)
miniapp_library(ops FOLDERS ops USES expression SETTINGS light_optimisation)
add_subdirectory(library)
if(NOT MINIAPP_PROGRAM)
  return()
endif()

set(comm_sources parallel/comm/mpi.cpp parallel/comm/mpi_stub.cpp)
if(MINIAPP_MPI)
  miniapp_library(comm SOURCES parallel/comm/mpi.cpp USES core SETTINGS light_optimisation NEEDS MPI::MPI_CXX)
else()
  miniapp_library(comm SOURCES parallel/comm/mpi_stub.cpp USES core SETTINGS light_optimisation)
endif()
miniapp_library(parallel FOLDERS parallel EXCEPT ${comm_sources} USES comm kernels SETTINGS light_optimisation)

# These sources loop over every element or byte of a file, so they are optimised fully. The rest of io opens files and
# reads their metadata. Each part calls the other.
set(io_loops io/formats/hdf5/chunks.cpp io/formats/hdf5/compression.cpp io/formats/lammps/batch.cpp
  io/formats/lammps/frames.cpp io/formats/table/blocks.cpp io/formats/table/dates.cpp io/formats/table/lines.cpp
  io/formats/table/reader.cpp io/formats/table/rows.cpp io/formats/table/values.cpp io/formats/table/writer.cpp
  io/read/hyperslab.cpp io/read/stored.cpp io/read/variable.cpp io/support/decompression.cpp io/support/values.cpp)
# The C library keeps its base64 functions in libresolv.
set(io_needs hdf5::hdf5_hl hdf5::hdf5 ZLIB::ZLIB PkgConfig::io_libraries pugixml::pugixml nlohmann_json::nlohmann_json
  resolv $<TARGET_NAME_IF_EXISTS:PkgConfig::netcdf> $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
set(io_unused io/formats/raster/absent.cpp)
if(MINIAPP_GDAL)
  configure_file(io/formats/raster/gdal_library.hpp.in generated/io/formats/raster/gdal_library.hpp)
else()
  set(io_unused file gdal georeference reader writer)
  list(TRANSFORM io_unused REPLACE ".+" "io/formats/raster/\\0.cpp")
endif()
miniapp_library(io_loops SOURCES ${io_loops} USES core io SETTINGS native
  NEEDS ${io_needs} $<TARGET_NAME_IF_EXISTS:FastFloat::fast_float>)
target_compile_definitions(miniapp_io_loops PRIVATE $<$<BOOL:${FastFloat_FOUND}>:MINIAPP_FAST_FLOAT>)
miniapp_library(io FOLDERS io EXCEPT ${io_loops} ${io_unused} USES core io_loops SETTINGS light_optimisation
  NEEDS ${io_needs} ${CMAKE_DL_LIBS})
target_include_directories(miniapp_io SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated ${gdal_INCLUDE_DIRS})
target_compile_definitions(miniapp_io PUBLIC $<$<BOOL:${MINIAPP_NETCDF}>:MINIAPP_NETCDF>
  $<$<BOOL:${MINIAPP_GDAL}>:MINIAPP_GDAL>)

miniapp_library(plot FOLDERS plot USES io SETTINGS light_optimisation NEEDS PNG::PNG pugixml::pugixml resolv)
miniapp_library(deck FOLDERS deck USES expression SETTINGS light_optimisation NEEDS yaml-cpp::yaml-cpp)
miniapp_library(stages FOLDERS stages USES deck expression io ops parallel plot SETTINGS least_optimisation)
miniapp_library(pipeline FOLDERS pipeline USES stages SETTINGS light_optimisation NEEDS nlohmann_json::nlohmann_json)
miniapp_library(cli FOLDERS cli EXCEPT cli/main.cpp USES pipeline SETTINGS least_optimisation
  NEEDS CLI11::CLI11 nlohmann_json::nlohmann_json)
target_link_libraries(miniapp_pipeline PUBLIC Threads::Threads)

add_executable(miniapp cli/main.cpp)
target_link_libraries(miniapp PRIVATE miniapp_cli miniapp_warnings miniapp_least_optimisation)
set_target_properties(miniapp PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)  # A cluster's libraries lie anywhere.
