#include "io/conventions.hpp"

#include <cmath>
#include <filesystem>

#include "core/text.hpp"

namespace miniapp::io {
namespace {

void add_missing_values(const NumberAttribute& marks, DType dtype, Decoding& decoding) {
  std::vector<Index> integers = marks.integers;
  for (const double mark : marks.numbers) {
    if (!std::isnan(mark)) decoding.missing.push_back(dtype == DType::float32 ? static_cast<float>(mark) : mark);
    if (marks.integers.empty() && mark == std::floor(mark) && std::abs(mark) < 0x1p63)
      integers.push_back(static_cast<Index>(mark));
  }
  for (const Index mark : integers)
    decoding.missing_integers.push_back(mark + (mark < 0 ? decoding.unsigned_period : 0));
}

std::optional<Decoding> decoding_of(DType dtype, Index stored_bytes, const Attributes& attributes) {
  if (is_complex(dtype) || dtype == DType::boolean) return {};
  Decoding decoding;
  decoding.dtype = dtype;
  if (is_integer(dtype) && stored_bytes < 8 && lower_case(attributes.text("_Unsigned")) == "true") {
    decoding.unsigned_period = Index{1} << (8 * stored_bytes);
    if (stored_bytes == 4) decoding.dtype = DType::int64;
  }
  for (const char* name : {"_FillValue", "missing_value"})
    add_missing_values(attributes.numbers(name), dtype, decoding);
  if (is_integer(dtype) && !decoding.missing.empty())
    decoding.dtype = stored_bytes <= 2 ? DType::float32 : DType::float64;
  for (const auto& [name, value] : {std::pair{"add_offset", &decoding.offset}, {"scale_factor", &decoding.scale}}) {
    const NumberAttribute packing = attributes.numbers(name);
    if (packing.numbers.empty()) continue;
    *value = packing.numbers[0];
    decoding.dtype = packing.is_single ? DType::float32 : DType::float64;
  }
  const bool changes = decoding.dtype != dtype || decoding.unsigned_period != 0 || !decoding.missing.empty() ||
                       decoding.scale != 1 || decoding.offset != 0;
  return changes ? std::optional(decoding) : std::nullopt;
}

std::shared_ptr<const Dual> dual_of(const Attributes& attributes) {
  const std::vector<double> grid = attributes.numbers("miniapp_dual_grid").numbers;
  if (grid.size() != 2) return nullptr;
  const auto is = [kind = attributes.text("miniapp_dual_kind")](const char* word) {
    return kind.find(word) != std::string::npos;
  };
  return std::make_shared<Dual>(Dual{is("periodic"), !is("bare"), is("cells"), grid[0], grid[1],
                                     attributes.text("miniapp_dual_units"), attributes.text("miniapp_dual_calendar")});
}

// Null unless it holds real numbers in this shape.
std::unique_ptr<Variable> open_real(const Opener& open, const std::string& name, const Shape& shape) {
  try {
    std::unique_ptr<Variable> variable = open({name});
    if (variable->shape == shape && variable->dtype != DType::boolean && !is_complex(variable->dtype)) return variable;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): text, or a dimension with no values, labels no cells
  }
  return nullptr;
}

// T is Index or double.
template <class T>
std::function<T(Index)> lazy_elements(const Opener& open, const std::string& name, const Shape& shape) {
  return [=, values = std::make_shared<std::vector<T>>()](Index i) {
    if (values->empty()) {
      std::vector<T> loaded(to_size(element_count(shape)));
      in_context({}, "coordinates " + quote(name), [&] {
        const std::unique_ptr<Variable> variable = open_real(open, name, shape);
        if (!variable) throw data_error("they have changed since the run began; run again");
        read_variable(*variable, {},
                      {std::is_integral_v<T> ? DType::int64 : DType::float64,
                       reinterpret_cast<std::byte*>(loaded.data()), c_strides(shape)});
      });
      *values = std::move(loaded);
    }
    return (*values)[to_size(i)];
  };
}

Coordinates lazy_coordinates(const Opener& open, const std::string& name, const Variable& variable) {
  Coordinates coordinates;
  coordinates.dtype = result_of(variable, {name}).dtype;
  coordinates.units = variable.units;
  coordinates.calendar = variable.calendar;
  coordinates.dual = variable.dual;
  if (is_integer(coordinates.dtype)) {
    coordinates.exact = lazy_elements<Index>(open, name, variable.shape);
    coordinates.at = [exact = coordinates.exact](Index i) { return static_cast<double>(exact(i)); };
  } else {
    coordinates.at = lazy_elements<double>(open, name, variable.shape);
  }
  return coordinates;
}

}  // namespace

void apply_conventions(Variable& variable, const Attributes& attributes, Index stored_bytes, bool decode) {
  if (decode) variable.decoding = decoding_of(variable.dtype, stored_bytes, attributes);
  const bool is_packed =
      !attributes.numbers("scale_factor").numbers.empty() || !attributes.numbers("add_offset").numbers.empty();
  if (decode || !is_packed) variable.units = attributes.text("units");
  variable.calendar = attributes.text("calendar");
  variable.bounds = attributes.text("bounds");
  variable.dual = dual_of(attributes);
}

std::optional<Coordinates> coordinates_in(const Opener& open, const std::string& name, Index extent) {
  const std::unique_ptr<Variable> centres = open_real(open, name, {extent});
  if (!centres) return {};
  Coordinates coordinates = lazy_coordinates(open, name, *centres);
  const std::string bounds = std::filesystem::path(name).parent_path() / centres->bounds;
  if (const std::unique_ptr<Variable> edges =
          centres->bounds.empty() ? nullptr : open_real(open, bounds, {extent, 2})) {
    coordinates.bounds = [edge = lazy_coordinates(open, bounds, *edges).at](Index i) {
      return std::array{edge(2 * i), edge(2 * i + 1)};
    };
  }
  return coordinates;
}

}  // namespace miniapp::io
