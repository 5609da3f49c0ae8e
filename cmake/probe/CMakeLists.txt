# Configures only if every library is at hand, or with -DONLY_KOKKOS=ON if a usable Kokkos is. scripts/setup asks this.
cmake_minimum_required(VERSION 3.21)
include(../options.cmake)
project(probe LANGUAGES C CXX)
if(ONLY_KOKKOS)
  include(../kokkos.cmake)
else()
  include(../dependencies.cmake)
endif()
