// The clouds of a block of points, found an axis at a time in loops that vectorise. For the CPU.
#pragma once

#include <array>

#include "kernels/cloud/ruler.hpp"

namespace miniapp::kernels::clouds {

// Small, so that reading points, finding cells and waiting for the grid overlap.
inline constexpr Index block_size = 64;

// `Inner` is the number of axes, or most_unrolled where there are more.
template <int Width, int Inner>
class Block {
 public:
  // Calls use(block, next) for each block of the points [begin, end), so that it can ask for the next one's cells.
  template <class Use>
  static void for_each(const Rulers& rulers, Index begin, Index end, const Use& use) {
    std::array<Block, 2> blocks;
    Block* block = blocks.data();
    Block* next = block + 1;
    block->locate(rulers, begin, end);
    for (Index first = begin; first < end; first += block_size) {
      next->locate(rulers, first + block_size, end);
      use(*block, *next);
      std::swap(block, next);
    }
  }

  Index first() const { return first_; }
  Index size() const { return size_; }
  bool is_inside(Index i) const { return !is_nan(outside_[i]); }

  // Calls use(share) for each cell of point i.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_cell(Index i, const Use& use) const {
    if (Inner < most_unrolled || outer_ == 0) return visit<Inner>(0, i, {0, 1}, use);
    visit_outer(0, i, {0, 1}, use);
  }

  // Asks for the cache lines of point i, which may be past the end. `grid` has a row for each cell.
  template <class Grid>
  KOKKOS_FORCEINLINE_FUNCTION void prefetch(const Grid& grid, Index i) const {
    if (outer_ > 0) return;
    visit<Inner - 1>(0, i, {at_[Inner - 1][Width / 2][i], 1}, [&](Share row) { __builtin_prefetch(&grid(row.at, 0)); });
  }

 private:
  template <int Axes, class Use>
  KOKKOS_FORCEINLINE_FUNCTION void visit(Index axis, Index i, Share so_far, const Use& use) const {
    const auto along = [&](int a, int k) { return Share{at_[axis + a][k][i], parts_[axis + a][k][i]}; };
    clouds::for_each_cell<Width, Axes>(so_far, along, use);
  }

  template <class Use>
  void visit_outer(Index axis, Index i, Share so_far, const Use& use) const {
    if (axis == outer_) return visit<Inner>(axis, i, so_far, use);
    visit<1>(axis, i, so_far, [&](Share next) { visit_outer(axis + 1, i, next, use); });
  }

  void locate(const Rulers& rulers, Index first, Index end) {
    first_ = first;
    size_ = std::clamp<Index>(end - first, 0, block_size);
    outer_ = device::extent(rulers, 0) - Inner;
    if (size_ == 0) return;
    std::fill_n(outside_, block_size, 0);
    for (Index a = 0; a < device::extent(rulers, 0); ++a) {
      locate_along(a, rulers(a), rulers(a).of.template whole_block<block_size>(first, size_, room_));
    }
  }

  void locate_along(Index axis, const Ruler& __restrict ruler, const double* __restrict x) {
    double cells[block_size];
    double fractions[block_size];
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
      cells[i] = place.cell;
      fractions[i] = place.fraction;
      outside_[i] += place.fraction;
    }
    MINIAPP_UNROLL
    for (int k = 0; k < Width; ++k) {
      for (Index i = 0; i < block_size; ++i) {
        const Share share = ruler.share<Width>({cells[i], fractions[i]}, k);
        at_[axis][k][i] = share.at;
        parts_[axis][k][i] = share.part;
      }
    }
  }

  alignas(64) Index at_[max_rank][std::size_t{Width}][block_size] = {};
  double parts_[max_rank][std::size_t{Width}][block_size] = {};
  double outside_[block_size] = {};  // NaN for a point off the grid.
  double room_[block_size] = {};
  Index first_ = 0;
  Index size_ = 0;
  Index outer_ = 0;
};

}  // namespace miniapp::kernels::clouds
