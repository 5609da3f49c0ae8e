#include "io/read/joining.hpp"

#include <algorithm>
#include <set>

#include "core/matching.hpp"

namespace miniapp::io {
namespace {

// Combines one member function of every part's coordinates into a function over the concatenated axis. The result is
// empty if any part lacks that function.
template <class Function>
Function piecewise(const std::vector<SizedCoordinates>& parts, Function Coordinates::*member) {
  std::vector<Function> functions;
  Shape ends;
  for (const auto& [coordinates, extent] : parts) {
    if (!(coordinates.*member)) return {};
    functions.push_back(coordinates.*member);
    ends.push_back((ends.empty() ? 0 : ends.back()) + extent);
  }
  return [shared = std::make_shared<const std::pair<std::vector<Function>, Shape>>(functions, ends)](Index i) {
    const Shape& limits = shared->second;
    const std::size_t part = to_size(std::upper_bound(limits.begin(), limits.end(), i) - limits.begin());
    return shared->first[part](i - (part == 0 ? 0 : limits[part - 1]));
  };
}

// Concatenates the axes in the units of the first. conversions[p] converts part p to those units.
SizedCoordinates concatenate_axes(std::vector<SizedCoordinates> parts, const std::vector<Conversion>& conversions) {
  SizedCoordinates whole{{}, 0};
  Coordinates& all = whole.coordinates;
  all.units = parts[0].coordinates.units;
  all.dtype = parts[0].coordinates.dtype;
  std::vector<SizedCoordinates> before_slicing;
  for (std::size_t p = 0; p < parts.size(); ++p) {
    Coordinates& part = parts[p].coordinates;
    if (part.parent_axis) before_slicing.push_back(*part.parent_axis);
    part = part.converted(conversions[p], all.units);
    all.dtype = promote(all.dtype, part.dtype);
    whole.extent += parts[p].extent;
  }
  all.at = piecewise(parts, &Coordinates::at);
  all.exact = piecewise(parts, &Coordinates::exact);
  all.bounds = piecewise(parts, &Coordinates::bounds);
  if (before_slicing.size() == parts.size())
    all.parent_axis = std::make_shared<const SizedCoordinates>(concatenate_axes(before_slicing, conversions));
  return whole;
}

// Concatenates the coordinates of the pieces, where parts[p] belongs to pieces[p].
Coordinates concatenate_axes(const std::vector<FileArray>& pieces, const std::vector<SizedCoordinates>& parts) {
  std::vector<Conversion> conversions;
  for (std::size_t p = 0; p < parts.size(); ++p)
    conversions.push_back(
        conversion_to_first(pieces[p], parts[p].coordinates.units, pieces[0], parts[0].coordinates.units));
  return concatenate_axes(parts, conversions).coordinates;
}

// A long double holds every int64 and every float64 exactly.
long double time_at(const Coordinates& times, Index i) {
  return times.exact ? static_cast<long double>(times.exact(i)) : times.at(i);
}

void require_increasing(const Coordinates& times, const std::vector<FileArray>& pieces, std::size_t axis) {
  Index i = 0;
  const FileArray* previous = nullptr;
  for (const FileArray& piece : pieces) {
    for (const Index end = i + piece.array.shape[axis]; i < end; ++i, previous = &piece) {
      if (previous == nullptr || !(time_at(times, i) <= time_at(times, i - 1))) continue;
      throw data_error(
          "the times {}: {} in {} is followed by {} in {}, in {}; name the files in order of time, and leave out an "
          "overlap with slice",
          time_at(times, i) == time_at(times, i - 1) ? "repeat" : "run backwards", times.at(i - 1), previous->path,
          times.at(i), piece.path, describe(times.units));
    }
  }
}

// Returns the coordinates of the axis that the pieces are concatenated along, if every piece has some.
std::optional<Coordinates> concatenated_coordinates(const std::vector<FileArray>& pieces, std::size_t axis,
                                                    const WarningHandler& warn) {
  std::vector<SizedCoordinates> parts;
  const FileArray* first_with = nullptr;
  const FileArray* first_without = nullptr;
  for (const FileArray& piece : pieces) {
    const std::optional<Coordinates>& coordinates = piece.array.axes[axis].coordinates;
    if (coordinates) parts.push_back({*coordinates, piece.array.shape[axis]});
    const FileArray*& first = coordinates ? first_with : first_without;
    if (first == nullptr) first = &piece;
  }
  if (first_with == nullptr) return {};
  const bool are_times = parts[0].coordinates.units.is_time();
  if (first_without != nullptr) {
    const std::string difference =
        fmt::format("it has coordinates in {} but not in {}", first_with->path, first_without->path);
    if (are_times)
      throw data_error("{}, so the files cannot be put in order of time; read them in separate stages", difference);
    warn(fmt::format("axis {} gets no coordinates: {}", describe(pieces[0].array.axes[axis], axis), difference));
    return {};
  }
  Coordinates whole = concatenate_axes(pieces, parts);
  if (are_times) require_increasing(whole, pieces, axis);
  return whole;
}

// Returns the scalar times of the pieces as the coordinates of the new axis. If two files have the same time, as the
// members of an ensemble do, the axis gets no coordinates.
std::optional<Coordinates> stacked_times(const std::vector<FileArray>& pieces) {
  std::vector<SizedCoordinates> parts;
  for (const FileArray& piece : pieces) {
    if (!piece.scalar_time) return {};
    parts.push_back({*piece.scalar_time, 1});
  }
  Coordinates times = concatenate_axes(pieces, parts);
  times.parent_axis.reset();
  std::set<long double> distinct;
  for (Index i = 0; i < length(parts); ++i) distinct.insert(time_at(times, i));
  if (distinct.size() < parts.size()) return {};
  require_increasing(times, pieces, 0);
  return times;
}

// Returns the coordinates of an axis that the pieces are not joined along. They must match between the pieces, except
// that stacked pieces may have different times, in which case the axis gets no coordinates.
std::optional<Coordinates> common_coordinates(const std::vector<FileArray>& pieces, std::size_t axis, bool stacks) {
  std::optional<Coordinates> result;
  const FileArray* first = nullptr;
  bool are_same_times = true;
  for (const FileArray& piece : pieces) {
    const std::optional<Coordinates>& current = piece.array.axes[axis].coordinates;
    if (!current) continue;
    const Index extent = piece.array.shape[axis];
    if (!result) {
      result = current;
      first = &piece;
    } else if (stacks && result->units.is_time()) {
      conversion_to_first(piece, current->units, *first, result->units);
      are_same_times = are_same_times && coordinates_equal(*result, *current, extent);
    } else if (const std::optional<std::string> difference = coordinate_mismatch(*result, *current, extent)) {
      throw data_error(
          "its coordinates in {} and in {} do not match: {}; read files on different grids in separate stages",
          first->path, piece.path, *difference);
    }
  }
  return are_same_times ? result : std::nullopt;
}

void require_same_shape(const FileArray& first, const FileArray& other, std::size_t axis) {
  bool fits = other.array.rank() == first.array.rank();
  for (std::size_t a = 0; fits && a < first.array.rank(); ++a) {
    const std::string& x = first.array.axes[a].name;
    const std::string& y = other.array.axes[a].name;
    fits = (a == axis || other.array.shape[a] == first.array.shape[a]) && (x == y || x.empty() || y.empty());
  }
  if (fits) return;
  throw deck_error(
      "it is {} in {}, but {} in {}; the axes must have the same names, and all but axis {} the same extents",
      describe(other.array), other.path, describe(first.array), first.path, describe(first.array.axes[axis], axis));
}

}  // namespace

Conversion conversion_to_first(const FileArray& piece, const Units& units, const FileArray& first,
                               const Units& first_units) {
  const bool are_times = units.is_time() && first_units.is_time();
  const std::optional<Conversion> conversion = conversion_between(units, first_units);
  if (conversion && (are_times || conversion->is_identity())) return *conversion;
  throw data_error("it has {} in {}, but {} in {}; {}", describe(first_units), first.path, describe(units), piece.path,
                   are_times && !same_calendar(units, first_units)
                       ? "times in different calendars cannot be joined"
                       : "convert the files to the same units, or read them in separate stages");
}

Array joined(const std::vector<FileArray>& pieces, std::size_t axis, bool stacks, const WarningHandler& warn) {
  Array whole = pieces[0].array;
  for (std::size_t p = 1; p < pieces.size(); ++p) {
    require_same_shape(pieces[0], pieces[p], axis);
    whole.shape[axis] += pieces[p].array.shape[axis];
    // This call throws if the joined array is too large.
    element_count(whole.shape);
    whole.dtype = promote(whole.dtype, pieces[p].array.dtype);
    whole.units.attributes = common_attributes(whole.units.attributes, pieces[p].array.units.attributes);
  }
  for (std::size_t a = 0; a < whole.rank(); ++a) {
    Axis& labels = whole.axes[a];
    // The auxiliary coordinates of three of the pieces stand for those of all.
    for (const std::size_t p : {pieces.size() / 2, pieces.size() - 1})
      merge_links(labels.auxiliaries, pieces[p].array.axes[a].auxiliaries);
    if (a == axis && pieces.size() > 1) labels.auxiliaries.clear();
    in_context({}, "axis " + describe(labels, a), [&] {
      if (a != axis) {
        labels.coordinates = common_coordinates(pieces, a, stacks);
      } else if (stacks) {
        labels.coordinates = stacked_times(pieces);
      } else if (pieces.size() > 1) {
        labels.coordinates = concatenated_coordinates(pieces, a, warn);
        labels.periodic = false;
      }
    });
  }
  return whole.like(whole.dtype);
}

}  // namespace miniapp::io
