// From a Binning to the sums of its clouds. The definition adds each cell of each cloud atomically.
#include "kernels/bin/clouds.hpp"
#include "kernels/cloud/rows.hpp"

namespace miniapp::kernels::binning {
namespace {

using clouds::Ruler;
using clouds::Share;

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

template <int Width>
struct DepositAny {
  CountedDeposition to;

  KOKKOS_INLINE_FUNCTION void operator()(Index i) const {
    const clouds::AnyCloud<Width> cloud(to.rulers, i);
    if (!to.admits(i, cloud.is_inside())) return;
    for (Index field = 0; field <= to.sums; ++field) {
      const double amount = to.amount(i, field);
      cloud.for_each([&](Share share) {
        to.tally.add<true>(to.tally.copy_of(i), share.at, field, clouds::part_of(share.part, amount));
      });
    }
    if (device::extent(to.tally.records, 2) == to.sums + 1) return;
    cloud.for_each([&](Share share) { to.tally.add<true>(0, share.at, to.sums + 1, 1); });
  }
};

template <int Width>
Index deposit_plainly(const Deposition& deposition) {
  const LeftOut left_out;
  device::for_each("miniapp::bin::plain_clouds", deposition.points.count,
                   DepositAny<Width>{{deposition, left_out.view()}});
  return left_out.count();
}

Index deposit(const Deposition& deposition, const Binning& job, Variant variant) {
  if constexpr (!device::is_gpu) {
    if (variant == Variant::cpu) return deposit_clouds_on_cpu(deposition, job.cloud, sorting_of(job));
  }
  if (variant == Variant::gpu && length(job.axes) <= clouds::most_unrolled)
    return deposit_clouds_on_gpu(deposition, job);
  return (job.cloud == Cloud::cic ? deposit_plainly<2> : deposit_plainly<3>)(deposition);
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
  return length(job.axes) * Index{sizeof(Ruler)} + Index{sizeof(LeftOut::Counter)} +
         (variant == Variant::cpu ? sorting_of(job).size_bytes() : 0) +
         (variant == Variant::gpu ? paired_bytes(job, sums_of(job) + 1) : 0) +
         TallyMemory::size_bytes(job, clouds_record_width(job, variant), variant);
}

}  // namespace miniapp::kernels::binning

void miniapp::kernels::find_rows(const Binning& binning, const Array& subscripts, const Array& rows) {
  clouds::find_rows(binning::rulers_of(binning).front(), binning.cloud, subscripts, rows);
}
