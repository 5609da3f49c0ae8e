// Nearest-grid-point binning of at most one value. This file accumulates the sums, merges their copies, and computes
// the statistics from them.
#include <utility>

#include "kernels/bin/grid_sums.hpp"
#include "kernels/bin/replicated_grid.hpp"
#include "kernels/bin/sums.hpp"

namespace miniapp::kernels::binning {
namespace {

bool wants_only_counts(const Binning& job) {
  return job.wants(BinStatistic::count) && length(job.results) == (job.wants(BinStatistic::cell) ? 2 : 1);
}

RecordLayout record_layout_for(const Binning& job) {
  if (wants_only_counts(job)) return RecordLayout(0);
  const bool needs_moments = job.wants(BinStatistic::var) || job.wants(BinStatistic::std);
  const auto bit = [](RecordLayout::Need need, bool needed) { return needed ? need : 0U; };
  return RecordLayout(
      bit(RecordLayout::weights, job.weight.has_value()) |
      bit(RecordLayout::squared_weights, job.weight && needs_moments && job.ddof != 0) |
      bit(RecordLayout::sums, job.wants(BinStatistic::sum) || (job.wants(BinStatistic::mean) && !needs_moments)) |
      bit(RecordLayout::moments, needs_moments) | bit(RecordLayout::minimum, job.wants(BinStatistic::min)) |
      bit(RecordLayout::maximum, job.wants(BinStatistic::max)));
}

// These two return whether the counts are the only result on the grid, and a kernel with narrow counters finds them.
bool counts_in_bytes(const Binning& job, Variant variant) {
  return variant == Variant::cpu && wants_only_counts(job) && can_privatise(job, job.cells());
}

bool counts_on_gpu(const Binning& job, Variant variant) {
  return variant == Variant::gpu && wants_only_counts(job) && job.points() < Index{1} << 32 && job.values.empty() &&
         !job.weight;
}

// Resets every record. The origins are set to `origin`, or to those of the first copy if `keep_origins` is true.
void clear_sums(const Executor& exec, const CellSums& sums, double origin, bool keep_origins) {
  device::for_each(
      exec, "miniapp::bin::clear", sums.copies(), sums.cells(), KOKKOS_LAMBDA(Index copy, Index cell) {
        const RecordLayout& fields = sums.fields;
        for (int f = 0; f < fields.width; ++f) {
          sums.records(copy, cell, f) = f == fields.min ? infinity : f == fields.max ? -infinity : 0;
        }
        if (fields.has_moments() && (!keep_origins || copy > 0)) {
          sums.origins(copy, cell) = keep_origins ? sums.origins(0, cell) : origin;
        }
      });
}

// Adds one record to another, without regard to their origins. total(f) and part(f) give their fields.
template <class Total, class Part>
KOKKOS_FORCEINLINE_FUNCTION void add_record(const RecordLayout& fields, const Total& total, const Part& part) {
  for (int f = 0; f < fields.num_sums; ++f) total(f) += part(f);
  if (fields.min != RecordLayout::absent) total(fields.min) = lesser(total(fields.min), part(fields.min));
  if (fields.max != RecordLayout::absent) total(fields.max) = greater(total(fields.max), part(fields.max));
}

// Adds every other copy to the first.
void merge_copies(const Executor& exec, const CellSums& sums) {
  if (sums.copies() == 1) return;
  device::for_each(
      exec, "miniapp::bin::merge", sums.cells(), KOKKOS_LAMBDA(Index cell) {
        const RecordLayout& fields = sums.fields;
        const auto total = [&](int f) -> double& { return sums.records(0, cell, f); };
        for (Index copy = 1; copy < sums.copies(); ++copy) {
          const auto part = [&](int f) { return sums.records(copy, cell, f); };
          if (part(RecordLayout::count) == 0) continue;
          add_record(fields, total, part);
          if (!fields.has_moments() || is_nan(sums.origins(copy, cell))) continue;
          if (is_nan(sums.origins(0, cell))) sums.origins(0, cell) = sums.origins(copy, cell);
          // Moving this copy's moments to the origin of the total adds s * W to the first moment M1, and s * (2 * M1 +
          // s * W) to the second, where s is the shift and W is the weight.
          const double shift = sums.origins(copy, cell) - sums.origins(0, cell);
          const double weight = part(fields.total_weight());
          total(fields.first_moment) += shift * weight;
          total(fields.second_moment) += shift * (2 * part(fields.first_moment) + shift * weight);
        }
      });
}

// Finds the cells whose sum of squares about the mean is less than `min_ratio` times their second moment, which means
// that digits have cancelled. It moves their origins to their means, and returns how many there were.
Index move_origins(const Executor& exec, const CellSums& sums, double min_ratio) {
  Index moved = 0;
  device::reduce(
      exec, "miniapp::bin::origins", sums.cells(),
      KOKKOS_LAMBDA(Index cell, Index & count) {
        const auto field = [&](int f) -> double& { return sums.records(0, cell, f); };
        const double first = field(sums.fields.first_moment);
        const double second = field(sums.fields.second_moment);
        const double offset = first / field(sums.fields.total_weight());
        if (!is_finite(offset) || !(second - first * offset < min_ratio * second)) return;
        sums.origins(0, cell) += offset;
        ++count;
      },
      Kokkos::Sum<Index>(moved));
  return moved;
}

void accumulate_once(const Executor& exec, const Points& points, const CellSums& sums, Variant variant) {
  if (variant == Variant::plain) {
    accumulate_plain(exec, points, sums);
  } else if (variant == Variant::gpu) {
    accumulate_on_gpu(exec, points, sums);
  } else if constexpr (!device::is_gpu) {
    accumulate_on_cpu(exec, points, sums);
  }
}

constexpr double outlier_ratio = 0x1p-10;

// The origin of one copy may be a distant outlier whose weight is so small that the merged moments do not reveal the
// cancellation. So each copy is checked separately.
bool any_copy_has_outlier(const Executor& exec, const CellSums& sums) {
  if (sums.copies() == 1 || sums.fields.weight == RecordLayout::absent) return false;
  return move_origins(exec, CellSums::over(sums.records.data(), sums.fields, 1, sums.copies() * sums.cells()),
                      outlier_ratio) > 0;
}

// The plain variant takes two passes for a variance: one about 0, and one about the mean. The tuned variants take one
// pass, about the first point of each cell, and repeat it only if such a point proves to be a distant outlier.
// `sums` must be clear, and the result is in their first copy.
void accumulate_moments(const Executor& exec, const Points& points, const CellSums& sums, Variant variant) {
  const bool plain = variant == Variant::plain;
  accumulate_once(exec, points, sums, variant);
  const bool has_outlier = any_copy_has_outlier(exec, sums);
  merge_copies(exec, sums);
  const auto repeat_pass = [&] {
    clear_sums(exec, sums, 0, true);
    accumulate_once(exec, points, sums, variant);
    merge_copies(exec, sums);
  };
  if (has_outlier) repeat_pass();
  for (int pass = 0; pass < 3 && move_origins(exec, sums, plain && pass == 0 ? 1 : outlier_ratio) > 0; ++pass)
    repeat_pass();
}

// Adds each copy of `parts` to the first copy of `totals`. The moments of both move to an origin between their means,
// so that no digits cancel however many parts follow and however far their means drift.
void merge_parts(const Executor& exec, const CellSums& totals, const CellSums& parts) {
  device::for_each(
      exec, "miniapp::bin::merge", totals.cells(), KOKKOS_LAMBDA(Index cell) {
        const RecordLayout& fields = totals.fields;
        const auto total = [&](int f) -> double& { return totals.records(0, cell, f); };
        const auto shift_moments = [&](double shift, double first_moment, double weight) {
          total(fields.first_moment) += shift * weight;
          total(fields.second_moment) += shift * (2 * first_moment + shift * weight);
        };
        for (Index copy = 0; copy < parts.copies(); ++copy) {
          const auto part = [&](int f) { return parts.records(copy, cell, f); };
          if (part(RecordLayout::count) == 0) continue;
          if (fields.has_moments() && !is_nan(parts.origins(copy, cell))) {
            double& origin = totals.origins(0, cell);
            const double weight = total(fields.total_weight());
            const double part_origin = parts.origins(copy, cell);
            const double part_weight = part(fields.total_weight());
            if (is_nan(origin) || total(RecordLayout::count) == 0) origin = part_origin;
            const double mean = origin + total(fields.first_moment) / weight;
            const double share = std::fabs(part_weight) / (std::fabs(weight) + std::fabs(part_weight));
            const double between = mean + (part_origin + part(fields.first_moment) / part_weight - mean) * share;
            const double common = is_finite(between) ? between : origin;
            shift_moments(origin - common, total(fields.first_moment), weight);
            shift_moments(part_origin - common, part(fields.first_moment), part_weight);
            origin = common;
          }
          add_record(fields, total, part);
        }
      });
}

// Where the origins are stored apart, this copies them into the records of the first copy.
void pack_origins(const Executor& exec, const CellSums& sums) {
  const Index last = CellSums::record_width(sums.fields) - 1;
  device::for_each(
      exec, "miniapp::bin::pack", device::is_gpu && sums.fields.has_moments() ? sums.cells() : 0,
      KOKKOS_LAMBDA(Index cell) { sums.records(0, cell, last) = sums.origins(0, cell); });
}

struct FinishScalarCells {
  CellSums sums;
  double ddof;

