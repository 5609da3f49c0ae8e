// Single instructions of a GPU, each with a portable equivalent.
#pragma once

#include <cstring>

#include "device/kokkos.hpp"

namespace miniapp::device {

KOKKOS_FORCEINLINE_FUNCTION int popcount(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

// Returns the number of bits that a positive number needs.
KOKKOS_FORCEINLINE_FUNCTION int bit_width(std::uint64_t number) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(number));
#else
  return 64 - __builtin_clzll(number);
#endif
}

// Returns the upper half of the 128-bit product.
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t multiply_high(std::uint64_t a, std::uint64_t b) {
#ifdef MINIAPP_DEVICE_CODE
  return __umul64hi(a, b);
#else
  return static_cast<std::uint64_t>(__uint128_t{a} * b >> 64U);
#endif
}

// Returns whether the condition holds for this thread, and for those of its warp that run together with it. A warp
// that branches on this takes only one of the branches.
KOKKOS_FORCEINLINE_FUNCTION bool in_whole_warp(bool condition) {
#ifdef __CUDA_ARCH__
  return __all_sync(__activemask(), condition) != 0;
#else
  return condition;
#endif
}

// Starts to bring a cache line into a GPU's L1 cache.
KOKKOS_FORCEINLINE_FUNCTION void prefetch_to_l1([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
#endif
}

// Returns a / b to within 2 ulp, for a divisor between 1 and 2^126.
template <class R>
KOKKOS_FORCEINLINE_FUNCTION R fast_quotient(R a, R b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<R, float>) return __fdividef(a, b);
#endif
  return a / b;
}

// Returns its argument, but hides from the compiler how that was computed. When it is short of
// registers, nvcc otherwise repeats the whole computation in every iteration of a loop that uses the value.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T computed_once(T value) {
#ifdef __CUDA_ARCH__
  using Word = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
  Word words[sizeof(T) / sizeof(Word)];
  memcpy(words, &value, sizeof value);
  for (Word& word : words) {
    if constexpr (sizeof(Word) == 4) {
      asm volatile("" : "+r"(word));
    } else {
      asm volatile("" : "+l"(word));
    }
  }
  memcpy(static_cast<void*>(&value), words, sizeof value);
#endif
  return value;
}

}  // namespace miniapp::device
