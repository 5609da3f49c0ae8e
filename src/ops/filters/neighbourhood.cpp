#include "ops/filters/neighbourhood.hpp"

#include <algorithm>

#include "ops/support/inputs.hpp"

namespace miniapp::ops {

Choices<Boundary> boundary_choices() {
  return {{"periodic", Boundary::periodic}, {"reflect", Boundary::reflect},   {"mirror", Boundary::mirror},
          {"nearest", Boundary::nearest},   {"constant", Boundary::constant}, {"valid", Boundary::valid},
          {"wrap", Boundary::periodic}};
}

Neighbourhood::Neighbourhood(const Array& array, const std::optional<AxisList>& axes) : array_(array) {
  if (axes) {
    axes_ = find_axes("axes", *axes, array);
  } else {
    for (std::size_t a = 0; a < array.rank(); ++a) {
      if (!array.axes[a].component) axes_.push_back(a);
    }
  }
  if (axes_.empty())
    throw deck_error("there are no axes to move along in the array {}; give \"axes\"", describe(array));
}

OptionError Neighbourhood::wrong_length(const std::string& path, std::size_t entries) const {
  return option_error(path, "has {} entries for {} axes; give one value, or one for each of \"axes\"", entries,
                      axes_.size());
}

Shape Neighbourhood::positive_integers(const std::string& path, const PerAxis<Index>& option) const {
  Shape values = per_axis(path, option);
  for (std::size_t i = 0; i < values.size(); ++i) require_at_least(item_path(path, i), values[i], 1);
  return values;
}

Window Neighbourhood::window(const NeighbourhoodOptions& options, const Shape& sizes, const std::string& size_path,
                             const Shape& strides) const {
  Window window;
  for (const Index extent : array_.shape) window.push_back(AxisWindow::identity(extent));
  Index cells = 1;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const std::size_t a = axes_[i];
    const Index extent = array_.shape[a];
    Boundary boundary = array_.axes[a].periodic ? Boundary::periodic : Boundary::reflect;
    if (options.boundary.is_given()) boundary = per_axis("boundary", options.boundary)[i];
    if (boundary == Boundary::one_sided) throw OptionError(item_path("boundary", i), "is only for kernel: derivative");
    if (sizes[i] > max_window_side || sizes[i] > (Index{1} << 53) / cells) {
      throw option_error(size_path, "makes a window of {} cells on axis {}; the limit is {} on an axis and 2^53 in all",
                         sizes[i], describe(array_.axes[a], a), max_window_side);
    }
    cells *= sizes[i];
    if (boundary == Boundary::valid && sizes[i] > extent) {
      throw option_error(size_path,
                         "makes a window of {} cells on axis {}, which has {}; with boundary: valid it must fit",
                         sizes[i], describe(array_.axes[a], a), extent);
    }
    const Index stride = strides.empty() ? 1 : std::min(strides[i], std::max<Index>(extent, 1));
    window[a] = AxisWindow::centred(extent, sizes[i], boundary, stride);
  }
  return window;
}

Window Neighbourhood::strided_window(const StridedWindowOptions& options) const {
  const Shape sizes = positive_integers("size", options.size);
  return window(options, sizes, "size", positive_integers("stride", options.stride));
}

double Neighbourhood::check_boundaries(const NeighbourhoodOptions& options, const Window& window,
                                       DeferredActions& deferred) const {
  for (std::size_t a = 0; a < window.size(); ++a) {
    if (window[a].boundary == Boundary::periodic && window[a].size > 1) deferred.check_period(array_, a);
  }
  const auto is_constant = [](const AxisWindow& axis) { return axis.boundary == Boundary::constant; };
  if (std::none_of(window.begin(), window.end(), is_constant))
    refuse_given("fill", options.fill.has_value(), "without boundary: constant");
  return checked_fill(options.fill.value_or(default_boundary_fill), array_.dtype);
}

void Neighbourhood::limit_repetition(const Window& window) const {
  // This counts the cells of the largest window that covers no more than the array and one image of it.
  double distinct = 1;
  for (const AxisWindow& axis : window) distinct *= static_cast<double>(std::min(axis.size, 2 * axis.extent + 1));
  const auto cells = static_cast<double>(cell_count(window));
  const auto results = static_cast<double>(element_count(result_shape(window)));
  if (cells <= 16 * distinct || cells <= 0x1p16 || cells * results <= 0x1p22) return;
  throw option_error(
      "size",
      "makes a window of {} cells, which holds the array {} many times over and would take too long; the limit here "
      "is {:.0f} cells",
      cell_count(window), describe(array_), std::max({16 * distinct, 0x1p16, 0x1p22 / results}));
}

std::vector<Axis> result_axes(const std::vector<Axis>& input, const Window& window) {
  std::vector<Axis> axes;
  for (std::size_t a = 0; a < input.size(); ++a) {
    const AxisWindow& w = window[a];
    const bool is_blocks = w.boundary == Boundary::valid && w.stride == w.size && w.size > 1;
    axes.push_back(is_blocks ? input[a].coarsened(w.extent, w.size)
                             : input[a].sliced(w.extent, w.first + w.size / 2, w.stride, w.results));
  }
  return axes;
}

}  // namespace miniapp::ops
