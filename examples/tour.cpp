// The code that the README and docs/library.md show. A test checks that they quote it as it is.
#include <miniapp/miniapp.hpp>

#include "check.hpp"

using miniapp::Index;
using miniapp::Statistic;

bool filters(const Kokkos::DefaultExecutionSpace& space) {
  const Index rows = 30;
  const Index cols = 20;
  Kokkos::View<float**> r("r", rows, cols), g("g", rows, cols), b("b", rows, cols);
  Kokkos::deep_copy(Kokkos::subview(r, 10, 10), 25.0F);

  Kokkos::View<float** [9]> field("field", rows, cols);
  miniapp::CovarianceOptions options;
  options.size = {5};
  miniapp::covariance(space, {r, g, b}, field, options);

  Kokkos::View<float**> mean("mean", rows, cols), peak("peak", rows, cols);
  miniapp::WindowOptions window;
  window.size = {5, 1};
  window.boundary = miniapp::Boundary::periodic;
  miniapp::window(space, r, {{Statistic::mean, mean}, {Statistic::max, peak}}, window);

  return check("variance around a spike", on_host(field)(8, 12, 0), 24, 1e-4) &&
         check("mean below it", on_host(mean)(12, 10), 5) && check("maximum beside it", on_host(peak)(10, 11), 0);
}

bool particles(const Kokkos::DefaultExecutionSpace& space) {
  const Kokkos::View<double*> x("x", 10);
  const Kokkos::View<double*> value("value", 10);
  const Kokkos::View<double*> mean("mean", 64);
  Kokkos::deep_copy(x, 0.5);
  Kokkos::deep_copy(value, 3.0);

  miniapp::Binner binner(space, {miniapp::BinAxis::regular(64, 0.0, 1.0)}, {Statistic::mean});
  binner.add({x}, value);  // This may be called any number of times.
  binner.result(Statistic::mean, mean);

  return check("mean in cell 32", on_host(mean)(32), 3);
}

bool own_kernel() {
  const Kokkos::View<Index*> left("left", 200);

  const miniapp::IndexSpace<2> grid({20, 10}, miniapp::Order::fortran);
  Kokkos::parallel_for(
      200, KOKKOS_LAMBDA(Index flat) {
        const auto at = miniapp::unravel(grid, flat);
        const Index i = miniapp::boundary_index(at[0] - 1, 20, miniapp::Boundary::periodic);
        left(flat) = miniapp::ravel(grid, i, at[1]);
      });

  return check("the cell to the left of cell 40", static_cast<double>(on_host(left)(40)), 59);
}

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  return filters({}) && particles({}) && own_kernel() ? 0 : 1;
}
