// On a GPU each sector of the grid that a warp touches is a request to the second-level cache, and the requests set the
// pace. So a team finds its points' clouds, one to a thread, and passes them through scratch to threads that take the
// cells of one cloud that are neighbours in memory.
#pragma once

#include "kernels/cloud/ruler.hpp"

namespace miniapp::kernels::clouds {

inline constexpr int team_points = 128;

template <int Width, int Rank>
class TeamClouds {
 public:
  static std::size_t scratch_bytes() { return Of<Index>::shmem_size() + Of<double>::shmem_size(); }

  KOKKOS_FORCEINLINE_FUNCTION explicit TeamClouds(const device::Team& team)
      : at_(team.team_scratch(0)), parts_(team.team_scratch(0)) {}

  // Returns whether the point is on the grid. If not, it is left out.
  KOKKOS_FORCEINLINE_FUNCTION bool locate(int p, const Rulers& rulers, Index point) const {
    double x[std::size_t{Rank}];
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) x[a] = rulers(a).of.template read<double>(point);
    bool inside = true;
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) {
      const Place place = rulers(a).place_quickly(x[a]);
      inside = inside && !is_nan(place.fraction);
      MINIAPP_UNROLL
      for (int k = 0; k < Width; ++k) {
        const Share share = rulers(a).template share<Width>(place, k);
        at_(a, k, p) = share.at;
        parts_(a, k, p) = share.part;
      }
    }
    if (!inside) leave_out(p);
    return inside;
  }

  KOKKOS_FORCEINLINE_FUNCTION void leave_out(int p) const { at_(0, 0, p) = -1; }
  KOKKOS_FORCEINLINE_FUNCTION bool has(int p) const { return at_(0, 0, p) >= 0; }

  // Calls use(p, for_each_cell) for each point that is in, and each cell of its cloud on the last axis.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_column(const device::Team& team, const Use& use) const {
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, team_points * Width), [&](int item) {
      const int p = item / Width;
      const int last = item - p * Width;
      if (!has(p)) return;
      const auto along = [&](int a, int k) { return Share{at_(a, k, p), parts_(a, k, p)}; };
      use(p, [&](const auto& take) { for_each_cell<Width, Rank - 1>(along(Rank - 1, last), along, take); });
    });
  }

 private:
  template <class T>
  using Of = device::Scratch<T[std::size_t{Rank}][std::size_t{Width}][team_points]>;

  Of<Index> at_;
  Of<double> parts_;
};

}  // namespace miniapp::kernels::clouds
