// Computes statistics of several values in each cell. One pass over the points gives the sums and extremes. Variances
// and covariances take a second pass, about each cell's mean, so that a large offset such as a bulk velocity costs no
// precision. The tuned variants find cells by arithmetic and add to a replicated grid.
#include <utility>

#include "kernels/bin/aggregation.hpp"
#include "kernels/bin/grid_sums.hpp"
#include "kernels/bin/located.hpp"
#include "kernels/bin/replicated_grid.hpp"
#include "kernels/bin/sums.hpp"

#ifndef MINIAPP_GPU
#include "kernels/bin/cpu_routing.hpp"
#endif

namespace miniapp::kernels::binning {
namespace {

// The positions of the fields in a cell's two records, for `n` values.
struct VectorRecordLayout {
  Index n;
  bool has_extremes;
  bool has_moments;
  bool has_pairs;

  explicit VectorRecordLayout(const Binning& job)
      : n(length(job.values)),
        has_extremes(job.wants(BinStatistic::min) || job.wants(BinStatistic::max)),
        has_moments(job.wants(BinStatistic::var) || job.wants(BinStatistic::std) ||
                    job.wants(BinStatistic::covariance)),
        has_pairs(job.wants(BinStatistic::covariance)) {}

  // The record of the first pass. The n sums are followed by the n minima, and then by the minima of the negated
  // values, which give the maxima.
  enum : Index { count = RecordLayout::count, weight, squared_weight, sum };
  KOKKOS_FORCEINLINE_FUNCTION Index first_minimum() const { return sum + n; }
  Index sums_width() const { return first_minimum() + (has_extremes ? 2 * n : 0); }

  // The record of the second pass holds the sums of w * d_i, where d = value - origin, followed by the sums of w * d_i
  // * d_j for j <= i. Without a covariance, it has only the products with j = i.
  KOKKOS_FORCEINLINE_FUNCTION Index pair(Index i, Index j) const { return n + (has_pairs ? i * (i + 1) / 2 + j : i); }
  Index moments_width() const { return has_moments ? pair(n - 1, n - 1) + 1 : 0; }
};

struct VectorGrids {
  VectorRecordLayout layout;
  ReplicatedGrid sums;
  ReplicatedGrid moments;
  View<double**> origins;  // The shape is cells x n.
};

// The two passes. for_each_term() calls add_to(field, term) for the first terms() fields of the target's record, and
// updates any others itself. `n` is the number of values, which may be an integral constant.
struct AddSums : VectorGrids {
  KOKKOS_FORCEINLINE_FUNCTION const ReplicatedGrid& target() const { return sums; }
  Index terms() const { return layout.first_minimum(); }

  template <bool Atomic, class Count, class AddTo>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_term(Index copy, Index cell, Count n, const double* values, double weight,
                                                 const AddTo& add_to) const {
    add_to(VectorRecordLayout::count, 1);
    add_to(VectorRecordLayout::weight, weight);
    add_to(VectorRecordLayout::squared_weight, weight * weight);
    for (Index i = 0; i < n; ++i) add_to(VectorRecordLayout::sum + i, weight * values[i]);
    for (Index i = 0; layout.has_extremes && i < 2 * n; ++i) {
      const double value = i < n ? values[i] : -values[i - n];
      CellSums::update<Atomic>(sums.records(copy, cell, layout.first_minimum() + i), value,
                               [&](double held) { return value < held; });
    }
  }
};

struct AddMoments : VectorGrids {
  KOKKOS_FORCEINLINE_FUNCTION const ReplicatedGrid& target() const { return moments; }
  Index terms() const { return layout.moments_width(); }

