// bin(), Binner and sample().
#include <cmath>
#include <utility>

#include "device/memory.hpp"
#include "library/call.hpp"
#include "library/storage_order.hpp"
#include "ops/filters/neighbourhood.hpp"
#include "ops/particles/bin.hpp"
#include "ops/particles/sample.hpp"
#include "ops/support/contiguous.hpp"

namespace miniapp {
namespace {

using detail::Call;
using kernels::BinStatistic;

ops::BinAxisOptions axis_options(const BinAxis& axis, const Array& of) {
  ops::BinAxisOptions options;
  options.of.array = of;
  options.bins = axis.bins;
  if (axis.range) options.range = {ops::NumericOption((*axis.range)[0]), ops::NumericOption((*axis.range)[1])};
  if (axis.scale != BinScale::linear) options.scale = axis.scale;
  if (axis.periodic) options.periodic = true;
  if (!axis.edges.empty()) options.edges.emplace(Shape{length(axis.edges)}, axis.edges);
  return options;
}

ops::BinOptions grid_options(const std::vector<BinAxis>& axes, const std::vector<Array>& of,
                             const BinnerOptions& options) {
  if (of.size() != axes.size())
    throw ops::option_error("of", "lists {} Views for {} axes; give one for each", of.size(), axes.size());
  ops::BinOptions settings;
  for (std::size_t a = 0; a < axes.size(); ++a) settings.axes.push_back(axis_options(axes[a], of[a]));
  settings.method = options.method;
  settings.ddof = options.ddof;
  return settings;
}

Array no_points() { return Array::make(DType::float64, {0}); }

// Returns the labels that bin gives an axis, which must not depend on any points.
Axis label_of(const std::string& path, const BinAxis& axis) {
  const ops::BinAxisPlan plan(path, axis_options(axis, no_points()));
  ops::require_given(path + ".range", !plan.follows_points());
  return plan.label("");
}

}  // namespace

BinReport bin(const Workspace& space, const std::vector<BinAxis>& axes,
              const std::vector<detail::In<detail::of_bin, detail::real>>& of,
              const detail::OneOrList<detail::In<detail::of_bin, detail::real>>& value,
              const detail::Outs<Statistic, detail::of_bin, detail::real>& out, const BinOptions& options) {
  BinReport report;
  Call::run(space, "bin", [&](Call& call) {
    ops::BinOptions settings = grid_options(axes, call.inputs(of), options);
    settings.value = call.inputs(value.items);
    settings.value_is_list = value.is_list;
    settings.weight = call.input(options.weight);
    settings.where = call.input(options.where);
    settings.q = {options.q.items, options.q.is_list};
    settings.out = detail::kinds_of(out, ops::bin_result_choices());
    const ops::BinOp op(settings, call.deferred);
    std::vector<Array> results;
    for (std::size_t i = 0; i < out.size(); ++i) {
      const Array like = op.result(i);
      results.push_back(
          call.writable(Call::output("out " + detail::name_of(out[i].first), out[i].second, like), like.dtype));
    }
    kernels::Binning job = op.job(results);
    op.compute_edges(call.exec, op.extents(call.exec, job, kernels::tuned));
    job = op.with_edges(job);
    report.left_out = kernels::bin(call.exec, job, kernels::tuned).left_out;
    for (kernels::BinAxis& axis : job.axes) report.edges.push_back(std::move(axis.edges));
  });
  return report;
}

struct Binner::State {
  Workspace workspace;
  std::vector<BinAxis> axes;
  std::vector<BinStatistic> statistics;
  BinnerOptions options;

  // The first points decide which sums are kept. `layout` has as many values and weights as they had, but no points.
  std::optional<ops::BinOptions> layout = {};
  std::optional<kernels::BinAccumulator> sums = {};
  Index left_out = 0;

  ops::BinOptions options_for(const std::vector<Array>& of, const std::vector<Array>& values, bool is_list) const {
    ops::BinOptions settings = grid_options(axes, of, options);
    settings.value = values;
    settings.value_is_list = is_list;
    settings.out = statistics;
    return settings;
  }

  ops::BinOptions without_points(std::size_t values, bool is_list) const {
    return options_for(std::vector(axes.size(), no_points()), std::vector(values, no_points()), is_list);
  }

