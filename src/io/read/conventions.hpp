// The CF conventions for packing, missing values and units, which apply to both HDF5 and classic netCDF.
#pragma once

#include "io/read/stored.hpp"
#include "io/read/variable.hpp"

namespace miniapp::io {

struct NumberAttribute {
  std::vector<double> numbers;  // This is empty if the attribute is absent or not numeric.
  std::vector<Index> integers;  // The exact values, if the attribute is stored as integers.
  bool is_single = false;
  std::vector<double> imaginary_parts = {};  // This is empty unless the attribute is complex.
};

// The attributes and other metadata of one variable.
struct Attributes {
  std::function<std::string(const char*)> text;  // It returns "" unless the attribute is a single string.
  std::function<NumberAttribute(const char*)> numbers;
  StoredType stored;
  bool has_default_fill = false;  // Whether netCDF's default fill value marks the cells that were never written.
  bool lacks_records = false;     // Whether the variable has fewer records than its unlimited dimension.
  // Returns all the attributes of another variable in the same group, whatever its type, or none if it is not there.
  std::function<AttributeMap(const std::string&)> of_sibling = [](const std::string&) { return AttributeMap(); };
};

// Returns those attributes with these names that are text or real numbers.
AttributeMap attributes_named(const std::vector<std::string>& names, const Attributes& attributes);

// Returns the value that netCDF stores in the unwritten cells of an integer variable.
Index default_integer_fill(const StoredType& type);

// Sets the variable's decoding and labels from its attributes.
void apply_conventions(Variable& variable, const Attributes& attributes, const Source& source);

}  // namespace miniapp::io
