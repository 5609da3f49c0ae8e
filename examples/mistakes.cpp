// The five classic mistakes of docs/mistakes.md, each done without any index arithmetic of our own.
#include <miniapp/miniapp.hpp>

#include "check.hpp"

using miniapp::Index;
using miniapp::Statistic;
using Space = miniapp::ExecutionSpace;
using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;
template <unsigned Rank>
using Box = Kokkos::MDRangePolicy<Space, Kokkos::Rank<Rank>, Kokkos::IndexType<Index>>;

// A pixel's matrix in the wrong place. The bands rise by 1 a row, by 2 a column, and by both.
bool covariance_field(const Space& space) {
  const Kokkos::View<float** [3]> image("image", 40, 50);
  const Kokkos::View<float** [9]> field("field", 40, 50);
  Kokkos::parallel_for(
      Box<2>(space, {0, 0}, {40, 50}), KOKKOS_LAMBDA(Index r, Index c) {
        image(r, c, 0) = static_cast<float>(r);
        image(r, c, 1) = static_cast<float>(2 * c);
        image(r, c, 2) = static_cast<float>(r + 2 * c);
      });
  const auto band = [&](int b) { return Kokkos::subview(image, Kokkos::ALL, Kokkos::ALL, b); };
  miniapp::CovarianceOptions options;
  options.size = {3};
  miniapp::covariance(space, {band(0), band(1), band(2)}, field, options);
  return check("covariance of bands 1 and 2 at pixel (30, 7)", on_host(field)(30, 7, 3 * 1 + 2), 8.0 / 3, 1e-5);
}

// An index rounded by a float. Passing a float to unravel() does not compile.
bool rank_7_index(const Space& space) {
  const miniapp::IndexSpace<7> array({20, 20, 10, 10, 12, 16, 20}, miniapp::Order::fortran, 1);
  Index sum = 0;
  Kokkos::parallel_reduce(
      Range(space, 33444739, 33444740),
      KOKKOS_LAMBDA(Index flat, Index & total) {
        const Kokkos::Array<Index, 7> s = miniapp::unravel(array, flat);
        total += miniapp::ravel(array, s[0], s[1], s[2], s[3], s[4], s[5], s[6]);
      },
      sum);
  return check("33444739 to seven subscripts and back", static_cast<double>(sum), 33444739);
}

// Elements counted where bytes were meant. A View knows its own length and type.
bool vector_sum(const Space& space) {
  const Kokkos::View<int* [2]> terms("terms", 64);
  const Kokkos::View<int*> sums("sums", 64);
  Kokkos::parallel_for(
      Range(space, 0, 64), KOKKOS_LAMBDA(Index i) {
        terms(i, 0) = static_cast<int>(i);
        terms(i, 1) = static_cast<int>(64 - i);
      });
  miniapp::ReduceOptions options;
  options.axes = {1};
  miniapp::reduce(space, terms, {{Statistic::sum, sums}}, options);
  return check("the last of 64 sums", on_host(sums)(63), 64);
}

// Points counted twice, in the wrong cell. Here every point lies on a face between cells.
bool points_on_a_mesh(const Space& space) {
  const Kokkos::View<double* [4], Kokkos::LayoutRight> points("points", 11);  // Each has x, y, z and a value.
  const Kokkos::View<double***> by_cell("by_cell", 5, 10, 4);
  const Kokkos::View<double> total("total");
  Kokkos::parallel_for(
      Box<2>(space, {0, 0}, {11, 4}), KOKKOS_LAMBDA(Index p, Index k) { points(p, k) = static_cast<double>(p); });
  const auto column = [&](int k) { return Kokkos::subview(points, Kokkos::ALL, k); };
  const auto axis = [](Index bins) { return miniapp::BinAxis::regular(bins, 0, 10); };
  miniapp::bin(space, {axis(5), axis(10), axis(4)}, {column(0), column(1), column(2)}, column(3),
               {{Statistic::sum, by_cell}});
  miniapp::reduce(space, by_cell, {{Statistic::sum, total}});
  return check("the sum in cell (2, 5, 2)", on_host(by_cell)(2, 5, 2), 5) &&
         check("the sum over all cells", on_host(total)(), 55);
}

// Neighbours across a periodic edge, on a grid whose x is the fastest.
bool periodic_neighbours(const Space& space) {
  const Index n = 100;
  const Kokkos::View<int***, Kokkos::LayoutLeft> u("u", n, n, n);
  const Kokkos::View<int*** [9], Kokkos::LayoutLeft> near("near", n, n, n);
  Kokkos::parallel_for(
      Box<3>(space, {0, 0, 0}, {n, n, n}),
      KOKKOS_LAMBDA(Index x, Index y, Index z) { u(x, y, z) = static_cast<int>(10000 * x + 100 * y + z); });
  miniapp::WindowOptions options;
  options.size = 3;
  options.axes = {1, 2};
  options.boundary = miniapp::Boundary::periodic;
  miniapp::window(space, u, {{Statistic::gather, near}}, options);
  // Inside a kernel of your own, boundary_index() applies the same rule.
  const Index y = miniapp::boundary_index(-1, n, miniapp::Boundary::periodic);
  return check("the neighbour (y - 1, z + 1) of (7, 0, 99)", on_host(near)(7, 0, 99, 2), 79900) &&
         check("the same by boundary_index()", on_host(u)(7, y, 0), 79900);
}

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  int wrong = 0;
  for (const auto example : {covariance_field, rank_7_index, vector_sum, points_on_a_mesh, periodic_neighbours})
    wrong += example(Space()) ? 0 : 1;
  return wrong > 0 ? 1 : 0;
}
