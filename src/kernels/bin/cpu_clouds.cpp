// Clouds for the CPU: a block's are found in vector registers, and queue for their part of the grid. Each thread
// adds to a grid of its own, without atomics.
#include <atomic>

#include "kernels/bin/clouds.hpp"
#include "kernels/bin/cpu_queues.hpp"

namespace miniapp::kernels::binning {
namespace {

using clouds::block_size;

// What the points of one block bring: the weight, and its product with each value.
class Amounts {
 public:
  Amounts() {
    std::fill_n(amounts_[0], block_size, 1);
    std::fill_n(verdicts_, block_size, finite);
  }

  enum Verdict : int { unselected, unusable, infinite, finite };
  Verdict verdict(Index i) const { return verdicts_[i]; }
  double operator()(Index field, Index i) const { return amounts_[field][i]; }

  void fetch(const Points& points, Index first, Index n) {
    if (points.weight.size() + points.value.size() + points.where.size() == 0) return;
    std::fill_n(verdicts_, block_size, finite);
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
    for (Index field = 0; field <= device::extent(points.value, 0); ++field) {
      for (Index i = 0; i < block_size; ++i)
        verdicts_[i] = lesser(verdicts_[i], is_finite(amounts_[field][i]) ? finite : infinite);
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

// All loads come before the stores, which they would wait for where planes are whole pages apart.
template <int Rank, class Cloud>
KOKKOS_FORCEINLINE_FUNCTION void add_pairs(const Cloud& cloud, double amount, const View<double*>& grid) {
  constexpr int rows = 1 << (Rank - 1);
  const clouds::Pair last = cloud.last_parts() * amount;
  clouds::Pair sums[rows];
  double* places[rows];
  int r = 0;
  cloud.template for_each_cell<Rank - 1>([&](clouds::Share row) {
    std::memcpy(&sums[r], places[r] = &grid(row.at), sizeof last);
    sums[r++] += row.part * last;
  });
  MINIAPP_UNROLL
  for (r = 0; r < rows; ++r) std::memcpy(places[r], &sums[r], sizeof last);
}

struct Run {
  const Deposition& to;
  const clouds::Sorting& sorting;
  const Array& room;
  Index thread;
  Index begin;
  Index end;
};

// Returns how many of the selected points it left out.
template <int Width, int Rank, bool Shared>
Index deposit_run(const Run& run) {
  const Deposition& to = run.to;
  const Index copy = Shared ? 0 : run.thread;
  const Index fields = to.sums + 1;
  const auto grid = device::vector_at(&to.tally.records(copy, 0, 0), to.tally.cells() * fields);
  const auto add = [grid](Index at, double term) {
    if constexpr (Shared) {
      Kokkos::atomic_add(&grid(at), term);
    } else {
      grid(at) += term;
    }
  };
  const auto serve = [=, has_load = run.sorting.width > 1 + Rank](const auto& cloud, const double* load) {
    if constexpr (Width == 2 && !Shared) {
      if (fields == 1) return add_pairs<Rank>(cloud, has_load ? load[0] : 1, grid);
    }
    if (!has_load) return cloud.for_each_cell([&](clouds::Share share) { add(share.at, share.part); });
    for (Index field = 0; field < fields; ++field) {
      const double amount = load[field];
      cloud.for_each_cell([&](clouds::Share share) { add(share.at + field, share.part * amount); });
    }
  };

  clouds::Queues<Width, Rank> queues(run.sorting, run.room, run.thread, to.rulers,
                                     Kokkos::subview(to.tally.records, copy, Kokkos::ALL, Kokkos::ALL));
  clouds::Block<Width, Rank> block(to.rulers);
  Amounts amounts;
  Index left_out = 0;
  for (Index first = run.begin; first < run.end; first += block_size) {
    const Index count = std::min(block_size, run.end - first);
    block.locate(first, count);
    amounts.fetch(to.points, first, count);
    for (Index i = 0; i < count; ++i) {
      if (amounts.verdict(i) == Amounts::finite && !is_nan(block.corner(i))) {
        queues.push(
            block, i, [&](Index field) { return amounts(field, i); }, serve);
      } else if (amounts.verdict(i) < Amounts::infinite || !block.is_inside(i)) {
        left_out += amounts.verdict(i) == Amounts::unselected ? 0 : 1;
      } else {
        block.for_each_cell(i, [&](clouds::Share share) {
          for (Index field = 0; field < fields; ++field)
            add(share.at * fields + field, clouds::part_of(share.part, amounts(field, i)));
        });
      }
    }
  }
  queues.finish(serve);
  return left_out;
}

template <int Width, int Rank>
Index deposit_share(const Run& run) {
  return run.to.tally.copies() < device::concurrency() ? deposit_run<Width, Rank, true>(run)
                                                       : deposit_run<Width, Rank, false>(run);
}

}  // namespace

Index deposit_clouds_on_cpu(const Deposition& to, Cloud cloud, const clouds::Sorting& sorting) {
  const Array room = device::temporary(DType::float64, sorting.shape());
  std::atomic<Index> left_out{0};
  device::for_each_share(
      "miniapp::bin::clouds", to.points.count, device::concurrency(), [&](Index share, Index begin, Index end) {
        const Run run{to, sorting, room, share, begin, end};
        clouds::with_constant(device::extent(to.rulers, 0), [&](auto axes) {
          constexpr int rank = decltype(axes)::value;
          left_out += cloud == Cloud::cic ? deposit_share<2, rank>(run) : deposit_share<3, rank>(run);
        });
      });
  return left_out;
}

}  // namespace miniapp::kernels::binning
