#include "io/read/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/matching.hpp"
#include "core/text.hpp"
#include "io/read/hyperslab.hpp"
#include "io/support/unicode.hpp"

namespace miniapp::io {
namespace {

// Returns the times by which a piece is sorted: those of the axis to join along or, when stacking, those of any axis or
// else its scalar time.
std::optional<Coordinates> times_of(const FileArray& piece, std::size_t axis, bool stacks) {
  for (std::size_t a = 0; a < piece.array.rank(); ++a) {
    const std::optional<Coordinates>& times = piece.array.axes[a].coordinates;
    if ((stacks || a == axis) && times && times->units.is_time() && piece.array.shape[a] > 0) return times;
  }
  return piece.scalar_time;
}

void convert_in_place(const Target& target, const Shape& shape, const Conversion& conversion) {
  auto* const values = reinterpret_cast<double*>(target.first);
  if (shape.empty()) {
    *values = conversion(*values);
    return;
  }
  for_each_row(shape, target.strides, target.strides, [&](Index row, Index /*same*/) {
    for (Index i = 0; i < shape.back(); ++i) {
      double& value = values[row + i * target.strides.back()];
      value = conversion(value);
    }
  });
}

// Includes one file's layout in that of the joined array, which may have one more axis than the file's.
void include_layout(StorageLayout layout, std::size_t rank, StorageLayout& joined) {
  layout.strides.insert(layout.strides.begin(), rank - layout.strides.size(), Index{1} << 53);
  layout.chunk.insert(layout.chunk.begin(), rank - layout.chunk.size(), 1);
  if (joined.strides.empty() || layout.chunk_bytes > joined.chunk_bytes) {
    joined.strides = layout.strides;
    joined.chunk = layout.chunk;
    joined.chunk_bytes = layout.chunk_bytes;
  }
  joined.is_interleaved = joined.is_interleaved || layout.is_interleaved;
  joined.is_table = joined.is_table || layout.is_table;
  joined.is_sequential = joined.is_sequential || layout.is_sequential;
  joined.scratch_bytes = std::max(joined.scratch_bytes, layout.scratch_bytes);
  joined.tile_bytes = std::max(joined.tile_bytes, layout.tile_bytes);
}

// Returns the attributes by which CF names the meanings of codes.
SharedAttributes flag_attributes(const Categories& categories) {
  if (categories.empty()) return nullptr;
  Shape codes(categories.size());
  std::iota(codes.begin(), codes.end(), 0);
  std::string meanings;
  for (std::string text : categories) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c <= ' '; }, '_');
    meanings += (meanings.empty() ? "" : " ") + text;
  }
  return std::make_shared<const AttributeMap>(AttributeMap{{"flag_values", codes}, {"flag_meanings", meanings}});
}

}  // namespace

Series::Series(std::vector<SeriesPart> parts, Join join, bool skips_missing, WarningHandler warn)
    : parts_(std::move(parts)),
      order_(parts_.size()),
      join_(join),
      skips_missing_(skips_missing),
      warn_(std::move(warn)) {
  std::iota(order_.begin(), order_.end(), 0);
}

void Series::request(const Source& source, const std::function<void(Array&)>& arrange,
                     const std::function<std::size_t(const Array&)>& axis_of) {
  Request request{source, 0, {}, {parts_.size(), std::nullopt}, {parts_.size(), std::nullopt}, {}};
  std::optional<std::pair<Error, std::string>> not_found;  // The first "not found" error, and its file.
  std::string first_with_array;                            // The first file that has the array.
  std::set<std::string> categories;
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    const std::string& path = parts_[p].path;
    ArrayInfo found;
    try {
      found = parts_[p].reader->request(source);
    } catch (const NotFoundError& error) {
      if (!not_found) not_found = {error, path};
      continue;
    }
    if (found.categories) categories.insert(found.categories->begin(), found.categories->end());
    request.rank = found.array.rank();
    const auto label = [&] {
      arrange(found.array);
      if (join_ == Join::stack || (join_ == Join::concat && !found.is_attribute)) {
        const std::size_t axis = axis_of(found.array);
        request.axis = request.axis.value_or(axis);
      }
    };
    first_with_array.empty() ? label() : in_context({}, path, label);
    if (first_with_array.empty()) first_with_array = path;
    if (found.offset) offsets_.push_back(*found.offset);
    const auto scalar_time = [&] { return join_ == Join::stack ? found.scalar_time() : std::nullopt; };
    request.pieces[p] = {path, found.array, in_context({}, path, scalar_time)};
    request.placements[p] = Placement{0, 0, {}, parts_[p].requests++};
    include_layout(found.storage, found.array.rank(), request.storage);
  }
  if (not_found && first_with_array.empty()) throw Error(not_found->first);
  const bool is_first_enough = !request.axis && request.pieces[0];
  if (not_found && !skips_missing_ && !is_first_enough) {
    throw data_error("{} is in {}, but not in {}; to leave out the files that lack an array, give missing: skip",
                     quote(source.from), first_with_array, not_found->second);
  }
  if (source.has_categories) share_categories({categories.begin(), categories.end()}, request);
  requests_.push_back(std::move(request));
}

