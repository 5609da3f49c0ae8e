// A quantile lies between the keys at two ranks, where the key at rank r is the one at which the cumulative weight
// first exceeds r. The reference implementation finds a key by bisection, one bit at a time. The tuned variants give a
// segment to one thread, which uses quickselect; on a GPU to a team; or, if it is very long, to all
// threads. Those two narrow the range of the key by histograms. The CPU sorts short segments instead, several at a
// time.
#include "kernels/order/selection.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/error.hpp"
#include "device/loop.hpp"
#include "kernels/order/selector.hpp"

namespace miniapp::kernels::ordering {
namespace {

enum : Index { max_shared_segment = 1 << 18 };  // All threads work on a longer segment together.
enum : int { digit_bits = 12, digit_values = 1 << digit_bits, max_gathered = 4096 };

// Finds the key at a rank, given a function that returns the total weight of the keys below any key.
template <class WeightBelow>
KOKKOS_FORCEINLINE_FUNCTION Index bisect(Count rank, const WeightBelow& weight_below) {
  std::uint64_t distance = 0;
  const auto key_at = [](std::uint64_t bits) { return static_cast<Index>(bits ^ std::uint64_t{1} << 63U); };
  for (std::uint64_t bit = std::uint64_t{1} << 63U; bit != 0; bit >>= 1U) {
    if (weight_below(key_at(distance | bit)) <= rank) distance |= bit;
  }
  return key_at(distance);
}

// Hoare's selection. The points are partitioned without a branch, first into those below a random pivot and the rest,
// and then, if the rank lies among the rest, into those equal to the pivot and those above.
template <class P>
KOKKOS_FUNCTION Index quickselect(P* first, P* last, Count rank) {
  const auto move_up_to = [&](Index limit, Count& weight) {
    P* end = first;
    for (P* point = first; point != last; ++point) {
      const P moved = *point;
      const bool is_low = moved.key <= limit;
      *point = *end;
      *end = moved;
      end += is_low ? 1 : 0;
      weight += is_low ? moved.units() : 0;
    }
    return end;
  };
  for (std::uint64_t random = rank;;) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    const Index pivot = first[(random >> 33U) % static_cast<std::uint64_t>(last - first)].key;
    Count weight = 0;
    P* const below = move_up_to(pivot - 1, weight);
    if (rank < weight) {
      last = below;
      continue;
    }
    first = below;
    first = move_up_to(pivot, weight);
    if (rank < weight) return pivot;
    rank -= weight;
  }
}

// Returns the key at a rank that is known to be `least` or more. It is nearly always `least` or the next key, and one
// pass finds out which.
template <class P>
KOKKOS_FUNCTION Index key_from(P* first, P* last, Index least, Count rank) {
  Count weight = 0;
  Index next = absent_key;
  for (const P* point = first; point != last; ++point) {
    weight += point->key <= least ? point->units() : 0;
    next = lesser<Index>(next, point->key <= least ? absent_key : point->key);
  }
  return rank < weight ? least : !P::is_weighted && rank == weight ? next : quickselect(first, last, rank);
}

// A thread takes a segment whose size is in [min_size, max_size].
template <class P, bool Bisects>
struct SelectByThreads {
  Selection<P> selection;
  Index max_size;
  Index min_size = 0;

  KOKKOS_FUNCTION void operator()(Index segment) const {
    const Index size = selection.segments.size(segment);
    if (size < min_size || size > max_size) return;
    P* const first = selection.segments.points.data() + selection.segments.begin(segment);
    const auto sum_over = [&](const auto& term) {
      decltype(term(*first)) sum = 0;
      for (Index i = 0; i < size; ++i) sum += term(first[i]);
      return sum;
    };
    if constexpr (P::is_weighted) {
      const double weight = sum_over([](const P& point) { return checked_weight(point); });
      if (!is_finite(weight)) selection.has_bad_weights() = 1;
      for (Index i = 0; i < size; ++i) scale_weight(first[i], weight);
    }
    const Count total = sum_over([](const P& point) { return point.units(); });
    const bool is_nan = total == 0 || sum_over([](const P& point) { return Count{point.key == nan_key}; }) > 0;
    const auto key_at = [&](Count rank) {
      if (!Bisects) return quickselect(first, first + size, rank);
      return bisect(rank, [&](Index key) {
        return sum_over([=](const P& point) { return point.key < key ? point.units() : 0; });
      });
    };
    for (Index k = 0; k < device::extent(selection.q, 0); ++k) {
      double value = not_a_number;
      if (!is_nan) {
        const Ranks ranks = Ranks::of<P>(selection.q(k), total, size);
        const Index lower = key_at(ranks.lower);
        value = ranks.between(lower, ranks.upper == ranks.lower  ? lower
                                     : Bisects || device::is_gpu ? key_at(ranks.upper)
                                                                 : key_from(first, first + size, lower, ranks.upper));
      }
      selection.store(segment, k, value);
    }
  }
};

// The keys that share their leading bits with `low`, of which they may differ in the last `bits`.
struct KeyPrefix {
  Index low = INT64_MIN;
  int bits = 64;

