// Selects from segments of medium length on a GPU, with a team for each. The team narrows the range of the wanted key
// by histograms in scratch memory, until so few points are in it that each thread can rank one of them.
#include "device/intrinsics.hpp"
#include "kernels/order/selector.hpp"

namespace miniapp::kernels::ordering {
namespace {

// The state of one team. Every thread must make the same calls, and gets the same results.
template <class P, int Threads>
class TeamSelector {
 public:
  static constexpr int lanes = device::team_size(Threads);
  static constexpr int bin_bits = 8;
  static constexpr int bins = 1 << bin_bits;
  static constexpr int group = 16;  // Sums over the team, or over the bins, go through groups of this many.
  static constexpr int max_gathered = 128;

  struct Shared {
    Count terms[Threads];
    Count partials[group];
    Count weights[P::is_weighted ? bins : 1];
    unsigned counts[bins];
    P gathered[max_gathered];
    unsigned gathered_count;
    Index answer;
  };
  using Scratch = device::Scratch<Shared[1]>;

  KOKKOS_FORCEINLINE_FUNCTION TeamSelector(const device::TeamMember& team, Shared& shared, const View<P*>& points)
      : team_(team), shared_(shared), points_(points) {}

  // Calls use(point) for this thread's points. Several loads are in flight together.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_point(const Use& use) const {
    constexpr int batch = 4;
    const Index size = device::extent(points_, 0);
    for (Index first = team_.team_rank(); first < size; first += batch * lanes) {
      P loaded[batch];
      MINIAPP_UNROLL
      for (int b = 0; b < batch; ++b) loaded[b] = points_(lesser<Index>(first + b * lanes, size - 1));
      MINIAPP_UNROLL
      for (int b = 0; b < batch; ++b) {
        if (first + b * lanes < size) use(loaded[b]);
      }
    }
  }

  // A team reduces through scratch memory, because in Kokkos 3.4 a reduction over a CUDA team can overwrite the result
  // of the previous one while threads are still reading it.
  template <class T, class Join>
  KOKKOS_FORCEINLINE_FUNCTION T reduce(T own, const Join& join) const {
    if constexpr (lanes > 1) {
      shared_.terms[team_.team_rank()] = reinterpret<Count>(own);
      device::barrier(team_);
      if (team_.team_rank() < group) {
        for (int i = team_.team_rank() + group; i < lanes; i += group)
          own = join(own, reinterpret<T>(shared_.terms[i]));
        shared_.partials[team_.team_rank()] = reinterpret<Count>(own);
      }
      device::barrier(team_);
      own = reinterpret<T>(shared_.partials[0]);
      for (int i = 1; i < group; ++i) own = join(own, reinterpret<T>(shared_.partials[i]));
    }
    return own;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool scale_weights() const {
    double own = 0;
    for_each_point([&](const P& point) { own += checked_weight(point); });
    const double total = reduce(own, [](double a, double b) { return a + b; });
    for (Index i = team_.team_rank(); i < device::extent(points_, 0); i += lanes) scale_weight(points_(i), total);
    return is_finite(total);
  }

  // Returns the total weight, or 0 if the segment has a NaN.
  KOKKOS_FORCEINLINE_FUNCTION Count measure() {
    Count total = 0;
    for_each_point([&](const P& point) {
      total += point.units();
      low_ = lesser(low_, point.key);
      high_ = point.key == absent_key ? high_ : greater(high_, point.key);
    });
    low_ = reduce(low_, [](Index a, Index b) { return lesser(a, b); });
    high_ = reduce(high_, [](Index a, Index b) { return greater(a, b); });
    return high_ == nan_key ? 0 : reduce(total, [](Count a, Count b) { return a + b; });
  }

  // Neighbouring ranks usually lie among the points that are already gathered.
  KOKKOS_FORCEINLINE_FUNCTION Index key_at(Count rank) {
    if (rank < range_.below || rank - range_.below >= range_.weight) {
      range_ = {low_, key_distance(low_, high_), 0, ~Count{0}, points_.size()};
      while (range_.span > 0 && range_.points > max_gathered) narrow(rank);
      if (range_.span > 0) gather();
    }
    if (range_.span == 0) return range_.low;
    const auto count = static_cast<int>(shared_.gathered_count);
    for (int i = team_.team_rank(); i < count; i += lanes) {
      const Index key = shared_.gathered[i].key;
      Count below = range_.below;
      Count up_to = range_.below;
      for (int j = 0; j < count; ++j) {
        const P other = shared_.gathered[j];
        below += other.key < key ? other.units() : 0;
        up_to += other.key <= key ? other.units() : 0;
      }
      if (below <= rank && rank < up_to) shared_.answer = key;
    }
    device::barrier(team_);
    const Index answer = shared_.answer;
    device::barrier(team_);
    return answer;
  }

 private:
  // The keys from `low` to low + span. `points` is an upper bound of their number.
  struct Range {
    Index low = 0;
    std::uint64_t span = 0;
    Count below = 0;
    Count weight = 0;
    Count points = 0;

    KOKKOS_FORCEINLINE_FUNCTION bool has(const P& point) const {
      return key_distance(low, point.key) <= span && point.units() > 0;
    }
  };

  KOKKOS_FORCEINLINE_FUNCTION Count bin_weight(int bin) const {
    return P::is_weighted ? shared_.weights[P::is_weighted ? bin : 0] : shared_.counts[bin];
  }

  KOKKOS_FORCEINLINE_FUNCTION void narrow(Count rank) {
    const int shift = greater(device::bit_width(range_.span) - bin_bits, 0);
    device::barrier(team_);
    for (int bin = team_.team_rank(); bin < bins; bin += lanes) {
      shared_.counts[bin] = 0;
      if constexpr (P::is_weighted) shared_.weights[bin] = 0;
    }
    device::barrier(team_);
    for_each_point([&](const P& point) {
      if (!range_.has(point)) return;
      const auto bin = static_cast<int>(key_distance(range_.low, point.key) >> shift);
      Kokkos::atomic_add(&shared_.counts[bin], 1U);
      if constexpr (P::is_weighted) Kokkos::atomic_add(&shared_.weights[bin], point.units());
    });
    device::barrier(team_);
    for (int g = team_.team_rank(); g < group; g += lanes) {
      Count sum = 0;
      for (int bin = 0; bin < group; ++bin) sum += bin_weight(g * group + (bin + g) % group);
      shared_.partials[g] = sum;
    }
    device::barrier(team_);
    int bin = 0;
    for (; range_.below + shared_.partials[bin / group] <= rank; bin += group)
      range_.below += shared_.partials[bin / group];
    for (; range_.below + bin_weight(bin) <= rank; ++bin) range_.below += bin_weight(bin);
    const std::uint64_t skipped = std::uint64_t{to_unsigned(bin)} << shift;
    range_ = {static_cast<Index>(to_unsigned(range_.low) + skipped),
              lesser(range_.span - skipped, (std::uint64_t{1} << shift) - 1), range_.below, bin_weight(bin),
              shared_.counts[bin]};
  }

  KOKKOS_FORCEINLINE_FUNCTION void gather() const {
    if (team_.team_rank() == 0) shared_.gathered_count = 0;
    device::barrier(team_);
    for_each_point([&](const P& point) {
      if (range_.has(point)) shared_.gathered[Kokkos::atomic_fetch_add(&shared_.gathered_count, 1U)] = point;
    });
    device::barrier(team_);
  }

  const device::TeamMember& team_;
  Shared& shared_;
  View<P*> points_;
  Index low_ = absent_key;
  Index high_ = INT64_MIN;
  Range range_;
};

// A team takes consecutive segments, and skips those whose size is not in (min_size, max_size].
template <class P, int Threads>
struct SelectByTeams {
  using Selector = TeamSelector<P, Threads>;

