find_package(GTest REQUIRED CONFIG)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB kokkos_sources CONFIGURE_DEPENDS device/*.cpp)
list(REMOVE_ITEM sources ${kokkos_sources})
list(FILTER sources EXCLUDE REGEX "/tests/fuzz/")
if(NOT MINIAPP_MPI)
  list(FILTER sources EXCLUDE REGEX "/(ranks_test|random_deck).cpp$")
endif()

# Apart from the rest, so that only these go through nvcc.
add_library(miniapp_device_tests OBJECT ${kokkos_sources})
target_link_libraries(miniapp_device_tests PRIVATE miniapp_kernels Kokkos::kokkos GTest::gtest)

add_executable(miniapp_tests ${sources} $<TARGET_OBJECTS:miniapp_device_tests>)
target_include_directories(miniapp_tests PRIVATE .)
target_link_libraries(miniapp_tests PRIVATE miniapp_pipeline GTest::gmock hdf5::hdf5_hl hdf5::hdf5 ZLIB::ZLIB
                      nlohmann_json::nlohmann_json PkgConfig::io_libraries PNG::PNG pugixml::pugixml
                      $<TARGET_NAME_IF_EXISTS:PkgConfig::netcdf>)
# They take far longer to compile than to run.
target_compile_options(miniapp_tests PRIVATE -O1)
add_dependencies(miniapp_tests miniapp)

# scripts/fuzz links this with libFuzzer. Here it is only compiled, so that it keeps up with the source.
add_library(miniapp_fuzz_target OBJECT fuzz/fuzz.cpp)
target_link_libraries(miniapp_fuzz_target PRIVATE miniapp_flags fmt::fmt)

# The tests find inputs/ from their working directory, and the program beside themselves.
include(GoogleTest)
gtest_discover_tests(miniapp_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
