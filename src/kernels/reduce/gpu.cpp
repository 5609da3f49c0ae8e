// The GPU reduction. A team takes some neighbouring results, and divides the terms of each among some of its threads,
// so that loads coalesce whichever axes are reduced. A thread loads a batch of terms before it accumulates any of them.
#include "device/intrinsics.hpp"
#include "device/loop.hpp"
#include "kernels/reduce/pass.hpp"

namespace miniapp::kernels::reducing {
namespace {

using device::ceil_div;
using device::power_of_two_covering;

constexpr int team_threads = 256;
constexpr int batch = 8;
// With this many results, one thread for each result and a few parts fill a GPU.
constexpr Index many_results = 1 << 14;

// Divides the terms of each result among threads and parts. `threads_per_result` and `lanes` are powers of two.
struct GpuPartition {
  bool along_run;  // Whether neighbouring threads work on the same result.
  // The number of threads of a team that work on one result.
  int threads_per_result;
  // How many of those threads read one stretch of a run together. Each such group takes different stretches.
  int lanes;
  Index batches_per_row;
  Index parts;

  explicit GpuPartition(const ReductionTerms& terms) : along_run(terms.is_run_fastest()) {
    constexpr Index threads_to_fill_gpu = Index{1} << 19;
    const Index useful_threads =
        std::min(ceil_div(threads_to_fill_gpu, terms.result_count), ceil_div(terms.count(), 4 * batch));
    const Index side_by_side = along_run ? 1 : power_of_two_covering(terms.result_count, device::warp_size);
    const Index coalescing = along_run ? power_of_two_covering(ceil_div(terms.run, batch / 2), device::warp_size) : 1;
    threads_per_result =
        static_cast<int>(std::max(coalescing, power_of_two_covering(useful_threads, team_threads / side_by_side)));
    if (!along_run && terms.result_count >= many_results) threads_per_result = 1;
    lanes =
        static_cast<int>(std::max(coalescing, power_of_two_covering(ceil_div(terms.run, batch), threads_per_result)));
    batches_per_row = ceil_div(terms.run, Index{lanes} * batch);
    parts = ceil_div(useful_threads, threads_per_result);
  }
};

template <class AnyFold>
struct FoldTeam {
  using T = typename AnyFold::Value;
  using State = typename AnyFold::State;
  using Words = device::Scratch<typename AnyFold::Word[std::size_t{words_of<AnyFold>}][team_threads]>;

  ReductionTerms terms;
  StateSink<AnyFold> sink;
  GpuPartition partition;

  // Which of the team's results a thread works on, and the thread's rank among those that work on that result.
  struct ThreadRole {
    int result;
    int rank;
  };

  KOKKOS_FORCEINLINE_FUNCTION int width() const { return team_threads / partition.threads_per_result; }

  KOKKOS_FORCEINLINE_FUNCTION ThreadRole role_of(int thread) const {
    if (partition.along_run) return {thread / partition.threads_per_result, thread % partition.threads_per_result};
    return {thread % width(), thread / width()};
  }

  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_team_thread(const device::TeamMember& team, const Use& use) const {
    device::for_each_team_thread<team_threads>(team, team_threads, [&](int thread) { use(thread, role_of(thread)); });
  }

  // Each thread reduces its terms, and a tree reduction in scratch memory then merges the threads of each result.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const Index part = number % partition.parts;
    const Index first = number / partition.parts * width();
    const States<AnyFold, Words> states{Words(team.team_scratch(0))};
    for_each_team_thread(team, [&](int thread, ThreadRole role) {
      const Index result = first + role.result;
      states.set(thread, result < terms.result_count ? fold_terms(result, part, role.rank) : sink.fold.identity());
    });
    for (int half = partition.threads_per_result / 2; half > 0; half /= 2) {
      device::barrier(team);
      for_each_team_thread(team, [&](int thread, ThreadRole role) {
        const int other = thread + half * (partition.along_run ? 1 : width());
        if (role.rank < half) states.set(thread, sink.fold.merge(states.get(thread), states.get(other)));
      });
    }
    for_each_team_thread(team, [&](int thread, ThreadRole role) {
      const Index result = first + role.result;
      if (role.rank > 0 || result >= terms.result_count) return;
      sink.put(states.get(thread), part, result, terms.results(result)[in_out]);
    });
  }

