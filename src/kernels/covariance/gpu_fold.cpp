// The covariance of any bands over any window for a GPU. It is a moving fold of moments in the array's own precision.
// A cell is added by Welford's update, and States merge by that of Chan, Golub and LeVeque. A cell that `skip_nan`
// leaves out is not counted.
#include "kernels/covariance/moments.hpp"
#include "kernels/support/gpu_moving_fold.hpp"

namespace miniapp::kernels::covariance_field {
namespace {

// It handles up to N bands. Those that the job lacks repeat its first.
template <class T, int N>
struct GpuCovarianceFold {
  using R = Real<T>;
  using Word = R;
  using MomentOps = CovarianceMoments<T, R, N, true>;
  static constexpr int components = MomentOps().components();
  static constexpr int products = MomentOps().products();
  static constexpr Index max_terms = sizeof(R) == 4 ? 1024 : INT64_MAX;

  // The matrices pass through scratch memory, so that their stores coalesce. One entry in 33 is padding there, which
  // avoids bank conflicts.
  using Staged = T;
  static constexpr int staged_per_result = N * N + (N * N + 31) / 32;
  KOKKOS_FORCEINLINE_FUNCTION static unsigned padded(int entry) { return to_unsigned(entry) + to_unsigned(entry) / 32; }

  struct State {
    R count;
    R sums[std::size_t{products}];
    R origin[std::size_t{components}];
    R offset[std::size_t{components}];
  };

  struct Cell {
    T values[std::size_t{N}];
  };

  View<const T*> bands[std::size_t{N}];
  View<T*> out;
  int band_count;
  bool centered;
  bool skip_nan;
  R ddof;
  R fill;

  explicit GpuCovarianceFold(const CovarianceJob& job)
      : out(device::view<T*>(job.out, job.out.size())),
        band_count(static_cast<int>(job.bands.size())),
        centered(job.options.centered),
        skip_nan(job.options.skip_nan),
        ddof(static_cast<R>(job.options.ddof)),
        fill(static_cast<R>(job.options.fill)) {
    for (int b = 0; b < N; ++b)
      bands[b] = device::view<const T*>(job.bands[to_size(b < band_count ? b : 0)], job.bands[0].size());
  }

  // Each number of bands up to 4 has a fold of its own.
  KOKKOS_FORCEINLINE_FUNCTION int order() const { return N <= 4 ? N : band_count; }

  KOKKOS_FORCEINLINE_FUNCTION State identity() const { return {}; }

  KOKKOS_FORCEINLINE_FUNCTION Cell fill_cell() const {
    Cell cell;
    for (T& value : cell.values) value = T(fill);
    return cell;
  }

  KOKKOS_FORCEINLINE_FUNCTION Index position_of(Index flat) const { return flat; }

