// Differences whose weights change along the axis. The tuned variants leave the inner cells of an even axis to
// correlate(), and come here only for the ends.
#include "device/loop.hpp"
#include "kernels/scalar.hpp"
#include "kernels/stencil/pass.hpp"

namespace miniapp::kernels {
namespace {

// Leaves out the `skipped` cells that follow the first points / 2. With `adds` it adds to what `output` holds.
template <class Stored>
void weigh_by_position(const Array& input, const Difference1D& difference, Index skipped, bool adds,
                       const Array& output) {
  using T = stencil::Result<Stored>;
  const Index n = input.shape[difference.axis];
  const Index inner = c_strides(input.shape)[difference.axis];
  const Index outer = input.size() / (n * inner);
  const Index points = difference.points;
  const Index rows = length(difference.weights) / points;
  const device::Table<double> table(difference.weights);
  const bool shifts = !difference.boundary;
  const Boundary boundary = difference.boundary.value_or(Boundary::nearest);
  const double fill = difference.fill;

  const auto in = device::view<const Stored***>(input, outer, n, inner);
  const auto out = device::view<T***>(output, outer, n, inner);
  const View<const double**> weights(table.view().data(), to_size(rows), to_size(points));
  device::for_each(
      "miniapp::stencil::difference", outer, n - skipped, inner, KOKKOS_LAMBDA(Index i, Index visited, Index k) {
        const Index j = visited < points / 2 ? visited : visited + skipped;
        const Index first = shifts ? lesser(greater<Index>(j - points / 2, 0), n - points) : j - points / 2;
        const Index row = rows == n ? j : j - first;
        Wide<T> sum{};
        for (Index p = 0; p < points; ++p) {
          if (weights(row, p) == 0) continue;
          const Index cell = first + p >= 0 && first + p < n ? first + p : beyond_edge(first + p, n, boundary);
          sum += weights(row, p) * (cell == outside ? Wide<T>(fill) : convert<Wide<T>>(in(i, cell, k)));
        }
        out(i, j, k) = convert<T>(adds ? sum + convert<Wide<T>>(out(i, j, k)) : sum);
      });
}

void differentiate_along(const Array& in, const Difference1D& difference, bool adds, const Array& out,
                         Variant variant) {
  const Index points = difference.points;
  Index done = 0;
  if (variant != Variant::plain && !difference.boundary && !adds && length(difference.weights) == points * points) {
    const Index n = in.shape[difference.axis];
    Stencil central;
    for (const Index extent : in.shape) central.window.push_back(AxisWindow::identity(extent));
    central.window[difference.axis] = AxisWindow::centred(n, points, Boundary::nearest);
    for (Index p = 0; p < points; ++p) {
      const double weight = difference.weights[to_size(points / 2 * points + p)];
      if (weight != 0) central.taps.push_back({p, weight});
    }
    correlate(in, central, out, variant);
    done = n - (points - 1);
  }
  device::with_type(in.dtype, [&](auto zero) { weigh_by_position<decltype(zero)>(in, difference, done, adds, out); });
}

}  // namespace

void differentiate(const Array& in, const std::vector<Difference1D>& differences, const Array& out, Variant variant) {
  if (out.size() == 0) return;
  for (std::size_t i = 0; i < differences.size(); ++i) differentiate_along(in, differences[i], i > 0, out, variant);
}

}  // namespace miniapp::kernels
