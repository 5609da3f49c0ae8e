// Clouds for the CPU: a block's are found in vector registers, and its cells are asked for a block ahead. Each thread
// adds to a grid of its own, without atomics.
#include <atomic>

#include "kernels/bin/clouds.hpp"
#include "kernels/cloud/cpu_block.hpp"

namespace miniapp::kernels::binning {
namespace {

using clouds::block_size;

// What the points of one block bring: the weight, and its product with each value.
class Amounts {
 public:
  Amounts() {
    std::fill_n(amounts_[0], block_size, 1);
    std::fill_n(verdicts_, block_size, used);
  }

  enum Verdict : int { unselected, unusable, used };
  Verdict verdict(Index i) const { return verdicts_[i]; }
  double operator()(Index field, Index i) const { return amounts_[field][i]; }

  void fetch(const Points& points, Index first, Index n) {
    if (points.weight.size() + points.value.size() + points.where.size() == 0) return;
    std::fill_n(verdicts_, block_size, used);
    const auto usable = [&](const Operand& operand) {
      const double* x = operand.whole_block<block_size>(first, n, room_);
      for (Index i = 0; i < block_size; ++i) verdicts_[i] = is_nan(x[i]) ? unusable : verdicts_[i];
      return x;
    };
    if (points.weight.size() > 0) std::copy_n(usable(points.weight(0)), block_size, amounts_[0]);
    for (Index v = 0; v < device::extent(points.value, 0); ++v) {
      const double* x = usable(points.value(v));
      for (Index i = 0; i < block_size; ++i) amounts_[v + 1][i] = amounts_[0][i] * x[i];
    }
    if (points.where.size() == 0) return;
    const double* x = points.where(0).whole_block<block_size>(first, n, room_);
    for (Index i = 0; i < block_size; ++i) verdicts_[i] = x[i] == 0 ? unselected : verdicts_[i];
  }

 private:
  double amounts_[most_values + 1][block_size] = {};
  double room_[block_size] = {};
  Verdict verdicts_[block_size] = {};
};

// Adds the points [begin, end) to one copy. Returns how many of the selected ones it left out.
template <class Block, bool Shared>
Index deposit_run(const Deposition& to, Index copy, Index begin, Index end) {
  const View<double**> grid = Kokkos::subview(to.tally.records, copy, Kokkos::ALL, Kokkos::ALL);
  const Index fields = to.sums + 1;
  Amounts amounts;
  Index left_out = 0;
  Block::for_each(to.rulers, begin, end, [&](const Block& block, const Block& next) {
    amounts.fetch(to.points, block.first(), block.size());
    for (Index i = 0; i < block.size(); ++i) {
      next.prefetch(grid, i);
      if (amounts.verdict(i) != Amounts::used || !block.is_inside(i)) {
        left_out += amounts.verdict(i) == Amounts::unselected ? 0 : 1;
        continue;
      }
      for (Index field = 0; field < fields; ++field) {
        const double amount = amounts(field, i);
        if (Shared || !is_finite(amount)) {
          block.for_each_cell(i, [&](clouds::Share share) {
            to.tally.add<Shared>(copy, share.at, field, clouds::part_of(share.part, amount));
          });
        } else {
          block.for_each_cell(i, [&](clouds::Share share) { grid(share.at, field) += share.part * amount; });
        }
      }
    }
  });
  return left_out;
}

template <class Block>
Index deposit_blocks(const Deposition& to) {
  const Index threads = device::concurrency();
  std::atomic<Index> left_out{0};
  device::for_each_share("miniapp::bin::clouds", to.points.count, threads, [&](Index share, Index begin, Index end) {
    left_out += to.tally.copies() < threads ? deposit_run<Block, true>(to, 0, begin, end)
                                            : deposit_run<Block, false>(to, share, begin, end);
  });
  return left_out;
}

}  // namespace

Index deposit_clouds_on_cpu(const Deposition& to, Cloud cloud) {
  Index left_out = 0;
  clouds::with_constant(device::extent(to.rulers, 0), [&](auto axes) {
    constexpr int inner = decltype(axes)::value;
    left_out =
        cloud == Cloud::cic ? deposit_blocks<clouds::Block<2, inner>>(to) : deposit_blocks<clouds::Block<3, inner>>(to);
  });
  return left_out;
}

}  // namespace miniapp::kernels::binning
