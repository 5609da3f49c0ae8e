// What is summed for each cell while points are binned.
#pragma once

#include "kernels/bin/points.hpp"

namespace miniapp::kernels::binning {

// Where each sum stands in a cell's record, or `absent` if no result needs it. The count comes first.
//
// Variances are summed about an origin of the cell's own, so that an offset costs no digits. An origin that is NaN
// is taken from the first point to arrive.
struct Fields {
  enum : int { absent = -1, count = 0 };
  int weight = absent;
  int weight_squared = absent;
  int sum = absent;
  int first_moment = absent;   // The sum of w * d, where d = value - origin.
  int second_moment = absent;  // The sum of w * d * d.
  int summed = 1;              // So many fields are sums. The others follow them.
  int min = absent;
  int max = absent;
  int width = 1;

  // Which fields there are, as bits.
  enum Need : unsigned { weights = 1, squared_weights = 2, sums = 4, spread = 8, least = 16, most = 32, all = 63 };
  unsigned needs = 0;

  constexpr explicit Fields(unsigned wanted) : needs(wanted) {
    const auto place = [&](Need need) { return (wanted & need) != 0 ? width++ : int{absent}; };
    weight = place(weights);
    weight_squared = place(squared_weights);
    sum = place(sums);
    first_moment = place(spread);
    second_moment = place(spread);
    summed = width;
    min = place(least);
    max = place(most);
  }

  KOKKOS_FORCEINLINE_FUNCTION constexpr bool has_spread() const { return first_moment != absent; }
  KOKKOS_FORCEINLINE_FUNCTION int total_weight() const { return weight == absent ? int{count} : weight; }
};

// Several copies of the grid, so that threads seldom or never meet in a cell.
struct Sums {
  View<double***> records;  // copies x cells x fields
  // A GPU reads slowly what atomics keep changing, so there origins are an array apart. On the CPU they are each
  // record's last field, and come with it in one cache line.
  View<double**, Kokkos::LayoutStride> origins;  // copies x cells
  Fields fields;

  static constexpr Index record_width(const Fields& fields) { return fields.width + (fields.has_spread() ? 1 : 0); }
  static Index size(const Fields& fields, Index copies, Index cells) {
    return copies * cells * (record_width(fields) + (device::is_gpu && fields.has_spread() ? 1 : 0));
  }

  // Over size() numbers. On a GPU the origin's place in a record is padding, which aligns the commonest records.
  static Sums over(double* memory, const Fields& fields, Index copies, Index cells,
                   bool origins_apart = device::is_gpu) {
    const std::size_t width = to_size(record_width(fields));
    const std::size_t step = origins_apart ? 1 : width;
    double* first_origin = memory + (origins_apart ? to_size(copies * cells) * width : width - 1);
    return {View<double***>(memory, Kokkos::LayoutRight(to_size(copies), to_size(cells), width)),
            View<double**, Kokkos::LayoutStride>(
                first_origin, Kokkos::LayoutStride(to_size(copies), to_size(cells) * step, to_size(cells), step)),
            fields};
  }

  KOKKOS_FORCEINLINE_FUNCTION Index copies() const { return device::extent(records, 0); }
  KOKKOS_FORCEINLINE_FUNCTION Index cells() const { return device::extent(records, 1); }

  // `Shared` if other threads may add to the same copy.
  template <bool Shared>
  KOKKOS_FORCEINLINE_FUNCTION void add(Index copy, Index cell, double value, double weight) const {
    prepare<Shared>(copy, cell, value, weight, [&](int field, double term) {
      if constexpr (Shared) {
        Kokkos::atomic_add(&records(copy, cell, field), term);
      } else {
        records(copy, cell, field) += term;
      }
    });
  }

  // Takes a point into the fields that are not sums, and calls add_to(field, term) for each that is.
  template <bool Shared, class AddTo>
  KOKKOS_FORCEINLINE_FUNCTION void prepare(Index copy, Index cell, double value, double weight,
                                           const AddTo& add_to) const {
    if (fields.has_spread()) {
      const double deviation = weight == 0 ? 0 : value - origin<Shared>(origins(copy, cell), value);
      add_to(fields.first_moment, weight * deviation);
      add_to(fields.second_moment, weight * deviation * deviation);
    }
    add_to(Fields::count, 1);
    if (fields.weight != Fields::absent) add_to(fields.weight, weight);
    if (fields.weight_squared != Fields::absent) add_to(fields.weight_squared, weight * weight);
    if (fields.sum != Fields::absent) add_to(fields.sum, weight * value);
    if (fields.min != Fields::absent) {
      update<Shared>(records(copy, cell, fields.min), value, [&](double least) { return value < least; });
    }
    if (fields.max != Fields::absent) {
      update<Shared>(records(copy, cell, fields.max), value, [&](double most) { return value > most; });
    }
  }

  // Sets `field` to `value` if stale(field), and returns what it then holds.
  template <bool Shared, class Stale>
  KOKKOS_FORCEINLINE_FUNCTION static double update(double& field, double value, const Stale& stale) {
    using Bits = unsigned long long;  // NaN equals nothing, so a swap has to compare bits.
    for (double held = field;;) {
      if (!stale(held)) return held;
      if constexpr (Shared) {
        const Bits expected = reinterpret<Bits>(held);
        const Bits found =
            Kokkos::atomic_compare_exchange(reinterpret_cast<Bits*>(&field), expected, reinterpret<Bits>(value));
        held = found == expected ? value : reinterpret<double>(found);
      } else {
        held = field = value;
      }
    }
  }

 private:
  template <bool Shared>
  KOKKOS_FORCEINLINE_FUNCTION static double origin(double& field, double value) {
    if (const double held = field; !is_nan(held)) return held;
    return update<Shared>(field, is_finite(value) ? value : 0, [](double held) { return is_nan(held); });
  }
};

// Each adds every point to `sums`, and records its cell if asked to.
void deposit_plain(const Points& points, const Sums& sums);
void deposit_on_cpu(const Points& points, const Sums& sums);
void deposit_on_gpu(const Points& points, const Sums& sums);

// Counts alone, with a byte for each thread and cell. Returns the number of points counted.
Index count_on_cpu(const Points& points, const View<Index*>& counts);
// Beyond a thread's counters: one for the points left out, and the rest to keep threads a cache line apart.
inline constexpr Index byte_counter_padding = 128;

// Counts alone, of fewer than 2^32 points, with 32 bits for each cell. Returns the number of points counted.
Index count_on_gpu(const Points& points, const View<Index*>& counts);
Index gpu_count_workspace_bytes(Index points, Index cells);

// The weighted median of each cell, from the cells recorded in `points`. The first copy of `records` starts with each
// cell's count and, where there are weights, their sum.
using Medians = View<double*, Kokkos::LayoutStride>;
void find_medians(const Points& points, const View<double***>& records, const Medians& medians, Variant variant);
Index median_workspace_bytes(const Binning& job);

}  // namespace miniapp::kernels::binning
