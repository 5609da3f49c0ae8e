// The position in memory of a cell of a window, or the part of it that some of the axes contribute.
#pragma once

#include "device/kokkos.hpp"

namespace miniapp::kernels {

// A cell beyond a constant boundary has the position of some real cell, so that a GPU can load it like any other. The
// two lowest bits mark it, and one addition joins two parts.
class Location {
 public:
  Location() = default;
  KOKKOS_FORCEINLINE_FUNCTION Location(Index position, bool is_fill) : bits_(4 * position + (is_fill ? 1 : 0)) {}

  KOKKOS_FORCEINLINE_FUNCTION Index position() const { return bits_ >> 2; }
  KOKKOS_FORCEINLINE_FUNCTION bool is_fill() const { return (bits_ & 3) != 0; }

  KOKKOS_FORCEINLINE_FUNCTION Location operator+(Location other) const {
    other.bits_ += bits_;
    return other;
  }

 private:
  Index bits_;
};

}  // namespace miniapp::kernels
