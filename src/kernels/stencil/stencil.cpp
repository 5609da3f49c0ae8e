// Divides a stencil into passes, and chooses a kernel for each. If there are several passes, the tuned variants compute
// one slab of the result at a time, so that the intermediate arrays are small.
#include "kernels/stencil/stencil.hpp"

#include <numeric>

#include "core/slice.hpp"
#include "device/loop.hpp"
#include "kernels/stencil/pass.hpp"
#include "kernels/support/axis_swap.hpp"
#include "kernels/window/window.hpp"

namespace miniapp::kernels {
namespace stencil {
namespace {

// The axes that one pass filters.
using PassAxes = std::vector<std::size_t>;

struct PassSchedule {
  std::vector<PassAxes> passes;
  std::size_t slab_axis = 0;
  // The extent of a slab along `slab_axis`, or 0 if one pass computes the whole result.
  Index thickness = 0;
  Index slab_elements = 0;
  bool slabs_are_contiguous = true;

  Index intermediate_count() const { return std::min<Index>(length(passes) - 1, 2); }
};

Index product(const Window& window, std::size_t begin, std::size_t end, Index AxisWindow::*member) {
  Index result = 1;
  for (std::size_t a = begin; a < end; ++a) result *= window[a].*member;
  return result;
}

bool is_real(DType dtype) { return is_inexact(dtype) && !is_complex(dtype); }

// Whether the last two axes of `moving` are the array's last two, apart from axes of extent 1, and their windows are
// small enough for a SeparablePass.
bool ends_in_plane(const Window& window, const PassAxes& moving) {
  if (moving.size() < 2) return false;
  const std::size_t y = moving[moving.size() - 2];
  const std::size_t x = moving.back();
  return std::max(window[y].size, window[x].size) <= SeparablePass::max_size &&
         product(window, y + 1, window.size(), &AxisWindow::extent) == window[x].extent;
}

// Returns the first axis that is long enough to be cut into slabs, or else the longest axis.
std::size_t choose_slab_axis(const Window& window) {
  std::size_t best = 0;
  for (std::size_t a = 1; a < window.size() && window[best].results < 16; ++a) {
    if (window[a].results > window[best].results) best = a;
  }
  return best;
}

PassSchedule schedule_passes(const Stencil& stencil, DType input, Variant variant) {
  const Window& window = stencil.window;
  PassAxes moving;
  for (std::size_t a = 0; a < window.size(); ++a) {
    if (!window[a].is_identity()) moving.push_back(a);
  }
  PassSchedule result{{moving}, choose_slab_axis(window)};
  if (!stencil.factors.empty() && moving.size() > 1) {
    const bool can_fuse = variant != Variant::plain && ends_in_plane(window, moving);
    if (can_fuse && moving.size() == 2 &&
        (!stencil.skip_nan || is_real(input) || (variant == Variant::cpu && !is_complex(input))))
      return result;
    // The slab axis is filtered first, straight from the input, so that the slabs need no halo.
    const PassAxes plane(moving.end() - 2, moving.end());
    std::stable_partition(moving.begin(), moving.end(), [&](std::size_t a) { return a == result.slab_axis; });
    const bool fuse = can_fuse && moving.size() > 2 && std::equal(plane.begin(), plane.end(), moving.end() - 2);
    result.passes.clear();
    for (std::size_t i = 0; i < moving.size() - (fuse ? 2 : 0); ++i) result.passes.push_back({moving[i]});
    if (fuse) result.passes.push_back(plane);
  }
  if (result.passes.size() == 1 && !stencil.skip_nan) return result;

  const AxisWindow& axis = window[result.slab_axis];
  const Index total_elements = product(window, 0, window.size(), &AxisWindow::extent);
  const Index layer_elements = std::max<Index>(total_elements / std::max<Index>(axis.extent, 1), 1);
  // A GPU needs large slabs so that there are few launches. On a CPU a slab should stay in the cache.
  // It should also be thick enough there for the first pass to use each layer several times once it has loaded it.
  const Index target_elements =
      device::is_gpu ? std::max(Index{1} << 22, total_elements / 24)
                     : std::max(device::concurrency() << 17, std::min(axis.size * layer_elements, total_elements / 8));
  result.thickness = std::max<Index>(
      variant == Variant::plain ? axis.results : std::min(target_elements / layer_elements, axis.results), 1);
  result.slab_elements = result.thickness * layer_elements;
  result.slabs_are_contiguous =
      result.thickness == axis.results || product(window, 0, result.slab_axis, &AxisWindow::results) == 1;
  return result;
}

std::vector<Tap> taps_of(const std::vector<double>& factor) {
  std::vector<Tap> taps;
  for (Index k = 0; k < length(factor); ++k) taps.push_back({k, factor[to_size(k)]});
  return taps;
}

bool has_narrow_rows(const Window& window) { return window.size() > 1 && is_narrow(window.end()[-2], window.back()); }

void run_separable_pass(const Executor& exec, const Array& in, const SeparablePass& pass, const Array& out,
                        Variant variant) {
  const bool uses_narrow_kernel = is_real(in.dtype) && !pass.skip_nan && is_narrow(pass.rows, pass.columns);
  if (variant == Variant::gpu)
    return (uses_narrow_kernel ? filter_narrow_planes_on_gpu : filter_planes_on_gpu)(exec, in, pass, out);
  if constexpr (!device::is_gpu)
    (uses_narrow_kernel ? filter_narrow_planes_on_cpu : filter_planes_on_cpu)(exec, in, pass, out);
}

// Whether a GPU's warp has enough columns after the axis, and no other axis selects a slab.
bool suits_axis_filter(const Window& window, std::size_t axis) {
  return window[axis].size <= SeparablePass::max_size &&
         product(window, axis + 1, window.size(), &AxisWindow::extent) >= 8 &&
         std::count_if(window.begin(), window.end(), [](const AxisWindow& a) { return !a.is_identity(); }) == 1 &&
         !window[axis].is_identity();
}

// Filters along `axes`. On every other axis `window` is the identity, except that it may select a slab.
void run_pass(const Executor& exec, const Array& in, const Stencil& stencil, const PassAxes& axes, const Window& window,
              LoadMode load_mode, double fill, const Array& out, Variant variant) {
  const bool separable = !stencil.factors.empty();
  if (separable && axes.size() == 2) {
    const SeparablePass pass{product(window, 0, axes[0], &AxisWindow::extent),
                             window[axes[0]],
                             window[axes[1]],
                             stencil.factors[axes[0]],
                             stencil.factors[axes[1]],
                             fill,
                             load_mode == LoadMode::value_or_zero};
    return run_separable_pass(exec, in, pass, out, variant);
  }
  if (separable && axes.size() == 1 && variant == Variant::gpu && is_real(in.dtype) &&
      suits_axis_filter(window, axes[0])) {
    const std::vector<double>& factor = stencil.factors[axes[0]];
    const AxisWindow columns = AxisWindow::identity(product(window, axes[0] + 1, window.size(), &AxisWindow::extent));
    return filter_axis_on_gpu(
        exec, in, {product(window, 0, axes[0], &AxisWindow::extent), window[axes[0]], columns, factor, factor, fill},
        load_mode, out);
  }
  TapPass pass{window, stencil.taps, load_mode, fill};
  if (separable) pass.taps = axes.empty() ? std::vector<Tap>{{0, 1}} : taps_of(stencil.factors[axes[0]]);
  if (variant == Variant::plain) return correlate_plain(exec, in, pass, out);
  if (variant == Variant::gpu) return correlate_on_gpu(exec, in, pass, out);
  if constexpr (!device::is_gpu) {
    const bool uses_narrow_kernel = is_real(in.dtype) && load_mode == LoadMode::value && has_narrow_rows(window);
    (uses_narrow_kernel ? correlate_narrow_on_cpu : correlate_on_cpu)(exec, in, pass, out);
  }
}

// Multiplies each sum by total / weights, where `weights` is the sum of the weights of the cells that were not NaN.
template <class T>
void rescale(const Executor& exec, const Array& sums_array, const Array& weights_array, double total) {
  const auto sums = device::view<T*>(sums_array, sums_array.size());
  const auto weights = device::view<const T*>(weights_array, sums_array.size());
  device::for_each(
      exec, "miniapp::stencil::rescale", sums_array.size(), KOKKOS_LAMBDA(Index i) {
        sums(i) = convert<T>(convert<Wide<T>>(sums(i)) * (total / convert<double>(weights(i))));
      });
}

// Copies a contiguous slab into the whole array, starting at subscript `first` of `axis`.
template <class T>
void copy_slab(const Executor& exec, const Array& slab_array, const Array& whole_array, std::size_t axis, Index first) {
  const Index outer = element_count(Shape(whole_array.shape.begin(), whole_array.shape.begin() + Index(axis)));
  const Index inner = whole_array.strides[axis];
  const auto slab = device::view<const T***>(slab_array, outer, slab_array.shape[axis], inner);
  const auto whole = device::view<T***>(whole_array, outer, whole_array.shape[axis], inner);
  device::for_each(
      exec, "miniapp::stencil::copy_slab", outer, slab_array.shape[axis], inner,
      KOKKOS_LAMBDA(Index i, Index j, Index k) { whole(i, first + j, k) = slab(i, j, k); });
}

// Runs all the passes of a schedule on one slab at a time, and owns the buffers that they need.
class SlabFilter {
 public:
  SlabFilter(const Executor& exec, const Array& in, const Stencil& stencil, const PassSchedule& plan, const Array& out,
             Variant variant)
      : in_(in), stencil_(stencil), plan_(plan), out_(out), variant_(variant) {
    const auto buffer_if = [&](bool needed) {
      return device::temporary(exec, out.dtype, {needed ? plan.slab_elements : 0});
    };
    intermediates_ = {buffer_if(plan.intermediate_count() > 0), buffer_if(plan.intermediate_count() > 1)};
    weights_ = buffer_if(stencil.skip_nan);
    staging_ = buffer_if(!plan.slabs_are_contiguous);
  }

