// On a GPU each line of the grid that a warp touches is a request to the second-level cache, and the requests set the
// pace. So a crew shares its points, and its threads take the cells of a cloud that are neighbours in memory. For many
// linear samples the grid is first copied into bricks, of which a cloud touches fewer than of rows.
#include "device/crew.hpp"
#include "kernels/sample/field.hpp"

namespace miniapp::kernels::sampling {
namespace {

using clouds::Place;
using clouds::Ruler;
using clouds::Share;

constexpr int side = 4;  // Of a brick, along each of the last two axes.

// Among a kernel's arguments, their numbers take no loads.
struct HeldRulers {
  Ruler of_axis[clouds::most_unrolled];
  Index strides[clouds::most_unrolled] = {};
  Index jumps[clouds::most_unrolled] = {};  // What a step into the next brick adds to the stride.
  bool points_are_evenly_spaced = true;

  explicit HeldRulers(const std::vector<Ruler>& rulers) {
    for (std::size_t a = 0; a < rulers.size(); ++a) {
      of_axis[a] = rulers[a];
      points_are_evenly_spaced = points_are_evenly_spaced && rulers[a].of.is_evenly_spaced();
      strides[a] = static_cast<Index>(rulers[a].stride);
    }
  }

  void lay_out_in_bricks(int rank) {
    Index run = Index{side} * side;
    for (int a = rank - 1; a >= 0; --a) {
      const auto cells = static_cast<Index>(of_axis[a].cells);
      strides[a] = a == rank - 1 ? 1 : a == rank - 2 ? side : run;
      jumps[a] = a < rank - 2 ? 0 : run - side * strides[a];
      run *= device::ceil_div(cells, side);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Index in_bricks(int a, Index subscript) const {
    return subscript * strides[a] + (subscript / side) * jumps[a];
  }
};

// A cloud that arithmetic finds, and that meets no edge. It calls no function, across which registers would spill.
template <int Width, int Rank, bool Bricked>
struct InnerCloud {
  using Crew = device::Crew<Bricked ? Width * Width : Width>;

  Index corner = -1;  // Negative if the point has no such cloud.
  double fractions[std::size_t{Rank}] = {};

  KOKKOS_FORCEINLINE_FUNCTION InnerCloud(const HeldRulers& rulers, Index point) {
    if (!rulers.points_are_evenly_spaced) return;
    double x[std::size_t{Rank}];
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) {
      const Operand& of = rulers.of_axis[a].of;
      x[a] = of.load<double>(of.origin() + point * of.stride());
    }
    bool is_inner = true;
    double position = 0;
    Index in_bricks = 0;
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) {
      const Ruler& ruler = rulers.of_axis[a];
      const Place place = ruler.guess(x[a]);
      const double lowest = clouds::lowest_cell<Width>(place);
      if (!ruler.is_sure(x[a], place.fraction) || lowest < 0 || lowest + Width > ruler.cells) is_inner = false;
      position += ruler.first + lowest * ruler.stride;
      if (Bricked && is_inner) in_bricks += rulers.in_bricks(a, whole(lowest));
      fractions[a] = place.fraction;
    }
    if (is_inner) corner = Bricked ? in_bricks : whole(position);
  }

  KOKKOS_FORCEINLINE_FUNCTION bool exists() const { return corner >= 0; }

  KOKKOS_FORCEINLINE_FUNCTION InnerCloud of_member(int member) const {
    InnerCloud other = *this;
    other.corner = Crew::share(corner, member);
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) other.fractions[a] = Crew::share(fractions[a], member);
    return other;
  }
};

template <class T, int Width, int Rank, bool Bricked>
struct SampleByCrew {
  using Cloud = InnerCloud<Width, Rank, Bricked>;
  using Crew = typename Cloud::Crew;

  Field<T> field;
  HeldRulers rulers;
  View<const T**> cells;  // The grid, or its bricks.

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index point) const {
    const Crew crew(point);
    const bool stores = point < field.points();
    const Cloud own(rulers, lesser(point, field.points() - 1));
    MINIAPP_DO_NOT_UNROLL
    for (Index c = 0; c < device::extent(field.result, 1); ++c) {
      double parts[std::size_t{Crew::size}];
      MINIAPP_UNROLL
      for (int m = 0; m < Crew::size; ++m) parts[m] = part_of_sum(crew, own.of_member(m), c);
      const double sum = crew.sum_of_own(parts);
      if (stores && own.exists()) field.result(point, c) = static_cast<T>(sum);
    }
    if (stores && !own.exists()) sample_alone(point);
  }

