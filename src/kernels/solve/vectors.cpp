#include "kernels/solve/vectors.hpp"

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_dot.hpp>
#include <KokkosBlas1_sum.hpp>

namespace miniapp::kernels::solver {
namespace {

// Kokkos Kernels hands a vector to the host's BLAS, which runs these on one thread. It keeps a matrix of one column.
template <class T>
View<T**, Kokkos::LayoutLeft> column(const Array& array) {
  return View<T**, Kokkos::LayoutLeft>(static_cast<T*>(array.data()), to_size(array.size()), 1);
}

}  // namespace

double dot(const Operator& a, const Array& x, const Array& y) {
  double result = 0;
  const Kokkos::View<double*, Kokkos::LayoutLeft, Kokkos::HostSpace, Kokkos::MemoryUnmanaged> results(&result, 1);
  if (x.size() > 0) KokkosBlas::dot(results, column<const double>(x), column<const double>(y));
  device::fence();
  return a.team().sum(result);
}

double norm(const Operator& a, const Array& x) { return std::sqrt(dot(a, x, x)); }

void axpby(double a, const Array& x, double b, const Array& y) {
  if (y.size() > 0) KokkosBlas::axpby(a, column<const double>(x), b, column<double>(y));
}

void remove_mean(const Operator& a, const Array& x) {
  const auto values = device::view<double*>(x, x.size());
  const double mean = a.team().sum(KokkosBlas::sum(values)) / static_cast<double>(a.finest().grid.whole_size());
  for_each_row(
      "miniapp::solve::remove_mean", x.size(), KOKKOS_LAMBDA(Index i) { values(i) -= mean; });
}

}  // namespace miniapp::kernels::solver