void Series::share_categories(Categories all, Request& request) const {
  const SharedAttributes flags = flag_attributes(all);
  const auto categories = std::make_shared<const Categories>(std::move(all));
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    if (const std::optional<Placement>& placement = request.placements[p])
      parts_[p].reader->set_categories(placement->request, categories);
    if (std::optional<FileArray>& piece = request.pieces[p]) piece->array.units.attributes = flags;
  }
}

// Returns, for each file, the first time of the request's array in common units, or NaN if it has no time.
std::vector<double> Series::start_times(const Request& request) const {
  std::vector<double> starts(parts_.size(), NAN);
  std::optional<Units> units;
  for (std::size_t p = 0; p < parts_.size(); ++p) {
    const std::optional<FileArray>& piece = request.pieces[p];
    const std::optional<Coordinates> times =
        piece && request.axis ? times_of(*piece, *request.axis, join_ == Join::stack) : std::nullopt;
    if (!times) continue;
    if (!units) units = times->units;
    if (const std::optional<Conversion> conversion = conversion_between(times->units, *units))
      starts[p] = (*conversion)(times->at(0));
  }
  return starts;
}

void Series::sort_files() {
  check_table_styles();
  if (parts_.size() == 1) return;
  // All arrays use one order of files. It comes from the array that has a time in the most files.
  std::vector<double> starts;
  std::ptrdiff_t max_count = 0;
  for (auto request = requests_.begin(); request != requests_.end() && max_count < length(parts_); ++request) {
    const std::vector<double> times = start_times(*request);
    const std::ptrdiff_t count = std::count_if(times.begin(), times.end(), [](double t) { return !std::isnan(t); });
    if (count > max_count) starts = times;
    max_count = std::max(max_count, count);
  }
  for (std::size_t first = 0, end = 0; max_count > 0 && first < parts_.size(); first = end) {
    std::vector<std::size_t> timed;  // Files without a time keep their positions.
    std::set<double> distinct;
    for (; end < parts_.size() && parts_[end].group == parts_[first].group; ++end) {
      if (std::isnan(starts[end])) continue;
      timed.push_back(end);
      distinct.insert(starts[end]);
    }
    if (distinct.size() < timed.size()) continue;
    std::vector<std::size_t> sorted = timed;
    std::sort(sorted.begin(), sorted.end(), [&](std::size_t a, std::size_t b) { return starts[a] < starts[b]; });
    for (std::size_t i = 0; i < timed.size(); ++i) order_[timed[i]] = sorted[i];
  }
}

void Series::check_table_styles() const {
  TableStyle first;
  std::string decimal_path;
  std::string header_path;
  const auto same_name = [](const std::string& a, const std::string& b) {
    return a == b || case_folded(a) == case_folded(b);
  };
  for (const SeriesPart& part : parts_) {
    const TableStyle style = part.reader->table_style();
    if (style.decimal && first.decimal && *style.decimal != *first.decimal) {
      throw data_error(
          "the decimal mark is \"{}\" in {}, but \"{}\" in {}, where it may group thousands; save the tables alike, or "
          "read them in separate stages",
          *first.decimal, decimal_path, *style.decimal, part.path);
    }
    if (!style.header.empty() && !first.header.empty() &&
        !std::equal(style.header.begin(), style.header.end(), first.header.begin(), first.header.end(), same_name)) {
      throw data_error(
          "the header is {} in {}, but {} in {}, so a number may not mean the same column; ask for columns by name",
          quote(fmt::format("{}", fmt::join(first.header, ", "))), header_path,
          quote(fmt::format("{}", fmt::join(style.header, ", "))), part.path);
    }
    if (!first.decimal) std::tie(first.decimal, decimal_path) = std::tie(style.decimal, part.path);
    if (first.header.empty()) std::tie(first.header, header_path) = std::tie(style.header, part.path);
  }
}

