// Neighbouring threads of a GPU that share one item of a loop. Unlike a team they need no scratch memory, which Kokkos
// takes out of the first-level cache. On the host a crew is one thread.
#pragma once

#include "device/loop.hpp"

namespace miniapp::device {

// For items of `Parts` parts, at most 4.
template <int Parts>
class Crew {
 public:
  static constexpr int size = !is_gpu ? 1 : Parts == 3 ? 4 : Parts;

  KOKKOS_FORCEINLINE_FUNCTION explicit Crew(Index thread) : thread_(static_cast<std::uint64_t>(thread)) {}

  static Index threads_for(Index items) { return ceil_div(items * size, 32) * 32; }  // Whole warps take part in a sum.

  // May lie past the last.
  KOKKOS_FORCEINLINE_FUNCTION Index item() const { return static_cast<Index>(thread_ / size); }
  KOKKOS_FORCEINLINE_FUNCTION bool leads() const { return thread_ % size == 0; }

  // Calls use(part) for this thread's parts.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_part(const Use& use) const {
    for (auto part = static_cast<int>(thread_ % size); part < Parts; part += size) use(part);
  }

  // Only the leader gets the whole of it.
  KOKKOS_FORCEINLINE_FUNCTION static double sum(double own) {
#ifdef __CUDA_ARCH__
    for (int apart = 1; apart < size; apart *= 2) own += Kokkos::shfl_down(own, apart, size);
#endif
    return own;
  }

 private:
  std::uint64_t thread_;
};

}  // namespace miniapp::device