  // Cells are loaded even if their part is nothing, so that all are in flight together.
  KOKKOS_FORCEINLINE_FUNCTION double part_of_sum(Crew crew, const Cloud& cloud, Index c) const {
    constexpr int shared_axes = Bricked ? 2 : 1;
    const auto along = [&](int a, int k) {
      const int rim = a == Rank - 1 ? side - 1 : (side - 1) * side;
      const bool jumps = Bricked && a >= Rank - 2 && (cloud.corner & rim) == rim;
      return Share{k * rulers.strides[a] + (jumps ? k * rulers.jumps[a] : 0),
                   clouds::inner_part<Width>(cloud.fractions[a], k)};
    };
    double sum = 0;
    crew.for_each_part([&](int part) {
      Share shared{cloud.corner, 1};
      MINIAPP_UNROLL
      for (int a = Rank - 1; a >= Rank - shared_axes; --a, part /= Width) {
        const Share next = along(a, Bricked ? part & 1 : part);
        shared = {shared.at + next.at, shared.part * next.part};
      }
      clouds::for_each_cell<Width, Rank - shared_axes>(shared, along, [&](Share share) {
        sum += clouds::part_of(share.part, cloud.exists() ? cells(share.at, c) : T{});
      });
    });
    return sum;
  }

  MINIAPP_OUT_OF_LINE void sample_alone(Index point) const {
    Place places[std::size_t{Rank}];
    bool is_inside = true;
    MINIAPP_UNROLL
    for (int a = 0; a < Rank; ++a) {
      places[a] = rulers.of_axis[a].place_quickly(rulers.of_axis[a].of.template read<double>(point));
      is_inside = is_inside && !is_nan(places[a].fraction);
    }
    const auto along = [&](int a, int k) { return rulers.of_axis[a].template share<Width>(places[a], k); };
    field.store(point, is_inside, [&](const auto& use) { clouds::for_each_cell<Width, Rank>({0, 1}, along, use); });
  }
};

template <class T>
void copy_to_bricks(const View<const T**>& grid, const HeldRulers& rulers, int rank, const View<T**>& bricks) {
  device::for_each(
      "miniapp::sample::bricks", device::extent(grid, 0), KOKKOS_LAMBDA(Index cell) {
        Index from = 0;
        Index to = 0;
        MINIAPP_UNROLL
        for (int a = clouds::most_unrolled - 1; a >= 0; --a) {
          if (a >= rank) continue;
          const Ruler& ruler = rulers.of_axis[a];
          const Index subscript = take_last(cell, whole(ruler.cells));
          from += whole(ruler.first + static_cast<double>(subscript) * ruler.stride);
          to += rulers.in_bricks(a, subscript);
        }
        for (Index c = 0; c < device::extent(grid, 1); ++c) bricks(to, c) = grid(from, c);
      });
}

template <int Width, int Rank, bool Bricked, class T>
void launch(const Field<T>& field, const HeldRulers& rulers, const View<const T**>& cells) {
  using Kernel = SampleByCrew<T, Width, Rank, Bricked>;
  device::for_each_thread<Bricked ? 4 : 3>("miniapp::sample::crews",
                                           Kernel::Crew::threads_for(device::extent(field.result, 0)),
                                           Kernel{field, rulers, cells});
}

}  // namespace

Index bricks_bytes(const Sampling& job) {
  const Index rank = length(job.axes);
  if (job.cloud != Cloud::cic || rank < 2 || rank > clouds::most_unrolled) return 0;
  Index bytes = job.result.size_bytes() / job.axes.front().at.size();
  for (Index a = 0; a < rank; ++a) {
    const Index cells = job.axes[to_size(a)].cells;
    bytes *= a < rank - 2 ? cells : device::ceil_div(cells, side) * side;
  }
  return job.result.size_bytes() >= 4 * bytes && bytes <= clouds::gpu_cache_bytes ? bytes : 0;
}

template <class T>
void sample_on_gpu(const Sampling& job, const Field<T>& field, const std::vector<Ruler>& rulers) {
  HeldRulers held(rulers);
  const auto rank = static_cast<int>(rulers.size());
  if (const Index numbers = bricks_bytes(job) / Index{sizeof(T)}; numbers > 0) {
    const Index components = device::extent(field.grid, 1);
    const Array room = device::temporary(job.grid.dtype, {bricks_bytes(job) / size_bytes(job.grid.dtype)});
    const auto bricks = device::view<T**>(room, numbers / components, components);
    held.lay_out_in_bricks(rank);
    copy_to_bricks<T>(field.grid, held, rank, bricks);
    return (rank == 2 ? launch<2, 2, true, T> : launch<2, 3, true, T>)(field, held, bricks);
  }
  clouds::with_constant(static_cast<Index>(job.cloud), [&](auto width) {
    clouds::with_constant(rank, [&](auto axes) {
      launch<decltype(width)::value, decltype(axes)::value, false, T>(field, held, field.grid);
    });
  });
}

template void sample_on_gpu(const Sampling&, const Field<float>&, const std::vector<Ruler>&);
template void sample_on_gpu(const Sampling&, const Field<double>&, const std::vector<Ruler>&);

}  // namespace miniapp::kernels::sampling
