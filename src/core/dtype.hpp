// Element types and NumPy's rules for mixing them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.hpp"

namespace miniapp {

// A bool is stored as one byte, 0 or 1.
enum class DType : std::uint8_t { boolean, int32, int64, float32, float64, complex64, complex128 };

// In the order of DType.
const std::vector<std::string>& dtype_names();
const std::string& name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

Index size_bytes(DType dtype);

constexpr bool is_integer(DType dtype) { return dtype == DType::int32 || dtype == DType::int64; }
constexpr bool is_complex(DType dtype) { return dtype >= DType::complex64; }
constexpr bool is_inexact(DType dtype) { return dtype >= DType::float32; }
constexpr bool is_single(DType dtype) { return dtype == DType::float32 || dtype == DType::complex64; }

// float64 for bool and integers; any other dtype is kept.
constexpr DType inexact(DType dtype) { return is_inexact(dtype) ? dtype : DType::float64; }

// The dtype of a complex number's parts; any other dtype is kept.
DType real_part(DType dtype);

// numpy.promote_types.
DType promote(DType a, DType b);

// Whether float32 holds the number to four digits or more. It does not if the number overflows or underflows.
bool fits_float32(double value);

// The distance from 1 to the next number; 0 for bool and integers.
double epsilon(DType dtype);

}  // namespace miniapp
