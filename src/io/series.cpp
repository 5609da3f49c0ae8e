#include "io/series.hpp"

#include <glob.h>

#include <algorithm>
#include <regex>

#include "core/broadcast.hpp"
#include "core/progress.hpp"
#include "core/text.hpp"

namespace miniapp::io {
namespace {

// Sorts as text in natural order, because each run of digits is padded with zeros.
std::string natural_key(const std::string& name) {
  constexpr std::size_t width = 255;  // Of the longest file name.
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) key.append(width - std::min(digits, width), '0');
    key.append(name, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key + '\0' + name;
}

// The function that each part has for its own cells, over the cells of all.
template <class Function>
Function joined(const std::vector<Coordinates>& parts, const Shape& ends, Function Coordinates::*member) {
  std::vector<Function> functions;
  for (const Coordinates& part : parts) {
    if (!(part.*member)) return {};
    functions.push_back(part.*member);
  }
  return [shared = std::make_shared<const std::pair<std::vector<Function>, Shape>>(functions, ends)](Index i) {
    const Shape& limits = shared->second;
    const std::size_t part = to_size(std::upper_bound(limits.begin(), limits.end(), i) - limits.begin());
    return shared->first[part](i - (part == 0 ? 0 : limits[part - 1]));
  };
}

}  // namespace

std::vector<std::string> files_matching(const std::string& pattern) {
  const std::string only_stars = std::regex_replace(pattern, std::regex(R"([?[\\])"), R"(\$&)");
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(only_stars.c_str(), GLOB_NOSORT, nullptr, &found) != 0) {
    throw data_error("no file matches {} (paths start from the working directory)", quote(pattern));
  }
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::transform(files.begin(), files.end(), files.begin(), natural_key);
  std::sort(files.begin(), files.end());
  for (std::string& file : files) file.erase(0, file.find('\0') + 1);
  return files;
}

void Series::check_fit(const std::vector<Array>& arrays, std::size_t part, std::size_t axis) const {
  const Array& first = arrays[0];
  const Array& other = arrays[part];
  bool fits = other.rank() == first.rank();
  for (std::size_t a = 0; fits && a < first.rank(); ++a) {
    const Axis& x = first.axes[a];
    const Axis& y = other.axes[a];
    fits = (a == axis || other.shape[a] == first.shape[a]) && (x.name == y.name || x.name.empty() || y.name.empty());
    if (fits && a != axis && x.coordinates && y.coordinates &&
        !Frame::Rivals{x.name, first.shape[a], *x.coordinates, *y.coordinates}.agree()) {
      warn_(fmt::format("the files have different coordinates on axis {}; those of {} are kept", describe(x, a),
                        parts_[0].path));
    }
  }
  if (!fits) {
    throw deck_error(
        "it is {} in {}, but {} in {}; the axes must have the same names, and all but axis {} the same extents",
        describe(other), parts_[part].path, describe(first), parts_[0].path, describe(first.axes[axis], axis));
  }
}

std::optional<Coordinates> Series::joined_coordinates(const std::vector<Array>& arrays, std::size_t axis) const {
  std::optional<Coordinates> whole = arrays[0].axes[axis].coordinates;
  std::vector<Coordinates> parts;
  Shape ends;
  for (std::size_t p = 0; p < arrays.size() && whole; ++p) {
    const std::optional<Coordinates>& part = arrays[p].axes[axis].coordinates;
    if (!part || part->units != whole->units || part->calendar != whole->calendar) {
      warn_(fmt::format("axis {} gets no coordinates, because {} lacks them or has other units than {}",
                        describe(arrays[0].axes[axis], axis), parts_[p].path, parts_[0].path));
      return {};
    }
    whole->dtype = promote(whole->dtype, part->dtype);
    parts.push_back(*part);
    ends.push_back((p == 0 ? 0 : ends.back()) + arrays[p].shape[axis]);
  }
  if (!whole) return {};
  whole->at = joined(parts, ends, &Coordinates::at);
  whole->exact = joined(parts, ends, &Coordinates::exact);
  whole->bounds = joined(parts, ends, &Coordinates::bounds);
  return whole;
}

Array Series::request(const Source& source, const std::function<std::size_t(Array&)>& arrange) {
  std::vector<Array> arrays;
  arrays.reserve(parts_.size());
  for (SeriesPart& part : parts_) arrays.push_back(part.reader->request(source));
  Request request{{}, arrays[0].rank(), 0, {0}};
  const std::size_t axis = request.axis = arrange(arrays[0]);
  Array whole = arrays[0];
  for (std::size_t p = 1; p < parts_.size(); ++p) {
    in_context({}, parts_[p].path, [&] { arrange(arrays[p]); });
    check_fit(arrays, p, axis);
    request.starts.push_back(whole.shape[axis]);
    whole.shape[axis] += arrays[p].shape[axis];
    element_count(whole.shape);
    whole.dtype = promote(whole.dtype, arrays[p].dtype);
    if (arrays[p].units != arrays[0].units && !whole.units.empty()) {
      warn_(fmt::format("{} has the units {} in {} but {} in {}; its values are joined as they are", quote(source.from),
                        quote(whole.units), parts_[0].path, quote(arrays[p].units), parts_[p].path));
      whole.units.clear();
    }
  }
  if (parts_.size() > 1) {
    whole.axes[axis].coordinates = joined_coordinates(arrays, axis);
    whole.axes[axis].periodic = false;
  }
  request.whole = whole.like(whole.dtype);
  return requests_.emplace_back(request).whole;
}

Target Series::place_of(const Request& request, std::size_t part, const Patch& wanted, void* target) {
  const Array& whole = request.whole;
  const Shape strides = c_strides(wanted.shape);
  Patch own = wanted;
  Index offset = 0;
  if (request.starts.size() > 1 && wanted.size() > 0) {
    const std::size_t a = request.axis;
    const Index end = part + 1 < request.starts.size() ? request.starts[part + 1] : whole.shape[a];
    const Index first = std::max(wanted.first[a], request.starts[part]);
    own.first[a] = first - request.starts[part];
    own.shape[a] = std::max<Index>(std::min(wanted.first[a] + wanted.shape[a], end) - first, 0);
    offset = (first - wanted.first[a]) * strides[a];
  }
  if (own.size() == 0) return {whole.dtype, nullptr, {}, Patch{{0}, {0}}};
  const auto as_read = [&](const Shape& all) { return Shape(all.end() - static_cast<Index>(request.rank), all.end()); };
  return {whole.dtype, static_cast<std::byte*>(target) + offset * size_bytes(whole.dtype), as_read(strides),
          Patch{as_read(own.first), as_read(own.shape)}};
}

void Series::read(const std::vector<Patch>& wanted, const std::vector<void*>& targets) {
  Index elements = 0;
  for (const Patch& patch : wanted) elements += patch.size();
  progress.expect(elements);
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    std::vector<Target> places;
    for (std::size_t r = 0; r < requests_.size(); ++r)
      places.push_back(place_of(requests_[r], p, wanted[r], targets[r]));
    parts_[p].reader->read(places);
  }
}

Index Series::workspace_bytes() const {
  Index most = 0;
  for (const SeriesPart& part : parts_) most = std::max(most, part.reader->workspace_bytes());
  return most;
}

std::vector<std::string> Series::files() const {
  std::vector<std::string> paths;
  for (const SeriesPart& part : parts_) {
    const std::vector<std::string> others = part.reader->other_files();
    paths.push_back(part.path);
    paths.insert(paths.end(), others.begin(), others.end());
  }
  return paths;
}

}  // namespace miniapp::io
