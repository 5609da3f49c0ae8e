#include "plot/cells.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace miniapp::plot {

AxisCells::AxisCells(const Array& array, std::size_t axis, std::optional<bool> is_log, const WarningHandler& warn)
    : count_(array.shape[axis]), coordinates_(array.axes[axis].coordinates), name_(array.axes[axis].name) {
  const std::string description = describe(array.axes[axis], axis);
  if (name_.empty()) name_ = fmt::format("axis {}", axis);
  if (coordinates_ && !sort_cells()) {
    warn(fmt::format("the coordinates of axis {} repeat or are not finite, so it shows subscripts", description));
    coordinates_.reset();
    order_.clear();
    is_descending_ = false;
  }
  if (is_log.value_or(false)) {
    for (; count_ > 0 && centre(0) <= 0; --count_) ++skipped_;
    if (count_ == 0) throw data_error("axis {} has no positive coordinate, which a log scale needs", description);
    if (skipped_ > 0)
      warn(fmt::format("the log scale leaves out {} cell(s) of axis {} at or below 0", skipped_, description));
    is_log_ = true;
    is_even_ = has_even_steps(true);
  } else if (coordinates_ && !has_even_steps(false)) {
    is_even_ = is_log_ = !is_log && centre(0) > 0 && has_even_steps(true);
  }
}

// Finds the order in which the coordinates ascend. Returns false if they repeat or are not finite.
bool AxisCells::sort_cells() {
  const auto is_ascending = [&] {
    for (Index k = 1; k < count_; ++k) {
      if (centre(k) <= centre(k - 1)) return false;
    }
    return true;
  };
  for (Index k = 0; k < count_; ++k) {
    if (!(std::abs(centre(k)) < 1e300)) return false;
  }
  is_descending_ = centre(count_ - 1) < centre(0);
  if (is_ascending()) return true;
  // Sorting needs random access, which is slow for coordinates that are read from a file, so they are copied first.
  coordinates_->at = Coordinates::from_values(coordinates_->values(count_)).at;
  order_.resize(to_size(count_));
  std::iota(order_.begin(), order_.end(), 0);
  std::sort(order_.begin(), order_.end(), [&](Index a, Index b) { return coordinates_->at(a) < coordinates_->at(b); });
  return is_ascending();
}

// The spacing counts as even if every centre is within a twentieth of a cell of its place, an error too small to see.
bool AxisCells::has_even_steps(bool in_logarithm) const {
  const Scale scale(centre(0), centre(count_ - 1), in_logarithm);
  for (Index k = 1; k + 1 < count_; ++k) {
    if (std::abs(scale.position(centre(k)) * static_cast<double>(count_ - 1) - static_cast<double>(k)) > 0.05)
      return false;
  }
  return true;
}

double AxisCells::centre(Index k) const {
  return coordinates_ ? coordinates_->at(subscript(k)) : static_cast<double>(subscript(k));
}

double AxisCells::lower_edge(Index k) const {
  if (!is_log_ && coordinates_ && coordinates_->bounds && (!is_even_ || count_ == 1)) {
    const std::array<double, 2> edges = coordinates_->bounds(subscript(std::min(k, count_ - 1)));
    if (std::isfinite(edges[0] - edges[1]))
      return k < count_ ? std::min(edges[0], edges[1]) : std::max(edges[0], edges[1]);
  }
  if (count_ == 1) return is_log_ ? centre(0) * (k == 0 ? 0.5 : 2) : centre(0) + static_cast<double>(k) - 0.5;
  const Index above = std::clamp<Index>(k, 1, count_ - 1);
  return Scale(centre(above - 1), centre(above), is_log_).value(0.5 + static_cast<double>(k - above));
}

std::vector<std::pair<Index, Index>> AxisCells::cells_per_pixel(Index pixels) const {
  std::vector<std::pair<Index, Index>> spans;
  const Scale scale(lower_edge(0), lower_edge(count_), is_log_);
  Index k = 0;
  // Returns the cell in which a pixel starts. The calls must come in ascending order of pixels.
  const auto start = [&](Index pixel) {
    if (is_even_) return pixel * count_ / pixels;
    while (k + 1 < count_ &&
           scale.position(lower_edge(k + 1)) * static_cast<double>(pixels) <= static_cast<double>(pixel))
      ++k;
    return pixel == pixels ? count_ : k;
  };
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    const Index first = start(pixel);
    spans.emplace_back(first, std::max(start(pixel + 1), first + 1));
  }
  return spans;
}

}  // namespace miniapp::plot
