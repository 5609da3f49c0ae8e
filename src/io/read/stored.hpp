// The number types that files store, and the dtypes that they are widened to.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.hpp"

namespace miniapp::io {

struct StoredType {
  char kind = 'f';  // NumPy's code for the kind: b, i, u, f or c.
  Index bytes = 8;
  bool big_endian = false;

  // The names of the types that can be read, such as "bool", "uint16" and "complex64".
  static const std::vector<std::string>& names();
  static std::optional<StoredType> named(const std::string& name);
  static std::optional<StoredType> from_numpy_code(const std::string& code);  // The code is such as "<f8".
  std::string name() const;

  DType dtype() const;
  bool is_uint64() const { return kind == 'u' && bytes == 8; }

  // Returns whether the stored bytes already are elements of dtype().
  bool is_native() const { return kind != 'b' && !big_endian && bytes == size_bytes(dtype()); }

  // Converts `count` stored numbers, which lie `stride` bytes apart, to contiguous elements of dtype(). A uint64 keeps
  // its bits.
  void widen(const std::byte* from, Index stride, Index count, std::byte* to) const;
};

}  // namespace miniapp::io
