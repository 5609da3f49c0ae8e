#include "io/support/values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "core/error.hpp"

namespace miniapp::io {
namespace {

// Elements are loaded and stored with memcpy, because the memory may have any alignment.
template <class T>
T load_unaligned(const void* array, Index i) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(array) + i * Index{sizeof(T)}, sizeof(T));
  return value;
}

template <class T>
void store_unaligned(T value, void* array, Index i) {
  std::memcpy(static_cast<std::byte*>(array) + i * Index{sizeof(T)}, &value, sizeof(T));
}

double rounded_to(double value, DType dtype) { return is_single(dtype) ? static_cast<float>(value) : value; }

template <class T>
bool contains(const std::vector<T>& values, T value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

float to_float(double value) {
  const auto result = static_cast<float>(value);
  if (std::isinf(result) && std::isfinite(value))
    throw data_error("single precision cannot hold {}; choose dtype float64", value);
  return result;
}

// This loop vectorises. It returns false if an integer may have been rounded.
template <class To>
bool cast_small_integers(const void* from, void* to, Index count) {
  std::uint32_t all_bits = 0;
  for (Index i = 0; i < count; ++i) {
    const auto value = load_unaligned<std::int32_t>(from, i);
    all_bits |= static_cast<std::uint32_t>(value < 0 ? ~value : value);
    store_unaligned(static_cast<To>(value), to, i);
  }
  return sizeof(To) == 8 || all_bits < 1U << 24U;
}

void cast_elements(const void* from, DType from_dtype, void* to, DType to_dtype, Index count) {
  if (from_dtype == DType::int32 && ((to_dtype == DType::float32 && cast_small_integers<float>(from, to, count)) ||
                                     (to_dtype == DType::float64 && cast_small_integers<double>(from, to, count)))) {
    return;
  }
  if (from_dtype == to_dtype && count > 0) {
    std::memmove(to, from, to_size(count * size_bytes(to_dtype)));
  } else if (is_inexact(from_dtype)) {
    for (Index i = 0; i < count; ++i) store_number(load_number(from, from_dtype, i), to_dtype, to, i);
  } else {
    for (Index i = 0; i < count; ++i) store_integer(load_integer(from, from_dtype, i), to_dtype, to, i);
  }
}

// Unpacks real numbers in the precision of Work. Each loop runs over a block that stays in the cache, and vectorises.
template <class From, class Work>
void unpack(const void* from, const Decoding& decoding, std::byte* to, DType to_dtype, Index count) {
  constexpr bool is_integral = std::is_integral_v<From>;
  using Stored = std::conditional_t<is_integral, Index, From>;
  using Limit = std::conditional_t<is_integral, Index, double>;
  const auto& mask = std::get<const Mask<Limit>&>(std::tie(decoding.integers, decoding.floats));
  const auto valid_min = static_cast<Stored>(mask.valid_min);
  const auto valid_max = static_cast<Stored>(mask.valid_max);
  const auto scale = static_cast<Work>(decoding.scale);
  const auto offset = static_cast<Work>(decoding.offset);
  constexpr auto missing = static_cast<Work>(not_a_number);
  constexpr Index block = 512;
  std::array<Stored, block> stored;
  std::array<Work, block> values;
  for (Index first = 0; first < count; first += block) {
    const std::size_t n = to_size(std::min(block, count - first));
    for (std::size_t i = 0; i < n; ++i) stored[i] = load_unaligned<From>(from, first + static_cast<Index>(i));
    if constexpr (is_integral) {
      for (std::size_t i = 0; decoding.period != 0 && i < n; ++i) stored[i] = decoding.with_signedness(stored[i]);
    }
    for (std::size_t i = 0; i < n; ++i) values[i] = static_cast<Work>(stored[i]) * scale;
    for (std::size_t i = 0; offset != 0 && i < n; ++i) values[i] += offset;
    if (valid_min != Mask<Stored>::lowest || valid_max != Mask<Stored>::highest) {
      for (std::size_t i = 0; i < n; ++i)
        values[i] = stored[i] < valid_min || stored[i] > valid_max ? missing : values[i];
    }
    for (const auto wide_fill : mask.missing_values) {
      const auto fill = static_cast<Stored>(wide_fill);
      for (std::size_t i = 0; i < n; ++i) values[i] = stored[i] == fill ? missing : values[i];
    }
    cast_elements(values.data(), decoding.dtype, to + first * size_bytes(to_dtype), to_dtype, static_cast<Index>(n));
  }
}

// Masks integers that are not packed. They do not pass through floating point, which could round them.
void mask_integers(const void* from, DType from_dtype, const Decoding& decoding, void* to, DType to_dtype,
                   Index count) {
  const Mask<Index>& mask = decoding.integers;
  for (Index i = 0; i < count; ++i) {
    const Index value = decoding.with_signedness(load_integer(from, from_dtype, i));
    if (value >= mask.valid_min && value <= mask.valid_max && !contains(mask.missing_values, value)) {
      store_integer(value, to_dtype, to, i);
    } else if (is_inexact(to_dtype)) {
      store_number(not_a_number, to_dtype, to, i);
    } else {
      throw data_error(
          "{} stands for a missing value, which dtype {} cannot hold; choose a float dtype, or keep such numbers with "
          "decode: false",
          value, name_of(to_dtype));
    }
  }
}

}  // namespace

