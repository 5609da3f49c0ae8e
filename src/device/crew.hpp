// Neighbouring threads of a GPU that work through their items together. Unlike a team they need no scratch memory,
// which Kokkos takes out of the first-level cache. On the host a crew is one thread.
#pragma once

#include "device/loop.hpp"

namespace miniapp::device {

// For items of `Parts` parts, at most 4. Every thread of a warp must take part in share() and sum_of_own().
template <int Parts>
class Crew {
 public:
  static constexpr int size = team_size(Parts + (Parts == 3 ? 1 : 0));

  KOKKOS_FORCEINLINE_FUNCTION explicit Crew(Index thread) : member_(static_cast<int>(thread & (size - 1))) {}

  static Index threads_for(Index items) { return ceil_div(items, 32) * 32; }

  KOKKOS_FORCEINLINE_FUNCTION int member() const { return member_; }

  // Calls use(part) for this thread's parts.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_part(const Use& use) const {
    MINIAPP_UNROLL
    for (int first = 0; first < Parts; first += size) {
      if (Parts % size == 0 || first + member_ < Parts) use(first + member_);
    }
  }

  // The `own` of one member.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION static T share(T own, [[maybe_unused]] int member) {
#ifdef __CUDA_ARCH__
    if (size > 1) return Kokkos::shfl(own, member, int{size});
#endif
    return own;
  }

  // Each thread has a part for every member. This adds up those for its own.
  KOKKOS_FORCEINLINE_FUNCTION double sum_of_own(double (&parts)[std::size_t{size}]) const {
    MINIAPP_UNROLL
    for (int apart = size / 2; apart > 0; apart /= 2) {
      const bool is_upper = (member_ & apart) != 0;
      MINIAPP_UNROLL
      for (int m = 0; m < apart; ++m) {
        const double received = share(is_upper ? parts[m] : parts[m + apart], member_ ^ apart);
        parts[m] = (is_upper ? parts[m + apart] : parts[m]) + received;
      }
    }
    return parts[0];
  }

 private:
  int member_;
};

}  // namespace miniapp::device
