// The eigenvectors and eigenvalues of the second difference along one axis, and the transforms into and out of them.
#pragma once

#include <memory>

#include "kernels/solve/grid.hpp"

namespace miniapp::kernels::solver {

class ModeMatrix;

class AxisModes {
 public:
  // `grid_size` is the number of cells of a typical rank. It must be the same on all of them.
  AxisModes(const Executor& exec, const LevelAxis& axis, Index grid_size, Variant variant);

  // These are the eigenvalues of A, which is minus the Laplacian.
  View<const double*> eigenvalues() const { return device::view<const double*>(eigenvalues_, axis_.cells()); }

  // The factor by which a transform and its inverse together multiply an array.
  double gain() const;

  // Transforms the columns of `from`, which has a row for each cell of the axis, into the rows of `to`. Both are
  // contiguous, and may be larger than their `count` lines need.
  void transform(const Executor& exec, const Array& from, const Array& to, Index count, bool inverse) const;

  // The memory that the object holds, and the further memory of a transform.
  static Index size_bytes(const LevelAxis& axis, Index grid_size, Variant variant);
  static Index workspace_bytes(const LevelAxis& axis, Index grid_size, Index count, Variant variant);

 private:
  LevelAxis axis_;
  Variant variant_;
  Array eigenvalues_;
  std::optional<Array> modes_;  // Column k is mode k. It is absent if the axis takes an FFT.
  std::shared_ptr<const ModeMatrix> cpu_modes_;
};

}  // namespace miniapp::kernels::solver
