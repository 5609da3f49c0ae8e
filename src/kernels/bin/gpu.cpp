// Binning for a GPU. A thread takes several points, so that their loads are in flight together, finds their cells by
// arithmetic unless they lie beside an edge, and adds atomically. Small grids have copies that take turns.
#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {
namespace {

constexpr int count = 4;
constexpr int team_threads = 128;
using Lanes = device::Lanes<count>;

// The points of one thread. `WithValues` false leaves out the code, and so the registers, for values and weights.
template <bool WithValues>
struct Located {
  Index cells[count];
  double values[count] = {};
  double weights[count] = {1, 1, 1, 1};

  KOKKOS_FORCEINLINE_FUNCTION Located(const Points& points, Lanes lanes) {
    const auto fetch = [&](const Operand& operand, double(&x)[count]) {
      Index at[count];
      operand.positions(lanes, points.count - 1, at);
      operand.with_elements([&](auto stored) {
        MINIAPP_UNROLL
        for (int l = 0; l < count; ++l) x[l] = convert<double>(stored(at[l]));
      });
    };
    double flat[count] = {};  // The cell so far, or NaN.
    double x[count] = {};
    for (Index a = 0; a < device::extent(points.axes, 0); ++a) {
      const Axis& axis = points.axes(a);
      fetch(axis.of, x);
      MINIAPP_UNROLL
      for (int l = 0; l < count; ++l) {
        const double cell = axis.locate_quickly(x[l]);
        flat[l] = axis.holds(cell) ? append_subscript(flat[l], static_cast<double>(axis.bins), cell) : not_a_number;
      }
    }

    const bool selects = points.where.size() > 0;
    if (selects) fetch(points.where(0), x);
    if (WithValues && points.value.size() > 0) fetch(points.value(0), values);
    if (WithValues && points.weight.size() > 0) fetch(points.weight(0), weights);
    MINIAPP_UNROLL
    for (int l = 0; l < count; ++l) {
      const bool exists = lanes[l] < points.count;
      const bool used = !is_nan(flat[l]) && !is_nan(values[l]) && !is_nan(weights[l]) && (!selects || x[l] != 0);
      cells[l] = exists && used ? static_cast<Index>(flat[l]) : no_cell;
      if (exists && points.cells.size() > 0) points.cells(lanes[l]) = cells[l];
    }
  }
};

struct Count {
  Points points;
  View<unsigned**> counters;  // copies x cells

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index thread) const {
    const Located<false> located(points, Lanes(thread));
    const Index copy = (thread / Lanes::warp) & (device::extent(counters, 0) - 1);
    MINIAPP_UNROLL
    for (const Index cell : located.cells) {
      if (cell != no_cell) Kokkos::atomic_add(&counters(copy, cell), 1U);
    }
  }
};

// Atomic additions cost by the request, and those of neighbouring threads to one record travel as one. So a team
// passes its points' terms through scratch, and then has a thread for each term of a point.
struct Deposit {
  using Cells = device::Scratch<Index*>;
  using Terms = device::Scratch<double**>;
  static constexpr int threads = device::team_size(team_threads);
  static constexpr int team_points = threads * count;

  Points points;
  Sums sums;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::Team& team, Index number) const {
    const int summed = sums.fields.summed;
    const Cells cells(team.team_scratch(0), team_points);
    const Terms terms(team.team_scratch(0), team_points, static_cast<std::size_t>(summed));
    const int thread = team.team_rank();
    const Index copy = number & (sums.copies() - 1);

    const Located<true> located(points, Lanes(number * threads + thread));
    MINIAPP_UNROLL
    for (int l = 0; l < count; ++l) {
      const int point = l * threads + thread;
      cells(point) = located.cells[l];
      if (located.cells[l] == no_cell) continue;
      sums.prepare<true>(copy, located.cells[l], located.values[l], located.weights[l],
                         [&](int field, double term) { terms(point, field) = term; });
    }
    device::barrier(team);
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, team_points * summed), [&](int item) {
      const int point = item / summed;
      const int field = item - point * summed;
      if (cells(point) != no_cell) Kokkos::atomic_add(&sums.records(copy, cells(point), field), terms(point, field));
    });
  }
};

}  // namespace

Index count_on_gpu(const Points& points, Index copies, const View<Index*>& counts) {
  const Array room = device::temporary(DType::int32, {copies, device::extent(counts, 0)});
  device::fill_bytes(*room.buffer, 0);
  const auto counters = device::view<unsigned**>(room, copies, counts.extent(0));
  device::for_each("miniapp::bin::count", Lanes::threads_for(points.count), Count{points, counters});
  Index counted = 0;
  device::reduce(
      "miniapp::bin::merge", device::extent(counts, 0),
      KOKKOS_LAMBDA(Index cell, Index & total) {
        Index sum = 0;
        for (Index copy = 0; copy < copies; ++copy) sum += counters(copy, cell);
        counts(cell) = sum;
        total += sum;
      },
      Kokkos::Sum<Index>(counted));
  return counted;
}

void deposit_on_gpu(const Points& points, const Sums& sums) {
  const Index threads = Lanes::threads_for(points.count);
  const std::size_t scratch = Deposit::Cells::shmem_size(Deposit::team_points) +
                              Deposit::Terms::shmem_size(Deposit::team_points, to_size(sums.fields.summed));
  device::for_each_team<team_threads, 6>("miniapp::bin::deposit", device::ceil_div(threads, Deposit::threads), scratch,
                                         Deposit{points, sums});
}

}  // namespace miniapp::kernels::binning
