#include <set>

#include "stages/framework/helpers.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

// Returns coordinates whose values arrive when the stage runs.
template <class T>
Coordinates coordinates_from_array(const Array& source, Context& context) {
  const RuntimeValues<T> table = runtime_values<T>(context, source);
  Coordinates coordinates;
  coordinates.at = [values = table.values](Index i) { return static_cast<double>((*values)[to_size(i)]); };
  if constexpr (std::is_integral_v<T>)
    coordinates.exact = [values = table.values](Index i) { return (*values)[to_size(i)]; };
  coordinates.known = table.known;
  coordinates.dtype = std::is_integral_v<T> ? DType::int64 : source.dtype;
  coordinates.units = source.units;
  return coordinates;
}

Coordinates read_coordinates(const Node& node, const Options& options, Index extent, Context& context) {
  if (node.is_map()) {
    const Options even = options.members("coords", node);
    if (even["step"].finite_number() == 0) throw even["step"].error("must not be 0");
    return Coordinates::uniform(even["start"].finite_number(), even["step"].number());
  }
  const auto check = [&](const Shape& shape) {
    if (shape != Shape{extent}) throw node.error("has shape {}, but the axis has {} cells", describe(shape), extent);
  };
  if (node.is_list()) {
    const NestedList list(node);
    check(list.shape);
    return Coordinates::from_values(list.numbers());
  }
  const Array source = context.real_input(node);
  check(source.shape);
  return is_inexact(source.dtype) ? coordinates_from_array<double>(source, context)
                                  : coordinates_from_array<Index>(source, context);
}

// Text in quotes stays text. A null removes an attribute.
void set_attributes(const Node& given, Units& units) {
  // These are written from the array's own labels, or would change how its values are read.
  static const std::set<std::string> reserved{"units",     "calendar",       "coordinates",   "grid_mapping",
                                              "bounds",    "scale_factor",   "add_offset",    "missing_value",
                                              "valid_min", "valid_max",      "valid_range",   "CLASS",
                                              "NAME",      "DIMENSION_LIST", "REFERENCE_LIST"};
  AttributeMap attributes = units.attributes ? *units.attributes : AttributeMap();
  for (const auto& [key, value] : given.entries()) {
    const std::string& name = key.text();
    if (name.empty() || name[0] == '_' || name.find('/') != std::string::npos || name.rfind("miniapp_", 0) == 0 ||
        reserved.count(name) > 0)
      throw key.error("cannot be set here, because it says how the array is stored or labelled");
    attributes.erase(name);
    if (value.kind() == Node::Kind::null) continue;
    if (!value.is_list() && (value.is_quoted() || !value.try_number())) {
      attributes.emplace(name, value.text());
      continue;
    }
    std::vector<double> numbers;
    std::vector<Index> integers;
    for (const Node& item : value.one_or_more()) {
      numbers.push_back(item.number());
      if (item.try_integer() && item.text().find_first_of(".eE") == std::string::npos)
        integers.push_back(item.integer());
    }
    attributes.emplace(name, integers.size() == numbers.size() ? AttributeValue(integers) : AttributeValue(numbers));
  }
  units.attributes = std::make_shared<const AttributeMap>(std::move(attributes));
}

Tasks plan_label(const Options& options, Context& context) {
  Array array = context.input(options["in"]);
  if (options.has("dims")) name_axes(options["dims"], array);
  if (options.has("units")) {
    array.units.text = options["units"].kind() == Node::Kind::null ? "" : options["units"].text();
    if (!array.units.is_time()) array.units.calendar.clear();
  }

  if (options.has("attrs")) set_attributes(options["attrs"], array.units);
  if (options.has("coords")) {
    for (const auto& [key, value] : options["coords"].entries()) {
      const std::size_t axis = axis_of(key, array);
      array.axes[axis].coordinates.reset();
      if (value.kind() == Node::Kind::null) continue;
      array.axes[axis].coordinates =
          read_coordinates(value.labelled("coords of " + key.text()), options, array.shape[axis], context);
    }
  }
  for (const auto& [name, flag] : {std::pair{"periodic", &Axis::periodic}, {"components", &Axis::component}}) {
    if (!options.has(name)) continue;
    for (Axis& axis : array.axes) axis.*flag = false;
    ops::AxisList listed;
    read_option(options, name, listed);
    for (const std::size_t axis : ops::find_axes(name, listed, array)) array.axes[axis].*flag = true;
  }
  context.alias(options["out"], array);
  return {};
}

}  // namespace

Stage label_stage() {
  return {
      "label",
      "The same values, not copied, with other axis names, coordinates, units or attributes",
      {Option("in", "array", "the array to label", Option::required), Option("dims", "list", "a name for every axis"),
       Option("coords", "array map", "axis: a 1-D array, a list, {start, step}, or null for no coordinates")
           .members({Option("start", "number", "the first coordinate").with_default("0"),
                     Option("step", "number", "from one coordinate to the next").with_default("1")}),
       Option("periodic", "list", "the axes that wrap round; the others then do not"),
       Option("components", "list", "the axes that list components, which filters leave alone"),
       Option("units", "text", "of the values"),
       Option("attrs", "map", "attributes such as long_name, as text or numbers; null removes one"), out_option()},
      with_options<plan_label>};
}

}  // namespace miniapp::stages
