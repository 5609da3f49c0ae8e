// Finds the cells of a block of points on the CPU, one axis at a time, in loops that vectorise. On an even or a
// logarithmic axis, a search is needed only for the rare points close to an edge.
#pragma once

#include <array>

#include "kernels/bin/points.hpp"
#include "kernels/support/cpu_remainder.hpp"

namespace miniapp::kernels::binning {

// A block is small, so that reading points, finding cells and loading records overlap in time.
inline constexpr Index cell_block_size = 64;

// Returns log2(x) to within log2_error for a normal number, in operations that vectorise. For any other x the result is
// below -1000 or above 1000. With x = m * 2^e and z = (m - 1) / (m + 1), it sums the series of 2 * atanh(z) = ln(m).
KOKKOS_FORCEINLINE_FUNCTION double approximate_log2(double x) {
  using Bits = std::uint64_t;
  constexpr Bits root_of_half = 0x3FE6A09E667F3BCD;
  constexpr Bits one = 0x3FF0000000000000;
  // The shift makes the exponent field that of a mantissa between the roots of 1/2 and 2. It has the sign bit on top.
  const Bits shifted = reinterpret<Bits>(x) + (one - root_of_half);
  const double exponent = reinterpret<double>((shifted >> 52) | 0x4330000000000000) - (0x1p52 + 1023);
  const auto m = reinterpret<double>((shifted & 0x000FFFFFFFFFFFFF) + root_of_half);
  const double z = (m - 1) / (m + 1);
  const double square = z * z;
  constexpr double factor = 2 / 0.6931471805599453;
  return exponent + z * (factor + square * (factor / 3 + square * (factor / 5 + square * (factor / 7))));
}

// The cells, values and weights of a block of points. Entries past the last point have the cell no_cell.
struct LocatedBlock {
  const Index* cell_data;
  const double* value_data[max_bin_values];
  const double* weight_data;

  Index cell(Index i) const { return cell_data[i]; }
  const double* values(Index entry = 0) const { return value_data[entry]; }
  const double* weights() const { return weight_data; }
};

// A LocatedBlock that finds its cells itself, and has the buffers for that.
class CellBlock : public LocatedBlock {
 public:
  CellBlock() : LocatedBlock{cells_, {value_buffers_[0]}, weight_buffer_} {}
  CellBlock(const CellBlock&) = delete;
  CellBlock& operator=(const CellBlock&) = delete;

  // Calls use(block, next) for each block of the points [begin, end). `next` is the following block, so that its
  // records can be prefetched.
  template <class Use>
  static void for_each(const Points& points, Index begin, Index end, const Use& use) {
    std::array<CellBlock, 2> blocks;
    CellBlock* block = blocks.data();
    CellBlock* next = block + 1;
    block->locate(points, begin, end);
    for (Index first = begin; first < end; first += cell_block_size) {
      next->locate(points, first + cell_block_size, end);
      use(*block, *next);
      std::swap(block, next);
    }
  }

  // Cell indices are doubles until the last step, because AVX2 has no vector conversion to 64-bit integers. NaN marks a
  // point that is left out.
  void locate(const Points& points, Index first, Index end) {
    const Index n = std::clamp<Index>(end - first, 0, cell_block_size);
    if (n == 0) return;
    double* flat = flat_[0];
    double* extended = flat_[1];
    std::fill_n(flat, cell_block_size, 0);
    std::fill(flat + n, flat + cell_block_size, not_a_number);
    const auto leave_out = [&](const double* x, auto unusable) {
#pragma omp simd
      for (Index i = 0; i < cell_block_size; ++i) flat[i] = unusable(x[i]) ? not_a_number : flat[i];
    };
    const auto nan = [](double x) { return is_nan(x); };
    if (points.where.size() > 0)
      leave_out(points.where(0).padded_block<cell_block_size>(first, n, buffer_), [](double x) { return x == 0; });
    for (Index v = 0; v < device::extent(points.value, 0); ++v)
      leave_out(value_data[v] = points.value(v).padded_block<cell_block_size>(first, n, value_buffers_[v]), nan);
    if (points.weight.size() > 0)
      leave_out(weight_data = points.weight(0).padded_block<cell_block_size>(first, n, weight_buffer_), nan);
    for (Index a = 0; a < device::extent(points.axes, 0); ++a) {
      const EdgeAxis& axis = points.axes(a);
      const auto append_axis = axis.periodic                       ? append<true, false>
                               : axis.log2_spacing.safe_radius > 0 ? append<false, true>
                               : axis.safe_radius > 0              ? append<false, false>
                                                                   : append_by_search;
      append_axis(axis, axis.coordinates.padded_block<cell_block_size>(first, n, buffer_), flat, extended);
      std::swap(flat, extended);
    }
    for (Index i = 0; i < cell_block_size; ++i) cells_[i] = to_integer(flat[i] >= 0 ? flat[i] : double{no_cell});
    if (points.cells.size() > 0) std::copy_n(cells_, n, &points.cells(first));
  }

