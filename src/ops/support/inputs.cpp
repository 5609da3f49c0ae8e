#include "ops/support/inputs.hpp"

#include <algorithm>
#include <utility>

#include "device/memory.hpp"
#include "ops/support/option_error.hpp"

namespace miniapp::ops {

NumericOption::NumericOption(Shape shape, std::vector<double> values)
    : shape_(std::move(shape)), values_(std::move(values)) {}

std::vector<double> NumericOption::values(const Executor& exec) const {
  if (!array_) return values_;
  std::vector<double> values(to_size(array_->size()));
  device::copy_to_host(exec, *array_, values.data());
  return values;
}

const Array& require_real(const std::string& path, const Array& array) {
  if (is_complex(array.dtype)) throw option_error(path, "is {}; it must be real", name_of(array.dtype));
  return array;
}

BroadcastFrame frame_of_one_shape(const std::string& path, const std::vector<Array>& arrays,
                                  DeferredActions& deferred) {
  BroadcastFrame frame;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].shape != arrays[0].shape) {
      throw option_error(item_path(path, i), "has shape {}, but the first array has {}; they must be equal",
                         describe(arrays[i].shape), describe(arrays[0].shape));
    }
    blame(item_path(path, i), [&] { frame.include(arrays[i]); });
  }
  deferred.check_coordinates(frame);
  return frame;
}

Units common_units(const std::vector<Array>& arrays) {
  const auto is_alike = [&](const Array& array) { return same_units(array.units, arrays[0].units); };
  if (!std::all_of(arrays.begin(), arrays.end(), is_alike)) return {};
  Units units = arrays[0].units;
  for (const Array& array : arrays) units.attributes = common_attributes(units.attributes, array.units.attributes);
  return units;
}

double checked_fill(double fill, DType dtype) {
  if (is_single(dtype) && !fits_float32(fill))
    throw OptionError("fill", "does not fit in float32; cast the input to float64 with compute");
  return fill;
}

}  // namespace miniapp::ops
