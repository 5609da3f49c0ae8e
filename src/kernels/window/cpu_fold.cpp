// The folds of a moving window for the CPU, as LineFolds.
#include "kernels/support/cpu_moments.hpp"
#include "kernels/support/fold_block.hpp"
#include "kernels/support/simd.hpp"
#include "kernels/window/extremum.hpp"
#include "kernels/window/sweep.hpp"

namespace miniapp::kernels::windows {
namespace {

inline Pack<double> merge_packs(const Sum<double>& /*fold*/, Pack<double> a, Pack<double> b) { return a + b; }

template <class T, Statistic Which>
Pack<T> merge_packs(const Extremum<T, Which>& fold, Pack<T> a, Pack<T> b) {
  return fold.merge_values(a, b);
}

template <class AnyFold>
class WindowLineFold final : public LineFold {
 public:
  WindowLineFold(const AnyFold& fold, const MovingWindow& job, const FoldPass& fold_pass)
      : fold_(fold), in_(job.in), fill_(convert<T>(job.fill)), outputs_(fold_pass) {}

  static Layout state_layout() { return {words_of<AnyFold>, sizeof(Word), has_packs}; }
  Layout layout() const override { return state_layout(); }

  void load(const PaddedLine& line, Index first, Index count, Index cells, StateLine to) const override {
    const Index step = line.columns.inner;
    const Index n = count + (cells - 1) * step;
    T buffer[max_count + max_reach + 64];
    if constexpr (has_packs) {
      line.copy(in_, fill_, first, n, buffer);
      std::fill_n(buffer + n, 4 * pack_width<T>, T{});
      const AnyFold fold = fold_;
      // Several packs advance together, since each merge must wait for the one before it.
      constexpr Index lanes = pack_width<T>;
      for (Index x = 0; x < count; x += 4 * lanes) {
        Pack<T> states[4];
        MINIAPP_UNROLL
        for (Index p = 0; p < 4; ++p) states[p] = load_pack<T>(buffer + x + p * lanes);
        for (Index k = 1; k < cells; ++k) {
          MINIAPP_UNROLL
          for (Index p = 0; p < 4; ++p)
            states[p] = merge_packs(fold, states[p], load_pack<T>(buffer + x + p * lanes + k * step));
        }
        MINIAPP_UNROLL
        for (Index p = 0; p < 4; ++p) {
          if (x + p * lanes < count) store_pack<T>(states[p], to.words<T>(0) + x + p * lanes);
        }
      }
    } else {
      const T* values = line.read(in_, fill_, first, n, buffer);
      const AnyFold fold = fold_;
      MINIAPP_INDEPENDENT
      for (Index i = 0; i < count; ++i) set(to, i, fold.state_of(values[i], 0));
    }
  }

  void merge(StateLine a, Index /*a_cells*/, StateLine b, Index /*b_cells*/, Index count, StateLine to) const override {
    const AnyFold fold = fold_;
    count = device::ceil_div(count, StateLine::padding) * StateLine::padding;
    MINIAPP_INDEPENDENT
    for (Index i = 0; i < count; ++i) set(to, i, fold.merge(get(a, i), get(b, i)));
  }

  void store(StateLine from, Index first, Index count) const override {
    fold_.for_each_statistic([&](Statistic statistic, const auto& value_of) {
      const Storage& result = outputs_[statistic];
      if (!result.exists()) return;
      decltype(value_of(State{})) values[max_count];
      for (Index i = 0; i < count; ++i) values[i] = value_of(get(from, i));
      result.store_run(result.origin() + first, 1, count, values);
    });
  }

 private:
  using T = typename AnyFold::Value;
  using Word = typename AnyFold::Word;
  using State = typename AnyFold::State;
  // The State of such a fold is just a value, and merge_packs() merges a pack of them in registers.
  static constexpr bool has_packs = words_of<AnyFold> == 1 && !std::is_same_v<AnyFold, Sum<Index>>;

