#include "core/array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace miniapp {
namespace {

// Lists one number for each axis, after the axis's name and `separator` if it has a name.
std::string format_per_axis(const Array& array, const Shape& numbers, const char* separator) {
  std::vector<std::string> parts;
  for (std::size_t a = 0; a < array.rank(); ++a) {
    const std::string& name = array.axes[a].name;
    parts.push_back(fmt::format("{}{}{}", name, name.empty() ? "" : separator, numbers[a]));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

Array Array::make(DType dtype, const Shape& shape, std::vector<Axis> axes, Units units) {
  auto buffer = std::make_shared<Buffer>();
  buffer->size_bytes = element_count(shape) * miniapp::size_bytes(dtype);
  axes.resize(shape.size());
  return {dtype, shape, std::move(axes), std::move(units), std::move(buffer), 0, c_strides(shape)};
}

Array Array::prefix_view(const Shape& new_shape) const {
  return {dtype,       new_shape, std::vector<Axis>(new_shape.size()), {}, buffer, offset, c_strides(new_shape),
          rank_offsets};
}

bool Array::is_contiguous() const {
  if (size() == 0) return true;
  const Shape wanted = c_strides(shape);
  for (std::size_t a = 0; a < rank(); ++a) {
    if (shape[a] > 1 && strides[a] != wanted[a]) return false;
  }
  return true;
}

void* Array::data() const {
  if (size() == 0) return buffer->memory.get();
  return static_cast<std::byte*>(buffer->memory.get()) + offset * miniapp::size_bytes(dtype);
}

Array borrowed_array(const std::shared_ptr<void>& first, DType dtype, const Shape& shape, const Shape& strides) {
  Array array = Array::make(dtype, shape);
  if (array.size() == 0) return array;
  Index span = 1;
  for (std::size_t a = 0; a < shape.size(); ++a) {
    if (shape[a] == 1) continue;
    array.strides[a] = strides[a];
    span += (shape[a] - 1) * std::abs(strides[a]);
    array.offset += (shape[a] - 1) * std::max<Index>(-strides[a], 0);
  }
  *array.buffer = {
      span * size_bytes(dtype), {first, static_cast<std::byte*>(first.get()) - array.offset * size_bytes(dtype)}, true};
  return array;
}

std::string describe(const Array& array) {
  return fmt::format("({}) {}", format_per_axis(array, array.shape, ": "), name_of(array.dtype));
}

std::string describe_position(const Array& array, Index flat) {
  return fmt::format("[{}]", format_per_axis(array, unravel(flat, array.shape), "="));
}

std::size_t find_axis(const Array& array, std::string_view name_or_position) {
  const Index rank = length(array.shape);
  std::vector<std::string> names;
  for (std::size_t a = 0; a < array.rank(); ++a) {
    if (array.axes[a].name.empty()) continue;
    if (array.axes[a].name == name_or_position) return a;
    names.push_back(array.axes[a].name);
  }
  const std::optional<Index> position = parse_integer(name_or_position);
  if (!position) {
    throw deck_error("the array {} has no axis {}; {}", describe(array), quote(name_or_position),
                     names.empty() ? "give a position, or name its axes with label" : suggest(name_or_position, names));
  }
  if (*position < -rank || *position >= rank) {
    throw deck_error("there is no axis {}: the array {} has {}", *position, describe(array), rank);
  }
  return to_size(*position < 0 ? *position + rank : *position);
}

}  // namespace miniapp