  Selection<P> selection;
  Index min_size;
  Index max_size;
  Index segments_per_team;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const typename Selector::Scratch shared(team.team_scratch(0));
    const Segments<P>& segments = selection.segments;
    const Index end = lesser((number + 1) * segments_per_team, device::extent(segments.ends, 0));
    for (Index segment = number * segments_per_team; segment < end; ++segment) {
      const Index size = segments.size(segment);
      if (size <= min_size || size > max_size) continue;
      Selector selector(team, shared(0), device::vector_at(&segments.points(segments.begin(segment)), size));
      if constexpr (P::is_weighted) {
        if (!selector.scale_weights()) selection.has_bad_weights() = 1;
      }
      const Count total = selector.measure();
      for (Index k = 0; k < device::extent(selection.q, 0); ++k) {
        const Ranks ranks = Ranks::of<P>(selection.q(k), greater(total, Count{1}), size);
        Index lower = 0;
        Index upper = 0;
        MINIAPP_DO_NOT_UNROLL
        for (int side = 0; total > 0 && side < (ranks.lower == ranks.upper ? 1 : 2); ++side) {
          upper = selector.key_at(side == 0 ? ranks.lower : ranks.upper);
          lower = side == 0 ? upper : lower;
        }
        if (team.team_rank() == 0)
          selection.store(segment, k, total > 0 ? ranks.between(lower, upper) : double{not_a_number});
      }
    }
  }
};

template <int Threads, class P>
void launch_selection(const Executor& exec, const Selection<P>& selection, Index min_size, Index max_size) {
  const Index max_teams = device::extent(selection.segments.points, 0) / min_size;
  if (max_teams == 0) return;
  const Index count = device::extent(selection.segments.ends, 0);
  const Index per_team = device::ceil_div(count, std::min<Index>(max_teams, 1 << 16));
  device::for_each_team<Threads, 1024 / Threads>(exec, "miniapp::select::teams", device::ceil_div(count, per_team),
                                                 TeamSelector<P, Threads>::Scratch::shmem_size(),
                                                 SelectByTeams<P, Threads>{selection, min_size, max_size, per_team});
}

}  // namespace

template <class P>
void select_by_teams(const Executor& exec, const Selection<P>& selection, Index min_size, Index max_size) {
  constexpr Index small = 1 << 14;
  launch_selection<64>(exec, selection, min_size, small);
  launch_selection<1024>(exec, selection, small, max_size);
}

template void select_by_teams(const Executor&, const Selection<Point>&, Index, Index);
template void select_by_teams(const Executor&, const Selection<WeightedPoint>&, Index, Index);

}  // namespace miniapp::kernels::ordering
