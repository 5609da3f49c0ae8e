// Binning for the CPU. A block of points finds its cells an axis at a time, in loops that vectorise; only the rare
// points beside an edge search. Each thread then adds to a grid of its own, without atomics.
#include <array>
#include <numeric>

#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {
namespace {

constexpr Index block_size = 128;

class Block {
 public:
  // Calls use(block) for each block of the points [begin, end), with its cells found.
  template <class Use>
  static void for_each(const Points& points, Index begin, Index end, const Use& use) {
    Block block;
    for (Index first = begin; first < end; first += block_size) {
      block.locate(points, first, std::min(block_size, end - first));
      use(block);
    }
  }

  Index size() const { return size_; }
  Index cell(Index i) const { return cells_[i]; }
  double value(Index i) const { return values_[i]; }
  double weight(Index i) const { return weights_[i]; }

 private:
  Block() { std::fill_n(weight_room_, block_size, 1.0); }

  const double* fetch(const Operand& operand, double* room) const {
    const double* result = nullptr;
    operand.with_elements([&](auto stored) { result = operand.block(stored, first_, size_, room); });
    return result;
  }

  // Cells are doubles until the end, since CPUs convert those to 64-bit integers one at a time. NaN is no cell.
  void locate(const Points& points, Index first, Index n) {
    first_ = first;
    size_ = n;
    double flat[block_size] = {};
    double room[block_size];
    const auto leave_out = [&](const double* x, auto unusable) {
      for (Index i = 0; i < n; ++i) flat[i] = unusable(x[i]) ? not_a_number : flat[i];
    };
    if (points.where.size() > 0) leave_out(fetch(points.where(0), room), [](double x) { return x == 0; });
    if (points.value.size() > 0) leave_out(values_ = fetch(points.value(0), value_room_), is_nan<double>);
    if (points.weight.size() > 0) leave_out(weights_ = fetch(points.weight(0), weight_room_), is_nan<double>);
    for (Index a = 0; a < device::extent(points.axes, 0); ++a) {
      append_axis(points.axes(a), fetch(points.axes(a).of, room), flat);
    }
    for (Index i = 0; i < n; ++i) cells_[i] = static_cast<Index>(flat[i] >= 0 ? flat[i] : double{no_cell});
    if (points.cells.size() > 0) std::copy_n(cells_, n, &points.cells(first));
  }

  void append_axis(const Axis& shared_axis, const double* __restrict x, double* __restrict flat) const {
    constexpr double unsure = -1;
    const Axis axis = shared_axis;
    const Index n = size_;
    double subscripts[block_size];
    Index doubts = 0;
#pragma omp simd reduction(+ : doubts)
    for (Index i = 0; i < n; ++i) {
      bool sure = false;
      const double cell = axis.guess(x[i], sure);
      const double if_sure = axis.holds(cell) ? cell : not_a_number;
      subscripts[i] = sure ? if_sure : unsure;
      doubts += subscripts[i] == unsure ? 1 : 0;
    }
    for (Index i = 0; doubts > 0 && i < n; ++i) {
      if (subscripts[i] != unsure) continue;
      const Index cell = shared_axis.settle(x[i]);
      subscripts[i] = cell == no_cell ? not_a_number : static_cast<double>(cell);
    }
    for (Index i = 0; i < n; ++i) flat[i] = append_subscript(flat[i], static_cast<double>(axis.bins), subscripts[i]);
  }

  Index first_ = 0;
  Index size_ = 0;
  Index cells_[block_size] = {};
  double value_room_[block_size] = {};
  double weight_room_[block_size] = {};
  const double* values_ = value_room_;
  const double* weights_ = weight_room_;
};

template <bool Shared>
void deposit(const Points& points, const Sums& shared_sums) {
  device::for_each_share(
      "miniapp::bin::blocks", points.count, device::concurrency(), [&](Index share, Index begin, Index end) {
        const Sums sums = shared_sums;  // A copy of its own cannot be changed by the stores, so it stays in registers.
        const Index copy = Shared ? 0 : share;
        Block::for_each(points, begin, end, [&](const Block& block) {
          for (Index i = 0; i < block.size(); ++i) {
            __builtin_prefetch(&sums.records(copy, std::max<Index>(block.cell(i), 0), 0), 1);
          }
          for (Index i = 0; i < block.size(); ++i) {
            if (block.cell(i) != no_cell) sums.add<Shared>(copy, block.cell(i), block.value(i), block.weight(i));
          }
        });
      });
}

}  // namespace

void deposit_on_cpu(const Points& points, const Sums& sums) {
  (sums.copies() < device::concurrency() ? deposit<true> : deposit<false>)(points, sums);
}

// Bytes keep eight times as many cells in the cache as whole counts would. One that overflows carries into `counts`.
Index count_on_cpu(const Points& points, View<Index*> counts) {
  const Index threads = device::concurrency();
  const Index cells = device::extent(counts, 0);
  const Index row = cells + byte_counter_padding;
  const Array room = device::temporary(DType::boolean, {threads, row});
  const auto bytes = device::view<std::uint8_t**>(room, threads, row);
  device::for_each_share("miniapp::bin::clear", cells, threads,
                         [&](Index /*share*/, Index begin, Index end) { std::fill_n(&counts(begin), end - begin, 0); });
  device::for_each("miniapp::bin::clear", threads, [&](Index share) { std::fill_n(&bytes(share, 0), row, 0); });

  std::vector<Index> left_out(to_size(threads));
  device::for_each_share("miniapp::bin::count", points.count, threads, [&](Index share, Index begin, Index end) {
    const View<std::uint8_t*> own(&bytes(share, 0), to_size(row));
    Index missed = 0;
    Block::for_each(points, begin, end, [&](const Block& block) {
      for (Index i = 0, n = block.size(); i < n; ++i) {
        const Index cell = block.cell(i);
        if (++own(cell + 1) != 0) continue;
        if (cell == no_cell) {
          missed += 256;
        } else {
          Kokkos::atomic_add(&counts(cell), Index{256});
        }
      }
    });
    left_out[to_size(share)] = missed + own(0);
  });

  device::for_each_share("miniapp::bin::merge", cells, threads, [&](Index /*share*/, Index begin, Index end) {
    for (Index first = begin; first < end; first += 2048) {
      for (Index t = 0; t < threads; ++t) {
        for (Index cell = first; cell < std::min(first + 2048, end); ++cell) counts(cell) += bytes(t, cell + 1);
      }
    }
  });
  return points.count - std::accumulate(left_out.begin(), left_out.end(), Index{0});
}

}  // namespace miniapp::kernels::binning
