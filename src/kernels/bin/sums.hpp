// The sums that are accumulated in each cell while points with at most one value are binned.
#pragma once

#include "kernels/bin/points.hpp"

namespace miniapp::kernels::binning {

// The position of each field in a cell's record, or `absent` if no result needs the field. The count comes first.
//
// The moments for a variance are summed about an origin that belongs to the cell, so that a large offset in the values
// costs no precision. An origin that is NaN is replaced by the value of the first point to arrive.
struct RecordLayout {
  enum : int { absent = -1, count = 0 };
  int weight = absent;
  int weight_squared = absent;
  int sum = absent;
  int first_moment = absent;   // The sum of w * d, where d = value - origin.
  int second_moment = absent;  // The sum of w * d * d.
  int num_sums = 1;            // The first num_sums fields are sums. The minimum and maximum follow them.
  int min = absent;
  int max = absent;
  int width = 1;

  // A bit mask of the fields that are present.
  enum Need : unsigned {
    weights = 1,
    squared_weights = 2,
    sums = 4,
    moments = 8,
    minimum = 16,
    maximum = 32,
    all = 63
  };
  unsigned needs = 0;

  constexpr explicit RecordLayout(unsigned wanted) : needs(wanted) {
    const auto add_field = [&](Need need) { return (wanted & need) != 0 ? width++ : int{absent}; };
    weight = add_field(weights);
    weight_squared = add_field(squared_weights);
    sum = add_field(sums);
    first_moment = add_field(moments);
    second_moment = add_field(moments);
    num_sums = width;
    min = add_field(minimum);
    max = add_field(maximum);
  }

  KOKKOS_FORCEINLINE_FUNCTION constexpr bool has_moments() const { return first_moment != absent; }
  KOKKOS_FORCEINLINE_FUNCTION int total_weight() const { return weight == absent ? int{count} : weight; }
};

// The records of all cells. The grid is replicated, so that threads seldom or never add to the same address.
struct CellSums {
  View<double***> records;  // The shape is copies x cells x fields.
  // A GPU is slow to read a cache line that atomics keep changing, so there the origins are a separate array. On the
  // CPU the origin is the last field of each record, and is loaded in the same cache line.
  View<double**, Kokkos::LayoutStride> origins;  // The shape is copies x cells.
  RecordLayout fields;

  static constexpr Index record_width(const RecordLayout& fields) {
    return fields.width + (fields.has_moments() ? 1 : 0);
  }
  static Index size(const RecordLayout& fields, Index copies, Index cells) {
    return copies * cells * (record_width(fields) + (device::is_gpu && fields.has_moments() ? 1 : 0));
  }

  // Makes the Views over `memory`, which holds size() doubles. On a GPU the origin's slot in a record is padding, which
  // aligns the most common records.
  static CellSums over(double* memory, const RecordLayout& fields, Index copies, Index cells,
                       bool origins_apart = device::is_gpu) {
    const std::size_t width = to_size(record_width(fields));
    const std::size_t step = origins_apart ? 1 : width;
    double* first_origin = memory + (origins_apart ? to_size(copies * cells) * width : width - 1);
    return {View<double***>(memory, Kokkos::LayoutRight(to_size(copies), to_size(cells), width)),
            View<double**, Kokkos::LayoutStride>(
                first_origin, Kokkos::LayoutStride(to_size(copies), to_size(cells) * step, to_size(cells), step)),
            fields};
  }

  CellSums copies_from(Index first, Index count) const {
    const std::size_t skipped = count == 0 ? 0 : to_size(first);
    return {View<double***>(records.data() + skipped * records.stride(0),
                            Kokkos::LayoutRight(to_size(count), records.extent(1), records.extent(2))),
            View<double**, Kokkos::LayoutStride>(
                origins.data() + skipped * origins.stride(0),
                Kokkos::LayoutStride(to_size(count), origins.stride(0), origins.extent(1), origins.stride(1))),
            fields};
  }

  KOKKOS_FORCEINLINE_FUNCTION Index copies() const { return device::extent(records, 0); }
  KOKKOS_FORCEINLINE_FUNCTION Index cells() const { return device::extent(records, 1); }