  template <bool Atomic, class Count, class AddTo>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_term(Index /*copy*/, Index cell, Count n, double* values, double weight,
                                                 const AddTo& add_to) const {
    for (Index i = 0; i < n; ++i) values[i] = weight == 0 ? 0 : values[i] - origins(cell, i);
    for (Index i = 0; i < n; ++i) add_to(i, weight * values[i]);
    for (Index i = 0; !layout.has_pairs && i < n; ++i) add_to(n + i, weight * values[i] * values[i]);
    for (Index i = 0, field = n; layout.has_pairs && i < n; ++i) {
      for (Index j = 0; j <= i; ++j) add_to(field++, weight * values[i] * values[j]);
    }
  }
};

template <class Adder>
struct AddPlainly {
  Points points;
  Adder adder;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    double values[max_bin_values];
    for (Index v = 0; v < adder.layout.n; ++v) values[v] = points.value_of(i, v);
    const double weight = points.weight_of(i);
    const Index cell = points.is_usable(i) ? points.cell_of<false>(i) : Index{no_cell};
    if (points.cells.size() > 0) points.cells(i) = cell;
    if (cell == no_cell) return;
    adder.template for_each_term<true>(0, cell, adder.layout.n, values, weight, [&](Index field, double term) {
      adder.target().template add<true>(0, cell, field, term);
    });
  }
};

// aggregation.hpp explains why the terms pass through scratch memory on a GPU.
template <class Adder>
struct AddTiles {
  static constexpr int threads = 64;
  static constexpr int count = ThreadPoints::count;
  using Cells = device::Scratch<Index[count][threads]>;
  using Values = device::Scratch<double***>;  // Each point's values are followed by its weight.
  using Terms = device::Scratch<double**>;

  Points points;
  Adder adder;
  TileRanges ranges;
  int fields;

  // The odd lengths avoid bank conflicts.
  KOKKOS_FORCEINLINE_FUNCTION std::size_t value_pitch() const {
    return static_cast<std::size_t>((adder.layout.n + 1) | 1);
  }
  KOKKOS_FORCEINLINE_FUNCTION std::size_t term_pitch() const { return static_cast<std::size_t>(fields | 1); }
  std::size_t scratch_bytes() const {
    return Cells::shmem_size() + Values::shmem_size(count, threads, value_pitch()) +
           Terms::shmem_size(threads, term_pitch());
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const Cells cells(team.team_scratch(0));
    const Values values(team.team_scratch(0), count, threads, value_pitch());
    const Terms terms(team.team_scratch(0), threads, term_pitch());
    const Index copy = number & (adder.target().copies() - 1);
    AggregatedAtomic<double> aggregated;
    for (Index tile = ranges.begin(number); tile < ranges.end(number); ++tile) {
      device::for_each_team_thread<threads>(team, threads,
                                            [&](int thread) { load(tile * threads + thread, thread, cells, values); });
      MINIAPP_DO_NOT_UNROLL
      for (int l = 0; l < count; ++l) {
        device::for_each_team_thread<threads>(team, threads, [&](int thread) {
          if (cells(l, thread) == no_cell) return;
          adder.template for_each_term<true>(copy, cells(l, thread), adder.layout.n, &values(l, thread, 0),
                                             values(l, thread, adder.layout.n),
                                             [&](Index field, double term) { terms(thread, field) = term; });
        });
        add_staged_terms<device::team_size(threads)>(team, device::vector_at(&cells(l, 0), threads), terms, fields,
                                                     adder.target().records, copy, aggregated);
      }
    }
    aggregated.flush();
  }