Index load_integer(const void* array, DType dtype, Index i) {
  if (dtype == DType::boolean) return load_unaligned<std::uint8_t>(array, i);
  return dtype == DType::int32 ? load_unaligned<std::int32_t>(array, i) : load_unaligned<Index>(array, i);
}

std::complex<double> load_number(const void* array, DType dtype, Index i) {
  switch (dtype) {
    case DType::float32: return load_unaligned<float>(array, i);
    case DType::complex64: return load_unaligned<std::complex<float>>(array, i);
    case DType::complex128: return load_unaligned<std::complex<double>>(array, i);
    case DType::float64: return load_unaligned<double>(array, i);
    default: return static_cast<double>(load_integer(array, dtype, i));
  }
}

void store_integer(Index value, DType dtype, void* array, Index i) {
  bool exact = true;
  if (dtype == DType::boolean) {
    exact = value == 0 || value == 1;
    store_unaligned(static_cast<std::uint8_t>(value), array, i);
  } else if (dtype == DType::int32) {
    exact = static_cast<std::int32_t>(value) == value;
    store_unaligned(static_cast<std::int32_t>(value), array, i);
  } else if (dtype == DType::int64) {
    store_unaligned(value, array, i);
  } else {
    const double number = rounded_to(static_cast<double>(value), dtype);
    exact = number < 0x1p63 && static_cast<Index>(number) == value;
    store_number(number, dtype, array, i);
  }
  if (!exact)
    throw data_error("dtype {} would change the integer {}; choose a wider dtype, such as int64", name_of(dtype),
                     value);
}

void store_number(std::complex<double> value, DType dtype, void* array, Index i) {
  switch (dtype) {
    case DType::float32: return store_unaligned(to_float(value.real()), array, i);
    case DType::float64: return store_unaligned(value.real(), array, i);
    case DType::complex64:
      return store_unaligned(std::complex(to_float(value.real()), to_float(value.imag())), array, i);
    case DType::complex128: return store_unaligned(value, array, i);
    default:
      if (!(std::abs(value.real()) < 0x1p63)) {
        throw data_error("dtype {} cannot hold {}; choose a float dtype", name_of(dtype), value.real());
      }
      store_integer(static_cast<Index>(dtype == DType::boolean && value != 0.0 ? 1 : value.real()), dtype, array, i);
  }
}

void convert(const void* from, DType from_dtype, const Decoding* decoding, void* to, DType to_dtype, Index count) {
  if (decoding == nullptr) return cast_elements(from, from_dtype, to, to_dtype, count);
  if (is_complex(from_dtype)) {
    for (Index i = 0; i < count; ++i) {
      const std::complex<double> value = load_number(from, from_dtype, i);
      const bool is_missing = contains(decoding->complex_missing_values, value);
      store_number(is_missing ? std::complex(not_a_number, not_a_number) : value * decoding->scale + decoding->offset,
                   to_dtype, to, i);
    }
    return;
  }
  // An int32 that is decoded into floats can take the vectorised path below, which has no check for rounding.
  const bool may_round = from_dtype != DType::int32 || to_dtype != decoding->dtype || !is_inexact(to_dtype);
  if (is_integer(from_dtype) && !decoding->is_scaled() && may_round)
    return mask_integers(from, from_dtype, *decoding, to, to_dtype, count);
  const bool single = is_single(decoding->dtype);
  auto* run = unpack<double, double>;
  if (from_dtype == DType::boolean) run = unpack<std::uint8_t, double>;
  if (from_dtype == DType::int32) run = single ? unpack<std::int32_t, float> : unpack<std::int32_t, double>;
  if (from_dtype == DType::int64) run = unpack<Index, double>;
  if (from_dtype == DType::float32) run = single ? unpack<float, float> : unpack<float, double>;
  run(from, *decoding, static_cast<std::byte*>(to), to_dtype, count);
}

void check_fits_int64(const void* values, Index count, const Decoding* decoding) {
  for (Index i = 0; i < count; ++i) {
    const auto value = load_unaligned<Index>(values, i);
    if (value >= 0 || (decoding != nullptr && contains(decoding->integers.missing_values, value))) continue;
    throw data_error("it holds {}, and the largest integer is 2^63 - 1", static_cast<std::uint64_t>(value));
  }
}

}  // namespace miniapp::io
