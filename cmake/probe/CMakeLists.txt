# Configures only if a usable Kokkos is at hand. scripts/build asks this before it builds one.
cmake_minimum_required(VERSION 3.21)
project(probe LANGUAGES CXX)
include(../kokkos.cmake)
