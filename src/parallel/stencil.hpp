// One step of a linear filter on a split array.
#pragma once

#include <optional>

#include "kernels/stencil/stencil.hpp"
#include "parallel/halo.hpp"

namespace miniapp::parallel {

class StencilStep {
 public:
  // Both arrays are contiguous, and `out` is split as spread() does it. `one_sided` takes the stencil's place.
  StencilStep(const Array& in, kernels::Stencil stencil, std::optional<kernels::Difference1D> one_sided, Array out);

  void run(Variant variant);

  // Does not need the weights, and leaves out their table.
  Index workspace_bytes(Variant variant);

 private:
  bool is_written_in_place(const Halo::Piece& piece) const;
  void differentiate(const Halo::Piece& piece, kernels::Difference1D difference, Variant variant) const;

  Halo halo_;
  kernels::Stencil stencil_;  // Takes the window of each piece in turn.
  std::optional<kernels::Difference1D> one_sided_;
  Array out_;
};

}  // namespace miniapp::parallel
