// Sampling for the CPU: a block's clouds are found in vector registers, and its cells are asked for a block ahead.
#include "kernels/cloud/cpu_block.hpp"
#include "kernels/sample/field.hpp"

namespace miniapp::kernels::sampling {
namespace {

template <class Block, class T>
void sample_blocks(const Field<T>& shared) {
  device::for_each_share(
      "miniapp::sample::blocks", shared.points(), device::concurrency(), [&](Index /*share*/, Index begin, Index end) {
        const Field<T> field = shared;
        Block::for_each(field.rulers, begin, end, [&](const Block& block, const Block& next) {
          for (Index i = 0; i < block.size(); ++i) {
            next.prefetch(field.grid, i);
            field.store(block.first() + i, block.is_inside(i), [&](const auto& use) { block.for_each_cell(i, use); });
          }
        });
      });
}

}  // namespace

template <class T>
void sample_on_cpu(const Field<T>& field, Cloud cloud) {
  clouds::with_constant(static_cast<Index>(cloud), [&](auto width) {
    clouds::with_constant(device::extent(field.rulers, 0), [&](auto inner) {
      sample_blocks<clouds::Block<decltype(width)::value, decltype(inner)::value>>(field);
    });
  });
}

template void sample_on_cpu(const Field<float>&, Cloud);
template void sample_on_cpu(const Field<double>&, Cloud);

}  // namespace miniapp::kernels::sampling
