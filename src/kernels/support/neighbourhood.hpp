// Maps the cells of a result's window to cells of the input, with the boundary condition applied. The kernels for
// moving windows see an array as rows x columns: the columns are the last axis, and the rows are all the axes before
// it.
#pragma once

#include <algorithm>

#include "core/window.hpp"
#include "kernels/support/strided_indexer.hpp"
#include "miniapp/indexing.hpp"

namespace miniapp::kernels {

// Few cells lie beyond a boundary, so the rule for them is kept out of the kernels' loops. A tile may
// overhang a `valid` boundary too, and then reads cells inside, whose values it does not use.
MINIAPP_OUT_OF_LINE Index apply_boundary(Index i, Index n, Boundary boundary) {
  return boundary_index(i, n, boundary == Boundary::valid ? Boundary::mirror : boundary);
}

// Returns the subscript in the input of cell k of the window of result i, or `outside`.
KOKKOS_FORCEINLINE_FUNCTION Index source_index(const AxisWindow& axis, Index i, Index k) {
  const Index cell = axis.first + i * axis.stride + k;
  const bool inside = static_cast<std::uint64_t>(cell) < static_cast<std::uint64_t>(axis.extent);
  return inside ? cell : apply_boundary(cell, axis.extent, axis.boundary);
}

// The windows of several axes, treated as one axis. Input cells, results and the cells of a window are each numbered by
// their flat position in C order.
class FlattenedAxes {
 public:
  FlattenedAxes(Window::const_iterator begin, Window::const_iterator end) {
    for (; begin != end; ++begin) {
      axes_[rank_++] = *begin;
      extent_ *= begin->extent;
      results_ *= begin->results;
      size_ *= begin->size;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Index extent() const { return extent_; }
  KOKKOS_FORCEINLINE_FUNCTION Index results() const { return results_; }
  KOKKOS_FORCEINLINE_FUNCTION Index size() const { return size_; }

  // Returns the flat position in the input of cell k of the window of `result`, or `outside`.
  KOKKOS_INLINE_FUNCTION Index source_index(Index result, Index k) const {
    Index row = 0;
    Index stride = 1;
    for (int a = rank_ - 1; a >= 0; --a) {
      const AxisWindow& axis = axes_[a];
      const Index cell =
          a == 0 ? kernels::source_index(axis, result, k)
                 : kernels::source_index(axis, pop_subscript(result, axis.results), pop_subscript(k, axis.size));
      if (cell == outside) return outside;
      row += cell * stride;
      stride *= axis.extent;
    }
    return row;
  }

 private:
  int rank_ = 0;
  Index extent_ = 1;
  Index results_ = 1;
  Index size_ = 1;
  AxisWindow axes_[max_rank];
};

// A row of at most `max_narrow_columns` cells is too short to fill a vector register or a warp. That matters only in an
// array with at least `min_narrow_rows` rows.
inline constexpr Index max_narrow_columns = 12;
inline constexpr Index min_narrow_rows = 128;

// Whether a window moves with stride 1 over many narrow rows, and keeps their length. Special kernels treat such rows
// as one flat line.
inline bool is_narrow(const AxisWindow& rows, const AxisWindow& columns) {
  return !columns.is_identity() && columns.extent <= max_narrow_columns && columns.results == columns.extent &&
         rows.results >= min_narrow_rows && rows.stride == 1 && columns.stride == 1;
}

// Returns the same window on as few axes as possible, but on at least `min_rank`. Adjacent axes that the window does
// not move along are collapsed into one. The C order of the window's cells is preserved.
inline Window collapse_axes(const Window& window, std::size_t min_rank) {
  Window result;
  for (const AxisWindow& axis : window) {
    if (axis.is_identity() && axis.extent == 1) continue;
    if (axis.is_identity() && !result.empty() && result.back().is_identity()) {
      result.back() = AxisWindow::identity(result.back().extent * axis.extent);
    } else {
      result.push_back(axis);
    }
  }
  result.insert(result.begin(), min_rank - std::min(min_rank, result.size()), AxisWindow{});
  return result;
}

// The last axis as a tuned kernel sees it. A short last axis that is not filtered, such as the 9 entries of a
// covariance matrix, is collapsed into the axis before it, so that rows stay long. Each cell of `axis` is then `inner`
// columns.
struct ColumnAxis {
  AxisWindow axis;
  Index inner = 1;

  // Removes the last one or two axes from a window that collapse_axes() returned.
  static ColumnAxis pop_from(Window& window) {
    ColumnAxis columns{window.back()};
    window.pop_back();
    if (columns.axis.is_identity() && columns.axis.extent < 32 && !window.empty()) {
      columns = {window.back(), columns.axis.extent};
      window.pop_back();
    }
    return columns;
  }

  KOKKOS_FORCEINLINE_FUNCTION Index extent() const { return axis.extent * inner; }
  KOKKOS_FORCEINLINE_FUNCTION Index results() const { return axis.results * inner; }
  KOKKOS_FORCEINLINE_FUNCTION Index halo() const { return (axis.size - 1) * inner; }

  // The distance from a result's column to the column of cell k of its window, before the boundary condition is
  // applied.
  KOKKOS_FORCEINLINE_FUNCTION Index shift(Index k) const { return (axis.first + k) * inner; }

  // Applies the boundary condition to `column`, which may lie beyond either end. Returns a column of the input, or
  // `outside`.
  KOKKOS_FORCEINLINE_FUNCTION Index resolve(Index column) const {
    if (static_cast<std::uint64_t>(column) < static_cast<std::uint64_t>(extent())) return column;
    return apply_column_boundary(column, inner, axis.extent, axis.boundary);
  }

 private:
  MINIAPP_OUT_OF_LINE static Index apply_column_boundary(Index column, Index inner, Index cells, Boundary boundary) {
    if (inner == 1) return apply_boundary(column, cells, boundary);
    const Index cell = (column < 0 ? column - inner + 1 : column) / inner;
    const Index image = apply_boundary(cell, cells, boundary);
    return image == outside ? outside : column + (image - cell) * inner;
  }
};

}  // namespace miniapp::kernels
