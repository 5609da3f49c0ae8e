// Bins points onto a grid, and computes statistics of the points in each cell.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/array.hpp"
#include "device/executor.hpp"
#include "kernels/support/partials.hpp"
#include "kernels/support/variant.hpp"

namespace miniapp::kernels {

enum class BinStatistic : std::uint8_t {
  count,
  weight,
  sum,
  mean,
  var,
  std,
  min,
  max,
  median,
  quantile,
  covariance,
  cell
};

constexpr bool is_quantile(BinStatistic statistic) {
  return statistic == BinStatistic::median || statistic == BinStatistic::quantile;
}

inline constexpr Index max_bin_values = 8;

// One axis of the grid. Cell i is [edges[i], edges[i + 1]), and the last cell includes its upper edge too. On a
// periodic axis the coordinates wrap around, and the upper edge belongs to the first cell.
struct BinAxis {
  Array of;  // The points' coordinates on this axis.
  Index bins = 1;
  std::vector<double> edges;  // There are bins + 1 edges, in ascending order.
  bool even = false;          // Whether the edges are those of numpy.linspace.
  bool periodic = false;
  bool logarithmic = false;
};

// The inputs and results of one call of bin(). All inputs are real, and are broadcast to one shape. A point is left out
// if it lies outside the grid or has a NaN in any input.
struct Binning {
  std::vector<BinAxis> axes;
  // The results from `sum` to `quantile` have an entry for each of these values, and `covariance` has one for each
  // pair.
  std::vector<Array> values;
  std::optional<Array> weight;
  std::optional<Array> where;
  // The shape functions cic and tsc need evenly spaced edges, and give only `weight`, `sum` and `mean`.
  ShapeFunction shape_function = ShapeFunction::ngp;
  Index ddof = 0;
  std::vector<double> q;                  // `quantile` has an entry for each of these, after that for each value.
  std::map<BinStatistic, Array> results;  // `count` and `cell` are int64, and the others are float64.

  // This is set when other processes hold more of the points. The results then cover only the cells that the exchange
  // returns, and cannot include quantiles.
  ExchangePartials exchange_partials = nullptr;
  // The grid is replicated for speed only as far as its extra copies fit in this much memory.
  Index max_replica_bytes = std::numeric_limits<Index>::max();

  Index points() const { return axes.front().of.size(); }
  Index cells() const;
  bool wants(BinStatistic statistic) const { return results.count(statistic) > 0; }
  bool wants_quantiles() const { return wants(BinStatistic::median) || wants(BinStatistic::quantile); }
};

struct BinSummary {
  Index left_out = 0;   // How many of the points that `where` selects were left out.
  Index max_count = 0;  // The largest count of any cell. Only the plain variant computes it.
};

BinSummary bin(const Executor& exec, const Binning& binning, Variant variant);

namespace binning {
class GridSums;
}

// Bins points that arrive a part at a time. It gives every result but `median`, `quantile` and `cell`.
class BinAccumulator {
 public:
  // `whole` has about as many points as will be added. It needs neither memory nor edges.
  BinAccumulator(const Executor& exec, const Binning& whole, Variant variant);

  // The summary of all the points is the sum of what add() and finish() return on all ranks. Unless the ranks
  // exchange their sums, finish() may be called for any of the results, and more points may follow it.
  Index add(const Executor& exec, const Binning& part) const;
  BinSummary finish(const Executor& exec, const Binning& whole) const;

  // Returns the sums so far, as float64 arrays of the shape cells x width. They have the same layout in every variant,
  // and merge() adds those of another accumulator.
  std::vector<Array> partials(const Executor& exec) const;
  void merge(const Executor& exec, const std::vector<Array>& partials) const;

  // The memory of the accumulator, and the temporary memory of add().
  static Index size_bytes(const Binning& whole, Variant variant);
  static Index workspace_bytes(const Binning& whole, const Binning& part, Variant variant);

 private:
  std::shared_ptr<binning::GridSums> sums_;
};

// Computes only the result `cell`, which is each point's flat cell index or -1. `cells` must be contiguous.
void find_cells(const Executor& exec, const Binning& binning, const Array& cells, Variant variant);

// Applies particle_mesh::find_rows() to the first axis.
void find_rows(const Executor& exec, const Binning& binning, const Array& subscripts, const Array& rows);

// Returns the bytes for each cell that are passed to `exchange_partials`.
Index record_bytes(const Binning& binning, Variant variant = Variant::plain);

// Returns the temporary memory of bin(), apart from the arrays that `exchange_partials` returns. The edges need not be
// known yet.
Index workspace_bytes(const Binning& binning, Variant variant);

// The size of the tables that locate points in cells. It is the workspace of find_cells() and of find_rows().
Index table_bytes(const Binning& binning);

// Returns the minimum and maximum coordinate on one axis. It considers the selected points whose coordinates are all
// finite (and positive on logarithmic axes) and whose values and weight are not NaN. If there are no such points, the
// minimum is greater than the maximum.
std::array<double, 2> finite_extent(const Executor& exec, const Binning& binning, std::size_t axis, Variant variant);

}  // namespace miniapp::kernels
