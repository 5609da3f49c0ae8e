#include "ops/particles/bin.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/slice.hpp"

namespace miniapp::ops {
namespace {

using kernels::BinStatistic;

constexpr std::size_t max_bin_axes = 7;

// The options of one axis of the grid, and the path of the entry that they come from.
using PathAndAxis = std::pair<std::string, BinAxisOptions>;

// Replaces each entry that has `columns` by one for each column.
std::vector<PathAndAxis> expand_columns(const std::vector<BinAxisOptions>& entries) {
  std::vector<PathAndAxis> axes;
  for (std::size_t e = 0; e < entries.size(); ++e) {
    const BinAxisOptions& entry = entries[e];
    const std::string path = item_path("axes", e);
    if (!entry.columns) {
      axes.emplace_back(path, entry);
      continue;
    }
    const Array& table = entry.of.array;
    refuse_given(path + ".name", entry.name.has_value(), "beside \"columns\"");
    if (table.rank() < 2 || table.shape.back() != length(*entry.columns)) {
      throw option_error(path + ".columns",
                         "has {} names, but the points have shape {}; give one name for each cell of their last axis",
                         entry.columns->size(), describe(table.shape));
    }
    for (Index c = 0; c < table.shape.back(); ++c) {
      BinAxisOptions& axis = axes.emplace_back(path, entry).second;
      axis.name = (*entry.columns)[to_size(c)];
      axis.of.array = slice(table, {{Subscript::Kind::ellipsis, {}, {}, {}}, {Subscript::Kind::index, c, {}, {}}});
    }
  }
  return axes;
}

// An axis without a `name` takes that of its array, with a suffix if another axis has that name.
std::vector<Axis> label_grid(const std::vector<PathAndAxis>& options, const std::vector<BinAxisPlan>& plans) {
  std::set<std::string> names;
  for (std::size_t a = 0; a < options.size(); ++a) {
    const std::optional<std::string>& name = options[a].second.name;
    if (name && !names.insert(*name).second)
      throw OptionError(options[a].first + (options[a].second.columns ? ".columns" : ".name"),
                        "is the name of two axes");
  }
  std::vector<Axis> axes;
  for (std::size_t a = 0; a < options.size(); ++a) {
    const std::string& stem = options[a].second.of.name;
    std::string name = options[a].second.name.value_or(stem);
    for (int n = 1; !options[a].second.name && !names.insert(name).second; ++n) name = fmt::format("{}_{}", stem, n);
    axes.push_back(plans[a].label(name));
  }
  return axes;
}

bool needs_values(BinStatistic statistic) {
  return statistic != BinStatistic::count && statistic != BinStatistic::weight && statistic != BinStatistic::cell;
}

}  // namespace

Choices<ShapeFunction> bin_method_choices() {
  return {{"ngp", ShapeFunction::ngp}, {"cic", ShapeFunction::cic}, {"tsc", ShapeFunction::tsc}};
}

Choices<BinStatistic> bin_result_choices() {
  return {{"count", BinStatistic::count},
          {"weight", BinStatistic::weight},
          {"sum", BinStatistic::sum},
          {"mean", BinStatistic::mean},
          {"var", BinStatistic::var},
          {"std", BinStatistic::std},
          {"min", BinStatistic::min},
          {"max", BinStatistic::max},
          {"median", BinStatistic::median},
          {"quantile", BinStatistic::quantile},
          {"covariance", BinStatistic::covariance},
          {"cell", BinStatistic::cell}};
}

BinOp::BinOp(const BinOptions& options, DeferredActions& deferred)
    : out_(options.out), q_(options.q), value_is_list_(options.value_is_list || options.value.size() > 1) {
  const std::vector<PathAndAxis> expanded = expand_columns(options.axes);
  for (const auto& [path, axis] : expanded) {
    job_.axes.push_back(axes_.emplace_back(path, axis).axis());
    grid_shape_.push_back(job_.axes.back().bins);
  }
  if (axes_.empty() || axes_.size() > max_bin_axes)
    throw option_error("axes", "lists {} axes; give 1 to {}", axes_.size(), max_bin_axes);
  blame("axes", [&] { element_count(grid_shape_); });
  job_.ddof = require_at_least("ddof", options.ddof, 0);
  job_.shape_function = options.method;
  check_method();
  broadcast_points(options, deferred);
  grid_axes_ = label_grid(expanded, axes_);
  q_.check(std::count(out_.begin(), out_.end(), BinStatistic::quantile) > 0);
  job_.q = q_.values;
  for (std::size_t i = 0; i < out_.size(); ++i) check_result(i);
}

void BinOp::check_method() const {
  if (job_.shape_function == ShapeFunction::ngp) return;
  for (const BinAxisPlan& plan : axes_) {
    if (!plan.axis().even)
      throw OptionError("method", "needs even cells; an axis with \"edges\" or scale: log needs method: ngp");
    if (plan.follows_points()) {
      throw OptionError(
          "method",
          "needs a \"range\" on every axis, since the outermost points spread weight beyond their own extent");
    }
  }
}

// Checks the arrays of the points, and puts them into the job, broadcast to one shape.
void BinOp::broadcast_points(const BinOptions& options, DeferredActions& deferred) {
  const auto include = [&](const std::string& path, const Array& array) {
    require_real(path, array);
    blame(path, [&] { points_.include(array); });
  };
  for (std::size_t a = 0; a < axes_.size(); ++a) include(axes_[a].path() + ".of", job_.axes[a].of);
  if (value_is_list_ && (options.value.empty() || length(options.value) > kernels::max_bin_values))
    throw option_error("value", "lists {} arrays; give 1 to {}", options.value.size(), kernels::max_bin_values);
  for (std::size_t v = 0; v < options.value.size(); ++v) include(item_path("value", v), options.value[v]);
  if (options.weight) include("weight", *options.weight);
  if (options.where) include("where", *options.where);
  if (options.where && options.where->dtype != DType::boolean)
    throw option_error("where", "is {}; it must be bool, as a comparison in compute is", name_of(options.where->dtype));
  deferred.check_coordinates(points_);

  for (kernels::BinAxis& axis : job_.axes) axis.of = broadcast_to(axis.of, points_.shape);
  for (const Array& value : options.value) job_.values.push_back(broadcast_to(value, points_.shape));
  if (options.weight) job_.weight = broadcast_to(*options.weight, points_.shape);
  if (options.where) job_.where = broadcast_to(*options.where, points_.shape);
}

void BinOp::check_result(std::size_t index) const {
  const BinStatistic statistic = out_[index];
  const std::string path = item_path("out", index);
  const bool can_deposit =
      statistic == BinStatistic::weight || statistic == BinStatistic::sum || statistic == BinStatistic::mean;
  if (job_.shape_function != ShapeFunction::ngp && !can_deposit) {
    throw option_error(path, "needs method: ngp; {} gives weight, sum and mean",
                       bin_method_choices().name_of(job_.shape_function));
  }
  if (needs_values(statistic) && job_.values.empty()) throw OptionError(path, "needs a \"value\"");
  if (statistic == BinStatistic::covariance && !value_is_list_)
    throw OptionError(path, "needs a list as \"value\", such as [vx, vy, vz]");
}

Units BinOp::units_of(BinStatistic statistic) const {
  Units of_weight = job_.weight ? job_.weight->units.of_sum() : Units{};
  if (statistic == BinStatistic::weight) return of_weight;
  if (statistic == BinStatistic::count || statistic == BinStatistic::var || statistic == BinStatistic::covariance)
    return {};
  Units units = common_units(job_.values);
  if (statistic == BinStatistic::sum) return of_weight.empty() ? units.of_sum() : Units{};
  return statistic == BinStatistic::std ? units.of_difference() : units;
}

Array BinOp::result(std::size_t index) const {
  const BinStatistic statistic = out_[index];
  if (statistic == BinStatistic::cell) return Array::make(DType::int64, points_.shape, points_.axes);
  Shape shape = grid_shape_;
  std::vector<Axis> axes = grid_axes_;
  if (needs_values(statistic) && value_is_list_) {
    shape.push_back(length(job_.values) * (statistic == BinStatistic::covariance ? length(job_.values) : 1));
    axes.emplace_back().component = true;
  }
  if (statistic == BinStatistic::quantile) q_.add_axis(shape, axes);
  return Array::make(statistic == BinStatistic::count ? DType::int64 : DType::float64, shape, axes,
                     units_of(statistic));
}

kernels::Binning BinOp::job(const std::vector<Array>& results) const {
  kernels::Binning job = job_;
  for (std::size_t i = 0; i < out_.size(); ++i) job.results[out_[i]] = results[i];
  return job;
}

bool BinOp::needs_extents() const {
  return std::any_of(axes_.begin(), axes_.end(), [](const BinAxisPlan& axis) { return axis.follows_points(); });
}

PointExtents BinOp::extents(const Executor& exec, const kernels::Binning& job, Variant variant) const {
  PointExtents extents(axes_.size());
  for (std::size_t a = 0; a < axes_.size(); ++a) {
    if (axes_[a].follows_points()) extents[a] = kernels::finite_extent(exec, job, a, variant);
  }
  return extents;
}

void BinOp::compute_edges(const Executor& exec, const PointExtents& extents) const {
  for (std::size_t a = 0; a < axes_.size(); ++a) axes_[a].compute_edges(exec, extents[a]);
}

kernels::Binning BinOp::with_edges(kernels::Binning job) const {
  for (std::size_t a = 0; a < axes_.size(); ++a) job.axes[a].edges = axes_[a].edge_values();
  return job;
}

std::optional<std::string> BinOp::run(const Executor& exec, const kernels::Binning& job, Variant variant) {
  compute_edges(exec, extents(exec, job, variant));
  return conclude(kernels::bin(exec, with_edges(job), variant));
}

std::optional<std::string> BinOp::conclude(const kernels::BinSummary& summary) {
  max_count_ = std::max(max_count_, summary.max_count);
  if (summary.left_out == 0) return std::nullopt;
  return fmt::format("{} of {} points are outside the grid or NaN, and left out", summary.left_out, job_.points());
}

// The host holds the edges twice: once for each axis, and once end to end for the kernel.
Index BinOp::edge_bytes() const {
  return 2 * std::accumulate(grid_shape_.begin(), grid_shape_.end(), length(grid_shape_)) * Index{sizeof(double)};
}

// Variants add the terms of a cell in different orders. With at most n points in a cell, the relative error of each
// sum is bounded by about n * epsilon.
Rounding BinOp::tolerance(const LargestFinite& largest, std::size_t index, const Array& plain) const {
  const auto points = static_cast<double>(max_count_);
  const double rounding = 2 * (points + 4) * epsilon(DType::float64);
  const double weight = job_.weight ? largest(*job_.weight) : 1;
  double value = 0;
  for (const Array& array : job_.values) value = std::max(value, largest(array));
  switch (out_[index]) {
    case BinStatistic::weight: return kernels::Tolerance{rounding * points * weight, 0};
    case BinStatistic::sum: return kernels::Tolerance{rounding * points * weight * value, 0};
    case BinStatistic::mean: return kernels::Tolerance{rounding * value, 0};
    case BinStatistic::covariance:
    case BinStatistic::var:
    case BinStatistic::std: return kernels::Tolerance{rounding * largest(plain), 1024 * rounding};
    default: return {};
  }
}

}  // namespace miniapp::ops