  KOKKOS_FORCEINLINE_FUNCTION static State get(const StateLine& line, Index i) {
    return gather_state<AnyFold>([&](int w) { return line.words<Word>(w)[i]; });
  }
  KOKKOS_FORCEINLINE_FUNCTION static void set(const StateLine& line, Index i, const State& state) {
    scatter_state<AnyFold>(state, [&](int w) -> Word& { return line.words<Word>(w)[i]; });
  }

  AnyFold fold_;
  Operand in_;
  T fill_;
  FoldOutputs outputs_;
};

// The variance and the standard deviation, which are the moments of one band.
template <class T>
class VarianceLineFold final : public MomentsLineFold<T> {
 public:
  VarianceLineFold(const MovingWindow& job, const FoldPass& fold_pass, const MomentWords& words)
      : MomentsLineFold<T>({job.in}, job.fill, words),
        terms_(static_cast<double>(fold_pass.terms)),
        ddof_(static_cast<double>(fold_pass.ddof)),
        outputs_(fold_pass) {}

  void store(StateLine from, Index first, Index count) const override {
    const auto inverse = [ddof = ddof_](double n) { return 1 / (n > ddof ? n - ddof : not_a_number); };
    const double* squares = from.words<double>(0);
    double values[LineFold::max_count];
    if (this->words().skip_nan) {
      const double* counts = from.words<double>(this->words().count);
      for (Index i = 0; i < count; ++i) values[i] = squares[i] * inverse(counts[i]);
    } else {
      const double scale = inverse(terms_);
      for (Index i = 0; i < count; ++i) values[i] = squares[i] * scale;
    }
    for (const Statistic statistic : {Statistic::var, Statistic::std}) {
      const Storage& result = outputs_[statistic];
      if (!result.exists()) continue;
      for (Index i = 0; statistic == Statistic::std && i < count; ++i) values[i] = std::sqrt(values[i]);
      result.store_run(result.origin() + first, 1, count, values);
    }
  }

 private:
  double terms_;
  double ddof_;
  FoldOutputs outputs_;
};

// Calls use(make, layout) for each LineFold of a pass. make() returns the fold, once the job's arrays have memory.
template <class Use>
void with_line_folds(const MovingWindow& job, const FoldPass& fold_pass, const Use& use) {
  const auto use_fold = [&](auto fold) {
    use([&] { return WindowLineFold(fold, job, fold_pass); }, WindowLineFold<decltype(fold)>::state_layout());
  };
  with_window_folds(fold_pass, job.in.dtype, [&](auto fold) {
    using T = typename decltype(fold)::Value;
    if constexpr (std::is_same_v<decltype(fold), Moments<T>>) {
      const MomentWords words(1, fold_pass.type, true, fold_pass.skip_nan);
      use([&] { return VarianceLineFold<T>(job, fold_pass, words); }, words.layout);
      if (fold_pass.results.count(Statistic::sum) + fold_pass.results.count(Statistic::mean) > 0)
        fold.skip_nan ? use_fold(Mean<T>{fold}) : use_fold(Sum<T>{fold});
    } else {
      use_fold(fold);
    }
  });
}

}  // namespace

void fold_windows_on_cpu(const Executor& exec, const MovingWindow& job, const FoldPass& fold_pass) {
  with_line_folds(job, fold_pass, [&](auto make, LineFold::Layout /*layout*/) {
    fold_moving_windows(exec, "miniapp::window::lines", job.window, make());
  });
}

Index cpu_fold_workspace_bytes(const MovingWindow& job, const FoldPass& fold_pass) {
  Index bytes = 0;
  with_line_folds(job, fold_pass, [&](auto /*make*/, LineFold::Layout layout) {
    bytes = std::max(bytes, moving_fold_workspace_bytes(job.window, layout));
  });
  return bytes;
}

}  // namespace miniapp::kernels::windows
