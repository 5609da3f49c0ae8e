// The options of `stencil`, and the weights that they describe.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/stencil/stencil.hpp"
#include "ops/filters/neighbourhood.hpp"
#include "ops/support/inputs.hpp"

namespace miniapp::ops {

Choices<StencilKernel> stencil_kernel_choices();

inline constexpr Index default_accuracy = 2;

// Exactly one of `weights` and `kernel` must be given.
struct StencilOptions : NeighbourhoodOptions {
  std::optional<NumericOption> weights;
  std::optional<StencilKernel> kernel;
  PerAxis<Index> size;            // Only a box takes this.
  PerAxis<double> sigma;          // Only a Gaussian takes this.
  std::optional<Index> accuracy;  // Only a Laplacian or a derivative takes this and `spacing`.
  PerAxis<double> spacing;
  Index steps = 1;
  bool skip_nan = false;
};

struct StencilFilter {
  kernels::Stencil stencil;
  std::vector<kernels::FiniteDifference> differences;  // If there are any, their sum replaces the stencil's weights.
  Index weight_count = 0;                              // This bounds the size of the table of weights, for planning.
  bool keeps_units = false;
};

// The filter has its window on return. Weights that depend on arrays or on unknown coordinates are set by `deferred`.
std::shared_ptr<const StencilFilter> make_filter(const Array& in, const StencilOptions& options,
                                                 DeferredActions& deferred);

}  // namespace miniapp::ops
