// covariance(), stencil() and window(). Each checks its options on the caller's own axes, so that messages refer to
// those. If the output's memory has another order, it then makes its operation again for that order.
#include "core/patch.hpp"
#include "device/memory.hpp"
#include "library/call.hpp"
#include "library/storage_order.hpp"
#include "ops/filters/covariance.hpp"
#include "ops/filters/stencil.hpp"
#include "ops/filters/window.hpp"
#include "ops/support/contiguous.hpp"
#include "ops/tensors/quantiles.hpp"
#include "ops/tensors/summary.hpp"

namespace miniapp {
namespace {

using detail::Call;
using detail::StorageOrder;

// The gathered cells from which quantiles are selected take about this much memory at a time.
constexpr Index max_gathered_bytes = device::is_gpu ? 128 << 20 : 16 << 20;

template <class Options>
ops::NeighbourhoodOptions neighbourhood_of(const Options& options) {
  return {detail::axes_option(options.axes), options.boundary, options.fill};
}

template <class Options>
ops::StridedWindowOptions strided_window_of(const Options& options) {
  return {neighbourhood_of(options), options.size, options.stride};
}

// `out` is contiguous, and has the axes of the window's results and then any axis for q.
void window_quantiles(Call& call, const Array& in, ops::WindowOptions settings, const std::vector<double>& q,
                      const Array& out) {
  const Executor& exec = call.exec;
  const Array values = ops::as_contiguous(exec, in, out.dtype, kernels::tuned);
  settings.out = {ops::WindowResult::gather};
  const ops::WindowOp op(values, settings, call.deferred);
  const Shape shape = result_shape(op.window());
  const Index cells = cell_count(op.window());
  const Index results = element_count(shape);
  const Index step = std::max<Index>(max_gathered_bytes / size_bytes(out.dtype) / cells, 1);
  for (Index first = 0; first < results; first += step) {
    for (const Patch& patch : patches_of(shape, first, std::min(step, results - first))) {
      Window window = op.window();
      for (std::size_t a = 0; a < shape.size(); ++a) {
        window[a].first += patch.first[a] * window[a].stride;
        window[a].results = patch.shape[a];
      }
      const Array gathered = device::temporary(exec, out.dtype, {patch.size(), cells});
      Shape gathered_shape = patch.shape;
      gathered_shape.push_back(cells);
      ops::WindowOp::run(exec, op.job(values, window, {gathered.prefix_view(gathered_shape)}), kernels::tuned);
      const ops::QuantilesOp select({gathered, {}, {}, settings.skip_nan, q}, {1});
      const Array part = flat_view(out, position_in(shape, patch) * length(q), select.result().shape);
      kernels::find_quantiles(exec, select.job(select.inputs(), part), kernels::tuned);
    }
  }
}

}  // namespace

void covariance(const Workspace& space, const std::vector<detail::In<detail::of_covariance>>& bands,
                const detail::Out<detail::of_covariance, detail::inexact>& out, const CovarianceOptions& options) {
  Call::run(space, "covariance", [&](Call& call) {
    std::vector<Array> arrays = call.inputs(bands);
    ops::CovarianceOptions settings{strided_window_of(options), options.centered, options.ddof, options.skip_nan};
    ops::CovarianceOp op(arrays, settings, call.deferred);
    Array field = Call::output("out", out, op.result());
    if (field.size() == 0) return;

    if (const StorageOrder order(field, arrays[0].rank()); !order.changes_nothing()) {
      for (Array& band : arrays) band = order.apply(band);
      field = order.apply(field);
      settings.axes = order.positions(options.axes);
      op = ops::CovarianceOp(arrays, settings, call.deferred);
    }
    for (Array& band : arrays) band = ops::as_contiguous(call.exec, band, op.dtype(), kernels::tuned);
    const bool writes_planes = field.dtype == op.dtype() && moved_axis(field, field.rank() - 1, 0).is_contiguous() &&
                               !call.overlaps_input(field) && op.can_write_planes(kernels::tuned);
    op.run(call.exec, arrays, op.window(), writes_planes ? field : call.writable(field, op.dtype()), kernels::tuned);
  });
}

void stencil(const Workspace& space, const detail::In<detail::of_stencil>& in,
             const detail::Out<detail::of_stencil, detail::inexact>& out, const StencilOptions& options) {
  Call::run(space, "stencil", [&](Call& call) {
    const Executor& exec = call.exec;
    Array values = call.input(in);
    ops::StencilOptions settings{neighbourhood_of(options),
                                 {},
                                 options.kernel,
                                 options.size,
                                 options.sigma,
                                 options.accuracy,
                                 options.spacing,
                                 options.steps,
                                 options.skip_nan};
    if (options.weights) {
      const Array weights = ops::as_contiguous(exec, call.input(*options.weights), DType::float64, kernels::tuned);
      settings.weights.emplace(weights.shape, ops::NumericOption(weights).values(exec));
    }
    ops::StencilOp op(values, settings, call.deferred);
    const DType dtype = op.result().dtype;
    Array result = Call::output("out", out, op.result());
    if (result.size() == 0) return;

    if (const StorageOrder order(result, result.rank()); !order.changes_nothing()) {
      values = order.apply(values);
      result = order.apply(result);
      settings.axes = order.positions(options.axes);
      op = ops::StencilOp(values, settings, call.deferred);
    }
    call.deferred.run(exec);
    values = ops::as_contiguous(exec, values, values.dtype, kernels::tuned);
    // The steps write to two buffers in turn. The result is one of them, unless the steps shrink the array.
    std::array<std::optional<Array>, 2> buffers;
    const Array last = call.writable(result, dtype);
    if (last.shape == values.shape) buffers[0] = last;
    for (Index step = 0; step < op.steps(); ++step) {
      const Shape shape = op.shape_after(step);
      std::optional<Array>& buffer = buffers[to_size((op.steps() - 1 - step) % 2)];
      if (step + 1 == op.steps()) buffer = last;
      if (!buffer) buffer = device::temporary(exec, dtype, shape);
      const Array after = buffer->prefix_view(shape);
      op.run(exec, step, Subdomain(op.reach(step), Patch::whole(shape)), values, after, kernels::tuned);
      values = after;
    }
  });
}

void window(const Workspace& space, const detail::In<detail::of_window>& in,
            const detail::Outs<Statistic, detail::of_window>& out, const WindowOptions& options) {
  Call::run(space, "window", [&](Call& call) {
    const Array values = call.input(in);
    const std::vector<ops::WindowResult> kinds = detail::kinds_of(out, ops::window_result_choices());
    const ops::QuantileLevels q{options.q.items, options.q.is_list};
    q.check(std::count(kinds.begin(), kinds.end(), ops::WindowResult::quantile) > 0);
    ops::WindowOptions settings{strided_window_of(options), options.skip_nan, options.ddof, kinds};
    std::replace(settings.out.begin(), settings.out.end(), ops::WindowResult::quantile, ops::WindowResult::mean);
    const ops::WindowOp checked(values, settings, call.deferred);
    std::vector<Array> targets;
    for (std::size_t i = 0; i < out.size(); ++i) {
      Array result = checked.result(i);
      if (kinds[i] == ops::WindowResult::quantile) {
        ops::require_real("in", values);
        q.add_axis(result.shape, result.axes);
      }
      targets.push_back(Call::output("out " + detail::name_of(out[i].first), out[i].second, result));
    }

    const StorageOrder order(targets[0], values.rank());
    settings.axes = order.positions(options.axes);
    settings.out.clear();
    std::vector<Array> results;
    for (std::size_t i = 0; i < out.size(); ++i) {
      const Array result = call.writable(order.apply(targets[i]), checked.result(i).dtype);
      if (kinds[i] == ops::WindowResult::quantile) {
        window_quantiles(call, order.apply(values), settings, q.values, result);
      } else {
        settings.out.push_back(kinds[i]);
        results.push_back(result);
      }
    }
    if (results.empty() || results[0].size() == 0) return;
    const ops::WindowOp op(order.apply(values), settings, call.deferred);
    ops::WindowOp::run(call.exec, op.job(order.apply(values), op.window(), results), kernels::tuned);
  });
}

}  // namespace miniapp