  KOKKOS_FORCEINLINE_FUNCTION bool contains(Index key) const {
    return bits == 64 || key_distance(low, key) >> bits == 0;
  }
  KOKKOS_FORCEINLINE_FUNCTION int shift() const { return greater(bits - digit_bits, 0); }
  KOKKOS_FORCEINLINE_FUNCTION Index digit(Index key) const {
    return static_cast<Index>(key_distance(low, key) >> shift());
  }
};

// Each team sums the weights of a range of the points for each next digit. Without weights, it counts in 32 bits.
template <class P>
struct DigitHistogram {
  using Bin = std::conditional_t<P::is_weighted, Count, unsigned>;
  using Bins = device::Scratch<Bin[digit_values]>;

  View<P*> points;
  Index per_team;
  KeyPrefix prefix;
  View<Count*> totals;

  KOKKOS_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const Bins bins(team.team_scratch(0));
    const int lanes = device::is_gpu ? team.team_size() : 1;
    for (int d = team.team_rank(); d < digit_values; d += lanes) bins(d) = 0;
    device::barrier(team);
    const KeyPrefix wanted = prefix;
    const Index end = lesser((number + 1) * per_team, device::extent(points, 0));
    for (Index i = number * per_team + team.team_rank(); i < end; i += lanes) {
      const P point = points(i);
      if constexpr (device::is_gpu) {
        if (wanted.contains(point.key))
          Kokkos::atomic_add(&bins(wanted.digit(point.key)), static_cast<Bin>(point.units()));
      } else {
        // Any other key adds 0 to some bin, which costs less than a branch that cannot be predicted.
        bins(wanted.digit(point.key) % digit_values) +=
            wanted.contains(point.key) ? static_cast<Bin>(point.units()) : 0;
      }
    }
    device::barrier(team);
    for (int d = team.team_rank(); d < digit_values; d += lanes) {
      if (bins(d) != 0) Kokkos::atomic_add(&totals(d), Count{bins(d)});
    }
  }
};

// Selects from one long segment, with all threads.
template <class P>
class LongSegment {
 public:
  LongSegment(const Executor& exec, const View<P*>& points) : exec_(exec), points_(points) {}

  // Returns false if the weights are negative or have no finite sum.
  bool scale_weights() const {
    if constexpr (P::is_weighted) {
      return scale_all_weights(exec_, points_);
    } else {
      return true;
    }
  }

  static bool scale_all_weights(const Executor& exec, const View<WeightedPoint*>& points) {
    double total = 0;
    device::reduce(
        exec, "miniapp::select::weight", device::extent(points, 0),
        KOKKOS_LAMBDA(Index i, double& sum) { sum += checked_weight(points(i)); }, Kokkos::Sum<double>(total));
    device::for_each(
        exec, "miniapp::select::scale", device::extent(points, 0),
        KOKKOS_LAMBDA(Index i) { scale_weight(points(i), total); });
    return is_finite(total);
  }

  // Returns the total weight of the keys below `limit`.
  Count weight_below(Index limit) const {
    const View<P*> points = points_;
    Count total = 0;
    device::reduce(
        exec_, "miniapp::select::sum", device::extent(points, 0),
        KOKKOS_LAMBDA(Index i, Count & sum) { sum += points(i).key < limit ? points(i).units() : 0; },
        Kokkos::Sum<Count>(total));
    return total;
  }

  bool has_nan() const {
    const View<P*> points = points_;
    Count count = 0;
    device::reduce(
        exec_, "miniapp::select::nans", device::extent(points, 0),
        KOKKOS_LAMBDA(Index i, Count & sum) { sum += points(i).key == nan_key ? 1 : 0; }, Kokkos::Sum<Count>(count));
    return count > 0;
  }

  Count total() { return histogram({}).back(); }

