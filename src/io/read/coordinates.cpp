#include "io/read/coordinates.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <sstream>

#include "core/text.hpp"

namespace miniapp::io {

std::unique_ptr<Variable> open_real(const VariableOpener& open, const std::string& name) {
  Source source{name};
  source.is_coordinate = true;
  try {
    std::unique_ptr<Variable> variable = in_context({}, "coordinates " + quote(name), [&] { return open(source); });
    return variable->dtype == DType::boolean || is_complex(variable->dtype) ? nullptr : std::move(variable);
  } catch (const NotFoundError&) {
    return nullptr;
  } catch (const NotNumericError&) {
    return nullptr;
  }
}

std::string sibling_path(const std::string& variable, const std::string& name) {
  return std::filesystem::path(variable).parent_path() / name;
}

void read_coordinates(const VariableOpener& open, const std::string& name, const Shape& shape, const Slice& subscripts,
                      const Target& target) {
  const std::unique_ptr<Variable> variable = open_real(open, name);
  in_context({}, "coordinates " + quote(name), [&] {
    if (!variable || variable->shape != shape) throw data_error("they have changed since the run began; run again");
    read_variable(*variable, subscripts, target);
  });
}

namespace {

constexpr Index coordinate_block_elements = 1 << 17;

// Registers a newly loaded block of coordinates in a first-in, first-out cache of 8 MiB. The oldest blocks are evicted
// to make space, each by calling its `drop`.
void register_cached_block(std::size_t bytes, std::function<void()> drop) {
  constexpr std::size_t max_bytes = 8 << 20;
  static std::deque<std::pair<std::size_t, std::function<void()>>> blocks;
  static std::size_t cached_bytes = 0;
  for (cached_bytes += bytes; cached_bytes > max_bytes && !blocks.empty(); blocks.pop_front()) {
    cached_bytes -= blocks.front().first;
    blocks.front().second();
  }
  blocks.emplace_back(bytes, std::move(drop));
}

// Returns a function that gives the elements in C order, and loads them on demand a block at a time. T is Index or
// double.
template <class T>
std::function<T(Index)> lazy_elements(const VariableOpener& open, const std::string& name, const Shape& shape) {
  const auto load = [=](Index first) {
    const Index row = shape.size() == 2 ? shape[1] : 1;
    std::vector<T> loaded(to_size(std::min(coordinate_block_elements, element_count(shape) - first)));
    Slice rows;
    if (!shape.empty()) rows.push_back({Subscript::Kind::range, first / row, (first + length(loaded)) / row, {}});
    read_coordinates(open, name, shape, rows,
                     {std::is_integral_v<T> ? DType::int64 : DType::float64,
                      reinterpret_cast<std::byte*>(loaded.data()), c_strides(shape)});
    return loaded;
  };
  return [load, blocks = std::make_shared<std::map<Index, std::vector<T>>>()](Index i) {
    const Index first = i - i % coordinate_block_elements;
    auto block = blocks->find(first);
    if (block == blocks->end()) {
      std::vector<T> loaded = load(first);
      register_cached_block(loaded.size() * sizeof(T), [blocks, first] { blocks->erase(first); });
      block = blocks->emplace(first, std::move(loaded)).first;
    }
    return block->second[to_size(i - first)];
  };
}

Coordinates lazy_coordinates(const VariableOpener& open, const std::string& name, const Variable& variable) {
  Coordinates coordinates;
  coordinates.dtype = result_of(variable, {name}).dtype;
  coordinates.units = variable.units;
  coordinates.dual = variable.dual;
  if (is_integer(coordinates.dtype)) {
    coordinates.exact = lazy_elements<Index>(open, name, variable.shape);
    coordinates.at = [exact = coordinates.exact](Index i) { return static_cast<double>(exact(i)); };
  } else {
    coordinates.at = lazy_elements<double>(open, name, variable.shape);
  }
  return coordinates;
}

Coordinates cells_from_edges(const Coordinates& edges) {
  Coordinates cells;
  cells.units = edges.units;
  cells.at = [edge = edges.at](Index i) { return edge(i) / 2 + edge(i + 1) / 2; };
  cells.bounds = [edge = edges.at](Index i) { return std::array{edge(i), edge(i + 1)}; };
  return cells;
}

// Returns the scalar time among the variables in `names`. A forecast has two, its reference time and its valid time.
// The valid time is the one whose standard name is "time", or failing that, whose name is.
std::optional<Coordinates> scalar_time_among(const VariableOpener& open, const std::string& owner,
                                             const std::string& names) {
  std::optional<Coordinates> best;
  int best_rank = -1;
  std::istringstream words(names);
  for (std::string name; words >> name;) {
    const std::unique_ptr<Variable> variable = open_real(open, sibling_path(owner, name));
    if (!variable || !variable->shape.empty() || !variable->units.is_time()) continue;
    const int rank = text_of(variable->units.attributes, "standard_name") == "time" ? 2 : name == "time" ? 1 : 0;
    if (rank > best_rank) best = lazy_coordinates(open, sibling_path(owner, name), *variable);
    best_rank = std::max(best_rank, rank);
  }
  return best;
}

}  // namespace

std::optional<Coordinates> coordinates_in(const VariableOpener& open, const std::string& name, Index extent,
                                          bool is_strict) {
  const std::unique_ptr<Variable> centres = open_real(open, name);
  if (!centres || centres->shape.size() != 1) return {};
  Coordinates coordinates = lazy_coordinates(open, name, *centres);
  if (centres->shape[0] - 1 == extent) return cells_from_edges(coordinates);
  if (centres->shape[0] != extent) {
    if (!is_strict) return {};
    throw data_error(
        "its dimension scale {} has {} values for an axis of {} cells, so they are neither its coordinates nor its "
        "edges; mend the file, or read it without them by decode: false",
        quote(name), centres->shape[0], extent);
  }
  const std::string bounds = sibling_path(name, centres->bounds);
  const std::unique_ptr<Variable> edges = centres->bounds.empty() ? nullptr : open_real(open, bounds);
  if (edges && edges->shape == Shape{extent, 2}) {
    const bool has_own_units = !edges->units.empty();
    const Units units{edges->units.text, centres->units.calendar};
    const Conversion convert =
        has_own_units ? conversion_between(units, centres->units).value_or(Conversion{}) : Conversion{};
    coordinates.bounds = [convert, edge = lazy_coordinates(open, bounds, *edges).at](Index i) {
      return std::array{convert(edge(2 * i)), convert(edge(2 * i + 1))};
    };
  }
  return coordinates;
}

Units units_of_time_bounds(const VariableOpener& open, const std::string& name, const std::vector<Axis>& axes) {
  if (axes.size() != 2) return {};
  const std::optional<Coordinates>& times = axes[0].coordinates;
  if (!times || !times->bounds || !times->units.is_time()) return {};
  const std::unique_ptr<Variable> owner = open_real(open, sibling_path(name, axes[0].name));
  return owner && owner->bounds == std::filesystem::path(name).filename() ? times->units : Units{};
}

std::function<std::optional<Coordinates>()> scalar_time_finder(const VariableOpener& open, const Source& source,
                                                               const Variable& variable,
                                                               const std::vector<Axis>& axes) {
  const auto is_time = [](const Axis& axis) { return axis.coordinates && axis.coordinates->units.is_time(); };
  const auto time_axis = std::find_if(axes.begin(), axes.end(), is_time);
  const std::vector<Axis> kept = result_of(variable, source, axes).axes;
  if (time_axis != axes.end() && std::none_of(kept.begin(), kept.end(), is_time)) {
    const std::size_t a = to_size(time_axis - axes.begin());
    Hyperslab taken;
    slice(Array::make(variable.dtype, variable.shape), source.slice, &taken);
    return [time = time_axis->sliced(variable.shape[a], taken[a].first, 1, 1).coordinates] { return time; };
  }
  const std::string own_name = variable.units.is_time() ? std::filesystem::path(source.from).filename() : "";
  return [open, from = source.from, names = variable.coordinate_names + " " + own_name] {
    return scalar_time_among(open, from, names);
  };
}

}  // namespace miniapp::io
