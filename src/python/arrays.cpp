#include "python/arrays.hpp"

#include <cstdlib>

#include "core/error.hpp"
#include "core/matching.hpp"
#include "device/memory.hpp"

namespace miniapp::python {
namespace {

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == DType::boolean ? Code::Bool
                    : is_integer(dtype)     ? Code::Int
                    : is_complex(dtype)     ? Code::Complex
                                            : Code::Float;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_bytes(dtype)), 1};
}

DType dtype_of(nb::dlpack::dtype given) {
  for (std::size_t i = 0; i < dtype_names().size(); ++i) {
    if (dlpack_type(static_cast<DType>(i)) == given) return static_cast<DType>(i);
  }
  throw nb::type_error("an array has a dtype that miniapp does not take");
}

Units units_of(const UnitsTuple& units) { return {std::get<0>(units), std::get<1>(units)}; }
UnitsTuple tuple_of(const Units& units) { return {units.text, units.calendar}; }

template <class T>
std::shared_ptr<const std::vector<T>> copy_of(const HostArray& array) {
  const auto* const first = static_cast<const T*>(array.data());
  return std::make_shared<const std::vector<T>>(first, first + array.size());
}

template <class T>
Coordinates coordinates_from(const HostArray& array) {
  const auto values = copy_of<T>(array);
  Coordinates coordinates;
  coordinates.at = [values](Index i) { return static_cast<double>((*values)[to_size(i)]); };
  if constexpr (std::is_integral_v<T>) coordinates.exact = [values](Index i) { return (*values)[to_size(i)]; };
  return coordinates;
}

// The values are int64, float32 or float64, and the bounds float64.
Coordinates coordinates_of(const CoordinatesTuple& given, Index extent) {
  const auto& [values, bounds, units, dual] = given;
  if (values.size() != to_size(extent) || (bounds && (bounds->size() != 2 * values.size() || bounds->itemsize() != 8)))
    throw nb::value_error("an axis and its coordinates differ in length");
  const DType dtype = dtype_of(values.dtype());
  Coordinates coordinates = dtype == DType::int64     ? coordinates_from<Index>(values)
                            : dtype == DType::float32 ? coordinates_from<float>(values)
                                                      : coordinates_from<double>(values);
  coordinates.dtype = dtype;
  coordinates.units = units_of(units);
  if (bounds) {
    coordinates.bounds = [ends = copy_of<double>(*bounds)](Index i) {
      return std::array{(*ends)[to_size(2 * i)], (*ends)[to_size(2 * i + 1)]};
    };
  }
  if (dual) {
    const auto& [periodic, has_coordinates, has_bounds, start, step, dual_units] = *dual;
    coordinates.dual =
        std::make_shared<DualAxis>(DualAxis{periodic, has_coordinates, has_bounds, start, step, units_of(dual_units)});
  }
  return coordinates;
}

template <class T>
nb::capsule owner_of(T value) {
  return {new T(std::move(value)), [](void* owned) noexcept { delete static_cast<T*>(owned); }};
}

template <class T, class Value>
HostArray table_of(Index count, const Value& value) {
  const auto values = std::make_shared<std::vector<T>>(to_size(count));
  for (Index i = 0; i < count; ++i) (*values)[to_size(i)] = static_cast<T>(value(i));
  return {values->data(), {values->size()}, owner_of(values), {}, nb::dtype<T>()};
}

CoordinatesTuple tuple_of(const Coordinates& given, Index extent) {
  CoordinatesTuple tuple;
  auto& [values, bounds, units, dual] = tuple;
  values = given.exact                     ? table_of<Index>(extent, given.exact)
           : given.dtype == DType::float32 ? table_of<float>(extent, given.at)
                                           : table_of<double>(extent, given.at);
  if (given.bounds) bounds = table_of<double>(2 * extent, [&](Index i) { return given.bounds(i / 2)[to_size(i % 2)]; });
  units = tuple_of(given.units);
  if (const DualAxis* axis = given.dual.get())
    dual = {axis->periodic, axis->has_coordinates, axis->has_bounds, axis->start, axis->step, tuple_of(axis->units)};
  return tuple;
}

}  // namespace

Array borrow(const AnyArray& array, const std::optional<LabelsTuple>& labels) {
  const DType dtype = dtype_of(array.dtype());
  if (array.size() > 0 && reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() != 0)
    throw nb::value_error("an array is not aligned in memory; pass a copy of it");
  const std::shared_ptr<void> first(std::shared_ptr<void>(), const_cast<void*>(array.data()));
  Array result = borrowed_array(first, dtype, Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                                Shape(array.stride_ptr(), array.stride_ptr() + array.ndim()));
  if (!labels) return result;
  result.units = units_of(std::get<0>(*labels));
  for (std::size_t a = 0; a < result.rank(); ++a) {
    const auto& [name, periodic, component, coordinates] = std::get<1>(*labels).at(a);
    Axis& axis = result.axes[a] = {name, {}, periodic, component};
    if (coordinates) axis.coordinates = coordinates_of(*coordinates, result.shape[a]);
    axis.periodic = periodic || spans_full_circle(axis, result.shape[a]);
  }
  return result;
}

Array uploaded(const Executor& exec, const Array& on_host) {
  const Array bytes = device::temporary(exec, DType::boolean, {on_host.buffer->size_bytes});
  device::copy_to_device(exec, on_host.buffer->memory.get(), bytes);
  Array copy = on_host;
  copy.buffer = bytes.buffer;
  copy.buffer->is_borrowed = true;
  return copy;
}

Array downloaded(const Executor& exec, const Array& contiguous) {
  Array copy = contiguous.like(contiguous.dtype);
  copy.buffer->memory = {::operator new(to_size(copy.size_bytes())), [](void* data) { ::operator delete(data); }};
  if (copy.size() > 0) device::copy_to_host(exec, contiguous, copy.data());
  return copy;
}

nb::object to_python(const Array& array, int gpu, nb::handle owner) {
  static std::max_align_t nothing;  // An empty array has no memory, but NumPy wants an address.
  const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
  const nb::object kept = owner.is_valid() ? nb::borrow(owner) : owner_of(array.buffer->memory);
  if (gpu < 0) {
    return nb::ndarray<nb::numpy>(array.size() > 0 ? array.data() : &nothing, shape.size(), shape.data(), kept,
                                  array.strides.data(), dlpack_type(array.dtype))
        .cast(nb::rv_policy::reference);
  }
#ifdef MINIAPP_BACKEND_HIP
  constexpr int kind = nb::device::rocm::value;
#else
  constexpr int kind = nb::device::cuda::value;
#endif
  return nb::ndarray<nb::array_api>(array.data(), shape.size(), shape.data(), kept, array.strides.data(),
                                    dlpack_type(array.dtype), kind, gpu)
      .cast(nb::rv_policy::reference);
}

LabelsTuple labels_of(const Array& array) {
  std::vector<AxisTuple> axes;
  for (std::size_t a = 0; a < array.rank(); ++a) {
    const Axis& axis = array.axes[a];
    axes.emplace_back(axis.name, axis.periodic, axis.component, std::nullopt);
    if (axis.coordinates && *axis.coordinates->known)
      std::get<3>(axes.back()) = tuple_of(*axis.coordinates, array.shape[a]);
  }
  return {tuple_of(array.units), axes};
}

}  // namespace miniapp::python
