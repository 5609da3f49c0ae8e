#include "kernels/solve/blas.hpp"

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_dot.hpp>
#include <KokkosBlas1_sum.hpp>

#include "device/kokkos_kernels.hpp"

namespace miniapp::kernels::solver {
namespace {

// Views a vector as a matrix of one column. Kokkos Kernels would pass a vector to the host's BLAS, which runs these
// routines on one thread, whereas it handles a matrix with its own parallel kernels.
template <class T>
View<T**, Kokkos::LayoutLeft> column(const Array& array) {
  return View<T**, Kokkos::LayoutLeft>(static_cast<T*>(array.data()), to_size(array.size()), 1);
}

}  // namespace

double dot(const Executor& exec, const FineOperator& a, const Array& x, const Array& y) {
  double result = 0;
  if (device::is_gpu) {  // There, the kernel of Kokkos Kernels takes more than twice as long.
    const auto left = device::view<const double*>(x, x.size());
    const auto right = device::view<const double*>(y, y.size());
    device::reduce(
        exec, "miniapp::solve::dot", x.size(), KOKKOS_LAMBDA(Index i, double& sum) { sum += left(i) * right(i); },
        Kokkos::Sum<double>(result));
    return a.comm().allreduce_sum(result);
  }
  const Kokkos::View<double*, Kokkos::LayoutLeft, Kokkos::HostSpace, Kokkos::MemoryUnmanaged> results(&result, 1);
  device::call_kokkos_kernels(exec, [&](const auto&... instance) {
    if (x.size() > 0) KokkosBlas::dot(instance..., results, column<const double>(x), column<const double>(y));
  });
  exec.fence();
  return a.comm().allreduce_sum(result);
}

double norm(const Executor& exec, const FineOperator& a, const Array& x) { return std::sqrt(dot(exec, a, x, x)); }

void axpby(const Executor& exec, double a, const Array& x, double b, const Array& y) {
  device::call_kokkos_kernels(exec, [&](const auto&... instance) {
    if (y.size() > 0) KokkosBlas::axpby(instance..., a, column<const double>(x), b, column<double>(y));
  });
}

void scale(const Executor& exec, const Array& x, double first, double second, const Array& y) {
  using Rows = device::StripedElements<device::is_gpu ? 4 : 1>;
  const Index n = y.size();
  const auto from = device::view<const double*>(x, n);
  const auto to = device::view<double*>(y, n);
  for_each_row(
      exec, "miniapp::solve::scale", device::is_gpu ? Rows::threads_for(n) : n, KOKKOS_LAMBDA(Index thread) {
        const Rows rows(thread);
        double values[Rows::count];
        MINIAPP_UNROLL
        for (int r = 0; r < Rows::count; ++r) values[r] = from(device::is_gpu ? lesser(rows[r], n - 1) : rows[r]);
        MINIAPP_UNROLL
        for (int r = 0; r < Rows::count; ++r) {
          if (!device::is_gpu || rows[r] < n) to(rows[r]) = values[r] * first * second;
        }
      });
}

void remove_mean(const Executor& exec, const FineOperator& a, const Array& x) {
  const auto values = device::view<double*>(x, x.size());
  double sum = 0;
  device::call_kokkos_kernels(exec, [&](const auto&... instance) { sum = KokkosBlas::sum(instance..., values); });
  const double mean = a.comm().allreduce_sum(sum) / static_cast<double>(a.finest().grid.global_size());
  for_each_row(
      exec, "miniapp::solve::remove_mean", x.size(), KOKKOS_LAMBDA(Index i) { values(i) -= mean; });
}

}  // namespace miniapp::kernels::solver
