// Sampling for the CPU: a block's clouds are found in vector registers, and queue for their part of the grid.
#include "kernels/cloud/cpu_queues.hpp"
#include "kernels/sample/field.hpp"

namespace miniapp::kernels::sampling {
namespace {

using clouds::Share;

template <int Width, int Rank, class T>
void sample_run(const Field<T>& field, clouds::Queues<Width, Rank, T> queues, Index begin, Index end) {
  const auto grid = device::vector_at(field.grid.data(), static_cast<Index>(field.grid.size()));
  const auto serve = [grid, result = field.result](const auto& cloud) {
    const auto point = static_cast<Index>(cloud.load(0));
    for (Index c = 0; c < device::extent(result, 1); ++c) {
      double sum = 0;
      cloud.for_each_cell([&](Share share) { sum += share.part * grid(share.at + c); });
      if (is_nan(sum)) {
        sum = 0;
        cloud.for_each_cell([&](Share share) { sum += clouds::part_of(share.part, grid(share.at + c)); });
      }
      result(point, c) = static_cast<T>(sum);
    }
  };
  clouds::Block<Width, Rank> block(field.rulers);
  for (Index first = begin; first < end; first += clouds::block_size) {
    const Index count = std::min(clouds::block_size, end - first);
    block.locate(first, count);
    for (Index i = 0; i < count; ++i) {
      if (is_nan(block.corner(i))) {
        field.store(first + i, block.is_inside(i), [&](const auto& use) { block.for_each_cell(i, use); });
      } else {
        queues.push(
            block, i, [&](Index /*entry*/) { return static_cast<double>(first + i); }, serve);
      }
    }
  }
  queues.finish(serve);
}

}  // namespace

template <class T>
void sample_on_cpu(const Field<T>& field, Cloud cloud, const clouds::Sorting& sorting) {
  const Array room = device::temporary(DType::float64, sorting.shape());
  device::for_each_share("miniapp::sample::blocks", field.points(), device::concurrency(),
                         [&](Index share, Index begin, Index end) {
                           clouds::with_constant(static_cast<Index>(cloud), [&](auto width) {
                             clouds::with_constant(device::extent(field.rulers, 0), [&](auto rank) {
                               sample_run<decltype(width)::value, decltype(rank)::value, T>(
                                   field, {sorting, room, share, field.rulers, field.grid}, begin, end);
                             });
                           });
                         });
}

template void sample_on_cpu(const Field<float>&, Cloud, const clouds::Sorting&);
template void sample_on_cpu(const Field<double>&, Cloud, const clouds::Sorting&);

}  // namespace miniapp::kernels::sampling