  Index key_by_bisection(Count rank) const {
    Index low = INT64_MIN;
    for (std::uint64_t bit = std::uint64_t{1} << 63U; bit != 0; bit >>= 1U) {
      const auto middle = static_cast<Index>(to_unsigned(low) + bit);
      if (weight_below(middle) <= rank) low = middle;
    }
    return low;
  }

  // The range of the key is narrowed by a digit at a time, until its points are few enough to sort on the host.
  Index key_by_digits(Count rank) {
    const double points_per_unit = static_cast<double>(points_.size()) / static_cast<double>(total());
    for (KeyPrefix prefix;;) {
      const std::vector<Count>& ends = histogram(prefix);
      const auto end = std::upper_bound(ends.begin(), ends.end(), rank);
      const Count before = end == ends.begin() ? 0 : end[-1];
      rank -= before;
      prefix = {static_cast<Index>(to_unsigned(prefix.low) + (to_unsigned(end - ends.begin()) << prefix.shift())),
                prefix.shift()};
      if (prefix.bits == 0) return prefix.low;
      if (static_cast<double>(*end - before) * points_per_unit > double{max_gathered}) continue;
      for (const P& point : gathered(prefix)) {
        if (rank < point.units()) return point.key;
        rank -= point.units();
      }
    }
  }

  // Returns the points within a prefix in ascending order, or none if they are too many.
  const std::vector<P>& gathered(KeyPrefix prefix) {
    const auto [entry, is_new] = gathered_.try_emplace({prefix.low, prefix.bits});
    if (!is_new) return entry->second;
    const Array memory =
        device::temporary(exec_, DType::int64, {Index{max_gathered} * Index{sizeof(P) / sizeof(Index)}});
    const Array counter = device::temporary(exec_, DType::int64, {});
    device::fill_bytes(exec_, *counter.buffer, 0);
    const auto found = device::view<P*>(memory, max_gathered);
    const auto count = device::view<Count>(counter);
    const View<P*> points = points_;
    device::for_each(
        exec_, "miniapp::select::gather", device::extent(points, 0), KOKKOS_LAMBDA(Index i) {
          if (!prefix.contains(points(i).key) || points(i).units() == 0) return;
          const Count at = Kokkos::atomic_fetch_add(&count(), Count{1});
          if (at < max_gathered) found(at) = points(i);
        });
    Index size = 0;
    device::copy_to_host(exec_, counter, &size);
    std::vector<P>& sorted = entry->second;
    sorted.resize(max_gathered);
    device::copy_to_host(exec_, memory, sorted.data());
    sorted.resize(size <= max_gathered ? to_size(size) : 0);
    std::sort(sorted.begin(), sorted.end(), [](const P& a, const P& b) { return a.key < b.key; });
    return sorted;
  }

 private:
  // Returns the cumulative weights of the digits that follow a prefix.
  const std::vector<Count>& histogram(KeyPrefix prefix) {
    const auto [entry, is_new] = histograms_.try_emplace({prefix.low, prefix.bits}, digit_values);
    if (!is_new) return entry->second;
    const Array totals = device::temporary(exec_, DType::int64, {digit_values});
    device::fill_bytes(exec_, *totals.buffer, 0);
    const Index size = device::extent(points_, 0);
    const Index per_team =
        std::clamp<Index>(size / (device::is_gpu ? 1024 : 4 * device::concurrency()) + 1, 1 << 14, 1 << 30);
    device::for_each_team<512>(
        exec_, "miniapp::select::histogram", device::ceil_div(size, per_team), DigitHistogram<P>::Bins::shmem_size(),
        DigitHistogram<P>{points_, per_team, prefix, device::view<Count*>(totals, digit_values)});
    std::vector<Count>& ends = entry->second;
    device::copy_to_host(exec_, totals, ends.data());
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    return ends;
  }

  const Executor& exec_;
  View<P*> points_;
  // Neighbouring ranks share most of their work.
  std::map<std::pair<Index, int>, std::vector<Count>> histograms_;
  std::map<std::pair<Index, int>, std::vector<P>> gathered_;
};

