// The definition and the variant for a GPU add each cell of each cloud atomically.
#include "kernels/bin/clouds.hpp"
#include "kernels/bin/team_clouds.hpp"
#include "kernels/cloud/rows.hpp"

namespace miniapp::kernels::binning {
namespace {

using clouds::Ruler;
using clouds::Share;
using Counter = unsigned long long;  // The integer type that every backend adds atomically in hardware.

std::vector<Ruler> rulers_of(const Binning& job) {
  std::vector<Ruler> rulers;
  auto stride = static_cast<double>(job.cells());
  for (const BinAxis& axis : job.axes) {
    Ruler& ruler = rulers.emplace_back();
    ruler.of = Operand(axis.of);
    ruler.cells = static_cast<double>(axis.bins);
    ruler.stride = stride /= ruler.cells;
    ruler.origin = ruler.low = axis.edges.front();
    ruler.high = axis.edges.back();
    ruler.scale = ruler.cells / (ruler.high - ruler.low);
    ruler.shift = 0.5;
    ruler.periodic = axis.periodic;
    ruler.drops = !axis.periodic;
  }
  return rulers;
}

Index sums_of(const Binning& job) {
  return job.wants(Statistic::sum) || job.wants(Statistic::mean) ? length(job.values) : 0;
}

// A record's load is what the point adds to each field, or nothing where that is 1.
clouds::Sorting sorting_of(const Binning& job) {
  const Index fields = sums_of(job) + 1;
  const Index load = fields == 1 && !job.weight ? 0 : fields;
  return {length(job.axes) <= clouds::most_unrolled ? job.points() : 0, job.cells(), fields * Index{sizeof(double)},
          1 + length(job.axes) + load};
}

struct Atomically : Deposition {
  View<Counter*> left_out;

  // Whether the point is to be added. It is counted if not.
  KOKKOS_FORCEINLINE_FUNCTION bool admits(Index i, bool is_inside) const {
    if (is_inside && points.is_usable(i)) return true;
    if (points.is_selected(i)) Kokkos::atomic_add(&left_out(0), Counter{1});
    return false;
  }

  template <class ForEachCell>
  KOKKOS_FORCEINLINE_FUNCTION void add(Index copy, Index i, const ForEachCell& for_each_cell) const {
    const double weight = points.weight_of(i);
    for (Index field = 0; field <= sums; ++field) {
      const double amount = field == 0 ? weight : weight * points.value_of(i, field - 1);
      for_each_cell([&](Share share) { tally.add<true>(copy, share.at, field, clouds::part_of(share.part, amount)); });
    }
  }
};

template <int Width>
struct DepositAny {
  Atomically to;

  KOKKOS_INLINE_FUNCTION void operator()(Index i) const {
    const clouds::AnyCloud<Width> cloud(to.rulers, i);
    if (!to.admits(i, cloud.is_inside())) return;
    to.add(to.tally.copy_of(i), i, [&](const auto& use) { cloud.for_each(use); });
    if (device::extent(to.tally.records, 2) == to.sums + 1) return;
    cloud.for_each([&](Share share) { to.tally.add<true>(0, share.at, to.sums + 1, 1); });
  }
};

template <int Width, int Rank>
struct DepositTeam {
  using Clouds = clouds::TeamClouds<Width, Rank>;

  Atomically to;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::Team& team, Index number) const {
    const Clouds all(team);
    const Index first = number * clouds::team_points;
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, int{clouds::team_points}), [&](int p) {
      const Index i = first + p;
      if (i >= to.points.count || !to.admits(i, all.locate(p, to.rulers, i))) all.leave_out(p);
    });
    device::barrier(team);
    all.for_each_column(
        team, [&](int p, const auto& for_each_cell) { to.add(to.tally.copy_of(first + p), first + p, for_each_cell); });
  }
};

template <int Width>
Index deposit_atomically(const Deposition& deposition, Variant variant) {
  const Array counter = device::temporary(DType::int64, {1});
  device::fill_bytes(*counter.buffer, 0);
  const Atomically to{deposition, device::view<Counter*>(counter, 1)};
  const Index rank = device::extent(to.rulers, 0);
  if (variant == Variant::plain || rank > clouds::most_unrolled) {
    device::for_each("miniapp::bin::plain_clouds", to.points.count, DepositAny<Width>{to});
  } else {
    clouds::with_constant(rank, [&](auto axes) {
      using Kernel = DepositTeam<Width, decltype(axes)::value>;
      device::for_each_team<clouds::team_points, 8>("miniapp::bin::clouds",
                                                    device::ceil_div(to.points.count, clouds::team_points),
                                                    Kernel::Clouds::scratch_bytes(), Kernel{to});
    });
  }
  Index left_out = 0;
  device::copy_to_host(counter, &left_out);
  return left_out;
}

Index deposit(const Deposition& deposition, const Binning& job, Variant variant) {
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu) return deposit_clouds_on_cpu(deposition, job.cloud, sorting_of(job));
  }
  return (job.cloud == Cloud::cic ? deposit_atomically<2> : deposit_atomically<3>)(deposition, variant);
}

void store(const Tally& tally, Statistic statistic, const Array& result) {
  if (result.size() == 0) return;
  const Index components = result.size() / tally.cells();
  const auto out = device::view<double**>(result, tally.cells(), components);
  device::for_each(
      "miniapp::bin::statistic", tally.cells(), KOKKOS_LAMBDA(Index cell) {
        for (Index c = 0; c < components; ++c) {
          const double total = tally.total(cell, statistic == Statistic::weight ? 0 : c + 1);
          out(cell, c) = statistic == Statistic::mean ? total / tally.total(cell, 0) : total;
        }
      });
}

}  // namespace

// The definition also counts the terms of each cell, in a last field.
Index clouds_record_width(const Binning& job, Variant variant) {
  return sums_of(job) + (variant == Variant::plain ? 2 : 1);
}

BinSummary bin_clouds(const Binning& job, const Points& points, Variant variant) {
  const device::Table<Ruler> rulers(rulers_of(job));
  TallyMemory memory(job, clouds_record_width(job, variant), variant);
  BinSummary summary{deposit({points, rulers.view(), memory.tally(), sums_of(job)}, job, variant), 0};
  if (job.collect) {
    memory.add_copies();
    memory.collect(job);
  }
  const Tally tally = memory.tally();
  for (const auto& [statistic, result] : job.results) store(tally, statistic, result);
  if (variant == Variant::plain) summary.fullest = fullest(tally.records, sums_of(job) + 1);
  return summary;
}

Index clouds_workspace_bytes(const Binning& job, Variant variant) {
  return length(job.axes) * Index{sizeof(Ruler)} + Index{sizeof(Counter)} +
         (variant == Variant::cpu ? sorting_of(job).size_bytes() : 0) +
         TallyMemory::size_bytes(job, clouds_record_width(job, variant), variant);
}

}  // namespace miniapp::kernels::binning

void miniapp::kernels::find_rows(const Binning& binning, const Array& subscripts, const Array& rows) {
  clouds::find_rows(binning::rulers_of(binning).front(), binning.cloud, subscripts, rows);
}
