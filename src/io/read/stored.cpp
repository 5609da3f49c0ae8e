#include "io/read/stored.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace miniapp::io {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the readers and writers assume a little-endian host");

constexpr std::array<StoredType, 14> readable_types{{{'b', 1},
                                                     {'i', 1},
                                                     {'i', 2},
                                                     {'i', 4},
                                                     {'i', 8},
                                                     {'u', 1},
                                                     {'u', 2},
                                                     {'u', 4},
                                                     {'u', 8},
                                                     {'f', 2},
                                                     {'f', 4},
                                                     {'f', 8},
                                                     {'c', 8},
                                                     {'c', 16}}};

// Converts from IEEE 754 binary16, which has a sign bit, 5 bits of exponent and 10 bits of fraction.
float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const float finite = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
  const float magnitude = exponent < 31 ? finite : fraction == 0 ? INFINITY : NAN;
  return bits >> 15 == 0 ? magnitude : -magnitude;
}

// A strided sequence of stored numbers, and the contiguous memory that they are widened into.
struct WideningLoop {
  const std::byte* from;
  Index stride;
  Index count;
  std::byte* to;
  bool swaps;

  // Each number consists of `Parts` values of type From; a complex number has two.
  template <class From, Index Parts = 1, class Widen>
  void map(const Widen& widen) const {
    for (Index i = 0; i < count * Parts; ++i) {
      std::array<std::byte, sizeof(From)> bytes;
      std::memcpy(bytes.data(), from + i / Parts * stride + i % Parts * Index{sizeof(From)}, sizeof(From));
      if (swaps) std::reverse(bytes.begin(), bytes.end());
      From stored;
      std::memcpy(&stored, bytes.data(), sizeof stored);
      const auto value = widen(stored);
      std::memcpy(to + i * Index{sizeof value}, &value, sizeof value);
    }
  }

  template <class From, class To = From, Index Parts = 1>
  void cast() const {
    if (!swaps && stride == Parts * Index{sizeof(From)}) {  // This loop vectorises.
      for (Index i = 0, end = count * Parts; i < end; ++i) {
        From stored;
        std::memcpy(&stored, from + i * Index{sizeof stored}, sizeof stored);
        const To value{stored};
        std::memcpy(to + i * Index{sizeof value}, &value, sizeof value);
      }
      return;
    }
    map<From, Parts>([](From x) { return To{x}; });
  }
};

}  // namespace

const std::vector<std::string>& StoredType::names() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> list(readable_types.size());
    std::transform(readable_types.begin(), readable_types.end(), list.begin(),
                   [](const StoredType& type) { return type.name(); });
    return list;
  }();
  return all;
}

std::optional<StoredType> StoredType::named(const std::string& name) {
  const auto found = std::find(names().begin(), names().end(), name);
  return found == names().end() ? std::nullopt : std::optional(readable_types[to_size(found - names().begin())]);
}

std::optional<StoredType> StoredType::from_numpy_code(const std::string& code) {
  for (StoredType type : readable_types) {
    if (code.empty() || code.substr(1) != fmt::format("{}{}", type.kind, type.bytes)) continue;
    type.big_endian = code[0] == '>';
    return type;
  }
  return {};
}

std::string StoredType::name() const {
  if (kind == 'b' && bytes == 1) return "bool";
  return fmt::format("{}{}",
                     kind == 'i'   ? "int"
                     : kind == 'u' ? "uint"
                     : kind == 'f' ? "float"
                     : kind == 'c' ? "complex"
                                   : "void",
                     8 * bytes);
}

DType StoredType::dtype() const {
  switch (kind) {
    case 'b': return DType::boolean;
    case 'f': return bytes <= 4 ? DType::float32 : DType::float64;
    case 'c': return bytes <= 8 ? DType::complex64 : DType::complex128;
    default: return bytes < 4 || (bytes == 4 && kind == 'i') ? DType::int32 : DType::int64;
  }
}

void StoredType::widen(const std::byte* from, Index stride, Index count, std::byte* to) const {
  const WideningLoop loop{from, stride, count, to, big_endian};
  if (kind == 'b') return loop.map<std::uint8_t>([](std::uint8_t x) { return x != 0; });
  if (is_native() && stride == bytes) {
    std::memcpy(to, from, to_size(count * bytes));
    return;
  }
  if (kind == 'c') return bytes == 8 ? loop.cast<float, float, 2>() : loop.cast<double, double, 2>();
  if (kind == 'f' && bytes == 2) return loop.map<std::uint16_t>(from_half);
  switch (bytes) {
    case 1: return kind == 'u' ? loop.cast<std::uint8_t, std::int32_t>() : loop.cast<std::int8_t, std::int32_t>();
    case 2: return kind == 'u' ? loop.cast<std::uint16_t, std::int32_t>() : loop.cast<std::int16_t, std::int32_t>();
    case 4: return kind == 'u' ? loop.cast<std::uint32_t, Index>() : loop.cast<std::uint32_t>();
    default: return loop.cast<std::uint64_t>();
  }
}

}  // namespace miniapp::io
