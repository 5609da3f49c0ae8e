// Writes results as HDF5 files that netCDF and xarray can open too. For that, every axis of every array has a dimension
// scale.
#include <fmt/format.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <list>
#include <set>

#include "core/version.hpp"
#include "io/formats/hdf5/compression.hpp"
#include "io/read/hyperslab.hpp"
#include "io/write/writer.hpp"

namespace miniapp::io {
namespace hdf5 {
namespace {

bool same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

bool same_dual(const DualAxis* a, const DualAxis* b) {
  const auto members = [](const DualAxis& d) {
    return std::tie(d.periodic, d.has_coordinates, d.has_bounds, d.start, d.step, d.units);
  };
  return a == b || (a != nullptr && b != nullptr && members(*a) == members(*b));
}

bool same_coordinates(const std::optional<Coordinates>& a, const std::optional<Coordinates>& b, Index extent) {
  if (!a || !b) return !a && !b;
  if (!same_dual(a->dual.get(), b->dual.get())) return false;
  if (wkt_of(a->units.grid_mapping) != wkt_of(b->units.grid_mapping)) return false;
  if (!(a->units == b->units) || bool(a->bounds) != bool(b->bounds)) return false;
  for (Index i = 0; i < extent; ++i) {
    if (!same_number(a->at(i), b->at(i)) || (a->exact && b->exact && a->exact(i) != b->exact(i))) return false;
    if (a->bounds && a->bounds(i) != b->bounds(i)) return false;
  }
  return true;
}

void write_units(hid_t dataset, const Units& units, const std::string& prefix = {}) {
  if (!units.empty()) write_attribute(dataset, (prefix + "units").c_str(), units.text);
  if (!units.calendar.empty()) write_attribute(dataset, (prefix + "calendar").c_str(), units.calendar);
}

// The meanings of flags no longer hold for floats, such as the mean of some codes.
void write_attributes(hid_t dataset, const SharedAttributes& attributes, DType dtype) {
  for (const auto& [name, value] : attributes ? *attributes : AttributeMap()) {
    if (is_inexact(dtype) && name.rfind("flag_", 0) == 0) continue;
    const auto write_numbers = [&, key = name.c_str()](hid_t stored, hid_t given, const auto& numbers) {
      const Id attribute(H5Acreate2(dataset, key, stored, make_space({length(numbers)}), H5P_DEFAULT, H5P_DEFAULT));
      if (!numbers.empty()) check(H5Awrite(attribute, given, numbers.data()));
    };
    if (const auto* text = std::get_if<std::string>(&value)) write_attribute(dataset, name.c_str(), *text);
    if (const auto* floats = std::get_if<std::vector<double>>(&value))
      write_numbers(H5T_NATIVE_DOUBLE, H5T_NATIVE_DOUBLE, *floats);
    if (const auto* integers = std::get_if<std::vector<Index>>(&value))
      write_numbers(H5T_NATIVE_INT64, H5T_NATIVE_INT64, *integers);
  }
}

// Without this attribute, CDO and GDAL would take NaN for a value and put it into their statistics.
void declare_nan_missing(hid_t dataset, DType dtype) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const Id attribute(H5Acreate2(dataset, "_FillValue", memory_type(dtype), make_space({1}), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, H5T_NATIVE_DOUBLE, &nan));
}

// Records the axis that a frequency axis was transformed from, so that an inverse transform can restore it.
void write_dual(hid_t scale, const DualAxis& dual) {
  const char* cells = dual.has_bounds ? "cells" : dual.has_coordinates ? "points" : "bare";
  write_attribute(scale, "miniapp_dual_kind", fmt::format("{}{}", dual.periodic ? "periodic " : "", cells));
  check(H5LTset_attribute_double(scale, ".", "miniapp_dual_grid", std::array{dual.start, dual.step}.data(), 2));
  write_units(scale, dual.units, "miniapp_dual_");
}

class ResultWriter {
 public:
  ResultWriter(const ResultFile& request, const std::string& path, const RangeSource& ranges)
      : request_(request), ranges_(ranges), file_(create_file(path)) {
    for (const Output& output : request.outputs) names_.insert(output.name);
  }