// Returns the number, the begin and the end of each segment that is longer than `max_size`.
template <class P>
Shape long_segments(const Executor& exec, const Segments<P>& segments, Index max_size) {
  const Index most = device::extent(segments.points, 0) / max_size;
  if (most == 0) return {};
  const Array memory = device::temporary(exec, DType::int64, {3 * most + 1});
  device::fill_bytes(exec, *memory.buffer, 0);
  const auto list = device::view<Count*>(memory, memory.size());
  device::for_each(
      exec, "miniapp::select::find_long", device::extent(segments.ends, 0), KOKKOS_LAMBDA(Index segment) {
        if (segments.size(segment) <= max_size) return;
        const Count at = Kokkos::atomic_fetch_add(&list(3 * most), Count{3});
        list(at) = static_cast<Count>(segment);
        list(at + 1) = static_cast<Count>(segments.begin(segment));
        list(at + 2) = static_cast<Count>(segments.end(segment));
      });
  Shape found(to_size(memory.size()));
  device::copy_to_host(exec, memory, found.data());
  found.resize(to_size(found.back()));
  return found;
}

template <class P>
void store_row(const Executor& exec, const Selection<P>& selection, Index segment, const std::vector<double>& values) {
  const device::DeviceVector<double> copy(exec, values);
  const View<const double*> row = copy.view();
  device::for_each(
      exec, "miniapp::select::store", length(values), KOKKOS_LAMBDA(Index k) { selection.store(segment, k, row(k)); });
}

}  // namespace

template <class P>
void select_quantiles(const Executor& exec, const Segments<P>& segments, const std::vector<double>& q, const Array& out,
                      Variant variant) {
  if (out.size() == 0) return;
  const device::DeviceVector<double> shares(exec, q);
  const Array flag = device::temporary(exec, DType::int32, {});
  if (P::is_weighted) device::fill_bytes(exec, *flag.buffer, 0);
  const Selection<P> selection{segments,       shares.view(),  Storage(out),
                               out.strides[0], out.strides[1], device::view<int>(flag)};
  const Index count = out.shape[0];
  // Many long segments keep a GPU busy with a team for each. A team counts in 32 bits.
  const Index max_size = std::clamp<Index>(variant == Variant::gpu ? device::extent(segments.points, 0) / 32 : 0,
                                           max_shared_segment, INT32_MAX);
  if (variant == Variant::plain) {
    device::for_each(exec, "miniapp::select::plain", count, SelectByThreads<P, true>{selection, max_size});
  } else {
    const Index per_thread = variant == Variant::gpu ? 32 : max_size;
    SelectByThreads<P, false> by_threads{selection, per_thread};
    if constexpr (!device::is_gpu && !P::is_weighted) {
      if (variant == Variant::cpu) {
        select_by_sorting(exec, segments, q, out);
        by_threads.min_size = max_sorted_segment + 1;
      }
    }
    device::for_each(exec, "miniapp::select::threads", count, by_threads);
    if (variant == Variant::gpu) select_by_teams(exec, selection, per_thread, max_size);
  }

  int has_bad_weights = 0;
  if (P::is_weighted) device::copy_to_host(exec, flag, &has_bad_weights);
  const Shape list = long_segments(exec, segments, max_size);
  for (std::size_t i = 0; i < list.size(); i += 3) {
    const Index size = list[i + 2] - list[i + 1];
    LongSegment<P> segment(exec, device::vector_at(segments.points.data() + list[i + 1], size));
    if (!segment.scale_weights()) has_bad_weights = 1;
    const bool is_plain = variant == Variant::plain;
    const Count total = is_plain ? segment.weight_below(absent_key) : segment.total();
    const bool is_complete = !P::is_weighted && total == static_cast<Count>(size);
    std::vector<double> values(q.size(), not_a_number);
    const auto key_at = [&](Count rank) {
      return is_plain ? segment.key_by_bisection(rank) : segment.key_by_digits(rank);
    };
    for (std::size_t k = total > 0 && (is_complete || !segment.has_nan()) ? 0 : q.size(); k < q.size(); ++k) {
      const Ranks ranks = Ranks::of<P>(q[k], total, size);
      values[k] = ranks.between(key_at(ranks.lower), key_at(ranks.upper));
    }
    store_row(exec, selection, list[i], values);
  }
  if (has_bad_weights == 0) return;
  throw data_error(
      "a weighted median or quantile needs weights that are not negative and have a finite sum; leave the others out "
      "with \"where\"");
}

template void select_quantiles(const Executor&, const Segments<Point>&, const std::vector<double>&, const Array&,
                               Variant);
template void select_quantiles(const Executor&, const Segments<WeightedPoint>&, const std::vector<double>&,
                               const Array&, Variant);

Index selection_bytes(Index points, bool is_weighted, Index segments, Index quantiles) {
  return points * (is_weighted ? 16 : 8) + 8 * segments + 16 * quantiles + 64 +
         (points > max_shared_segment ? (128 << 10) + points / 8192 : 0);
}

}  // namespace miniapp::kernels::ordering