  // The kernel for one thread per result and part. It needs no team, whose scratch memory Kokkos would take out of the
  // L1 cache.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index part) const {
    const Index result = pop_subscript(part, terms.result_count);
    sink.put(fold_terms(result, part, 0), part, result, terms.results(result)[in_out]);
  }

  KOKKOS_FORCEINLINE_FUNCTION State fold_terms(Index result, Index part, int rank) const {
    const Offsets<3> origin = terms.results(result);
    const int groups = partition.threads_per_result / partition.lanes;
    const int group = rank / partition.lanes;
    const int lane = device::computed_once(rank - group * partition.lanes);
    const Offsets<2> first{{device::computed_once(terms.a.origin() + origin[in_a]),
                            device::computed_once(terms.b.origin() + origin[in_b])}};
    const Index skip = device::computed_once(partition.parts * groups);
    State state = sink.fold.identity();
    for (Index b = part * groups + group; b < terms.row_count * partition.batches_per_row; b += skip) {
      const Index row = terms.row_count == 1 ? 0 : partition.batches_per_row == 1 ? b : b / partition.batches_per_row;
      const Index k = (b - row * partition.batches_per_row) * partition.lanes * batch + lane;
      const auto remaining = static_cast<int>(lesser<Index>(terms.run - k, team_threads * batch));
      Offsets<2> at = terms.row_count == 1 ? Offsets<2>{} : terms.rows(row);
      for (int in = 0; in < 2; ++in) at.of[in] += first[in] + k * terms.step[in];
      const auto position = static_cast<Real<T>>(row * terms.run + k);
      state = remaining > (batch - 1) * partition.lanes ? fold_batch<true>(state, at, remaining, position)
                                                        : fold_batch<false>(state, at, remaining, position);
    }
    return state;
  }

  // Adds the terms of a batch, which lie `lanes` apart. Unless it `IsFull`, those from `remaining` on do not exist.
  template <bool IsFull>
  KOKKOS_FORCEINLINE_FUNCTION State fold_batch(State state, const Offsets<2>& at, int remaining,
                                               Real<T> position) const {
    const auto exists = [&](int i) { return IsFull || i * partition.lanes < remaining; };
    const auto load = [&](const Storage& array, int in, T(&values)[batch]) {
      const Index step = partition.lanes * terms.step[in];
      array.with_elements<T>([&](auto stored) {
        typename decltype(stored)::non_const_value_type loaded[batch] = {};
        Index next = at[in];
        MINIAPP_UNROLL
        for (int i = 0; i < batch; ++i, next += step) {
          if (exists(i)) loaded[i] = stored(next);
        }
        MINIAPP_UNROLL
        for (int i = 0; i < batch; ++i) values[i] = convert<T>(loaded[i]);
      });
    };
    T values[batch] = {};
    load(terms.a, in_a, values);
    if (accepts_products<AnyFold> && terms.b.exists()) {
      T factors[batch] = {};
      load(terms.b, in_b, factors);
      MINIAPP_UNROLL
      for (int i = 0; i < batch; ++i) values[i] = product(values[i], factors[i]);
    }
    if constexpr (IsFull && std::is_same_v<AnyFold, Moments<T>>) {
      const auto value = [&](int i) { return values[i]; };
      return sink.fold.merge(state, sink.fold.skip_nan ? sink.fold.template state_of_group<batch, true>(value)
                                                       : sink.fold.template state_of_group<batch, false>(value));
    } else {
      MINIAPP_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (exists(i)) state = sink.fold.merge(state, sink.fold.state_of(values[i], position + i * partition.lanes));
      }
      return state;
    }
  }
};

}  // namespace

Index parts_on_gpu(const ReductionTerms& terms) { return GpuPartition(terms).parts; }

void fold_on_gpu(const Executor& exec, const ReductionPass& pass, const Array& workspace) {
  const GpuPartition partition(pass.terms);
  with_fold(pass.fold_pass, [&](auto fold) {
    using Kernel = FoldTeam<decltype(fold)>;
    const Kernel kernel{pass.terms, {fold, pass, workspace, partition.parts}, partition};
    if (partition.threads_per_result == 1) {
      return device::for_each_thread<0>(exec, "miniapp::reduce::threads", pass.terms.result_count * partition.parts,
                                        kernel);
    }
    device::for_each_team<team_threads>(exec, "miniapp::reduce::teams",
                                        ceil_div(pass.terms.result_count, kernel.width()) * partition.parts,
                                        Kernel::Words::shmem_size(), kernel);
  });
}

}  // namespace miniapp::kernels::reducing
