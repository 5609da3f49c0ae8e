// Sampling for the CPU: a block's clouds are found in vector registers. While its points are served, the rows that
// those of the next block need are on their way to the second-level cache.
#include "kernels/cloud/cpu_block.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/sample/field.hpp"

namespace miniapp::kernels::sampling {
namespace {

using clouds::block_size;
using clouds::Share;

template <int Width, int Rank, class T>
KOKKOS_FORCEINLINE_FUNCTION double sum_over(const clouds::InnerCloud<Width, Rank>& cloud, const T* grid) {
  double sum = 0;
  if (Width == 2 && cloud.strides[Rank - 1] == 1) {
    clouds::Pair sums = {};
    cloud.template for_each_cell<Rank - 1>([&](Share row) {
      sums += row.part * clouds::Pair{grid[row.at], grid[row.at + 1]};
    });
    sums *= cloud.last_parts();
    sum = sums[0] + sums[1];
  } else {
    cloud.for_each_cell([&](Share share) { sum += share.part * grid[share.at]; });
  }
  if (!is_nan(sum)) return sum;
  sum = 0;
  cloud.for_each_cell([&](Share share) { sum += clouds::part_of(share.part, grid[share.at]); });
  return sum;
}

template <int Width, int Rank, class T>
__attribute__((flatten)) void sample_run(const Field<T> field, Index begin, Index end) {
  const Index components = device::extent(field.result, 1);
  const auto strides = clouds::strides_of<Rank>(field.rulers, components);
  std::array blocks{clouds::Block<Width, Rank>(field.rulers), clouds::Block<Width, Rank>(field.rulers)};
  auto* block = &blocks[0];
  auto* next = &blocks[1];
  block->locate(begin, std::min(block_size, end - begin));
  for (Index first = begin; first < end; first += block_size, std::swap(block, next)) {
    if (first + block_size < end) next->locate(first + block_size, std::min(block_size, end - first - block_size));
    for (Index i = 0; i < std::min(block_size, end - first); ++i) {
      if (!is_nan(next->corner(i))) {
        next->inner(i, strides, components).template for_each_cell<Rank - 1>([&](Share row) {
          prefetch(field.grid.data() + row.at);
        });
      }
      if (is_nan(block->corner(i))) {
        field.store(first + i, block->is_inside(i), [&](const auto& use) { block->for_each_cell(i, use); });
        continue;
      }
      const auto cloud = block->inner(i, strides, components);
      for (Index c = 0; c < components; ++c)
        field.result(first + i, c) = static_cast<T>(sum_over(cloud, &field.grid(0, c)));
    }
  }
}

}  // namespace

template <class T>
void sample_on_cpu(const Field<T>& field, Cloud cloud) {
  const auto run = [&](Index /*share*/, Index begin, Index end) {
    clouds::with_constant(static_cast<Index>(cloud), [&](auto width) {
      clouds::with_constant(device::extent(field.rulers, 0), [&](auto rank) {
        sample_run<decltype(width)::value, decltype(rank)::value>(field, begin, end);
      });
    });
  };
  device::for_each_share("miniapp::sample::blocks", field.points(), device::concurrency(), run);
}

template void sample_on_cpu(const Field<float>&, Cloud);
template void sample_on_cpu(const Field<double>&, Cloud);

}  // namespace miniapp::kernels::sampling
