// The places of a block of points, found an axis at a time in loops that vectorise. For the CPU.
#pragma once

#include <array>

#include "kernels/cloud/ruler.hpp"
#include "kernels/pack.hpp"

namespace miniapp::kernels::clouds {

inline constexpr Index block_size = 64;

using Pair = Pack<double, 2>;

template <int Rank>
using Strides = std::array<Index, std::size_t{Rank}>;

// In a grid with so many numbers in each cell.
template <int Rank>
Strides<Rank> strides_of(const Rulers& rulers, Index cell_length) {
  Strides<Rank> strides{};
  for (int a = 0; a < Rank; ++a) strides[to_size(a)] = static_cast<Index>(rulers(a).stride) * cell_length;
  return strides;
}

// A cloud that meets no edge. Its shares' positions are of the first number of each cell.
template <int Width, int Rank>
struct InnerCloud {
  Index corner;
  Strides<Rank> strides;
  const double* fractions;
  Index apart;  // From the fraction on one axis to that on the next.

  // The parts of two cells on the last axis.
  Pair last_parts() const { return Pair{1 - fractions[(Rank - 1) * apart], fractions[(Rank - 1) * apart]}; }

  template <int Axes = Rank, class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_cell(const Use& use) const {
    double parts[std::size_t{Rank}][std::size_t{Width}];
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) {
      const double fraction = fractions[a * apart];
      MINIAPP_UNROLL
      for (int k = 0; k < Width; ++k) parts[a][k] = inner_part<Width>(fraction, k);
    }
    const auto along = [&](int a, int k) { return Share{k * strides[to_size(a)], parts[a][k]}; };
    clouds::for_each_cell<Width, Axes>({corner, 1}, along, use);
  }
};

// `Inner` is the number of axes, or most_unrolled where there are more.
template <int Width, int Inner>
class Block {
 public:
  explicit Block(const Rulers& rulers) : rulers_(rulers), outer_(device::extent(rulers, 0) - Inner) {}

  __attribute__((noinline)) void locate(Index first, Index count) {
    std::fill_n(corners_, block_size, outer_ > 0 ? not_a_number : 0);
    for (Index a = 0; a < outer_ + Inner; ++a) {
      locate_along(a, rulers_(a), rulers_(a).of.template whole_block<block_size>(first, count, room_));
    }
  }

  // The position of the first cell of a cloud that meets no edge and has no outer axes; NaN for any other.
  double corner(Index i) const { return corners_[i]; }
  double fraction(int axis, Index i) const { return fractions_[axis][i]; }

  // Of a point that has a corner.
  InnerCloud<Width, Inner> inner(Index i, const Strides<Inner>& strides, Index cell_length) const {
    return {static_cast<Index>(corners_[i]) * cell_length, strides, &fractions_[0][i], block_size};
  }

  bool is_inside(Index i) const {
    bool inside = true;
    for (Index a = 0; a < outer_ + Inner; ++a) inside = inside && !is_nan(fractions_[a][i]);
    return inside;
  }

  // Calls use(share) for each cell of any point that is inside.
  template <class Use>
  __attribute__((noinline)) void for_each_cell(Index i, const Use& use) const {
    Shares shares{};
    for (Index a = 0; a < outer_ + Inner; ++a) {
      for (int k = 0; k < Width; ++k)
        shares[a][k] = rulers_(a).template share<Width>({cells_[a][i], fractions_[a][i]}, k);
    }
    visit(shares, 0, {0, 1}, use);
  }

 private:
  using Shares = Share[max_rank][std::size_t{Width}];

  template <class Use>
  void visit(const Shares& shares, Index axis, Share so_far, const Use& use) const {
    const auto along = [&](int a, int k) { return shares[axis + a][k]; };
    if (axis == outer_) return clouds::for_each_cell<Width, Inner>(so_far, along, use);
    clouds::for_each_cell<Width, 1>(so_far, along, [&](Share next) { visit(shares, axis + 1, next, use); });
  }

  void locate_along(Index axis, const Ruler& __restrict ruler, const double* __restrict x) {
    double* __restrict cells = cells_[axis];
    double* __restrict fractions = fractions_[axis];
    Index doubts = 0;
    for (Index i = 0; i < block_size; ++i) {
      const Place place = ruler.guess(x[i]);
      cells[i] = place.cell;
      fractions[i] = place.fraction;
      doubts += ruler.is_sure(x[i], place.fraction) ? 0 : 1;
    }
    for (Index i = 0; doubts > 0 && i < block_size; ++i) {
      if (ruler.is_sure(x[i], fractions[i])) continue;
      const Place place = ruler.settle(x[i]);
      cells[i] = is_nan(place.fraction) ? -1 : place.cell;
      fractions[i] = place.fraction;
    }
    for (Index i = 0; i < block_size; ++i) {
      const double lowest = lowest_cell<Width>({cells[i], fractions[i]});
      const double corner = corners_[i] + (ruler.first + lowest * ruler.stride);
      corners_[i] = lesser(lowest, ruler.cells - Width - lowest) >= 0 ? corner : not_a_number;
    }
  }

  alignas(64) double cells_[max_rank][block_size] = {};
  double fractions_[max_rank][block_size] = {};
  double corners_[block_size] = {};
  double room_[block_size] = {};
  Rulers rulers_;
  Index outer_;
};

}  // namespace miniapp::kernels::clouds
