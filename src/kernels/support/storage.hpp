// Access from a kernel to the buffer of an array whose dtype is known only at run time.
#pragma once

#include "kernels/support/scalar.hpp"

#ifndef MINIAPP_GPU
#include "kernels/support/simd.hpp"
#endif

namespace miniapp::kernels {

// Ranks the kinds of number: 0 for integers and bool, 1 for floats, and 2 for complex numbers.
template <class T>
inline constexpr int kind_of = is_complex_v<T>               ? 2
                               : std::is_floating_point_v<T> ? 1
                                                             : 0;

// For CPU kernels. Converts contiguous elements. Widening floats is common enough to have a loop of whole packs.
template <class To, class From>
KOKKOS_INLINE_FUNCTION void convert_run(const From* from, Index count, To* __restrict to) {
  Index i = 0;
#ifndef MINIAPP_GPU
  if constexpr (std::is_same_v<From, float> && std::is_same_v<To, double>) {
    for (; i + pack_width<double> <= count; i += pack_width<double>)
      store_pack<double>(load_pack<double>(from + i), to + i);
  }
#endif
  for (; i < count; ++i) to[i] = convert<To>(from[i]);
}

// A type-erased buffer. Through it, one kernel that computes in a wide type serves every dtype. A position counts
// elements from the start of the buffer.
class Storage {
 public:
  Storage() = default;

  explicit Storage(const Array& array)
      : data_(array.buffer->memory.get()),
        capacity_(array.buffer->size_bytes / size_bytes(array.dtype)),
        origin_(array.offset),
        dtype_(array.dtype) {}

  // Returns false if the Storage is default-constructed or its buffer is empty.
  KOKKOS_FORCEINLINE_FUNCTION bool exists() const { return capacity_ > 0; }
  KOKKOS_FORCEINLINE_FUNCTION DType dtype() const { return dtype_; }
  // The position of the array's first element.
  KOKKOS_FORCEINLINE_FUNCTION Index origin() const { return origin_; }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION View<T*> elements() const {
    return device::vector_at(static_cast<T*>(data_), capacity_);
  }

  // Calls `use` with a read-only typed View of the buffer. The kind of the dtype must be at most that of T.
  template <class T = Complex128, class Use>
  KOKKOS_FORCEINLINE_FUNCTION void with_elements(const Use& use) const {
    with_kinds<0, kind_of<T>>([&](auto zero) { use(elements<const decltype(zero)>()); });
  }

  // Calls `use` with a writable typed View of the buffer. The kind of the dtype must be that of T.
  template <class T, class Use>
  KOKKOS_FORCEINLINE_FUNCTION void with_writable_elements(const Use& use) const {
    with_kinds<kind_of<T>, kind_of<T>>([&](auto zero) { use(elements<decltype(zero)>()); });
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T load(Index position) const {
    T value{};
    with_elements<T>([&](auto stored) { value = convert<T>(stored(position)); });
    return value;
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void store(Index position, T value) const {
    with_writable_elements<T>([&](auto stored) { stored(position) = convert<ElementOf<decltype(stored)>>(value); });
  }

  // For CPU kernels. Returns `count` elements that lie `step` apart as a contiguous block of T. The result points into
  // the array where possible, and otherwise the elements are copied to `buffer`.
  template <class T>
  const T* load_run(Index position, Index step, Index count, T* __restrict buffer) const {
    const T* block = buffer;
    with_elements<T>([&](auto stored) {
      if (step != 1) {
        for (Index i = 0; i < count; ++i) buffer[i] = convert<T>(stored(position + i * step));
      } else if constexpr (std::is_same_v<T, ElementOf<decltype(stored)>>) {
        block = &stored(position);
      } else {
        convert_run(stored.data() + position, count, buffer);
      }
    });
    return block;
  }

  template <class T>
  void store_run(Index position, Index step, Index count, const T* __restrict values) const {
    with_writable_elements<T>([&](auto stored) {
      if (step == 1) return convert_run(values, count, stored.data() + position);
      for (Index i = 0; i < count; ++i) stored(position + i * step) = convert<ElementOf<decltype(stored)>>(values[i]);
    });
  }

 private:
  template <class AnyView>
  using ElementOf = typename AnyView::non_const_value_type;

  template <int Lowest, int Highest, class Use>
  KOKKOS_FORCEINLINE_FUNCTION void with_kinds(const Use& use) const {
    const auto use_if_in_range = [&](auto zero) {
      if constexpr (Lowest <= kind_of<decltype(zero)> && kind_of<decltype(zero)> <= Highest) use(zero);
    };
    switch (dtype_) {
      case DType::boolean: return use_if_in_range(Bool{});
      case DType::int32: return use_if_in_range(std::int32_t{});
      case DType::int64: return use_if_in_range(std::int64_t{});
      case DType::float32: return use_if_in_range(float{});
      case DType::float64: return use_if_in_range(double{});
      case DType::complex64: return use_if_in_range(Complex64{});
      case DType::complex128: return use_if_in_range(Complex128{});
    }
  }

  void* data_ = nullptr;
  Index capacity_ = 0;
  Index origin_ = 0;
  DType dtype_ = DType::float64;
};

}  // namespace miniapp::kernels
