# Adds an object library of tests, which is one translation unit in a unity build.
function(miniapp_test_objects name)
  add_library(miniapp_${name}_tests OBJECT ${ARGN})
  target_link_libraries(miniapp_${name}_tests PRIVATE miniapp_test_settings)
  target_sources(miniapp_tests PRIVATE $<TARGET_OBJECTS:miniapp_${name}_tests>)
endfunction()

add_library(miniapp_test_settings INTERFACE)
target_include_directories(miniapp_test_settings INTERFACE .)
target_link_libraries(miniapp_test_settings INTERFACE miniapp_cli GTest::gmock
  hdf5::hdf5_hl hdf5::hdf5 ZLIB::ZLIB nlohmann_json::nlohmann_json PkgConfig::io_libraries PNG::PNG pugixml::pugixml
  $<TARGET_NAME_IF_EXISTS:PkgConfig::netcdf>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(device|fuzz|library|parallel)/")
add_executable(miniapp_tests ${sources})
target_link_libraries(miniapp_tests PRIVATE miniapp_test_settings miniapp_least_optimisation)
set_target_properties(miniapp_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 24)
add_dependencies(miniapp_tests miniapp)

# Only these tests include Kokkos, so only they go through nvcc.
file(GLOB sources CONFIGURE_DEPENDS device/*.cpp)
miniapp_test_objects(device ${sources})
target_link_libraries(miniapp_device_tests PRIVATE Kokkos::kokkos)
file(GLOB sources CONFIGURE_DEPENDS library/*_test.cpp)
miniapp_test_objects(library ${sources})
target_link_libraries(miniapp_library_tests PRIVATE miniapp::miniapp
  $<$<NOT:$<BOOL:${MINIAPP_GPU}>>:miniapp_least_optimisation>)
target_link_libraries(miniapp_tests PRIVATE miniapp_library_objects)

# Here the examples are only listed, which gives clang-tidy their flags.
file(GLOB sources CONFIGURE_DEPENDS ../examples/*.cpp)
add_library(miniapp_examples OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(miniapp_examples PRIVATE miniapp::miniapp miniapp_warnings)
set_target_properties(miniapp_examples PROPERTIES UNITY_BUILD OFF)

# scripts/bench --calls runs this program.
add_executable(miniapp_calls EXCLUDE_FROM_ALL ../scripts/benchmarks/calls.cpp)
target_link_libraries(miniapp_calls PRIVATE miniapp::miniapp miniapp_warnings)

if(MINIAPP_MPI)
  file(GLOB sources CONFIGURE_DEPENDS parallel/*.cpp)
  miniapp_test_objects(parallel ${sources})
  target_link_libraries(miniapp_parallel_tests PRIVATE miniapp_least_optimisation)
endif()

# scripts/fuzz links this with libFuzzer. Here it is only compiled, so that it keeps up with the source.
add_library(miniapp_fuzz_target OBJECT fuzz/fuzz.cpp)
target_link_libraries(miniapp_fuzz_target PRIVATE miniapp_flags miniapp_least_optimisation fmt::fmt)

# The tests find inputs/ and docs/ from their working directory, and the program beside themselves.
include(GoogleTest)
gtest_discover_tests(miniapp_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# The examples are built and run as a user would, against an installed copy of the library.
add_test(NAME Library.TheExamplesRunAgainstTheInstalledPackage COMMAND ${CMAKE_COMMAND}
  -DSOURCE=${PROJECT_SOURCE_DIR} -DBINARY=${PROJECT_BINARY_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/library/installed.cmake)

if(MINIAPP_PYTHON_MODULE)
  add_test(NAME Python.TheModulePassesItsTests
    COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider ${PROJECT_SOURCE_DIR}/python/tests)
  set_tests_properties(Python.TheModulePassesItsTests PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
