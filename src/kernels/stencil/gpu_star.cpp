// The seven-point stencil on a GPU. A thread marches along the slowest axis with its own column in registers, and has
// no loop over taps, so that many loads are in flight together.
#include "device/loop.hpp"
#include "kernels/stencil/pass.hpp"

namespace miniapp::kernels::stencil {
namespace {

constexpr int points = 7;
constexpr int depth = 8;  // Results of one thread.
// Rows are taken a band at a time through all planes, so that the planes above are still in the second-level cache.
constexpr Index band_rows = 128;

// A window of three cells, with the two cells beyond the edges resolved beforehand.
struct Line {
  Index extent;
  Index results;
  Index centre;  // Of the first result.
  Index before;
  Index after;

  explicit Line(const AxisWindow& axis)
      : extent(axis.extent),
        results(axis.results),
        centre(axis.first + 1),
        before(beyond_edge(-1, axis.extent, axis.boundary)),
        after(beyond_edge(axis.extent, axis.extent, axis.boundary)) {}

  KOKKOS_FORCEINLINE_FUNCTION Index previous(Index i) const { return i == 0 ? before : i - 1; }
  KOKKOS_FORCEINLINE_FUNCTION Index next(Index i) const { return i + 1 == extent ? after : i + 1; }
};

template <class T>
struct Star {
  View<const T***> in;
  View<T***> out;
  Line z;
  Line y;
  Line x;
  Index slabs;
  double weights[points];

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index block, Index row_in_band, Index column) const {
    const Index band = block / slabs;
    const Index row = band * band_rows + row_in_band;
    if (row >= y.results) return;
    const Index top = lesser((block - band * slabs) * depth, z.results - depth);  // The last slab overlaps.
    const Index i = z.centre + top;
    const Index j = y.centre + row;
    const Index k = x.centre + column;

    T own[depth + 2];
    own[0] = in(z.previous(i), j, k);
    own[depth + 1] = in(z.next(i + depth - 1), j, k);
    MINIAPP_UNROLL
    for (int d = 0; d < depth; ++d) own[d + 1] = in(i + d, j, k);
    const auto sum = [&](int d) {
      return static_cast<T>(weights[0] * own[d] + weights[1] * in(i + d, y.previous(j), k) +
                            weights[2] * in(i + d, j, x.previous(k)) + weights[3] * own[d + 1] +
                            weights[4] * in(i + d, j, x.next(k)) + weights[5] * in(i + d, y.next(j), k) +
                            weights[6] * own[d + 2]);
    };
    MINIAPP_UNROLL
    for (int d = 0; d < depth; d += 2) {  // The loads of two results are as many as the registers hold.
      const T upper = sum(d);
      const T lower = sum(d + 1);
      out(top + d, row, column) = upper;
      out(top + d + 1, row, column) = lower;
    }
  }
};

template <class T>
void march(const Array& in, const Window& window, const std::vector<Tap>& taps, const Array& out) {
  const Line z(window[0]);
  const Line y(window[1]);
  const Line x(window[2]);
  Star<T> star{device::view<const T***>(in, z.extent, y.extent, x.extent),
               device::view<T***>(out, z.results, y.results, x.results),
               z,
               y,
               x,
               device::ceil_div(z.results, depth),
               {}};
  for (std::size_t t = 0; t < points; ++t) star.weights[t] = taps[t].weight;
  device::for_each<4>("miniapp::stencil::star", device::ceil_div(y.results, band_rows) * star.slabs,
                      std::min(band_rows, y.results), x.results, star);
}

}  // namespace

bool correlate_star_on_gpu(const Array& in, const Pass& pass, const Array& out) {
  constexpr std::array<Index, points> star_cells{4, 10, 12, 13, 14, 16, 22};  // Of a 3 x 3 x 3 window.
  const Window window = merged(pass.window, 1);
  const auto fits = [](const AxisWindow& axis) { return axis.size == 3 && axis.boundary != Boundary::constant; };
  if (window.size() != 3 || !std::all_of(window.begin(), window.end(), fits) || window[0].results < depth ||
      pass.reading != Reading::value || !is_inexact(in.dtype) || is_complex(in.dtype) ||
      !std::equal(pass.taps.begin(), pass.taps.end(), star_cells.begin(), star_cells.end(),
                  [](const Tap& tap, Index cell) { return tap.cell == cell; })) {
    return false;
  }
  (in.dtype == DType::float32 ? march<float> : march<double>)(in, window, pass.taps, out);
  return true;
}

}  // namespace miniapp::kernels::stencil