  KOKKOS_INLINE_FUNCTION double operator()(BinStatistic statistic, Index cell) const {
    const RecordLayout& fields = sums.fields;
    const auto field = [&](int f) { return sums.records(0, cell, f); };
    const double count = field(RecordLayout::count);
    const double weight = field(fields.total_weight());
    if (statistic == BinStatistic::weight) return weight;
    if (statistic == BinStatistic::sum) return field(fields.sum);
    if (count == 0) return not_a_number;
    if (statistic == BinStatistic::min) return field(fields.min);
    if (statistic == BinStatistic::max) return field(fields.max);
    if (statistic == BinStatistic::mean && fields.sum != RecordLayout::absent) return field(fields.sum) / weight;
    const double offset = field(fields.first_moment) / weight;
    if (statistic == BinStatistic::mean) return sums.origins(0, cell) + offset;

    // The normalisation is that of numpy.cov with aweights: sum(w) - ddof * sum(w^2) / sum(w).
    const double correction =
        fields.weight_squared == RecordLayout::absent ? ddof : ddof * field(fields.weight_squared) / weight;
    const double squares = field(fields.second_moment) - field(fields.first_moment) * offset;
    const double variance =
        count > ddof && weight > correction ? greater(squares, 0.0) / (weight - correction) : not_a_number;
    return statistic == BinStatistic::var ? variance : std::sqrt(variance);
  }
};

void store_counts(const Executor& exec, const View<double**>& records, const Array& result) {
  const auto out = device::view<Index*>(result, result.size());
  device::for_each(
      exec, "miniapp::bin::statistic", result.size(),
      KOKKOS_LAMBDA(Index cell) { out(cell) = static_cast<Index>(records(cell, RecordLayout::count)); });
}

void store_scalar_result(const Executor& exec, const FinishScalarCells& finish, BinStatistic statistic,
                         const Array& result) {
  const auto out = device::view<double*>(result, result.size());
  device::for_each(
      exec, "miniapp::bin::statistic", result.size(),
      KOKKOS_LAMBDA(Index cell) { out(cell) = finish(statistic, cell); });
}

// Without a variance, every part is added to the same copies, which are merged at the end. A variance may need a second
// pass over the points, so each part is then summed on its own and merged into the first copy.
class ScalarSums : public GridSums {
 public:
  ScalarSums(const Executor& exec, const Binning& whole, Variant variant)
      : variant_(variant),
        fields_(record_layout_for(whole)),
        memory_(device::temporary(exec, DType::float64, {doubles_for(whole, variant)})),
        sums_(sums_in(memory_, whole, variant)),
        counters_(device::temporary(exec, DType::boolean, byte_counter_shape(whole, variant))) {
    clear_sums(exec, sums_, variant == Variant::plain ? 0 : not_a_number, false);
    device::fill_bytes(exec, *counters_.buffer, 0);
  }

