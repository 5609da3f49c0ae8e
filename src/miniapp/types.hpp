// The types of which options are made. This header includes no Kokkos header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace miniapp {

// Every extent, stride and subscript has 64 bits.
using Index = std::int64_t;

// An option that has either one value for all axes, or a list with a value for each.
template <class T>
struct PerAxis {
  std::vector<T> values;
  bool is_list = false;

  // The option is not given.
  PerAxis() = default;

  // 5 and {5} are one value for all axes, and {3, 5} is a list.
  PerAxis(T value) : values{value} {}
  PerAxis(std::initializer_list<T> given) : values(given), is_list(given.size() != 1) {}

  PerAxis(std::vector<T> given, bool as_list = true) : values(std::move(given)), is_list(as_list) {}

  bool is_given() const { return is_list || !values.empty(); }

  // Whether the option has a value for each of `count` axes.
  bool fits(std::size_t count) const { return !is_list || values.size() == count; }

  T operator[](std::size_t axis) const { return values[is_list ? axis : 0]; }
};

// How subscripts map to flat positions.
enum class Order : std::uint8_t {
  c,        // The last axis is the fastest.
  fortran,  // The first axis is the fastest.
};

// How an array is extended beyond its edges, with the modes of scipy.ndimage (`periodic` is its "wrap"). With `valid` a
// window stays inside the array, and the result shrinks. Only a derivative accepts `one_sided`.
enum class Boundary : std::uint8_t { periodic, reflect, mirror, nearest, constant, valid, one_sided };

enum class StencilKernel : std::uint8_t { box, gaussian, laplacian, derivative };

// How a point is weighted among the cells of a grid: nearest grid point, cloud in cell, or triangular-shaped cloud.
// Each value is the number of cells along an axis that one point touches.
enum class ShapeFunction : std::uint8_t { ngp = 1, cic = 2, tsc = 3 };

enum class BinScale : std::uint8_t { linear, log };

enum class MatrixResult : std::uint8_t { trace, determinant, inverse, eigenvalues, eigenvectors };

// L is the second-order discrete Laplacian.
enum class Equation : std::uint8_t {
  poisson,  // L out = in. Without a Dirichlet boundary, the means of both are removed.
  fill,     // L out = 0 where `in` is NaN, and out = in elsewhere.
};

// The value of the cell beyond a boundary is that of the cell at the opposite boundary (periodic), 0 (dirichlet), or
// that of the cell just inside (neumann).
enum class BoundaryCondition : std::uint8_t { periodic, dirichlet, neumann };

}  // namespace miniapp
