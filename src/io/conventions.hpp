// The CF conventions, which HDF5 and classic netCDF share: packing, missing values, units and coordinates.
#pragma once

#include "io/variable.hpp"

namespace miniapp::io {

struct NumberAttribute {
  std::vector<double> numbers;  // Empty if the attribute is absent or not numeric.
  std::vector<Index> integers;  // Exactly, if it is stored as integers.
  bool is_single = false;
};

// Those of one variable.
struct Attributes {
  std::function<std::string(const char*)> text;  // Empty if absent or not one text.
  std::function<NumberAttribute(const char*)> numbers;
};

// Sets the variable's decoding, units, calendar and bounds. Its numbers take `stored_bytes` each in the file.
void apply_conventions(Variable& variable, const Attributes& attributes, Index stored_bytes, bool decode);

// The variable `name` as the coordinates of an axis, if it holds `extent` real numbers. They are read when first used.
std::optional<Coordinates> coordinates_in(const Opener& open, const std::string& name, Index extent);

}  // namespace miniapp::io