  Index add(const Executor& exec, const Binning& part, const Points& points) override {
    const bool is_first = std::exchange(is_empty_, false);
    clear_gathered(exec);
    if (counters_.size() > 0) {
      if constexpr (!device::is_gpu) count_on_cpu(exec, points, counters_, counts());
    } else if (counts_on_gpu(part, variant_)) {
      count_on_gpu(exec, points, counts());
    } else if (!fields_.has_moments()) {
      accumulate_once(exec, points, sums_, variant_);
    } else if (is_first) {
      accumulate_moments(exec, points, sums_, variant_);
    } else {
      const Array memory = device::temporary(exec, DType::float64, {doubles_for(part, variant_)});
      const CellSums sums = sums_in(memory, part, variant_);
      clear_sums(exec, sums, variant_ == Variant::plain ? 0 : not_a_number, false);
      accumulate_moments(exec, points, sums, variant_);
      merge_parts(exec, sums_, sums.copies_from(0, 1));
    }
    return count_selected(exec, points);
  }

  std::vector<Array> partials(const Executor& exec) override {
    gather_in_first_copy(exec);
    pack_origins(exec, sums_);
    return {memory_.prefix_view({sums_.cells(), CellSums::record_width(fields_)})};
  }

  void merge(const Executor& exec, const std::vector<Array>& partials) override {
    is_empty_ = false;
    merge_parts(exec, sums_,
                CellSums::over(static_cast<double*>(partials[0].data()), fields_, 1, sums_.cells(), false));
  }