  void filter(const Executor& exec, Index begin, Index end) const {
    const Array part = slice_axis(out_, plan_.slab_axis, begin, end);
    const Array slab = plan_.slabs_are_contiguous ? part : staging_.prefix_view(part.shape);
    run_passes(exec, begin, stencil_.skip_nan ? LoadMode::value_or_zero : LoadMode::value, slab);
    if (stencil_.skip_nan) run_passes(exec, begin, LoadMode::validity, weights_.prefix_view(slab.shape));
    device::with_inexact_type(out_.dtype, [&](auto zero) {
      if (stencil_.skip_nan) rescale<decltype(zero)>(exec, slab, weights_, total_weight());
      if (!plan_.slabs_are_contiguous) copy_slab<decltype(zero)>(exec, slab, out_, plan_.slab_axis, begin);
    });
  }

 private:
  double total_weight() const {
    if (!stencil_.factors.empty()) return 1;
    return std::accumulate(stencil_.taps.begin(), stencil_.taps.end(), 0.0,
                           [](double sum, const Tap& tap) { return sum + tap.weight; });
  }

  void run_passes(const Executor& exec, Index begin, LoadMode load_mode, const Array& slab) const {
    Array from = in_;
    for (std::size_t p = 0; p < plan_.passes.size(); ++p) {
      Window window;
      for (const Index extent : from.shape) window.push_back(AxisWindow::identity(extent));
      for (const std::size_t axis : plan_.passes[p]) window[axis] = stencil_.window[axis];
      if (p == 0) {
        window[plan_.slab_axis].first += begin;
        window[plan_.slab_axis].results = slab.shape[plan_.slab_axis];
      }
      const Array to = p + 1 == plan_.passes.size() ? slab : intermediates_[p % 2].prefix_view(result_shape(window));
      run_pass(exec, from, stencil_, plan_.passes[p], window, p == 0 ? load_mode : LoadMode::value,
               load_value(stencil_.fill, load_mode), to, variant_);
      from = to;
    }
  }

