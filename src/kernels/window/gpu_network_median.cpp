// The medians of small windows of any shape for a GPU. A team loads a tile into scratch memory, and a thread then takes
// a window at a time through a sorting network in its registers.
//
// The network has a fixed number of inputs. Those that the window lacks, and its NaNs, become infinity and -infinity in
// turn. That leaves the median in the middle, so the comparisons that only order the other values are left out.
#include "kernels/window/gpu_median_tile.hpp"

namespace miniapp::kernels::windows {
namespace {

constexpr int network_team_threads = 256;

template <class T, int Inputs>
struct NetworkMedian {
  using Values = device::Scratch<T*>;
  using Flag = device::Scratch<int[1]>;

  MedianTiles job;
  int offsets[Inputs] = {};

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const Values values(team.team_scratch(0), static_cast<std::size_t>(job.tiling.cells()));
    const Flag has_nan(team.team_scratch(0));
    if (team.team_rank() == 0) has_nan(0) = 0;
    const MedianTile tile(team, job, MedianTile::Ranges(team.team_scratch(0)), number);
    tile.for_each_cell<T>(ScratchStarts(team.team_scratch(0), job.tiling.lines()), [&](int cell, T x) {
      values(cell) = x;
      if (is_nan(x)) has_nan(0) = 1;
    });

    const int cells = job.tiling.window_cells;
    const auto padding = [](int count) { return static_cast<T>(count % 2 == 0 ? infinity : -infinity); };
    const MedianTile::ResultLines lines(team.team_scratch(0), MedianTile::result_lines(job.tiling));
    tile.for_each_result(lines, [&](const MedianTile::Result& result) {
      ValueList<T, Inputs> window;
      MINIAPP_UNROLL
      for (int k = 0; k < Inputs; ++k)
        window.at[k] = k < min_cells || k < cells ? values(result.corner + offsets[k]) : padding(Inputs - 1 - k);
      int nans = 0;
      if (has_nan(0) != 0) {
        MINIAPP_UNROLL
        for (int k = 0; k < Inputs; ++k) {
          if (is_nan(window.at[k])) window.at[k] = padding(Inputs - cells + nans++);
        }
      }
      const ValueList<T, 2> middle = middle_values(window);
      const int lower_rank = (cells - nans - 1) / 2;
      tile.store<T>(result, nans, [&](Index rank) { return rank == lower_rank ? middle.at[0] : middle.at[1]; });
    });
  }

  static constexpr int min_cells = Inputs > 8 ? Inputs - 7 : 1;

  // Pairing one sorted half with the other in reverse splits the values into the lower and the upper half.
  KOKKOS_FORCEINLINE_FUNCTION static ValueList<T, 2> middle_values(const ValueList<T, Inputs>& values) {
    constexpr int half = Inputs / 2;
    const ValueList<T, half> a = sorted(values.template slice<0, 1, half>());
    const ValueList<T, half> b = sorted(values.template slice<half, 1>());
    ValueList<T, 2> middle{{min_of(a.at[0], b.at[half - 1]), max_of(a.at[0], b.at[half - 1])}};
    MINIAPP_UNROLL
    for (int i = 1; i < half; ++i) {
      middle.at[0] = max_of(middle.at[0], min_of(a.at[i], b.at[half - 1 - i]));
      middle.at[1] = min_of(middle.at[1], max_of(a.at[i], b.at[half - 1 - i]));
    }
    return middle;
  }
};

std::size_t network_scratch_bytes(const MedianTiling& tiling, std::size_t value_bytes) {
  return (value_bytes << tiling.bits) + 32 + tile_scratch_bytes(tiling);  // The 32 bytes are the flag and alignment.
}

template <class T, int Inputs = 8>
void launch_network(const Executor& exec, const MovingWindow& job, const MedianTiling& tiling) {
  if constexpr (Inputs < max_network_cells) {
    if (tiling.window_cells > Inputs) return launch_network<T, Inputs + 8>(exec, job, tiling);
  }
  using Kernel = NetworkMedian<T, Inputs>;
  Kernel kernel{{job, tiling}};
  const std::vector<int> offsets = tiling.window_offsets(0, tiling.axes[0].size());
  std::copy(offsets.begin(), offsets.end(), kernel.offsets);
  device::for_each_team<network_team_threads, sizeof(T) == 4 ? 4 : 2>(exec, "miniapp::median::network", tiling.tiles,
                                                                      network_scratch_bytes(tiling, sizeof(T)), kernel);
}

}  // namespace

void network_medians_on_gpu(const Executor& exec, const MovingWindow& job) {
  // The second term stands for the cost of starting a team.
  const auto cost = [&](const MedianTiling& tiling) {
    const bool fits =
        network_scratch_bytes(tiling, to_size(size_bytes(job.median->dtype))) <= device::max_scratch_bytes;
    return fits ? tiling.cells() + 4.0 * network_team_threads : infinity;
  };
  const MedianTiling tiling = MedianTiling::best(job.window, 0, 12, cost).value();
  job.median->dtype == DType::float32 ? launch_network<float>(exec, job, tiling)
                                      : launch_network<double>(exec, job, tiling);
}

}  // namespace miniapp::kernels::windows
