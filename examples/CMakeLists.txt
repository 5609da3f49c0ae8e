# Examples of the C++ library. Each checks its own answers, and exits with 1 if one is wrong.
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
#   ctest --test-dir build/examples
cmake_minimum_required(VERSION 3.21)
project(miniapp_examples LANGUAGES CXX)

if(NOT TARGET miniapp::miniapp)
  find_package(miniapp REQUIRED)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)  # nvcc takes no GNU dialect.

enable_testing()
foreach(name in_situ mistakes tour)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE miniapp::miniapp)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
