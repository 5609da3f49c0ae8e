// The last step of a counting sort on a GPU, which gives each point a position in the range of its group.
#pragma once

#include "device/loop.hpp"
#include "kernels/support/scalar.hpp"
#include "kernels/support/variant.hpp"

namespace miniapp::kernels::binning {

using Cursor = unsigned long long;  // Every backend adds this integer type atomically in hardware.

// Atomic additions to one address are serialised. So if the groups are few, a team counts a tile of points in scratch
// memory, and takes the positions for each group with one addition.
template <class GroupOf, class Place>
struct GroupTiles {
  static constexpr int threads = 256;
  static constexpr int lanes = device::team_size(threads);
  static constexpr int tile_points = 4096;
  static constexpr int max_groups = 2048;
  struct alignas(4) Slot {
    std::int16_t group;
    std::int16_t rank;  // The point's position among those of its group in the tile.
  };
  using Slots = device::Scratch<Slot[tile_points]>;
  using Counts = device::Scratch<unsigned*>;
  using Starts = device::Scratch<Cursor*>;

  Index points;
  View<Cursor*> cursors;
  GroupOf group_of;
  Place place;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index tile) const {
    const auto groups = static_cast<int>(cursors.extent(0));
    const Slots slots(team.team_scratch(0));
    const Counts counts(team.team_scratch(0), cursors.extent(0));
    const Starts starts(team.team_scratch(0), cursors.extent(0));
    const Index first = tile * tile_points;
    const auto size = static_cast<int>(lesser<Index>(tile_points, points - first));
    for (int group = team.team_rank(); group < groups; group += lanes) counts(group) = 0;
    device::barrier(team);
    for (int p = team.team_rank(); p < size; p += lanes) {
      const auto group = static_cast<std::int16_t>(group_of(first + p));
      slots(p) = {group, static_cast<std::int16_t>(group < 0 ? 0 : Kokkos::atomic_fetch_add(&counts(group), 1U))};
    }
    device::barrier(team);
    for (int group = team.team_rank(); group < groups; group += lanes) {
      if (counts(group) > 0) starts(group) = Kokkos::atomic_fetch_add(&cursors(group), Cursor{counts(group)});
    }
    device::barrier(team);
    for (int p = team.team_rank(); p < size; p += lanes) {
      const Slot slot = slots(p);
      if (slot.group >= 0) place(first + p, static_cast<Index>(starts(slot.group)) + slot.rank);
    }
  }

  // The kernel for one point, if the groups are many.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    if (const Index group = group_of(i); group >= 0)
      place(i, static_cast<Index>(Kokkos::atomic_fetch_add(&cursors(group), Cursor{1})));
  }
};

// Calls place(i, cursors(group)++) for each point i whose group_of(i) is not negative, in no particular order.
template <class GroupOf, class Place>
void group_points(const Executor& exec, Index points, const View<Cursor*>& cursors, const GroupOf& group_of,
                  const Place& place, Variant variant) {
  using Kernel = GroupTiles<GroupOf, Place>;
  const Kernel kernel{points, cursors, group_of, place};
  if (variant == Variant::plain || cursors.size() > Kernel::max_groups)
    return device::for_each(exec, "miniapp::bin::group", points, kernel);
  device::for_each_team<Kernel::threads, 6>(exec, "miniapp::bin::group_tiles",
                                            device::ceil_div(points, Kernel::tile_points),
                                            Kernel::Slots::shmem_size() + Kernel::Counts::shmem_size(cursors.size()) +
                                                Kernel::Starts::shmem_size(cursors.size()),
                                            kernel);
}

}  // namespace miniapp::kernels::binning