  BinSummary finish(const Executor& exec, const Binning& whole, const Points& points) override {
    if (whole.exchange_partials) {
      memory_ = whole.exchange_partials(exec, partials(exec)[0]);
      sums_ = CellSums::over(static_cast<double*>(memory_.data()), fields_, memory_.shape[0], memory_.shape[1], false);
      merge_parts(exec, sums_, sums_.copies_from(1, sums_.copies() - 1));
    } else {
      gather_in_first_copy(exec);
    }
    const FinishScalarCells finish{sums_, static_cast<double>(whole.ddof)};
    for (const auto& [statistic, result] : whole.results) {
      if (is_quantile(statistic)) {
        find_cell_quantiles(exec, whole, statistic, points, sums_.records, variant_);
      } else if (statistic == BinStatistic::count) {
        store_counts(exec, counts(), result);
      } else if (statistic != BinStatistic::cell) {
        store_scalar_result(exec, finish, statistic, result);
      }
    }
    return summarise(exec, sums_.records, variant_);
  }

  static Index record_width(const Binning& whole, Variant /*variant*/) {
    return CellSums::record_width(record_layout_for(whole));
  }

  static Index size_bytes(const Binning& whole, Variant variant) {
    return doubles_for(whole, variant) * Index{sizeof(double)} + element_count(byte_counter_shape(whole, variant));
  }

  static Index workspace_bytes(const Binning& part, bool is_only, Variant variant) {
    if (counts_on_gpu(part, variant)) return gpu_count_workspace_bytes(part.points(), part.cells());
    if (counts_in_bytes(part, variant)) return 0;
    return routing_bytes(part, copies(part, variant), variant) +
           (record_layout_for(part).has_moments() && !is_only ? size_bytes(part, variant) : 0);
  }

 private:
  static Index copies(const Binning& job, Variant variant) {
    if (counts_in_bytes(job, variant) || counts_on_gpu(job, variant)) return 1;
    return copies_for(job, CellSums::size(record_layout_for(job), 1, 1), variant);
  }
  static Index doubles_for(const Binning& job, Variant variant) {
    return CellSums::size(record_layout_for(job), copies(job, variant), job.cells());
  }
  static CellSums sums_in(const Array& memory, const Binning& job, Variant variant) {
    return CellSums::over(static_cast<double*>(memory.data()), record_layout_for(job), copies(job, variant),
                          job.cells());
  }
  static Shape byte_counter_shape(const Binning& job, Variant variant) {
    return {counts_in_bytes(job, variant) ? device::concurrency() : 0, job.cells() + byte_counter_padding};
  }

  // The records of the first copy, each of which starts with its count.
  View<double**> counts() const {
    return device::view<double**>(memory_, sums_.cells(), CellSums::record_width(fields_));
  }

  void gather_in_first_copy(const Executor& exec) {
    if (std::exchange(is_gathered_, true)) return;
    if constexpr (!device::is_gpu) {
      if (counters_.size() > 0) add_byte_counters(exec, counters_, counts());
    }
    if (!fields_.has_moments()) merge_copies(exec, sums_);
  }

  // What has been gathered in the first copy must be cleared from the others, if more points follow.
  void clear_gathered(const Executor& exec) {
    if (!std::exchange(is_gathered_, false)) return;
    if (!fields_.has_moments()) clear_sums(exec, sums_.copies_from(1, sums_.copies() - 1), 0, false);
    device::fill_bytes(exec, *counters_.buffer, 0);
  }

  Variant variant_;
  RecordLayout fields_;
  Array memory_;
  CellSums sums_;
  Array counters_;  // The one-byte counters of count_on_cpu(). The array is empty if they are not used.
  bool is_empty_ = true;
  bool is_gathered_ = false;
};

}  // namespace

GridSumsKind scalar_sums() { return kind_of_sums<ScalarSums>(); }

}  // namespace miniapp::kernels::binning
