// The folds of a moving window for a GPU.
#include "kernels/support/gpu_moving_fold.hpp"
#include "kernels/window/extremum.hpp"
#include "kernels/window/sweep.hpp"

namespace miniapp::kernels::windows {
namespace {

template <class Base>
struct GpuWindowFold : Base {
  using State = typename Base::State;
  using T = typename Base::Value;
  using Cell = T;
  using Staged = char;
  static constexpr int staged_per_result = 0;
  static constexpr Index max_terms = INT64_MAX;

  Operand in;
  int cell_bytes;
  T fill;
  FoldOutputs outputs;

  KOKKOS_FORCEINLINE_FUNCTION Cell fill_cell() const { return fill; }
  KOKKOS_FORCEINLINE_FUNCTION Index position_of(Index flat) const { return in.position(flat); }

  template <int Count>
  KOKKOS_FORCEINLINE_FUNCTION void load_cells(const Location (&at)[Count], Cell (&cells)[Count]) const {
    in.with_elements<T>([&](auto stored) {
      MINIAPP_UNROLL
      for (int c = 0; c < Count; ++c) cells[c] = convert<T>(stored(at[c].position()));
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_cell(Location at) const {
    device::prefetch_to_l1(in.elements<const char>().data() + at.position() * cell_bytes);
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_cell(Cell cell, State& state) const {
    state = this->merge(state, this->state_of(cell, 0));
  }

  template <class Staging>
  KOKKOS_FORCEINLINE_FUNCTION void put(const Staging& /*staging*/, int x, Index first, const State& state) const {
    outputs.store(*this, state, first + x);
  }
  template <class Staging>
  KOKKOS_FORCEINLINE_FUNCTION void flush(const device::TeamMember& /*team*/, const Staging& /*staging*/,
                                         Index /*first*/, int /*count*/) const {}
};

}  // namespace

void fold_windows_on_gpu(const Executor& exec, const MovingWindow& job, const FoldPass& fold_pass) {
  with_window_folds(fold_pass, job.in.dtype, [&](auto fold) {
    using Fold = GpuWindowFold<decltype(fold)>;
    fold_moving_windows_on_gpu(exec, "miniapp::window::lines", job.window,
                               Fold{fold, Operand(job.in), static_cast<int>(size_bytes(job.in.dtype)),
                                    convert<typename Fold::T>(job.fill), FoldOutputs(fold_pass)});
  });
}

Index gpu_fold_workspace_bytes(const MovingWindow& job, const FoldPass& fold_pass) {
  Index bytes = 0;
  with_window_folds(fold_pass, job.in.dtype, [&](auto fold) {
    bytes = kernels::gpu_fold_workspace_bytes<GpuWindowFold<decltype(fold)>>(job.window);
  });
  return bytes;
}

}  // namespace miniapp::kernels::windows