  // The results of the job have no memory.
  static kernels::Binning job_of(Call& call, const ops::BinOptions& settings) {
    const ops::BinOp op(settings, call.deferred);
    std::vector<Array> results;
    for (std::size_t i = 0; i < settings.out.size(); ++i) results.push_back(op.result(i));
    return op.with_edges(op.job(results));
  }
};

Binner::Binner(const Workspace& space, const std::vector<BinAxis>& axes, const std::vector<Statistic>& statistics,
               const BinnerOptions& options)
    : state_(std::make_unique<State>(State{space, axes, {}, options})) {
  Call::run(space, "Binner", [&](Call& call) {
    for (std::size_t a = 0; a < axes.size(); ++a) label_of(ops::item_path("axes", a), axes[a]);
    state_->statistics = detail::kinds_of(statistics, ops::bin_result_choices());
    for (const Statistic statistic : statistics) {
      if (statistic == Statistic::median || statistic == Statistic::quantile || statistic == Statistic::cell)
        throw deck_error("{} needs all the points at once; call miniapp::bin", detail::name_of(statistic));
    }
    State::job_of(call, state_->without_points(1, true));
  });
}

Binner::Binner(Binner&& other) noexcept = default;
Binner& Binner::operator=(Binner&& other) noexcept = default;
Binner::~Binner() = default;

void Binner::add(const std::vector<Points>& of, const detail::OneOrList<Points>& value,
                 const std::optional<Points>& weight,
                 const std::optional<detail::In<detail::of_Binner, detail::mask>>& where) {
  State& state = *state_;
  Call::run(state.workspace, "Binner::add", [&](Call& call) {
    ops::BinOptions settings = state.options_for(call.inputs(of), call.inputs(value.items), value.is_list);
    settings.weight = call.input(weight);
    settings.where = call.input(where);
    const kernels::Binning job = State::job_of(call, settings);
    if (const std::optional<ops::BinOptions>& first = state.layout) {
      if (first->value.size() != value.items.size() || first->value_is_list != value.is_list ||
          first->weight.has_value() != weight.has_value())
        throw deck_error("\"value\" and \"weight\" must be given as they were in the first call, or since reset()");
    } else {
      state.layout = state.without_points(value.items.size(), value.is_list);
      if (weight) state.layout->weight = no_points();
    }
    if (job.points() == 0) return;
    if (!state.sums) state.sums.emplace(call.exec, job, kernels::tuned);
    state.left_out += state.sums->add(call.exec, job);
  });
}

Index Binner::result(Statistic statistic, const detail::Out<detail::of_Binner, detail::real>& out) {
  const State& state = *state_;
  Index left_out = state.left_out;
  Call::run(state.workspace, "Binner::result", [&](Call& call) {
    std::vector<std::string> names;
    for (const BinStatistic kind : state.statistics) names.push_back(ops::bin_result_choices().name_of(kind));
    const BinStatistic wanted = state.statistics[detail::find_result(names, detail::name_of(statistic))];

    // Before any points have come, only the output can tell how many values they would have.
    ops::BinOptions settings = state.layout.value_or(state.without_points(1, true));
    if (!state.layout) {
      const bool is_list = out.shape.size() > state.axes.size() || wanted == BinStatistic::covariance;
      const double entries = is_list && !out.shape.empty() ? static_cast<double>(out.shape.back()) : 1;
      const double values = wanted == BinStatistic::covariance ? std::sqrt(entries) : entries;
      settings = state.without_points(static_cast<std::size_t>(std::clamp(values, 1.0, 8.0)), is_list);
      settings.out = {wanted};
    }
    kernels::Binning job = State::job_of(call, settings);
    const kernels::BinAccumulator sums =
        state.sums ? *state.sums : kernels::BinAccumulator(call.exec, job, kernels::tuned);
    const Array like = job.results.at(wanted);
    job.results = {{wanted, call.writable(Call::output("out", out, like), like.dtype)}};
    left_out += sums.finish(call.exec, job).left_out;
  });
  return left_out;
}

void Binner::reset() {
  state_->layout.reset();
  state_->sums.reset();
  state_->left_out = 0;
}

Index sample(const Workspace& space, const detail::In<detail::of_sample>& in,
             const std::vector<detail::In<detail::of_sample, detail::real>>& at,
             const detail::Out<detail::of_sample, detail::inexact>& out, const SampleOptions& options) {
  Index outside_grid = 0;
  Call::run(space, "sample", [&](Call& call) {
    Array grid = call.input(in);
    std::vector<ops::NamedArray> points;
    for (const Array& coordinates : call.inputs(at)) points.push_back({"", coordinates});
    ops::SampleOptions settings{options.method, options.fill, detail::axes_option(options.axes)};
    const std::vector<std::size_t> axes = ops::Neighbourhood(grid, settings.axes).axes();
    if (!options.grid.empty() && options.grid.size() != axes.size())
      throw ops::option_error("grid", "lists {} axes, but {} are sampled", options.grid.size(), axes.size());
    for (std::size_t i = 0; i < options.grid.size(); ++i) {
      const BinAxis& axis = options.grid[i];
      grid.axes[axes[i]] = label_of(ops::item_path("grid", i), axis);
      if (const Index cells = axis.bins.value_or(length(axis.edges) - 1); cells != grid.shape[axes[i]]) {
        throw ops::option_error(ops::item_path("grid", i), "has {} cells, but axis {} of the shape {} has {}", cells,
                                axes[i], describe(grid.shape), grid.shape[axes[i]]);
      }
    }
    ops::SampleOp op(grid, points, settings, call.deferred);
    const Array like = op.result();
    Array samples = Call::output("out", out, like);

    // The kernel puts the axes of the points first, and reads a grid whose sampled axes are in C order.
    const auto leading = to_size(op.leading_axes());
    for (std::size_t a = 0; a < op.points_shape().size(); ++a) samples = moved_axis(samples, leading + a, a);
    if (const detail::StorageOrder order(op.grid(), points.size()); !order.changes_nothing()) {
      points = order.apply(points);
      settings.axes = ops::axis_list(order.apply(axes));
      op = ops::SampleOp(grid, points, settings, call.deferred);
    }
    call.deferred.run(call.exec);
    std::vector<Array> coordinates;
    coordinates.reserve(points.size());
    for (const ops::NamedArray& axis : points) coordinates.push_back(broadcast_to(axis.array, op.points_shape()));
    const Array cells = ops::as_contiguous(call.exec, op.grid(), like.dtype, kernels::tuned);
    outside_grid =
        ops::SampleOp::run(call.exec, op.job(cells, coordinates, call.writable(samples, like.dtype)), kernels::tuned);
  });
  return outside_grid;
}

}  // namespace miniapp