 private:
  // Extends the flat indices `flat` by one axis. It uses arithmetic for the whole block, and starts again point by
  // point if any result was unreliable.
  template <bool Periodic, bool Logarithmic>
  static void append(const EdgeAxis& axis, const double* x, const double* flat, double* __restrict extended) {
    const double* const given = x;
    [[maybe_unused]] double wrapped[cell_block_size];
    if constexpr (Periodic) x = wrap_block<cell_block_size>(x, axis.low, axis.edge_data[axis.bins], wrapped);
    const auto bins = static_cast<double>(axis.bins);
    const EvenSpacing spacing = Logarithmic ? axis.log2_spacing : axis;
    Index num_unreliable = spacing.safe_radius > 0 ? 0 : 1;
    for (Index i = 0; spacing.safe_radius > 0 && i < cell_block_size; ++i) {
      const double position = Logarithmic ? approximate_log2(x[i]) : x[i];
      const double cell = spacing.guess(position);
      const double appended = append_subscript(flat[i], bins, cell);
      extended[i] = axis.is_in_range(cell) ? appended : not_a_number;
      num_unreliable += spacing.is_near_edge(position) ? 1 : 0;
      if constexpr (Periodic) num_unreliable += axis.is_in_range(cell) ? 0 : 1;
    }
    for (Index i = 0; num_unreliable > 0 && i < cell_block_size; ++i) {
      const double cell = axis.locate_fast(given[i]);
      extended[i] = axis.is_in_range(cell) ? append_subscript(flat[i], bins, cell) : not_a_number;
    }
  }

  // The binary searches of all points take each step together, so that their loads overlap.
  static void append_by_search(const EdgeAxis& axis, const double* x, const double* flat, double* __restrict extended) {
    const View<const double*> edges = device::vector_at(axis.edge_data, axis.bins + 1);
    const EdgeGuide guide = axis.guide;
    int slots[cell_block_size];
    for (Index i = 0; i < cell_block_size; ++i) slots[i] = guide.slot(x[i]);
    constexpr Index together = 8;
    for (Index first = 0; first < cell_block_size; first += together) {
      Index cells[together];
      MINIAPP_UNROLL
      for (Index i = 0; i < together; ++i) cells[i] = guide.first_cells[slots[first + i]];
      for (Index count = guide.candidates; count > 1; count -= count / 2) {
        MINIAPP_UNROLL
        for (Index i = 0; i < together; ++i) {
          const Index middle = cells[i] + count / 2;
          cells[i] = edges(middle) <= x[first + i] ? middle : cells[i];
        }
      }
      for (Index i = 0; i < together; ++i) extended[first + i] = static_cast<double>(cells[i]);
    }
    const double low = edges(0);
    const double high = edges(axis.bins);
    const auto bins = static_cast<double>(axis.bins);
    for (Index i = 0; i < cell_block_size; ++i)
      extended[i] = ((x[i] >= low) & (x[i] <= high)) ? append_subscript(flat[i], bins, extended[i]) : not_a_number;
  }

  alignas(64) Index cells_[cell_block_size] = {};
  double flat_[2][cell_block_size] = {};
  double buffer_[cell_block_size] = {};
  double value_buffers_[max_bin_values][cell_block_size] = {};
  double weight_buffer_[cell_block_size] = {};
};

}  // namespace miniapp::kernels::binning