Array Series::join(std::size_t number) {
  Request& request = requests_[number];
  std::vector<FileArray> pieces;
  Index start = 0;
  bool converts = false;
  for (const std::size_t p : order_) {
    const std::optional<FileArray> piece = std::exchange(request.pieces[p], std::nullopt);
    if (!piece || (!request.axis && !pieces.empty())) continue;
    pieces.push_back(*piece);
    // A piece that lacks the axis is refused by joined() below.
    const bool has_axis = request.axis && *request.axis < piece->array.rank();
    const Placement placement{start, has_axis ? piece->array.shape[*request.axis] : 1,
                              conversion_to_first(*piece, piece->array.units, pieces[0], pieces[0].array.units),
                              request.placements[p].value_or(Placement{}).request};
    request.placements[p] = placement;
    start += placement.extent;
    converts = converts || !placement.conversion.is_identity();
  }
  Array& whole = request.whole =
      request.axis ? joined(pieces, *request.axis, join_ == Join::stack, warn_) : pieces[0].array;
  if (converts && (request.source.dtype.value_or(DType::float64) != DType::float64 || is_complex(whole.dtype)))
    throw deck_error("the files count time in different ways, and converting it needs dtype float64");
  if (converts) whole = whole.like(DType::float64);
  for (std::size_t a = 0; a < whole.rank(); ++a)
    whole.axes[a].periodic = whole.axes[a].periodic || spans_full_circle(whole.axes[a], whole.shape[a]);
  return whole;
}

// Returns the target for the part of `wanted` that lies in one file, which must not be empty. `memory` holds all of
// `wanted`.
Target Series::target_of(const Request& request, const Placement& placement, const Patch& wanted, void* memory) {
  const Array& whole = request.whole;
  const Shape strides = c_strides(wanted.shape);
  Patch local = wanted;
  Index offset = 0;
  if (request.axis) {
    const std::size_t a = *request.axis;
    const Index first = std::max(wanted.first[a], placement.start);
    local.first[a] = first - placement.start;
    local.shape[a] = std::min(wanted.first[a] + wanted.shape[a], placement.start + placement.extent) - first;
    offset = (first - wanted.first[a]) * strides[a];
  }
  // The reader does not know the axis that stacking adds, so that axis is dropped.
  const auto as_read = [&](const Shape& all) { return Shape(all.end() - static_cast<Index>(request.rank), all.end()); };
  return {whole.dtype, static_cast<std::byte*>(memory) + offset * size_bytes(whole.dtype), as_read(strides),
          Patch{as_read(local.first), as_read(local.shape)}, placement.request};
}

double Series::files_in(std::size_t request, const Patch& patch) const {
  const Request& of = requests_[request];
  if (!of.axis) return 1;
  const double share = static_cast<double>(patch.shape[*of.axis]) / static_cast<double>(of.whole.shape[*of.axis]);
  return std::max(share * static_cast<double>(parts_.size()), 1.0);
}

void Series::read(const std::vector<std::size_t>& requests, const Patch& wanted, const std::vector<void*>& targets,
                  const ReadResources& resources) {
  for (const std::size_t p : order_) {
    std::vector<Target> file_targets;
    std::vector<Conversion> conversions;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const Request& request = requests_[requests[i]];
      const std::optional<Placement>& placement = request.placements[p];
      const Index first = request.axis ? wanted.first[*request.axis] : 0;
      const Index end = first + (request.axis ? wanted.shape[*request.axis] : 1);
      if (!placement || std::max(first, placement->start) >= std::min(end, placement->start + placement->extent))
        continue;
      file_targets.push_back(target_of(request, *placement, wanted, targets[i]));
      conversions.push_back(placement->conversion);
    }
    if (!file_targets.empty()) parts_[p].reader->read(file_targets, resources);
    for (std::size_t i = 0; i < file_targets.size(); ++i) {
      const std::optional<Patch>& part = file_targets[i].part;
      if (part && !conversions[i].is_identity()) convert_in_place(file_targets[i], part->shape, conversions[i]);
    }
  }
}

std::vector<std::string> Series::paths() const {
  std::vector<std::string> paths;
  paths.reserve(order_.size());
  for (const std::size_t p : order_) paths.push_back(parts_[p].path);
  return paths;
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