  KOKKOS_FORCEINLINE_FUNCTION void load(Index number, int thread, const Cells& cells, const Values& values) const {
    const ThreadPoints indices(number);
    LocatedPoints<false> located(points, indices);
    for (Index v = 0; v <= adder.layout.n; ++v) {
      double x[count] = {1, 1, 1, 1};
      if (v < adder.layout.n || points.weight.size() > 0)
        (v < adder.layout.n ? points.value(v) : points.weight(0)).read_striped(indices, points.count - 1, x);
      MINIAPP_UNROLL
      for (int l = 0; l < count; ++l) {
        values(l, thread, v) = x[l];
        if (is_nan(x[l])) located.cells[l] = no_cell;
      }
    }
    MINIAPP_UNROLL
    for (int l = 0; l < count; ++l) {
      cells(l, thread) = located.cells[l];
      if (indices[l] < points.count && points.cells.size() > 0) points.cells(indices[l]) = located.cells[l];
    }
  }
};

#ifndef MINIAPP_GPU
template <class Adder, class Count>
__attribute__((flatten)) void add_vector_block(const Adder& shared_adder, Count n, bool has_weights, Index copy,
                                               const LocatedBlock& shared_block, const LocatedBlock& next) {
  // The stores to the grid cannot alias a local copy, so its members stay in registers.
  const Adder adder = shared_adder;  // NOLINT(performance-unnecessary-copy-initialization)
  const LocatedBlock block = shared_block;
  const View<double***> records = adder.target().records;
  for (Index i = 0; i < cell_block_size; ++i) {
    prefetch(&records(copy, std::max<Index>(next.cell(i), 0), 0));
    if (block.cell(i) == no_cell) continue;
    double values[max_bin_values];
    for (Index v = 0; v < n; ++v) values[v] = block.values(v)[i];
    double* const record = &records(copy, block.cell(i), 0);
    adder.template for_each_term<false>(copy, block.cell(i), n, values, has_weights ? block.weights()[i] : 1,
                                        [record](Index field, double term) { record[field] += term; });
  }
}

// The loops over the values are unrolled for the usual vectors.
template <class Adder>
void add_points_on_cpu(const Executor& exec, const Points& points, const Adder& adder) {
  const auto run = [&](auto n) {
    route_points(exec, "miniapp::bin::vectors", points, adder.target().copies(),
                 [&](Index copy, const LocatedBlock& block, const LocatedBlock& next) {
                   add_vector_block(adder, n, points.weight.size() > 0, copy, block, next);
                 });
  };
  if (adder.layout.n == 2) return run(std::integral_constant<Index, 2>());
  if (adder.layout.n == 3) return run(std::integral_constant<Index, 3>());
  run(adder.layout.n);
}
#endif

template <class Adder>
void add_points(const Executor& exec, const Points& points, const Adder& adder, Variant variant) {
#ifndef MINIAPP_GPU
  if (variant == Variant::cpu) return add_points_on_cpu(exec, points, adder);
#endif
  if (variant == Variant::plain)
    return device::for_each(exec, "miniapp::bin::vectors", points.count, AddPlainly<Adder>{points, adder});
  using Kernel = AddTiles<Adder>;
  const Kernel kernel{points, adder, TileRanges(points.count, Kernel::threads * Kernel::count),
                      static_cast<int>(adder.terms())};
  device::for_each_team<Kernel::threads, 14>(exec, "miniapp::bin::vectors", kernel.ranges.teams(),
                                             kernel.scratch_bytes(), kernel);
}

void clear_minima(const Executor& exec, const VectorGrids& grids) {
  const ReplicatedGrid sums = grids.sums;
  const Index first_minimum = grids.layout.first_minimum();
  device::for_each(
      exec, "miniapp::bin::clear", sums.copies(), sums.cells(), device::extent(sums.records, 2) - first_minimum,
      KOKKOS_LAMBDA(Index copy, Index cell, Index i) { sums.records(copy, cell, first_minimum + i) = infinity; });
}

void merge_sums(const Executor& exec, const VectorGrids& grids) {
  const ReplicatedGrid sums = grids.sums;
  const Index first_minimum = grids.layout.first_minimum();
  device::for_each(
      exec, "miniapp::bin::merge", sums.copies() > 1 ? sums.cells() : 0, device::extent(sums.records, 2),
      KOKKOS_LAMBDA(Index cell, Index field) {
        double& total = sums.records(0, cell, field);
        for (Index copy = 1; copy < sums.copies(); ++copy) {
          const double part = sums.records(copy, cell, field);
          total = field < first_minimum ? total + part : lesser(total, part);
        }
      });
}

void add_moments(const Executor& exec, const Points& points, const VectorGrids& grids, Variant variant) {
  device::for_each(
      exec, "miniapp::bin::origins", grids.sums.cells(), grids.layout.n, KOKKOS_LAMBDA(Index cell, Index i) {
        const double mean = grids.sums.records(0, cell, VectorRecordLayout::sum + i) /
                            grids.sums.records(0, cell, VectorRecordLayout::weight);
        grids.origins(cell, i) = is_finite(mean) ? mean : 0;
      });
  add_points(exec, points, AddMoments{grids}, variant);
}

// Adds one copy of `parts` to the first copy of `totals`. The moments of both are shifted to their common mean.
void merge_part(const Executor& exec, const VectorGrids& totals, const VectorGrids& parts, Index copy) {
  device::for_each(
      exec, "miniapp::bin::merge", totals.sums.cells(), KOKKOS_LAMBDA(Index cell) {
        const VectorRecordLayout& layout = totals.layout;
        const auto sum = [&](Index field) -> double& { return totals.sums.records(0, cell, field); };
        const double weight = sum(VectorRecordLayout::weight);
        const double part_weight = parts.sums.records(copy, cell, VectorRecordLayout::weight);
        for (Index field = 0; field < device::extent(totals.sums.records, 2); ++field) {
          const double part = parts.sums.records(copy, cell, field);
          sum(field) = field < layout.first_minimum() ? sum(field) + part : lesser(sum(field), part);
        }
        if (!layout.has_moments) return;

        double shift[max_bin_values];
        double part_shift[max_bin_values];
        for (Index i = 0; i < layout.n; ++i) {
          const double mean = sum(VectorRecordLayout::sum + i) / sum(VectorRecordLayout::weight);
          const double common = is_finite(mean) ? mean : 0;
          shift[i] = totals.origins(cell, i) - common;
          part_shift[i] = parts.origins(copy * parts.sums.cells() + cell, i) - common;
          totals.origins(cell, i) = common;
        }
        const auto moment = [&](Index field) -> double& { return totals.moments.records(0, cell, field); };
        const auto part = [&](Index field) { return parts.moments.records(copy, cell, field); };
        for (Index i = 0; i < layout.n; ++i) {
          for (Index j = layout.has_pairs ? 0 : i; j <= i; ++j) {
            moment(layout.pair(i, j)) += part(layout.pair(i, j)) + shift[i] * moment(j) +
                                         shift[j] * (moment(i) + shift[i] * weight) + part_shift[i] * part(j) +
                                         part_shift[j] * (part(i) + part_shift[i] * part_weight);
          }
        }
        for (Index i = 0; i < layout.n; ++i) moment(i) += part(i) + shift[i] * weight + part_shift[i] * part_weight;
      });
}

struct FinishVectorCells : VectorGrids {
  double ddof;

