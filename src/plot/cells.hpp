// Places the cells of one axis of an array in a picture.
#pragma once

#include "plot/scale.hpp"

namespace miniapp::plot {

// The cells of one axis, sorted by coordinate. If the axis has no coordinates, or they are not finite and distinct, the
// subscripts serve instead. Coordinates that grow by a constant factor get a log scale, unless `is_log` decides. A log
// scale leaves out the cells whose coordinates are not positive.
class AxisCells {
 public:
  AxisCells(const Array& array, std::size_t axis, std::optional<bool> is_log, const WarningHandler& warn);

  Index count() const { return count_; }
  bool has_coordinates() const { return coordinates_.has_value(); }
  bool is_even() const { return is_even_; }  // Whether the cells are evenly spaced on their linear or log scale.
  bool is_log() const { return is_log_; }
  const std::string& name() const { return name_; }
  Units units() const { return coordinates_ ? coordinates_->units : Units{}; }

  // Returns the same cells marked as evenly spaced, so that cells_per_pixel() makes them equally wide.
  AxisCells as_even() const {
    AxisCells even = *this;
    even.is_even_ = true;
    return even;
  }

  // These describe the k-th cell in sorted order.
  Index subscript(Index k) const {
    return order_.empty() ? (is_descending_ ? count_ - 1 - k : skipped_ + k) : order_[to_size(skipped_ + k)];
  }
  double centre(Index k) const;
  double lower_edge(Index k) const;  // With k = count(), this is the upper edge of the last cell.

  // Divides the axis into `pixels` equal parts, and returns the cells [first, second) that each part shows.
  std::vector<std::pair<Index, Index>> cells_per_pixel(Index pixels) const;

 private:
  bool sort_cells();
  bool has_even_steps(bool in_logarithm) const;

  Index count_;
  Index skipped_ = 0;  // The number of cells that a log scale leaves out.
  std::optional<Coordinates> coordinates_;
  std::string name_;
  bool is_descending_ = false;
  Shape order_;  // The sorted subscripts. It is filled only if the coordinates are not monotonic.
  bool is_even_ = true;
  bool is_log_ = false;
};

}  // namespace miniapp::plot
