// The kinds of input that operations take, and the checks that they share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/broadcast.hpp"
#include "ops/support/deferred.hpp"

namespace miniapp::ops {

// An array, with the name by which results and messages refer to it.
struct NamedArray {
  std::string name;
  Array array;
};

// Real numbers that an option gives either directly or as an array, whose values may arrive only after planning.
class NumericOption {
 public:
  // `values` are in C order of `shape`.
  NumericOption(Shape shape, std::vector<double> values);
  explicit NumericOption(double value) : NumericOption({}, {value}) {}

  // `array` is contiguous and float64, and this process holds all of it.
  explicit NumericOption(const Array& array) : shape_(array.shape), array_(array) {}

  const Shape& shape() const { return shape_; }
  Units units() const { return array_ ? array_->units : Units{}; }

  // Whether the numbers were given directly. Only then does known_values() return them.
  bool is_known() const { return !array_; }
  const std::vector<double>& known_values() const { return values_; }

  // Returns the numbers in either case. An array must have its values by then.
  std::vector<double> values(const Executor& exec) const;

 private:
  Shape shape_;
  std::vector<double> values_;
  std::optional<Array> array_;
};

// Returns `array`, which is the option at `path`, unless it is complex.
const Array& require_real(const std::string& path, const Array& array);

// Returns the shape and axes of the arrays that the option at `path` lists, which must all have one shape.
BroadcastFrame frame_of_one_shape(const std::string& path, const std::vector<Array>& arrays, DeferredActions& deferred);

// Returns the units that all the arrays have, or none if they differ. So it is with each of their attributes.
Units common_units(const std::vector<Array>& arrays);

// Returns the value of the option `fill`, unless `dtype` is of single precision and cannot hold it.
double checked_fill(double fill, DType dtype);

}  // namespace miniapp::ops
