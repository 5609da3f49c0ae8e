#include <algorithm>
#include <array>
#include <cmath>

#include "stages/common.hpp"
#include "stages/neighbourhood.hpp"
#include "stages/spacing.hpp"
#include "stages/stencil_filter.hpp"

namespace miniapp::stages {
namespace {

// The window of a later step: with `valid`, each step before it has shrunk the array.
Window window_at(Window window, Index step) {
  for (AxisWindow& axis : window) {
    const Index lost = step * (axis.extent - axis.results);
    axis.extent -= lost;
    axis.results -= lost;
  }
  return window;
}

// One window with the effect of all steps on shape and coordinates.
Window whole_window(Window window, const Node& steps) {
  for (AxisWindow& axis : window) {
    const Index lost = axis.extent - axis.results;
    if (lost == 0) continue;
    if (steps.integer() > (axis.extent - 1) / lost) {
      throw steps.error("leave nothing of an axis of {} cells, since with boundary: valid each takes {}", axis.extent,
                        lost);
    }
    axis.results = axis.extent - steps.integer() * lost;
    axis.first = (steps.integer() - 1) * (axis.size / 2);
  }
  return window;
}

// A sum of n terms is within n roundings of the sum of their magnitudes, and each step adds its own.
double error_bound(const Filter& filter, Index steps, DType dtype, double largest_value) {
  double gain = filter.stencil.factors.empty() ? 0 : 1;
  for (const kernels::Tap& tap : filter.stencil.taps) gain += std::abs(tap.weight);
  Index terms = filter.weights;
  if (filter.one_sided) {
    terms = filter.one_sided->points;
    for (const double weight : filter.one_sided->weights)
      gain = std::max(gain, std::abs(weight) * static_cast<double>(terms));
  }
  if (std::isfinite(filter.stencil.fill)) largest_value = std::max(largest_value, std::abs(filter.stencil.fill));
  return static_cast<double>(steps) * static_cast<double>(terms + 4) * epsilon(dtype) * gain * largest_value;
}

Task plan(const Node& node, const Stage& self, Context& context) {
  const Options options(node, self.options);
  const Array given = context.input(options["in"]);
  const Array in = context.contiguous(given, given.dtype);
  const std::shared_ptr<const Filter> filter = make_filter(options, in, context);
  const Window& window = filter->stencil.window;
  const Index steps = options["steps"].integer_at_least(1);
  const Window whole = whole_window(window, options["steps"]);
  const DType dtype = inexact(in.dtype);
  const Array out = context.result(options["out"], Array::make(dtype, result_shape(whole), result_axes(in.axes, whole),
                                                               filter->keeps_units ? in.units : ""));

  // Steps write to these in turn, and the last to `out`, which serves as one of them unless it is smaller.
  const auto room = [&] { return context.scratch(Array::make(dtype, result_shape(window))); };
  const std::array<Array, 2> between{steps > 2 && out.shape != result_shape(window) ? room() : out,
                                     steps > 1 ? room() : out};
  const auto result_of = [=](Index step) {
    if (step < 0 || step == steps - 1) return step < 0 ? in : out;
    return between[to_size((steps - 1 - step) % 2)].front(result_shape(window_at(filter->stencil.window, step)));
  };

  Task task;
  task.steps = steps;
  task.left_by = result_of;
  task.run = [=](Variant variant, Index step) {
    if (filter->one_sided)
      return kernels::differentiate(result_of(step - 1), *filter->one_sided, result_of(step), variant);
    kernels::Stencil stencil = filter->stencil;
    stencil.window = window_at(stencil.window, step);
    kernels::correlate(result_of(step - 1), stencil, result_of(step), variant);
  };
  task.workspace_bytes = [=](Variant variant) {
    return kernels::workspace_bytes(filter->stencil, in.dtype, variant) +
           (filter->weights + 1) * kernels::table_bytes_per_tap;
  };
  task.tolerance = [=](std::size_t /*result*/, const Array& plain) {
    const double largest = std::max(kernels::largest_finite(in), steps > 1 ? kernels::largest_finite(plain) : 0);
    return kernels::Tolerance{error_bound(*filter, steps, dtype, largest), 0};
  };
  return task;
}

}  // namespace

Stage stencil_stage() {
  Option boundary = boundary_option();
  boundary.choices.emplace_back("one_sided");
  boundary.help += " (for a derivative, one_sided)";
  return {"stencil",
          "A linear filter: given weights, a box, a Gaussian, a Laplacian or a derivative",
          {Option("in", "array", "the array to filter", Option::required),
           Option("weights", "array", "a nested list or an array, as for scipy.ndimage.correlate"),
           Option("kernel", "name", "in place of weights").one_of({"box", "gaussian", "laplacian", "derivative"}),
           Option("size", "per axis", "cells in a box"),
           Option("sigma", "per axis", "of a Gaussian, in cells; it reaches int(4 * sigma + 0.5) to each side"),
           Option("accuracy", "integer", "the order of a Laplacian or derivative: 2, 4, 6 or 8").fallback("2"),
           spacing_option(), axes_option(), boundary, fill_option(),
           Option("steps", "integer", "apply it this many times").fallback("1"),
           Option("skip_nan", "bool", "leave NaNs out, and rescale the rest of the window").fallback("false"),
           out_option()},
          plan};
}

}  // namespace miniapp::stages
