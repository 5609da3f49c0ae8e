#include "core/auxiliary.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "core/axis.hpp"

namespace miniapp {
namespace {

// Returns nothing if a dimension has no axis, or more than one link.
std::optional<AuxiliaryPart> part_along(const std::shared_ptr<const Auxiliary>& source, const std::vector<Axis>& axes,
                                        const Shape& shape) {
  AuxiliaryPart part{source, std::vector<std::size_t>(source->rank), std::vector<AxisSelection>(source->rank)};
  Shape links(source->rank);
  for (std::size_t a = 0; a < axes.size(); ++a) {
    for (const AuxiliaryLink& link : axes[a].auxiliaries) {
      if (link.source != source) continue;
      ++links[link.dimension];
      part.axes[link.dimension] = a;
      part.cells[link.dimension] = {link.first, link.step, shape[a]};
    }
  }
  return links == Shape(source->rank, 1) ? std::optional(part) : std::nullopt;
}

}  // namespace

bool are_alike(const AuxiliaryPart& a, const AuxiliaryPart& b) {
  if (a.cells.size() != b.cells.size() || a.source->dtype != b.source->dtype || !(a.source->units == b.source->units))
    return false;
  const auto row_of = [](const AuxiliaryPart& part, Index row) {
    std::vector<AxisSelection> cells = part.cells;
    if (cells.size() > 1) cells[0] = {cells[0].first + row * cells[0].step, 1, 1};
    return part.source->read(cells);
  };
  const Index rows = a.cells[0].count;
  for (const Index row : {Index{0}, rows / 2, rows - 1}) {
    if (row_of(a, row) != row_of(b, row)) return false;
  }
  return true;
}

void merge_links(std::vector<AuxiliaryLink>& links, const std::vector<AuxiliaryLink>& more) {
  for (const AuxiliaryLink& link : more) {
    if (std::find(links.begin(), links.end(), link) == links.end()) links.push_back(link);
  }
}

std::vector<AuxiliaryPart> auxiliaries_of(const std::vector<Axis>& axes, const Shape& shape) {
  std::map<std::string, std::vector<std::shared_ptr<const Auxiliary>>> by_name;
  for (const Axis& axis : axes) {
    for (const AuxiliaryLink& link : axis.auxiliaries) {
      auto& sources = by_name[link.source->name];
      if (std::count(sources.begin(), sources.end(), link.source) == 0) sources.push_back(link.source);
    }
  }
  std::vector<AuxiliaryPart> parts;
  for (const auto& [name, sources] : by_name) {
    const std::optional<AuxiliaryPart> first = part_along(sources[0], axes, shape);
    const auto agrees = [&](const std::shared_ptr<const Auxiliary>& source) {
      const std::optional<AuxiliaryPart> other = part_along(source, axes, shape);
      return first && other && first->axes == other->axes && are_alike(*first, *other);
    };
    if (first && element_count(shape) > 0 && std::all_of(sources.begin() + 1, sources.end(), agrees))
      parts.push_back(*first);
  }
  return parts;
}

}  // namespace miniapp