  Hdf5Layout write() {
    Id format(H5Acreate2(file_, "miniapp_format", H5T_NATIVE_INT, make_space({}), H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(format, H5T_NATIVE_INT, &result_format));
    format.close();
    write_attribute(file_, "miniapp_version", version());
    write_attribute(file_, "deck", request_.deck);
    for (std::size_t i = 0; i < request_.outputs.size(); ++i) write_array(i);
    for (Dimension& dimension : dimensions_) dimension.scale.close();
    check(H5Fflush(file_, H5F_SCOPE_LOCAL));
    file_.close();
    return layout_;
  }

 private:
  struct Dimension {
    Axis axis;
    Index extent;
    Id scale;
  };
  using Dimensions = std::vector<const Dimension*>;
  struct WrittenAuxiliary {
    AuxiliaryPart part;
    Dimensions dimensions;
    std::string name;
  };

  Id create(const std::string& name, DType dtype, const Shape& shape,
            const Id& creation = Id(H5Pcreate(H5P_DATASET_CREATE))) const {
    check(H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED));  // This allows attributes of over 64 KiB.
    const Id link(H5Pcreate(H5P_LINK_CREATE));
    check(H5Pset_char_encoding(link, H5T_CSET_UTF8));
    const Id type = memory_type(dtype);
    const Id space = make_space(shape);
    return Id(H5Dcreate2(file_, name.c_str(), type, space, link, creation, H5P_DEFAULT));
  }

  // Writes row(0), row(1), ... a block at a time, so that a long axis is never held in memory as a whole.
  template <class Row>
  static void fill(const Id& dataset, DType dtype, const Shape& shape, const std::function<Row(Index)>& row) {
    constexpr Index block = 1 << 14;
    std::vector<Row> rows;
    for (Patch patch{Shape(shape.size()), shape}; patch.first[0] < shape[0]; patch.first[0] += block) {
      patch.shape[0] = std::min(block, shape[0] - patch.first[0]);
      rows.clear();
      for (Index i = 0; i < patch.shape[0]; ++i) rows.push_back(row(patch.first[0] + i));
      check(H5Dwrite(dataset, memory_type(dtype), make_space(patch.shape), make_space(shape, patch), H5P_DEFAULT,
                     rows.data()));
    }
  }

  // Reserves and returns the name `wanted`, with the first free numeric suffix if it is already taken.
  std::string reserve_name(std::string wanted) {
    std::replace(wanted.begin(), wanted.end(), '/', '_');
    std::string name = wanted.empty() ? unnamed_axis_prefix + std::string("0") : wanted;
    for (int n = 1; !names_.insert(name).second; ++n) {
      name = wanted.empty() ? unnamed_axis_prefix + std::to_string(n) : fmt::format("{}_{}", wanted, n);
    }
    return name;
  }

  // Returns the dimension of an equal axis if there is one that this array has not `used` yet, and otherwise creates
  // one.
  const Dimension& dimension_for(const Axis& axis, Index extent, const Dimensions& used) {
    for (const Dimension& known : dimensions_) {
      if (known.axis.name == axis.name && known.extent == extent && std::count(used.begin(), used.end(), &known) == 0 &&
          same_coordinates(known.axis.coordinates, axis.coordinates, extent)) {
        return known;
      }
    }
    const std::string name = reserve_name(axis.name);
    if (!axis.name.empty() && name != axis.name)
      layout_.remarks.push_back(fmt::format("axis {} is written as {}", axis.name, name));
    const std::optional<Coordinates>& coordinates = axis.coordinates;
    const Dimension& dimension = dimensions_.emplace_back(
        Dimension{axis, extent, create(name, coordinates ? coordinates->dtype : DType::float32, {extent})});
    check(H5DSset_scale(dimension.scale,
                        (coordinates ? name : fmt::format("{}{:10d}", dimension_without_values, extent)).c_str()));
    if (coordinates) write_coordinates(dimension, name);
    return dimension;
  }

  void write_coordinates(const Dimension& dimension, const std::string& name) {
    const Coordinates& coordinates = *dimension.axis.coordinates;
    if (coordinates.exact) {
      fill(dimension.scale, DType::int64, {dimension.extent}, coordinates.exact);
    } else {
      fill(dimension.scale, DType::float64, {dimension.extent}, coordinates.at);
    }
    write_units(dimension.scale, coordinates.units);
    write_attributes(dimension.scale, coordinates.units.attributes, coordinates.dtype);
    if (coordinates.dual) write_dual(dimension.scale, *coordinates.dual);
    if (!coordinates.bounds) return;

    const std::string bounds_name = reserve_name(name + "_bounds");
    Id bounds = create(bounds_name, DType::float64, {dimension.extent, 2});
    fill(bounds, DType::float64, {dimension.extent, 2}, coordinates.bounds);
    attach(bounds, {&dimension, &dimension_for({"bounds", {}}, 2, {&dimension})});
    write_attribute(dimension.scale, "bounds", bounds_name);
    bounds.close();
  }

  static void attach(const Id& dataset, const Dimensions& dimensions) {
    for (unsigned a = 0; a < dimensions.size(); ++a) check(H5DSattach_scale(dataset, dimensions[a]->scale, a));
  }

  // Returns the name of the variable with this grid mapping.
  const std::string& name_of_grid_mapping(const SharedAttributes& mapping) {
    for (const auto& [known, name] : grid_mappings_) {
      if (*known == *mapping) return name;
    }
    const std::string& name = grid_mappings_.emplace_back(mapping, reserve_name("crs")).second;
    Id dataset = create(name, DType::int32, {}, early_allocation_properties());
    write_attributes(dataset, mapping, DType::int32);
    dataset.close();
    return name;
  }

