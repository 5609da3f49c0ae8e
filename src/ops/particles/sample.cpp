#include "ops/particles/sample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/slice.hpp"
#include "ops/support/axes.hpp"

namespace miniapp::ops {
namespace {

using kernels::SampleAxis;

// Returns the coordinates in rising order, and records in `axis` whether that reverses them.
std::vector<double> rising_centres(const Coordinates& coordinates, const std::string& name, SampleAxis& axis) {
  std::vector<double> centres = coordinates.values(axis.cells);
  axis.descending = centres.front() > centres.back();
  if (axis.descending) std::reverse(centres.begin(), centres.end());
  const auto fault = std::adjacent_find(centres.begin(), centres.end(), [](double a, double b) { return !(a < b); });
  if (fault != centres.end() || !std::isfinite(centres.back() - centres.front())) {
    throw deck_error(
        "the coordinates of axis {} must be finite, and rise or fall throughout, but do not at {}; give others with "
        "label",
        name, fault != centres.end() ? *fault : centres.back() - centres.front());
  }
  return centres;
}

// Returns the edges in rising order. The list is empty unless the cells have bounds that hold their centres and leave
// no gaps.
std::vector<double> rising_edges(const Coordinates& coordinates, const std::vector<double>& centres, bool is_reversed) {
  std::vector<double> edges;
  for (Index i = 0; coordinates.bounds && i < length(centres); ++i) {
    const std::array<double, 2> bounds = coordinates.bounds(is_reversed ? length(centres) - 1 - i : i);
    const auto [low, high] = std::minmax(bounds[0], bounds[1]);
    if (i == 0) edges.push_back(low);
    if (low != edges.back() || !(low <= centres[to_size(i)] && centres[to_size(i)] <= high) ||
        !std::isfinite(high - low))
      return {};
    edges.push_back(high);
  }
  return edges;
}

// Returns edges that lie halfway between the centres, and half a mean step beyond the outermost centres.
std::vector<double> edges_between(const std::vector<double>& centres) {
  const double step =
      centres.size() > 1 ? (centres.back() - centres.front()) / static_cast<double>(centres.size() - 1) : 1;
  std::vector<double> edges{centres.front() - step / 2};
  for (std::size_t i = 1; i < centres.size(); ++i) edges.push_back(centres[i - 1] / 2 + centres[i] / 2);
  edges.push_back(centres.back() + step / 2);
  return edges;
}

// Sets the nodes of an axis and the range of coordinates that it covers.
void set_nodes(SampleAxis& axis, const std::optional<Coordinates>& coordinates, const std::string& name,
               ShapeFunction method) {
  if (!coordinates) {
    axis.low = axis.periodic ? -0.5 : 0;
    axis.high = static_cast<double>(axis.cells) - (axis.periodic ? 0.5 : 1);
    return;
  }
  const std::vector<double> centres = rising_centres(*coordinates, name, axis);
  std::vector<double> edges = rising_edges(*coordinates, centres, axis.descending);
  const bool reaches_edges = axis.periodic || !edges.empty();
  if (edges.empty()) edges = edges_between(centres);
  axis.low = reaches_edges ? edges.front() : centres.front();
  axis.high = reaches_edges ? edges.back() : centres.back();
  if (method == ShapeFunction::ngp) {
    axis.nodes = edges;
    axis.nodes.insert(axis.nodes.begin(), edges.front());
    return;
  }
  // The node beyond each end is the centre of the cell at the other end of a periodic axis, or else a mirror image.
  const double first_half = centres.front() - edges.front();
  const double last_half = edges.back() - centres.back();
  axis.nodes = centres;
  axis.nodes.insert(axis.nodes.begin(), edges.front() - (axis.periodic ? last_half : first_half));
  axis.nodes.push_back(edges.back() + (axis.periodic ? first_half : last_half));
}

// Points that are named like the grid's axes must come in the order of those axes.
void check_point_order(const std::vector<NamedArray>& at, const Array& grid) {
  std::vector<std::string> names;
  names.reserve(at.size());
  for (const NamedArray& points : at) names.push_back(points.name);
  const auto misplaced = misplaced_name(names, grid.axes);
  if (!misplaced) return;
  throw option_error(
      item_path("at", misplaced->first),
      "is named like axis {} of the grid {}, but stands for axis {}; list the points in the order of the axes, or give "
      "them other names",
      misplaced->second, describe(grid), misplaced->first);
}

void check_point_units(const Units& points, const Units& grid) {
  require_same_units(grid, points);
  if ((points.is_longitude() && grid.is_latitude()) || (points.is_latitude() && grid.is_longitude())) {
    throw deck_error("points in {} stand for an axis in {}; list the points in the order of the grid's axes",
                     describe(points), describe(grid));
  }
}

}  // namespace

Choices<ShapeFunction> sample_method_choices() {
  return {{"ngp", ShapeFunction::ngp},
          {"cic", ShapeFunction::cic},
          {"tsc", ShapeFunction::tsc},
          {"nearest", ShapeFunction::ngp},
          {"linear", ShapeFunction::cic}};
}

SampleOp::SampleOp(const Array& in, const std::vector<NamedArray>& at, const SampleOptions& options,
                   DeferredActions& deferred)
    : has_fill_(options.fill.has_value()) {
  std::vector<std::size_t> order = options.axes ? find_axes("axes", *options.axes, in) : std::vector<std::size_t>();
  for (std::size_t a = 0; !options.axes && a < in.rank(); ++a) {
    if (!in.axes[a].component) order.push_back(a);
  }
  const std::size_t rank = order.size();
  for (std::size_t a = 0; a < in.rank(); ++a) {
    if (std::count(order.begin(), order.end(), a) > 0) continue;
    order.push_back(a);
    if (options.axes && a < order[0]) ++leading_axes_;
  }
  if (rank == 0) throw option_error("in", "has no axis to sample along: it is {}", describe(in));
  if (at.size() != rank) {
    throw option_error("at", "lists {} arrays for the grid {}; give {}, one for each {}", at.size(), describe(in), rank,
                       options.axes ? "of \"axes\"" : "axis that is not a component");
  }
  grid_ = permuted(in, order);
  check_point_order(at, grid_);

  job_->shape_function = options.method;
  job_->fill = checked_fill(options.fill.value_or(std::numeric_limits<double>::quiet_NaN()), in.dtype);
  job_->axes.resize(rank);
  for (std::size_t a = 0; a < rank; ++a) {
    const Axis& labels = grid_.axes[a];
    const std::string name = describe(labels, order[a]);
    require_real(item_path("at", a), at[a].array);
    blame(item_path("at", a), [&] {
      points_.include(at[a].array);
      if (labels.coordinates) check_point_units(at[a].array.units, labels.coordinates->units);
    });
    if (labels.periodic) deferred.check_period(in, order[a]);
    job_->axes[a].cells = grid_.shape[a];
    job_->axes[a].periodic = labels.periodic;
    if (grid_.shape[a] == 0) throw option_error("in", "has no cells on axis {}", name);
    deferred.before_run([job = job_, a, name, coordinates = labels.coordinates](const Executor& /*exec*/) {
      set_nodes(job->axes[a], coordinates, name, job->shape_function);
    });
  }
  deferred.check_coordinates(points_);
  point_count_ = element_count(points_.shape);
}

Index SampleOp::coordinate_bytes() const {
  Index bytes = 0;
  for (std::size_t a = 0; a < job_->axes.size(); ++a) {
    if (grid_.axes[a].coordinates) bytes += 3 * grid_.shape[a] * Index{sizeof(double)};
  }
  return bytes;
}

Array SampleOp::result() const {
  const Index sampled = length(job_->axes);
  Shape shape(grid_.shape.begin() + sampled, grid_.shape.end());
  std::vector<Axis> axes(grid_.axes.begin() + sampled, grid_.axes.end());
  shape.insert(shape.begin() + leading_axes_, points_.shape.begin(), points_.shape.end());
  axes.insert(axes.begin() + leading_axes_, points_.axes.begin(), points_.axes.end());
  make_names_distinct(axes);
  return Array::make(inexact(grid_.dtype), shape, axes, grid_.units);
}

kernels::Sampling SampleOp::job(const Array& grid, const std::vector<Array>& at, const Array& out) const {
  kernels::Sampling job = *job_;
  job.grid = grid;
  for (std::size_t a = 0; a < at.size(); ++a) job.axes[a].at = at[a];
  job.result = out;
  return job;
}

Index SampleOp::run(const Executor& exec, const kernels::Sampling& job, Variant variant) {
  return kernels::sample(exec, job, variant);
}

std::optional<std::string> SampleOp::warning(Index outside) const {
  if (outside == 0 || has_fill_) return std::nullopt;
  return fmt::format("{} of {} points are outside the grid or NaN, and give NaN; \"fill\" chooses their value", outside,
                     point_count_);
}

Rounding SampleOp::tolerance(const LargestFinite& largest, std::size_t /*index*/, const Array& plain) const {
  if (job_->shape_function == ShapeFunction::ngp) return {};
  return kernels::Tolerance{4 * static_cast<double>(job_->axes.size()) * kernels::sample_rounding * largest(grid_),
                            2 * epsilon(plain.dtype)};
}

}  // namespace miniapp::ops
