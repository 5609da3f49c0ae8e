# A user's project. It finds the installed library, or with -DMINIAPP_SOURCE=FOLDER builds it as a subdirectory.
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES CXX)
enable_testing()
if(MINIAPP_SOURCE)
  add_subdirectory(${MINIAPP_SOURCE} miniapp)
else()
  find_package(miniapp REQUIRED)
endif()
add_subdirectory(../../../examples examples)

configure_file(refused.cpp.in refused.cpp COPYONLY)
add_library(refused OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/refused.cpp)
target_link_libraries(refused PRIVATE miniapp::miniapp)
