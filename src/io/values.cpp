#include "io/values.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/error.hpp"

namespace miniapp::io {
namespace {

// By memcpy, since the memory may be bytes of any alignment.
template <class T>
T get(const void* array, Index i) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(array) + i * Index{sizeof(T)}, sizeof(T));
  return value;
}

template <class T>
void put(T value, void* array, Index i) {
  std::memcpy(static_cast<std::byte*>(array) + i * Index{sizeof(T)}, &value, sizeof(T));
}

double rounded(double value, DType dtype) { return is_single(dtype) ? static_cast<float>(value) : value; }

template <class T>
bool contains(const std::vector<T>& values, T value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

double unpack(double value, bool missing, const Decoding& decoding) {
  if (missing) return std::numeric_limits<double>::quiet_NaN();
  value = rounded(rounded(value, decoding.dtype) * decoding.scale, decoding.dtype);
  return decoding.offset == 0 ? value : rounded(value + decoding.offset, decoding.dtype);
}

}  // namespace

Index load_integer(const void* array, DType dtype, Index i) {
  if (dtype == DType::boolean) return get<std::uint8_t>(array, i);
  return dtype == DType::int32 ? get<std::int32_t>(array, i) : get<Index>(array, i);
}

std::complex<double> load_number(const void* array, DType dtype, Index i) {
  switch (dtype) {
    case DType::float32: return get<float>(array, i);
    case DType::complex64: return get<std::complex<float>>(array, i);
    case DType::complex128: return get<std::complex<double>>(array, i);
    case DType::float64: return get<double>(array, i);
    default: return static_cast<double>(load_integer(array, dtype, i));
  }
}

void store_integer(Index value, DType dtype, void* array, Index i) {
  bool exact = true;
  if (dtype == DType::boolean) {
    exact = value == 0 || value == 1;
    put(static_cast<std::uint8_t>(value), array, i);
  } else if (dtype == DType::int32) {
    exact = static_cast<std::int32_t>(value) == value;
    put(static_cast<std::int32_t>(value), array, i);
  } else if (dtype == DType::int64) {
    put(value, array, i);
  } else {
    const double number = rounded(static_cast<double>(value), dtype);
    exact = number < 0x1p63 && static_cast<Index>(number) == value;
    store_number(number, dtype, array, i);
  }
  if (!exact) throw data_error("dtype {} would change the integer {}; choose a wider dtype", name_of(dtype), value);
}

void store_number(std::complex<double> value, DType dtype, void* array, Index i) {
  switch (dtype) {
    case DType::float32: return put(static_cast<float>(value.real()), array, i);
    case DType::float64: return put(value.real(), array, i);
    case DType::complex64: return put(std::complex<float>(value), array, i);
    case DType::complex128: return put(value, array, i);
    default:
      if (!(std::abs(value.real()) < 0x1p63)) {
        throw data_error("dtype {} cannot hold {}; choose a float dtype", name_of(dtype), value.real());
      }
      store_integer(static_cast<Index>(dtype == DType::boolean && value != 0.0 ? 1 : value.real()), dtype, array, i);
  }
}

void convert(const void* from, DType from_dtype, const Decoding* decoding, void* to, DType to_dtype, Index count) {
  for (Index i = 0; i < count; ++i) {
    if (is_inexact(from_dtype)) {
      std::complex<double> value = load_number(from, from_dtype, i);
      if (decoding != nullptr) {
        value = {unpack(value.real(), contains(decoding->missing, value.real()), *decoding),
                 is_complex(from_dtype) ? value.imag() * decoding->scale : 0};
      }
      store_number(value, to_dtype, to, i);
      continue;
    }
    Index value = load_integer(from, from_dtype, i);
    if (decoding != nullptr && value < 0) value += decoding->unsigned_period;
    if (decoding != nullptr && is_inexact(decoding->dtype)) {
      const bool missing = contains(decoding->missing_integers, value);
      store_number(unpack(static_cast<double>(value), missing, *decoding), to_dtype, to, i);
    } else {
      store_integer(value, to_dtype, to, i);
    }
  }
}

void refuse_past_int64(const void* values, Index count, const Decoding* decoding) {
  for (Index i = 0; i < count; ++i) {
    const auto value = get<Index>(values, i);
    if (value >= 0 || (decoding != nullptr && contains(decoding->missing_integers, value))) continue;
    throw data_error("it holds {}, and the largest integer is 2^63 - 1", static_cast<std::uint64_t>(value));
  }
}

}  // namespace miniapp::io
