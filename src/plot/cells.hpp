// Where the cells of one axis lie in a picture.
#pragma once

#include "plot/scale.hpp"

namespace miniapp::plot {

// The cells are taken in the order of their coordinates, or of their subscripts where they have none that are finite
// and distinct. Coordinates that grow by a constant factor get a log scale.
class Cells {
 public:
  Cells(const Plot& plot, std::size_t axis);

  Index count() const { return count_; }
  bool has_coordinates() const { return coordinates_.has_value(); }
  bool is_even() const { return is_even_; }  // On its scale.
  bool is_log() const { return is_log_; }
  std::string label() const { return label_; }

  // The same cells, for spread_over() to make equally wide.
  Cells as_even() const {
    Cells even = *this;
    even.is_even_ = true;
    return even;
  }

  // Of the k-th cell in that order.
  Index subscript(Index k) const { return order_.empty() ? (falls_ ? count_ - 1 - k : k) : order_[to_size(k)]; }
  double centre(Index k) const;
  double lower_edge(Index k) const;  // k may be count().

  // The cells [first, second) that each of `pixels` equal parts of the axis shows.
  std::vector<std::pair<Index, Index>> spread_over(Index pixels) const;

 private:
  bool put_in_order();
  bool has_even_steps(bool in_logarithm) const;

  Index count_;
  std::optional<Coordinates> coordinates_;
  std::string label_;
  bool falls_ = false;
  Shape order_;  // Only where the coordinates neither rise nor fall.
  bool is_even_ = true;
  bool is_log_ = false;
};

// "depth (km)"
std::string with_units(const std::string& name, const Units& units);

}  // namespace miniapp::plot