  KOKKOS_INLINE_FUNCTION double operator()(BinStatistic statistic, Index cell, Index entry) const {
    const auto field = [&](Index f) { return sums.records(0, cell, f); };
    const auto moment = [&](Index f) { return moments.records(0, cell, f); };
    const double weight = field(VectorRecordLayout::weight);
    if (statistic == BinStatistic::count) return field(VectorRecordLayout::count);
    if (statistic == BinStatistic::weight) return weight;
    if (statistic == BinStatistic::sum) return field(VectorRecordLayout::sum + entry);
    if (field(VectorRecordLayout::count) == 0) return not_a_number;
    if (statistic == BinStatistic::min) return field(layout.first_minimum() + entry);
    if (statistic == BinStatistic::max) return -field(layout.first_minimum() + layout.n + entry);
    if (statistic == BinStatistic::mean) {
      return layout.has_moments ? origins(cell, entry) + moment(entry) / weight
                                : field(VectorRecordLayout::sum + entry) / weight;
    }

    // The normalisation is that of numpy.cov with aweights: sum(w) - ddof * sum(w^2) / sum(w).
    const Index i = statistic == BinStatistic::covariance ? greater(entry / layout.n, entry % layout.n) : entry;
    const Index j = statistic == BinStatistic::covariance ? lesser(entry / layout.n, entry % layout.n) : entry;
    const double correction = ddof == 0 ? 0 : ddof * field(VectorRecordLayout::squared_weight) / weight;
    if (!(field(VectorRecordLayout::count) > ddof && weight > correction)) return not_a_number;
    const double products = moment(layout.pair(i, j)) - moment(i) * (moment(j) / weight);
    const double covariance = (i == j ? greater(products, 0.0) : products) / (weight - correction);
    return statistic == BinStatistic::std ? std::sqrt(covariance) : covariance;
  }
};

template <class T>
void store_vector_result(const Executor& exec, const FinishVectorCells& finish, BinStatistic statistic,
                         const Array& result) {
  if (result.size() == 0) return;
  const Index cells = finish.sums.cells();
  const auto out = device::view<T**>(result, cells, result.size() / cells);
  device::for_each(
      exec, "miniapp::bin::statistic", cells, result.size() / cells,
      KOKKOS_LAMBDA(Index cell, Index entry) { out(cell, entry) = static_cast<T>(finish(statistic, cell, entry)); });
}

// The first part is added to the grids themselves. Each later one is summed on its own, and merged into their first
// copy.
class VectorSums : public GridSums {
 public:
  VectorSums(const Executor& exec, const Binning& whole, Variant variant)
      : variant_(variant),
        layout_(whole),
        sums_(exec, whole, layout_.sums_width(), variant),
        moments_(exec, whole, layout_.moments_width(), variant),
        origins_(device::temporary(exec, DType::float64, {whole.cells(), layout_.has_moments ? layout_.n : 0})) {
    device::fill_bytes(exec, *origins_.buffer, 0);
    clear_minima(exec, all_copies());
  }

