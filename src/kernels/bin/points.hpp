// The points of a Binning in device memory, and which cell each falls in.
#pragma once

#include "kernels/bin/bin.hpp"
#include "kernels/operand.hpp"

namespace miniapp::kernels::binning {

// The cell of a point that is left out.
inline constexpr Index no_cell = -1;

struct Axis {
  Operand of;
  const double* edge_data;
  Index bins;
  double low;
  double scale;  // Cells for each unit of the coordinate.
  // (x - low) * scale is off by less than 0.5 - safe cells, counting the rounding of the edges themselves.
  // Negative where the edges are uneven.
  double safe;
  bool periodic;
  bool logarithmic;

  // The definition: a search among the edges.
  KOKKOS_INLINE_FUNCTION Index locate(double x) const { return search(x, false); }

  // The same by arithmetic wherever that is sure, as a whole number; one that holds() refuses is no cell.
  KOKKOS_FORCEINLINE_FUNCTION double locate_quickly(double x) const {
    const double cell = guess(x);
    return safe <= 0 || is_near_edge(x) || (periodic && !holds(cell)) ? static_cast<double>(settle(x)) : cell;
  }

  KOKKOS_FORCEINLINE_FUNCTION double guess(double x) const { return std::floor((x - low) * scale); }
  KOKKOS_FORCEINLINE_FUNCTION bool is_near_edge(double x) const {
    return std::fabs((x - low) * scale - guess(x) - 0.5) >= safe;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool holds(double cell) const {
    return (cell >= 0) & (cell < static_cast<double>(bins));  // NOLINT(readability-implicit-bool-conversion)
  }

 private:
  MINIAPP_OUT_OF_LINE Index settle(double x) const { return search(x, safe > 0); }

  KOKKOS_FORCEINLINE_FUNCTION Index search(double x, bool near_guess) const {
    const View<const double*> edges = device::vector_at(edge_data, bins + 1);
    const double high = edges(bins);
    if (periodic && !(x >= low && x < high)) {
      const double rest = std::fmod(x - low, high - low);
      x = lesser(low + (rest < 0 ? rest + (high - low) : rest), high);
    }
    if (!(x >= low && x <= high)) return no_cell;
    Index first = 0;
    Index count = bins;
    if (near_guess) {
      first = lesser(greater<Index>(static_cast<Index>((x - low) * scale) - 1, 0), bins - 1);
      count = lesser<Index>(3, bins - first);
    }
    while (count > 1) {
      const Index half = count / 2;
      first += edges(first + half) <= x ? half : 0;
      count -= half;
    }
    return first;
  }
};

// The flat C-order cell, given that on the axes so far and the subscript on the next.
template <class Number>
KOKKOS_FORCEINLINE_FUNCTION Number append_subscript(Number cell, Number bins, Number subscript) {
  return cell * bins + subscript;
}

struct Points {
  Index count;
  View<const Axis*> axes;
  // Each holds one operand, or none.
  View<const Operand*> value;
  View<const Operand*> weight;
  View<const Operand*> where;
  View<Index*> cells;  // Empty, or where each point's cell is to be recorded.

  KOKKOS_FORCEINLINE_FUNCTION bool is_selected(Index i) const {
    return where.size() == 0 || where(0).read<Bool>(i) != 0;
  }
  KOKKOS_FORCEINLINE_FUNCTION double value_of(Index i) const {
    return value.size() == 0 ? 0 : value(0).read<double>(i);
  }
  KOKKOS_FORCEINLINE_FUNCTION double weight_of(Index i) const {
    return weight.size() == 0 ? 1 : weight(0).read<double>(i);
  }
  KOKKOS_FORCEINLINE_FUNCTION bool is_usable(Index i) const {
    return is_selected(i) && !is_nan(value_of(i)) && !is_nan(weight_of(i));
  }
};

// Owns the tables that a Points refers to.
class PointTables {
 public:
  explicit PointTables(const Binning& binning);
  Points points() const;

  static Index size_bytes(const Binning& binning);

 private:
  Index count_;
  device::Table<double> edges_;
  device::Table<Axis> axes_;
  device::Table<Operand> value_;
  device::Table<Operand> weight_;
  device::Table<Operand> where_;
};

}  // namespace miniapp::kernels::binning
