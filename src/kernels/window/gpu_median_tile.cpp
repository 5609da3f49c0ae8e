#include "kernels/window/gpu_median_tile.hpp"

#include <numeric>

namespace miniapp::kernels::windows {
namespace {

MedianTiling tiling_of(const Window& window, const std::vector<int>& bits) {
  MedianTiling tiling;
  tiling.rank = static_cast<int>(window.size());
  Index stride = 1;
  for (std::size_t a = window.size(); a-- > 0; stride *= window[a].results) {
    TileAxis& axis = tiling.axes[a] = {window[a], stride, bits[a], tiling.bits};
    axis.results =
        static_cast<int>(std::min<Index>(((1 << axis.bits) - axis.size()) / axis.pitch() + 1, window[a].results));
    axis.tiles = device::ceil_div(window[a].results, axis.results);
    tiling.bits += axis.bits;
    tiling.results *= axis.results;
    tiling.window_cells *= axis.size();
    tiling.tiles *= axis.tiles;
  }
  return tiling;
}

}  // namespace

// The tile starts as small as a window, and is doubled along whichever axis leaves the fewest tiles.
std::optional<MedianTiling> MedianTiling::best(const Window& window, int min_bits, int max_bits,
                                               const std::function<double(const MedianTiling&)>& cost) {
  const Window axes = collapse_axes(window, 1);
  std::vector<int> bits(axes.size());
  for (std::size_t a = 0; a < axes.size(); ++a) {
    while (Index{1} << bits[a] < axes[a].size) ++bits[a];
  }
  std::optional<MedianTiling> best;
  double least_cost = infinity;
  for (int total = std::accumulate(bits.begin(), bits.end(), 0); total <= max_bits; ++total) {
    const MedianTiling tiling = tiling_of(axes, bits);
    const double total_cost = total < min_bits ? infinity : cost(tiling) * static_cast<double>(tiling.tiles);
    if (total_cost < least_cost) {
      least_cost = total_cost;
      best = tiling;
    }
    // Among equal gains the last axis is preferred, along which loads coalesce.
    std::size_t doubled = 0;
    Index fewest_tiles = tiling.tiles;
    for (std::size_t a = 0; a < axes.size(); ++a) {
      ++bits[a];
      const Index tiles = tiling_of(axes, bits).tiles;
      --bits[a];
      if (tiles > fewest_tiles) continue;
      fewest_tiles = tiles;
      doubled = a;
    }
    ++bits[doubled];
  }
  return best;
}

std::vector<int> MedianTiling::window_offsets(int axis, int depth) const {
  std::vector<int> offsets{0};
  for (int a = 0; a < rank; ++a) {
    const std::size_t count = offsets.size();
    for (int i = 1; i < (a == axis ? depth : axes[a].size()); ++i) {
      for (std::size_t k = 0; k < count; ++k) offsets.push_back(offsets[k] + (i << axes[a].shift));
    }
  }
  return offsets;
}

}  // namespace miniapp::kernels::windows
