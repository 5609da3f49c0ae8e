#include "core/dtype.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace miniapp {

const std::vector<std::string>& dtype_names() {
  static const std::vector<std::string> names{"bool",    "int32",     "int64",     "float32",
                                              "float64", "complex64", "complex128"};
  return names;
}

const std::string& name_of(DType dtype) { return dtype_names()[static_cast<std::size_t>(dtype)]; }

std::optional<DType> dtype_named(std::string_view name) {
  const auto& names = dtype_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<DType>(found - names.begin());
}

Index size_bytes(DType dtype) {
  constexpr std::array<Index, 7> sizes{1, 4, 8, 4, 8, 8, 16};
  return sizes[static_cast<std::size_t>(dtype)];
}

DType real_part(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return is_single(dtype) ? DType::float32 : DType::float64;
}

DType promote(DType a, DType b) {
  const auto [low, high] = std::minmax(a, b);
  if (low == DType::boolean || !is_inexact(high)) return high;
  if (is_single(low) && is_single(high)) return high;
  return is_complex(high) ? DType::complex128 : DType::float64;
}

bool fits_float32(double value) {
  return !std::isfinite(value) || std::abs(static_cast<float>(value) - value) <= 1e-4 * std::abs(value);
}

double epsilon(DType dtype) {
  if (!is_inexact(dtype)) return 0;
  return is_single(dtype) ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
}

}  // namespace miniapp
