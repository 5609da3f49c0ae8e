// Applies one factor of a separable stencil along any axis but the last, on a GPU.
#include "kernels/stencil/gpu_factors.hpp"

namespace miniapp::kernels::stencil {
namespace {

template <class T, class Weights>
struct AxisFilter {
  static constexpr int run_length = VerticalFilter<T, Weights>::run_length;

  VerticalFilter<T, Weights> vertical;
  View<T***> out;
  LoadMode load_mode;
  Index runs;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index plane) const {
    const Index column = pop_subscript(plane, device::extent(out, 2));
    const Index top = pop_subscript(plane, runs) * run_length;
    T sums[run_length] = {};
    const bool skips = load_mode != LoadMode::value;
    const bool counts = load_mode == LoadMode::validity;
    vertical.filter(plane, top, column, sums, [&](T cell) {
      return skips && is_nan(cell) ? T{0} : counts ? T{1} : cell;
    });
    const auto count = static_cast<int>(lesser<Index>(run_length, vertical.rows.results - top));
    const Index pitch = device::extent(out, 2);
    const View<T*> to = device::vector_at(&out(plane, top, column), (count - 1) * pitch + 1);
    MINIAPP_UNROLL
    for (int y = 0; y < run_length; ++y) {
      if (y < count) to(y * pitch) = sums[y];
    }
  }
};

template <class T>
void launch_axis_filter(const Executor& exec, const Array& in, const SeparablePass& pass, LoadMode load_mode,
                        const Array& out) {
  with_weights<T>(exec, pass, [&](const auto& weights, const auto& /*horizontal*/) {
    using Kernel = AxisFilter<T, std::decay_t<decltype(weights)>>;
    const Kernel kernel{{in, pass, weights},
                        device::view<T***>(out, pass.planes, pass.rows.results, pass.columns.extent),
                        load_mode,
                        device::ceil_div(pass.rows.results, Kernel::run_length)};
    device::for_each_thread<4>(exec, "miniapp::stencil::axis", pass.planes * kernel.runs * pass.columns.extent, kernel);
  });
}

}  // namespace

void filter_axis_on_gpu(const Executor& exec, const Array& in, const SeparablePass& pass, LoadMode load_mode,
                        const Array& out) {
  (in.dtype == DType::float32 ? launch_axis_filter<float> : launch_axis_filter<double>)(exec, in, pass, load_mode, out);
}

}  // namespace miniapp::kernels::stencil
