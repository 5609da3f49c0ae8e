#include "parallel/stencil.hpp"

#include <utility>

#include "device/memory.hpp"
#include "kernels/expression/program.hpp"

namespace miniapp::parallel {
namespace {

// A one-sided difference may read all its points on either side.
Window reach_of(Window window, const std::optional<kernels::Difference1D>& one_sided) {
  if (!one_sided) return window;
  AxisWindow& axis = window[one_sided->axis];
  axis = AxisWindow::centred(axis.extent, 2 * one_sided->points - 1, Boundary::nearest);
  return window;
}

}  // namespace

StencilStep::StencilStep(const Array& in, kernels::Stencil stencil, std::optional<kernels::Difference1D> one_sided,
                         Array out)
    : halo_(in, reach_of(stencil.window, one_sided)),
      stencil_(std::move(stencil)),
      one_sided_(std::move(one_sided)),
      out_(std::move(out)) {}

// A piece is differentiated whole, which spoils the cells around its results. Later pieces mend those of the first.
bool StencilStep::is_written_in_place(const Halo::Piece& piece) const {
  const Array cells = view_of(out_, piece.cells);
  return &piece == &halo_.pieces().front() && cells.is_contiguous() && is_held(cells);
}

void StencilStep::differentiate(const Halo::Piece& piece, kernels::Difference1D difference, Variant variant) const {
  const std::size_t axis = difference.axis;
  if (std::vector<double>& weights = difference.weights; length(weights) == out_.shape[axis] * difference.points) {
    weights.erase(weights.begin(), weights.begin() + piece.cells.first[axis] * difference.points);
    weights.resize(to_size(piece.cells.shape[axis] * difference.points));
  }
  if (is_written_in_place(piece))
    return kernels::differentiate(piece.in, difference, local(view_of(out_, piece.cells)), variant);
  const Array all = device::temporary(out_.dtype, piece.cells.shape);
  kernels::differentiate(piece.in, difference, all, variant);
  Patch wanted = piece.results;
  for (std::size_t a = 0; a < all.rank(); ++a) wanted.first[a] -= piece.cells.first[a];
  kernels::copy(view_of(all, wanted), piece.of(out_), variant);
}

void StencilStep::run(Variant variant) {
  halo_.fetch().run(variant);
  for (const Halo::Piece& piece : halo_.pieces()) {
    stencil_.window = piece.window;
    if (one_sided_) {
      differentiate(piece, *one_sided_, variant);
    } else {
      kernels::correlate(piece.in, stencil_, piece.of(out_), variant);
    }
  }
  halo_.fetch().release();
}

Index StencilStep::workspace_bytes(Variant variant) {
  Index most = halo_.fetch().passing_bytes();
  for (const Halo::Piece& piece : halo_.pieces()) {
    stencil_.window = piece.window;
    const bool is_copied = one_sided_ && !is_written_in_place(piece);
    const Index copy = is_copied ? piece.cells.size() * size_bytes(out_.dtype) + kernels::copy_workspace_bytes : 0;
    most = std::max(most, copy + kernels::workspace_bytes(stencil_, piece.in.dtype, variant));
  }
  return halo_.fetch().room().size_bytes() + most;
}

}  // namespace miniapp::parallel
