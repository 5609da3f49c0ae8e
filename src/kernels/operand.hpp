// An array of any dtype and strides, as a kernel reads it: by flat C-order position.
#pragma once

#include <algorithm>

#include "device/loop.hpp"
#include "kernels/scalar.hpp"

namespace miniapp::kernels {

// Sliced, reversed and broadcast arrays are read in place. Axes that run on in memory are merged, so that
// most operands have one axis and cost no division.
class Operand {
 public:
  Operand() = default;

  explicit Operand(const Array& array)
      : data_(array.buffer->memory.get()),
        capacity_(array.buffer->size_bytes / size_bytes(array.dtype)),
        origin_(array.offset),
        dtype_(array.dtype) {
    int merged = 0;
    for (std::size_t a = array.rank(); a-- > 0;) {
      if (array.shape[a] == 1) continue;
      if (merged > 0 && array.strides[a] == strides_[merged - 1] * extents_[merged - 1]) {
        extents_[merged - 1] *= array.shape[a];
      } else {
        extents_[merged] = array.shape[a];
        strides_[merged++] = array.strides[a];
      }
    }
    rank_ = std::max(merged, 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION DType dtype() const { return dtype_; }
  KOKKOS_FORCEINLINE_FUNCTION Index origin() const { return origin_; }
  KOKKOS_FORCEINLINE_FUNCTION Index stride() const { return strides_[0]; }  // Along the last axis.
  KOKKOS_FORCEINLINE_FUNCTION bool is_evenly_spaced() const { return rank_ == 1; }
  bool is_contiguous() const { return is_evenly_spaced() && stride() == 1; }

  // The whole buffer, which position() indexes.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION View<T*> elements() const {
    return device::vector_at(static_cast<T*>(data_), capacity_);
  }

  KOKKOS_FORCEINLINE_FUNCTION Index position(Index flat) const {
    return rank_ == 1 ? origin_ + flat * strides_[0] : unravelled_position(flat);
  }

  // Element `flat`, converted to T.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T read(Index flat) const {
    const Index at = position(flat);
    T value{};
    with_elements([&](auto stored) { value = convert<T>(stored(at)); });
    return value;
  }

  // Calls use(elements<const T>()) with the T of this dtype.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void with_elements(const Use& use) const {
    switch (dtype_) {
      case DType::boolean: return use(elements<const Bool>());
      case DType::int32: return use(elements<const std::int32_t>());
      case DType::int64: return use(elements<const std::int64_t>());
      case DType::float32: return use(elements<const float>());
      case DType::float64: return use(elements<const double>());
      case DType::complex64: return use(elements<const Complex64>());
      case DType::complex128: return use(elements<const Complex128>());
    }
  }

  // The positions of a GPU thread's elements. Lanes past `last` repeat that element.
  template <int Count>
  KOKKOS_FORCEINLINE_FUNCTION void positions(device::Lanes<Count> lanes, Index last, Index (&at)[Count]) const {
    if (rank_ == 1 && lanes[Count - 1] <= last) {
      const Index first = origin_ + lanes.first * strides_[0];
      const Index step = device::Lanes<Count>::warp * strides_[0];
      MINIAPP_UNROLL
      for (int lane = 0; lane < Count; ++lane) at[lane] = first + lane * step;
    } else {
      MINIAPP_UNROLL
      for (int lane = 0; lane < Count; ++lane) at[lane] = unravelled_position(lesser(lanes[lane], last));
    }
  }

  // For the CPU: calls run(done, position, stride, n) for each evenly spaced run in [first, first + count).
  template <class Run>
  void for_each_run(Index first, Index count, const Run& run) const {
    for (Index done = 0; done < count;) {
      const Index n = rank_ == 1 ? count : std::min(count - done, extents_[0] - (first + done) % extents_[0]);
      run(done, position(first + done), strides_[0], n);
      done += n;
    }
  }

  // For the CPU: the elements [first, first + count) of `stored`, this operand's buffer, as a block of T.
  // The block is the array itself where possible, and otherwise `spare`.
  template <class T, class Stored>
  const T* block(const View<const Stored*>& stored, Index first, Index count, T* __restrict spare) const {
    if (is_contiguous()) prefetch(stored, origin_ + first, count);
    if constexpr (std::is_same_v<T, Stored>) {
      if (is_contiguous()) return &stored(origin_ + first);
    }
    for_each_run(first, count, [&](Index done, Index at, Index stride, Index n) {
      for (Index i = 0; i < n; ++i) spare[done + i] = convert<T>(stored(at + i * stride));
    });
    return spare;
  }

  // Asks for a later block, so that memory stays busy while this one is worked on.
  template <class Stored>
  static void prefetch(const View<Stored*>& stored, Index at, Index count) {
    constexpr Index ahead = 2048 / sizeof(Stored);
    if (at + ahead + count > device::extent(stored, 0)) return;
    for (Index i = 0; i < count; i += 64 / Index{sizeof(Stored)}) __builtin_prefetch(&stored(at + ahead + i));
  }

 private:
  MINIAPP_OUT_OF_LINE Index unravelled_position(Index flat) const {
    Index at = origin_;
    for (int a = 0; a < rank_ - 1; ++a) {
      const Index rest = flat / extents_[a];
      at += (flat - rest * extents_[a]) * strides_[a];
      flat = rest;
    }
    return at + flat * strides_[rank_ - 1];
  }

  void* data_ = nullptr;
  Index capacity_ = 0;
  Index origin_ = 0;
  int rank_ = 1;
  DType dtype_ = DType::float64;
  Index strides_[max_rank] = {};  // Last axis first.
  Index extents_[max_rank] = {};
};

}  // namespace miniapp::kernels