  // Adds a point to a cell. `Atomic` must be true if other threads may add to the same copy.
  template <bool Atomic>
  KOKKOS_FORCEINLINE_FUNCTION void add(Index copy, Index cell, double value, double weight) const {
    for_each_term<Atomic>(copy, cell, value, weight, [&](int field, double term) {
      if constexpr (Atomic) {
        Kokkos::atomic_add(&records(copy, cell, field), term);
      } else {
        records(copy, cell, field) += term;
      }
    });
  }

  // Updates the origin, minimum and maximum for one point, and calls add_to(field, term) for each field that is a sum.
  template <bool Atomic, class AddTo>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_term(Index copy, Index cell, double value, double weight,
                                                 const AddTo& add_to) const {
    if (fields.has_moments()) {
      const double deviation = weight == 0 ? 0 : value - origin<Atomic>(origins(copy, cell), value);
      add_to(fields.first_moment, weight * deviation);
      add_to(fields.second_moment, weight * deviation * deviation);
    }
    add_to(RecordLayout::count, 1);
    if (fields.weight != RecordLayout::absent) add_to(fields.weight, weight);
    if (fields.weight_squared != RecordLayout::absent) add_to(fields.weight_squared, weight * weight);
    if (fields.sum != RecordLayout::absent) add_to(fields.sum, weight * value);
    if constexpr (Atomic) {
      if (fields.min != RecordLayout::absent) {
        update<Atomic>(records(copy, cell, fields.min), value, [&](double held) { return value < held; });
      }
      if (fields.max != RecordLayout::absent) {
        update<Atomic>(records(copy, cell, fields.max), value, [&](double held) { return value > held; });
      }
    } else {  // Storing in any case costs less than a branch that cannot be predicted.
      if (fields.min != RecordLayout::absent)
        records(copy, cell, fields.min) = lesser(records(copy, cell, fields.min), value);
      if (fields.max != RecordLayout::absent)
        records(copy, cell, fields.max) = greater(records(copy, cell, fields.max), value);
    }
  }

  // Sets `field` to `value` if stale(field) is true, and returns what the field then holds.
  template <bool Atomic, class Stale>
  KOKKOS_FORCEINLINE_FUNCTION static double update(double& field, double value, const Stale& stale) {
    using Bits = unsigned long long;  // NaN equals nothing, so the compare-and-swap works on bits.
    for (double held = field;;) {
      if (!stale(held)) return held;
      if constexpr (Atomic) {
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
  template <bool Atomic>
  KOKKOS_FORCEINLINE_FUNCTION static double origin(double& field, double value) {
    if (const double held = field; !is_nan(held)) return held;
    return update<Atomic>(field, is_finite(value) ? value : 0, [](double held) { return is_nan(held); });
  }
};

// Each of these adds every point to `sums`. It also records each point's cell if points.cells is not empty.
void accumulate_plain(const Executor& exec, const Points& points, const CellSums& sums);
void accumulate_on_cpu(const Executor& exec, const Points& points, const CellSums& sums);
void accumulate_on_gpu(const Executor& exec, const Points& points, const CellSums& sums);

// The memory of the queues of cpu_routing.hpp, for a grid that has fewer copies than there are threads.
Index cpu_routing_bytes(const Binning& part);

// Counts the points in `counters`, which has a row of bytes for each thread. Their carries go to `counts`, which has
// the shape cells x 1. add_byte_counters() adds the bytes themselves.
void count_on_cpu(const Executor& exec, const Points& points, const Array& counters, const View<double**>& counts);
void add_byte_counters(const Executor& exec, const Array& counters, const View<double**>& counts);
// The extra bytes in each thread's row of counters. One counts the points that are left out, and the rest keep the rows
// of different threads in different pages, beyond which a processor does not prefetch.
inline constexpr Index byte_counter_padding = 4096 + 128;

// Adds the number of points in each cell to `counts`. It counts in 32 bits, so there must be fewer than 2^32 points.
void count_on_gpu(const Executor& exec, const Points& points, const View<double**>& counts);
Index gpu_count_workspace_bytes(Index points, Index cells);

// Computes the result `median` or `quantile` from the cells recorded in `points`. In the first copy of `records`, each
// record must start with the cell's count.
void find_cell_quantiles(const Executor& exec, const Binning& job, BinStatistic statistic, Points points,
                         const View<double***>& records, Variant variant);
Index quantile_workspace_bytes(const Binning& job);

}  // namespace miniapp::kernels::binning
