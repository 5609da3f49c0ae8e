// How the examples look at their results.
#pragma once

#include <Kokkos_Core.hpp>
#include <cmath>
#include <cstdio>

template <class View>
auto on_host(const View& view) {
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
}

// Prints a value, and returns whether it is as expected.
inline bool check(const char* what, double got, double expected, double tolerance = 0) {
  const bool is_right = std::abs(got - expected) <= tolerance;
  std::printf("%-52s %14.9g%s\n", what, got, is_right ? "" : "  WRONG");
  return is_right;
}
