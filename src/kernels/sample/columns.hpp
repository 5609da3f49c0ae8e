// On a GPU each line of the grid that a warp touches is a request to the second-level cache, and the requests set the
// pace. So a crew shares a point, and its threads take the cells of the cloud that are neighbours in memory.
#pragma once

#include <vector>

#include "device/crew.hpp"
#include "kernels/cloud/ruler.hpp"

namespace miniapp::kernels::clouds {

// Among a kernel's arguments, their numbers take no loads.
struct HeldRulers {
  Ruler of_axis[most_unrolled];
  Index strides[most_unrolled] = {};
  bool points_are_evenly_spaced = true;

  explicit HeldRulers(const std::vector<Ruler>& rulers) {
    for (std::size_t a = 0; a < rulers.size(); ++a) {
      of_axis[a] = rulers[a];
      points_are_evenly_spaced = points_are_evenly_spaced && rulers[a].of.is_evenly_spaced();
      strides[a] = static_cast<Index>(rulers[a].stride);
    }
  }
};

// One thread's part of a cloud that arithmetic finds, and that meets no edge. It calls no function, across which
// registers would spill.
template <int Width, int Rank>
class Columns {
 public:
  KOKKOS_FORCEINLINE_FUNCTION Columns(const HeldRulers& rulers, Index point) : strides_(rulers.strides) {
    if (!rulers.points_are_evenly_spaced) return;
    double x[std::size_t{Rank}];
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) {
      const Operand& of = rulers.of_axis[a].of;
      x[a] = of.load<double>(of.origin() + point * of.stride());
    }
    exist_ = true;
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) {
      const Ruler& ruler = rulers.of_axis[a];
      const Place place = ruler.guess(x[a]);
      const double lowest = lowest_cell<Width>(place);
      if (!ruler.is_sure(x[a], place.fraction) || lowest < 0 || lowest + Width > ruler.cells) exist_ = false;
      corner_ += ruler.first + lowest * ruler.stride;
      fractions_[a] = place.fraction;
    }
  }

  // If not, the point needs a SmallCloud.
  KOKKOS_FORCEINLINE_FUNCTION bool exist() const { return exist_; }

  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each(device::Crew<Width> crew, const Use& use) const {
    const auto along = [&](int a, int k) { return Share{k * strides_[a], inner_part<Width>(fractions_[a], k)}; };
    crew.for_each_part([&](int k) {
      const Share last = along(Rank - 1, k);
      for_each_cell<Width, Rank - 1>({whole(corner_) + last.at, last.part}, along, use);
    });
  }

 private:
  const Index* strides_;
  double corner_ = 0;
  double fractions_[std::size_t{Rank}] = {};
  bool exist_ = false;
};

// Any point's whole cloud, unrolled.
template <int Width, int Rank>
class SmallCloud {
 public:
  KOKKOS_FORCEINLINE_FUNCTION SmallCloud(const HeldRulers& rulers, Index point) : rulers_(rulers.of_axis) {
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) {
      places_[a] = rulers_[a].place_quickly(rulers_[a].of.template read<double>(point));
      is_inside_ = is_inside_ && !is_nan(places_[a].fraction);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION bool is_inside() const { return is_inside_; }

  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void for_each(const Use& use) const {
    const auto along = [&](int a, int k) { return rulers_[a].template share<Width>(places_[a], k); };
    for_each_cell<Width, Rank>({0, 1}, along, use);
  }

 private:
  const Ruler* rulers_;
  Place places_[std::size_t{Rank}] = {};
  bool is_inside_ = true;
};

}  // namespace miniapp::kernels::clouds
