// Every tile has the same pattern, so a thread works out its few offsets once, and then moves many tiles with them.
#include "device/loop.hpp"
#include "kernels/rearrange/tiling.hpp"

namespace miniapp::kernels::rearranging {
namespace {

constexpr int team_threads = 256;
constexpr int turns = 8;  // Elements of a tile for each thread.
constexpr int threads = device::team_size(team_threads);
constexpr Index capacity = device::team_size(team_threads) * (device::is_gpu ? turns : 64);

template <class T>
struct MoveTiles {
  using Tile = device::Scratch<T[capacity + capacity / 32]>;
  enum : int { held = capacity / threads };

  View<const T*> from;
  View<T*> to;
  Offsets<2> origin;
  Tiling tiling;
  Index teams;

  // A gap after every 32 places spreads strided ones over the banks of scratch memory.
  KOKKOS_FORCEINLINE_FUNCTION static int padded(Index place) { return static_cast<int>(place + (place >> 5)); }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::Team& team, Index number) const {
    const Tile tile(team.team_scratch(0));
    const int thread = team.team_rank();
    const auto volume = static_cast<int>(tiling.reading.size());
    Index source[held];
    Index target[held];
    int place[held];
    MINIAPP_UNROLL_ON_GPU
    for (int i = 0; i < held; ++i) {
      const int element = lesser(i * threads + thread, volume - 1);
      source[i] = origin[in_source] + tiling.reading(element)[0];
      target[i] = origin[in_target] + tiling.writing(element)[0];
      place[i] = padded(tiling.places(element)[0]);
    }

    T values[held];
    const auto fetch = [&](Index corner) {
      MINIAPP_UNROLL_ON_GPU
      for (int i = 0; i < held; ++i) values[i] = from(corner + source[i]);
    };
    Offsets<2> next = tiling.corners(number);
    fetch(next[in_source]);
    for (Index t = number; t < tiling.corners.count(); t += teams) {
      const Index corner = next[in_target];
      MINIAPP_UNROLL_ON_GPU
      for (int i = 0; i < held; ++i) tile(padded(i * threads + thread)) = values[i];
      device::barrier(team);
      if (t + teams < tiling.corners.count()) {  // In flight during the stores.
        next = tiling.corners(t + teams);
        fetch(next[in_source]);
      }
      MINIAPP_UNROLL_ON_GPU
      for (int i = 0; i < held; ++i) {
        if (i * threads + thread < volume) to(corner + target[i]) = tile(place[i]);
      }
      device::barrier(team);
    }
  }
};

}  // namespace

void rearrange_on_gpu(const Array& from, const Array& to) {
  const Tiling tiling = tile(from, capacity);
  // Each team has enough tiles to pay for its offsets, if that leaves enough teams.
  const Index teams =
      std::max(std::min<Index>(tiling.corners.count(), device::is_gpu ? 1024 : 16), tiling.corners.count() / 32);
  device::with_size_of(to.dtype, [&](auto zero) {
    using T = decltype(zero);
    const MoveTiles<T> kernel{
        Storage(from).elements<const T>(), Storage(to).elements<T>(), {{from.offset, to.offset}}, tiling, teams};
    device::for_each_team<team_threads, 2>("miniapp::rearrange::tiles", teams, MoveTiles<T>::Tile::shmem_size(),
                                           kernel);
  });
}

}  // namespace miniapp::kernels::rearranging
