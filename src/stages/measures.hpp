// What `reduce` and `window` share: their sums, means, spreads and ranges.
#pragma once

#include "kernels/measures.hpp"
#include "stages/stage.hpp"

namespace miniapp::stages {

// The kinds of result up to `max`, in the order of Measure.
std::vector<Option> measure_options();
Option skip_nan_option();

// With the options `skip_nan` and `ddof`, and no results yet.
kernels::Measures measures_from(const Options& options);

// An array for a measure of the values of `in`. A sum of integers is float64.
Array measure_of(kernels::Measure measure, const Array& in, const Shape& shape, const std::vector<Axis>& axes);

// How far two orders of `terms` values, none larger than `largest`, may take a measure apart.
kernels::Tolerance tolerance_of(kernels::Measure measure, DType result, double terms, double largest);

}  // namespace miniapp::stages