  Index add(const Executor& exec, const Binning& part, const Points& points) override {
    if (std::exchange(is_empty_, false)) {
      add_first(exec, points);
    } else {
      VectorSums sums(exec, part, variant_);
      sums.add_first(exec, points);
      merge(exec, sums.partials(exec));
    }
    return count_selected(exec, points);
  }

  std::vector<Array> partials(const Executor& /*exec*/) override {
    return {sums_.first_copy(), moments_.first_copy(), origins_};
  }

  void merge(const Executor& exec, const std::vector<Array>& parts) override {
    is_empty_ = false;
    merge_part(exec, grids_in(partials(exec)), grids_in(parts), 0);
  }

  BinSummary finish(const Executor& exec, const Binning& whole, const Points& points) override {
    std::vector<Array> arrays = partials(exec);
    if (whole.exchange_partials) {
      for (Array& array : arrays) array = whole.exchange_partials(exec, array);
    }
    const VectorGrids grids = grids_in(arrays);
    for (Index copy = 1; copy < grids.sums.copies(); ++copy) merge_part(exec, grids, grids, copy);

    const FinishVectorCells finish{grids, static_cast<double>(whole.ddof)};
    for (const auto& [statistic, result] : whole.results) {
      if (is_quantile(statistic)) {
        find_cell_quantiles(exec, whole, statistic, points, grids.sums.records, variant_);
      } else if (statistic != BinStatistic::cell) {
        const auto store = statistic == BinStatistic::count ? store_vector_result<Index> : store_vector_result<double>;
        store(exec, finish, statistic, result);
      }
    }
    return summarise(exec, grids.sums.records, variant_);
  }

  static Index record_width(const Binning& whole, Variant /*variant*/) {
    const VectorRecordLayout layout(whole);
    return layout.sums_width() + layout.moments_width() + (layout.has_moments ? layout.n : 0);
  }

  static Index size_bytes(const Binning& whole, Variant variant) {
    const VectorRecordLayout layout(whole);
    return ReplicatedGridStorage::size_bytes(whole, layout.sums_width(), variant) +
           ReplicatedGridStorage::size_bytes(whole, layout.moments_width(), variant) +
           (layout.has_moments ? whole.cells() * layout.n * Index{sizeof(double)} : 0);
  }

  static Index workspace_bytes(const Binning& part, bool is_only, Variant variant) {
    const VectorRecordLayout layout(part);
    const Index copies = copies_for(part, std::max(layout.sums_width(), layout.moments_width()), variant);
    return routing_bytes(part, copies, variant) + (is_only ? 0 : size_bytes(part, variant));
  }

 private:
  // Views the sums, the moments and the origins. The origins of all copies form one axis.
  VectorGrids grids_in(const std::vector<Array>& arrays) const {
    const ReplicatedGrid sums = grid_in(arrays[0]);
    return {layout_, sums, grid_in(arrays[1]),
            device::view<double**>(arrays[2], sums.copies() * sums.cells(), arrays[2].shape.back())};
  }

  VectorGrids all_copies() const {
    return {layout_, sums_.grid(), moments_.grid(),
            device::view<double**>(origins_, origins_.shape[0], origins_.shape[1])};
  }

  void add_first(const Executor& exec, const Points& points) const {
    const VectorGrids grids = all_copies();
    add_points(exec, points, AddSums{grids}, variant_);
    merge_sums(exec, grids);
    if (layout_.has_moments) add_moments(exec, points, grids, variant_);
    moments_.merge_copies(exec);
  }

  Variant variant_;
  VectorRecordLayout layout_;
  ReplicatedGridStorage sums_;
  ReplicatedGridStorage moments_;
  Array origins_;
  bool is_empty_ = true;
};

}  // namespace

GridSumsKind vector_sums() { return kind_of_sums<VectorSums>(); }

}  // namespace miniapp::kernels::binning
