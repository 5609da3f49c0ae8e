// The options and checks that operations with a moving window share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/choices.hpp"
#include "core/window.hpp"
#include "ops/support/axes.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::ops {

inline constexpr Index max_window_side = Index{1} << 22;

// The modes that every filter accepts, which are all but `one_sided`.
Choices<Boundary> boundary_choices();

inline constexpr double default_boundary_fill = 0;

struct NeighbourhoodOptions {
  std::optional<AxisList> axes;  // The window moves along these; by default, along all but the component axes.
  PerAxis<Boundary> boundary;    // By default it is periodic on a periodic axis, and reflect on any other.
  std::optional<double> fill;    // The value beyond a constant boundary.
};

struct StridedWindowOptions : NeighbourhoodOptions {
  PerAxis<Index> size;
  PerAxis<Index> stride = {1};
};

// The axes of an array that an operation moves along. An option of type PerAxis has a value for each of them.
class Neighbourhood {
 public:
  Neighbourhood(const Array& array, const std::optional<AxisList>& axes);

  const Array& array() const { return array_; }
  const std::vector<std::size_t>& axes() const { return axes_; }

  // Returns one value for each of axes(). Refuses an option that is missing or is a list of another length.
  template <class T>
  std::vector<T> per_axis(const std::string& path, const PerAxis<T>& option) const {
    require_given(path, option.is_given());
    if (!option.fits(axes_.size())) throw wrong_length(path, option.values.size());
    return option.is_list ? option.values : std::vector<T>(axes_.size(), option.values.front());
  }
  Shape positive_integers(const std::string& path, const PerAxis<Index>& option) const;

  // Returns the window over every axis of the array. `sizes` and `strides` have an entry for each of axes(). Errors
  // name the option at `size_path`, from which the sizes came.
  Window window(const NeighbourhoodOptions& options, const Shape& sizes, const std::string& size_path,
                const Shape& strides = {}) const;
  Window strided_window(const StridedWindowOptions& options) const;

  // Refuses boundaries that do not suit their axes or the option `fill`. Returns the value of `fill`.
  double check_boundaries(const NeighbourhoodOptions& options, const Window& window, DeferredActions& deferred) const;

  // Refuses a window that is vastly larger than the array, for kernels that visit every cell of every window.
  void limit_repetition(const Window& window) const;

 private:
  OptionError wrong_length(const std::string& path, std::size_t entries) const;

  Array array_;
  std::vector<std::size_t> axes_;
};

// Returns the axes of a window's result. Each result keeps the coordinate of the cell at offset 0 in its window. Where
// the windows are adjacent blocks, it has the mean coordinate of its block instead.
std::vector<Axis> result_axes(const std::vector<Axis>& input, const Window& window);

}  // namespace miniapp::ops