  // Returns the name of the variable with these coordinates, whose dimensions are among those of an array.
  const std::string& name_of_auxiliary(const AuxiliaryPart& part, const Dimensions& of_array) {
    Dimensions dimensions;
    for (const std::size_t a : part.axes) dimensions.push_back(of_array[a]);
    for (const WrittenAuxiliary& known : auxiliaries_) {
      if (known.dimensions == dimensions && known.part.source->name == part.source->name && are_alike(known.part, part))
        return known.name;
    }
    const Auxiliary& source = *part.source;
    const std::string& name =
        auxiliaries_.emplace_back(WrittenAuxiliary{part, dimensions, reserve_name(source.name)}).name;
    const Shape shape = io::shape_of(part.cells);
    const Index size = element_count(shape);
    Id dataset = create(name, source.dtype, shape);
    constexpr Index block = 1 << 18;
    for (Index first = 0; first < size; first += block) {
      for (const Patch& patch : patches_of(shape, first, std::min(block, size - first))) {
        std::vector<AxisSelection> cells = part.cells;
        for (std::size_t d = 0; d < cells.size(); ++d)
          cells[d] = {cells[d].first + patch.first[d] * cells[d].step, cells[d].step, patch.shape[d]};
        check(H5Dwrite(dataset, memory_type(is_integer(source.dtype) ? DType::int64 : DType::float64),
                       make_space(patch.shape), make_space(shape, patch), H5P_DEFAULT, source.read(cells).data()));
      }
    }
    describe_values(dataset, dimensions, source.dtype, source.units);
    dataset.close();
    return name;
  }

  static void describe_values(const Id& dataset, const Dimensions& dimensions, DType dtype, const Units& units) {
    attach(dataset, dimensions);
    write_units(dataset, units);
    write_attributes(dataset, units.attributes, dtype);
    if (is_inexact(dtype) && !is_complex(dtype)) declare_nan_missing(dataset, dtype);
  }

  // The values of a contiguous dataset bypass the library, so that every process can write its own part.
  Id create_values(std::size_t output) {
    const auto& [name, array] = request_.outputs[output];
    const bool is_compressed = request_.format == ResultFormat::compressed_hdf5 && array.size() > 0;
    Id dataset =
        create(name, array.dtype, array.shape,
               is_compressed && array.rank() > 0 ? compression_properties(array) : early_allocation_properties());
    if (is_compressed) write_compressed_ranges(dataset, array, output, ranges_);
    layout_.offsets.push_back(is_compressed || array.size() == 0 ? 0
                                                                 : check(static_cast<Index>(H5Dget_offset(dataset))));
    return dataset;
  }

  void write_array(std::size_t output) {
    const Array& array = request_.outputs[output].array;
    Dimensions dimensions;
    std::vector<std::string> kinds;
    for (std::size_t a = 0; a < array.rank(); ++a) {
      const Axis& axis = array.axes[a];
      dimensions.push_back(&dimension_for(axis, array.shape[a], dimensions));
      kinds.emplace_back(axis.periodic ? (axis.component ? "periodic_component" : "periodic")
                                       : (axis.component ? "component" : "plain"));
    }

    Id dataset = create_values(output);
    describe_values(dataset, dimensions, array.dtype, array.units);
    if (const SharedAttributes mapping = grid_mapping_of(array.axes))
      write_attribute(dataset, "grid_mapping", name_of_grid_mapping(mapping));
    std::vector<std::string> auxiliaries;
    for (const AuxiliaryPart& part : auxiliaries_of(array.axes, array.shape))
      auxiliaries.push_back(name_of_auxiliary(part, dimensions));
    if (!auxiliaries.empty()) write_attribute(dataset, "coordinates", fmt::format("{}", fmt::join(auxiliaries, " ")));
    if (std::count(kinds.begin(), kinds.end(), "plain") != length(kinds)) {
      write_attribute(dataset, axis_kinds_attribute, fmt::format("{}", fmt::join(kinds, " ")));
    }
    dataset.close();
  }

  const ResultFile& request_;
  const RangeSource& ranges_;
  Id file_;
  std::set<std::string> names_;
  std::list<Dimension> dimensions_;
  std::list<std::pair<SharedAttributes, std::string>> grid_mappings_;
  std::list<WrittenAuxiliary> auxiliaries_;
  Hdf5Layout layout_;
};

}  // namespace
}  // namespace hdf5

Hdf5Layout write_hdf5(const ResultFile& file, const std::string& path, const RangeSource& ranges) {
  return hdf5::ResultWriter(file, path, ranges).write();
}

}  // namespace miniapp::io