  const Array& in_;
  const Stencil& stencil_;
  const PassSchedule& plan_;
  const Array& out_;
  Variant variant_;
  std::array<Array, 2> intermediates_;
  Array weights_;
  Array staging_;
};

void run_schedule(const Executor& exec, const Array& in, const Stencil& stencil, const Array& out, Variant variant) {
  const PassSchedule plan = schedule_passes(stencil, in.dtype, variant);
  if (plan.thickness == 0) {
    return run_pass(exec, in, stencil, plan.passes[0], stencil.window,
                    stencil.skip_nan ? LoadMode::value_or_zero : LoadMode::value, stencil.fill, out, variant);
  }
  const SlabFilter slabs(exec, in, stencil, plan, out, variant);
  const Index extent = out.shape[plan.slab_axis];
  for (Index begin = 0; begin < extent; begin += plan.thickness)
    slabs.filter(exec, begin, std::min(begin + plan.thickness, extent));
}

Index schedule_workspace_bytes(const Stencil& stencil, DType input, Variant variant) {
  const PassSchedule plan = schedule_passes(stencil, input, variant);
  const Index arrays = plan.intermediate_count() + (stencil.skip_nan ? 1 : 0) + (plan.slabs_are_contiguous ? 0 : 1);
  return arrays * plan.slab_elements * size_bytes(inexact(input));
}

// Returns the same stencil for `window`, in which the last two axes are swapped.
Stencil with_swapped_axes(Stencil stencil, const Window& window) {
  stencil.window = window;
  if (!stencil.factors.empty()) std::swap(stencil.factors.end()[-2], stencil.factors.back());
  const Index rows = window.back().size;
  const Index columns = window.end()[-2].size;
  for (Tap& tap : stencil.taps) {
    const Index within = tap.cell % (rows * columns);
    tap.cell += within % columns * rows + within / columns - within;
  }
  std::sort(stencil.taps.begin(), stencil.taps.end(), [](const Tap& a, const Tap& b) { return a.cell < b.cell; });
  return stencil;
}

// Swapping axes is not worth its copies for a stencil with few taps, or where a kernel for narrow rows applies. A GPU
// has such a kernel only for separable filters.
std::optional<AxisSwap> plan_axis_swap(const Stencil& stencil, DType input, Variant variant) {
  const bool separable = !stencil.factors.empty();
  if (!separable && cell_count(stencil.window) <= (variant == Variant::gpu ? 27 : 9)) return {};
  if (is_real(input) && !stencil.skip_nan && has_narrow_rows(stencil.window) && (separable || variant == Variant::cpu))
    return {};
  return AxisSwap::plan(stencil.window, variant);
}

// A box with long sides is a moving mean, whose cost does not grow with them. The kernels for planes, and a GPU's for
// one slow axis, are the faster ones up to longer sides than the others are.
bool is_long_box(const Stencil& stencil, Variant variant) {
  Index longest = 0;
  Index sides = 0;
  Index axes = 0;
  for (const AxisWindow& axis : stencil.window) {
    sides += axis.size - 1;
    longest = std::max(longest, axis.size);
    axes += axis.size > 1 ? 1 : 0;
  }
  if (variant == Variant::gpu && axes > 1) return stencil.is_box && longest > SeparablePass::max_size;
  return stencil.is_box && variant != Variant::plain && sides > (axes == 2 ? 128 : 20 * axes);
}

MovingWindow as_moving_mean(const Array& in, const Stencil& stencil, const Array& out) {
  return {in, stencil.window, stencil.fill, {{{Statistic::mean, out}}, stencil.skip_nan}, {}, {}, {}};
}

}  // namespace
}  // namespace stencil

void correlate(const Executor& exec, const Array& in, const Stencil& filter, const Array& out, Variant variant) {
  if (out.size() == 0) return;
  if (stencil::is_long_box(filter, variant))
    return window_statistics(exec, stencil::as_moving_mean(in, filter, out), variant);
  const std::optional<AxisSwap> axis_swap = stencil::plan_axis_swap(filter, in.dtype, variant);
  if (!axis_swap) return stencil::run_schedule(exec, in, filter, out, variant);
  axis_swap->run(exec, {in}, {out},
                 [&](const Executor& slab_exec, const AxisSwap::Arrays& inputs, const Window& window,
                     const AxisSwap::Arrays& results, bool is_swapped) {
                   Stencil slab = is_swapped ? stencil::with_swapped_axes(filter, window) : filter;
                   slab.window = window;
                   stencil::run_schedule(slab_exec, inputs[0], slab, results[0], variant);
                 });
}

Index workspace_bytes(const Stencil& filter, DType input, Variant variant) {
  if (stencil::is_long_box(filter, variant)) {
    const Array out = Array::make(inexact(input), result_shape(filter.window));
    return workspace_bytes(stencil::as_moving_mean(Array::make(input, {}), filter, out), variant);
  }
  const Index bytes = stencil::schedule_workspace_bytes(filter, input, variant);
  const std::optional<AxisSwap> axis_swap = stencil::plan_axis_swap(filter, input, variant);
  if (!axis_swap) return bytes;
  return std::max(bytes, axis_swap->workspace_bytes(size_bytes(input), size_bytes(inexact(input))) +
                             stencil::schedule_workspace_bytes(
                                 stencil::with_swapped_axes(filter, axis_swap->swapped_window()), input, variant));
}

}  // namespace miniapp::kernels