  template <int Count>
  KOKKOS_FORCEINLINE_FUNCTION void load_cells(const Location (&at)[Count], Cell (&cells)[Count]) const {
    MINIAPP_UNROLL
    for (int i = 0; i < Count * N; ++i) cells[i / N].values[i % N] = bands[i % N](at[i / N].position());
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_cell(Location at) const {
    MINIAPP_UNROLL
    for (int b = 0; b < N; ++b) device::prefetch_to_l1(&bands[b](at.position()));
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_cell(const Cell& cell, State& state) const {
    R x[components];
    bool has_nan = false;
    MomentOps().for_each_component([&](int p) {
      x[p] = component_of(cell.values[p / MomentOps::reals_per_band], p);
      has_nan |= is_nan(x[p]);
    });
    if (skip_nan && has_nan) return;
    if (centered) {
      MomentOps().for_each_component([&](int p) {
        state.origin[p] = state.count == 0 ? x[p] : state.origin[p];
        x[p] = x[p] - state.origin[p] - state.offset[p];
      });
    }
    add_group(x, 1, state);
  }

  KOKKOS_FORCEINLINE_FUNCTION State merge(State a, const State& b) const {
    if (b.count == 0) return a;
    MomentOps().for_each_product([&](int m) { a.sums[m] += b.sums[m]; });
    if (!centered) {
      a.count += b.count;
      return a;
    }
    R distance[components];
    MomentOps().for_each_component([&](int p) {
      a.origin[p] = a.count == 0 ? b.origin[p] : a.origin[p];
      distance[p] = (b.origin[p] - a.origin[p]) + (b.offset[p] - a.offset[p]);
    });
    add_group(distance, b.count, a);
    return a;
  }

  // Adds `count` equal cells, which lie at `distance` from the State's mean.
  KOKKOS_FORCEINLINE_FUNCTION void add_group(const R (&distance)[components], R count, State& state) const {
    R weight = count;
    if (centered) {
      const R share = device::fast_quotient(count, state.count + count);
      MomentOps().for_each_component([&](int p) { state.offset[p] += distance[p] * share; });
      weight = state.count * share;
    }
    R weighted[components];
    MomentOps().for_each_component([&](int p) { weighted[p] = distance[p] * weight; });
    MomentOps().add_products(weighted, distance, state.sums);
    state.count += count;
  }

  template <class Staging>
  KOKKOS_FORCEINLINE_FUNCTION void put(const Staging& staging, int x, Index /*first*/, const State& state) const {
    const int n = order();
    const R scale = state.count > ddof ? 1 / (state.count - ddof) : static_cast<R>(not_a_number);
    MomentOps().put_matrix(state.sums, scale, [&](int i, int j, R real, R imaginary) {
      if (greater(i, j) < n) staging(padded((x * n + i) * n + j)) = from_components<T>(real, imaginary);
    });
  }

  template <class Staging>
  KOKKOS_FORCEINLINE_FUNCTION void flush(const device::TeamMember& team, const Staging& staging, Index first,
                                         int count) const {
    constexpr int batch = N <= 3 ? N * N : N;  // It divides N * N, so no load passes the end of the scratch array.
    const int entries = count * order() * order();
    const View<T*> to = device::vector_at(device::computed_once(&out(first * order() * order())), entries);
    MINIAPP_DO_NOT_UNROLL
    for (int first_entry = team.team_rank(); first_entry < entries; first_entry += batch * team.team_size()) {
      MINIAPP_UNROLL
      for (int k = 0; k < batch; ++k) {
        const int e = first_entry + k * team.team_size();
        const T entry = device::computed_once(staging(padded(e)));
        if (e < entries) to(e) = entry;
      }
    }
  }
};

// Calls `use` with a null pointer to the fold for this many bands of `dtype`.
template <class Use>
void with_fold_type(Index bands, DType dtype, const Use& use) {
  device::with_inexact_type(dtype, [&](auto zero) {
    const auto with_capacity = [&](auto capacity) {
      use(static_cast<GpuCovarianceFold<decltype(zero), decltype(capacity)::value>*>(nullptr));
    };
    if (bands <= 1) return with_capacity(std::integral_constant<int, 1>());
    if (bands <= 2) return with_capacity(std::integral_constant<int, 2>());
    if (bands <= 3) return with_capacity(std::integral_constant<int, 3>());
    if (bands <= 4) return with_capacity(std::integral_constant<int, 4>());
    if (bands <= 6) return with_capacity(std::integral_constant<int, 6>());
    with_capacity(std::integral_constant<int, max_bands>());
  });
}

}  // namespace

void fold_on_gpu(const Executor& exec, const CovarianceJob& job) {
  with_fold_type(length(job.bands), job.out.dtype, [&](auto* type) {
    fold_moving_windows_on_gpu(exec, "miniapp::covariance::lines", job.options.window,
                               std::remove_pointer_t<decltype(type)>(job));
  });
}

Index gpu_fold_workspace_bytes(const Covariance& options, Index bands, DType dtype) {
  Index bytes = 0;
  with_fold_type(bands, dtype, [&](auto* type) {
    bytes = kernels::gpu_fold_workspace_bytes<std::remove_pointer_t<decltype(type)>>(options.window);
  });
  return bytes;
}

}  // namespace miniapp::kernels::covariance_field
