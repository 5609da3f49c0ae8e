// The points of a Binning in device memory, and the search for the cell that each one falls in.
#pragma once

#include "kernels/bin/bin.hpp"
#include "kernels/support/interval.hpp"
#include "kernels/support/operand.hpp"

namespace miniapp::kernels::binning {

// The cell of a point that is left out.
inline constexpr Index no_cell = -1;

// Finds the cell of a coordinate x among evenly spaced edges by arithmetic.
struct EvenSpacing {
  double low;
  double scale;  // The number of cells for each unit of the coordinate.
  // The error of (x - low) * scale is less than 0.5 - safe_radius cells, including the rounding of the edges
  // themselves. The radius is negative if the edges are unevenly spaced.
  double safe_radius;

  KOKKOS_FORCEINLINE_FUNCTION double guess(double x) const { return std::floor((x - low) * scale); }
  KOKKOS_FORCEINLINE_FUNCTION bool is_near_edge(double x) const {
    return std::fabs((x - low) * scale - guess(x) - 0.5) >= safe_radius;
  }
};

// The CPU kernel takes logarithms with an error of at most this much.
inline constexpr double log2_error = 1e-7;

// Narrows the search among any edges. Their range is cut into even slots, each of which knows the first cell that a
// coordinate in it can have. This is exact, because slot() never falls as x rises.
struct EdgeGuide {
  static constexpr int slots = 1024;

  double low;
  double scale;
  const Index* first_cells;
  Index candidates;  // The most cells that a slot overlaps.

  KOKKOS_FORCEINLINE_FUNCTION int slot(double x) const {
    const double position = (x - low) * scale;
    return static_cast<int>(position > 0 ? lesser(position, slots - 1.0) : 0);
  }
};

// A BinAxis as the kernels see it.
struct EdgeAxis : EvenSpacing {
  Operand coordinates;
  const double* edge_data;
  Index bins;
  bool periodic;
  bool logarithmic;
  EvenSpacing log2_spacing;  // The spacing of the edges' logarithms, which is even on a logarithmic axis.
  EdgeGuide guide;

  // Returns the subscript of x by a binary search of the edges, or no_cell. This is the reference.
  KOKKOS_INLINE_FUNCTION Index locate(double x) const { return search(x, false); }

  // Gives the same subscript as locate(), but by arithmetic unless x is close to an edge. If is_in_range() rejects the
  // result, x is in no cell.
  KOKKOS_FORCEINLINE_FUNCTION double locate_fast(double x) const {
    const double cell = guess(x);
    return safe_radius <= 0 || is_near_edge(x) || (periodic && !is_in_range(cell)) ? static_cast<double>(refine(x))
                                                                                   : cell;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool is_in_range(double cell) const {
    return (cell >= 0) & (cell < static_cast<double>(bins));  // NOLINT(readability-implicit-bool-conversion)
  }

 private:
  // The slow path of locate_fast(). It searches only the three cells around the guess, or those that the guide names.
  MINIAPP_OUT_OF_LINE Index refine(double x) const { return search(x, true); }

  KOKKOS_FORCEINLINE_FUNCTION Index search(double x, bool is_narrowed) const {
    const View<const double*> edges = device::vector_at(edge_data, bins + 1);
    const double high = edges(bins);
    if (periodic) x = wrap_periodic(x, low, high);
    if (!(x >= low && x <= high)) return no_cell;
    Index first = 0;
    Index count = bins;
    if (is_narrowed && safe_radius <= 0) {
      first = guide.first_cells[guide.slot(x)];
      count = guide.candidates;
    } else if (is_narrowed && safe_radius > 0) {
      first = lesser(greater<Index>(static_cast<Index>((x - low) * scale) - 1, 0), bins - 1);
      count = lesser<Index>(3, bins - first);
    }
    return find_interval(edges, first, count, x);
  }
};

// Extends the flat C-order index `cell` over the axes so far by one more axis, which has `bins` cells.
template <class Number>
KOKKOS_FORCEINLINE_FUNCTION Number append_subscript(Number cell, Number bins, Number subscript) {
  return cell * bins + subscript;
}

struct Points {
  Index count;
  View<const EdgeAxis*> axes;
  View<const Operand*> value;
  // Each of these two holds one operand, or none.
  View<const Operand*> weight;
  View<const Operand*> where;
  View<Index*> cells;  // If this is not empty, the kernels record each point's cell in it.

  KOKKOS_FORCEINLINE_FUNCTION bool is_selected(Index i) const {
    return where.size() == 0 || where(0).read<Bool>(i) != 0;
  }
  KOKKOS_FORCEINLINE_FUNCTION double value_of(Index i, Index entry = 0) const {
    return value.size() == 0 ? 0 : value(entry).read<double>(i);
  }
  KOKKOS_FORCEINLINE_FUNCTION double weight_of(Index i) const {
    return weight.size() == 0 ? 1 : weight(0).read<double>(i);
  }
  KOKKOS_FORCEINLINE_FUNCTION bool is_usable(Index i) const {
    bool usable = is_selected(i) && !is_nan(weight_of(i));
    for (Index v = 0; v < device::extent(value, 0); ++v) usable = usable && !is_nan(value_of(i, v));
    return usable;
  }

  // Whether the point is one of those that finite_extent() considers.
  KOKKOS_FORCEINLINE_FUNCTION bool counts_for_extent(Index i) const {
    if (!is_usable(i)) return false;
    for (Index a = 0; a < device::extent(axes, 0); ++a) {
      const auto x = axes(a).coordinates.read<double>(i);
      if (!is_finite(x) || (axes(a).logarithmic && x <= 0)) return false;
    }
    return true;
  }

  template <bool Fast>
  KOKKOS_FORCEINLINE_FUNCTION Index cell_of(Index i) const {
    Index cell = 0;
    for (Index a = 0; a < device::extent(axes, 0); ++a) {
      const EdgeAxis& axis = axes(a);
      const auto x = axis.coordinates.read<double>(i);
      const double subscript = Fast ? axis.locate_fast(x) : static_cast<double>(axis.locate(x));
      if (!axis.is_in_range(subscript)) return no_cell;
      cell = append_subscript(cell, axis.bins, static_cast<Index>(subscript));
    }
    return cell;
  }
};

std::array<double, 2> finite_extent_on_cpu(const Executor& exec, const Points& points, std::size_t axis);

// Owns the device memory that a Points refers to.
class PointTables {
 public:
  PointTables(const Executor& exec, const Binning& binning);
  Points points() const;

  static Index size_bytes(const Binning& binning);

 private:
  Index count_;
  device::DeviceVector<double> edges_;
  std::vector<EdgeGuide> guides_;
  device::DeviceVector<Index> first_cells_;
  device::DeviceVector<EdgeAxis> axes_;
  device::DeviceVector<Operand> value_;
  device::DeviceVector<Operand> weight_;
  device::DeviceVector<Operand> where_;
};

}  // namespace miniapp::kernels::binning
