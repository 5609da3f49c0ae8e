#include "io/read/geography.hpp"

#include <algorithm>
#include <sstream>

#include "core/text.hpp"
#include "io/read/coordinates.hpp"

namespace miniapp::io {
namespace {

// Where nothing marks the horizontal axes, they are the last two, as CF recommends.
void attach_grid_mapping(const SharedAttributes& grid_mapping, std::vector<Axis>& axes) {
  const auto is_marked = [](const Axis& axis) { return axis.coordinates && direction_of(axis) != Direction::none; };
  const bool has_marks = std::any_of(axes.begin(), axes.end(), is_marked);
  for (std::size_t a = 0; a < axes.size(); ++a) {
    std::optional<Coordinates>& coordinates = axes[a].coordinates;
    if (coordinates && (has_marks ? is_marked(axes[a]) : a + 2 >= axes.size()))
      coordinates->units.grid_mapping = grid_mapping;
  }
}

std::shared_ptr<const Auxiliary> auxiliary_in(const VariableOpener& open, const std::string& name,
                                              const std::string& path, const Variable& variable) {
  const Array whole = result_of(variable, {path});
  const auto read = [open, path, shape = variable.shape,
                     dtype = is_integer(whole.dtype) ? DType::int64
                                                     : DType::float64](const std::vector<AxisSelection>& cells) {
    Slice subscripts;
    for (const AxisSelection& s : cells) {
      const Index stop = s.first + (s.count - 1) * s.step + (s.step > 0 ? 1 : -1);
      subscripts.push_back({Subscript::Kind::range, s.first, stop < 0 ? std::nullopt : std::optional(stop), s.step});
    }
    std::vector<std::byte> values(to_size(element_count(shape_of(cells)) * size_bytes(dtype)));
    read_coordinates(open, path, shape, subscripts, {dtype, values.data(), c_strides(shape_of(cells))});
    return values;
  };
  return std::make_shared<const Auxiliary>(Auxiliary{name, whole.rank(), whole.dtype, variable.units, read});
}

}  // namespace

void attach_geography(const VariableOpener& open, const std::string& path, const Variable& variable,
                      std::vector<Axis>& axes) {
  if (variable.grid_mapping) attach_grid_mapping(variable.grid_mapping, axes);
  const Shape shape = result_of(variable, {path}).shape;
  std::istringstream names(variable.coordinate_names);
  for (std::string name; names >> name;) {
    const auto axis_called = [&](const std::string& wanted) {
      return to_size(std::find_if(axes.begin(), axes.end(), [&](const Axis& axis) { return axis.name == wanted; }) -
                     axes.begin());
    };
    const std::string sibling = sibling_path(path, name);
    if (sibling == path || axis_called(name) < axes.size()) continue;
    const std::unique_ptr<Variable> found = open_real(open, sibling);
    if (!found || found->shape.empty()) continue;
    const Array along = result_of(*found, {sibling}, found->axes());
    std::vector<std::size_t> positions;
    for (std::size_t d = 0; d < along.rank(); ++d) {
      const std::size_t a = axis_called(along.axes[d].name);
      if (!along.axes[d].name.empty() && a < axes.size() && shape[a] == along.shape[d]) positions.push_back(a);
    }
    if (positions.size() < along.rank()) continue;
    const std::shared_ptr<const Auxiliary> source = auxiliary_in(open, name, sibling, *found);
    for (std::size_t d = 0; d < positions.size(); ++d) axes[positions[d]].auxiliaries.push_back({source, d});
  }
}

}  // namespace miniapp::io
