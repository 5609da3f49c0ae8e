// fft() and solve().
#include "library/call.hpp"
#include "library/storage_order.hpp"
#include "ops/spectral/fft.hpp"
#include "ops/spectral/solve.hpp"
#include "ops/support/contiguous.hpp"

namespace miniapp {

using detail::Call;
using detail::StorageOrder;

void fft(const Workspace& space, const detail::In<detail::of_fft>& in,
         const detail::Out<detail::of_fft, detail::complex>& out, const FftOptions& options) {
  Call::run(space, "fft", [&](Call& call) {
    const Array values = call.input(in);
    const Array like =
        ops::FftOp(values, {detail::axes_option(options.axes), options.inverse, {}}, call.deferred).result();
    const Array target = Call::output("out", out, like);
    if (target.size() == 0) return;
    const StorageOrder order(target, target.rank());
    const ops::FftOp op(order.apply(values), {order.positions(options.axes), options.inverse, {}}, call.deferred);
    ops::FftOp::run(call.exec, op.job(call.writable(order.apply(target), like.dtype)), kernels::tuned);
  });
}

SolveReport solve(const Workspace& space, const detail::In<detail::of_solve, detail::real>& in,
                  const detail::Out<detail::of_solve, detail::real | detail::inexact>& out,
                  const SolveOptions& options) {
  SolveReport report;
  Call::run(space, "solve", [&](Call& call) {
    const Executor& exec = call.exec;
    const Array values = call.input(in);
    ops::require_given("equation", options.equation.has_value());
    ops::SolveOptions settings{options.equation.value_or(Equation::poisson), options.boundary, options.spacing,
                               options.tolerance, options.max_iterations};
    const ops::SolveOp checked(values, settings, call.deferred);
    const Array target = Call::output("out", out, checked.result());

    const StorageOrder order(target, target.rank());
    if (settings.boundary.is_list) settings.boundary.values = order.apply(settings.boundary.values);
    if (settings.spacing.is_list) settings.spacing.values = order.apply(settings.spacing.values);
    const ops::SolveOp op(order.apply(values), settings, call.deferred);
    call.deferred.run(exec);
    const auto for_solver = [&](const Array& array) { return permuted(order.apply(array), op.axis_order()); };
    const auto in_float64 = [&](const Array& array) {
      return ops::as_contiguous(exec, array, DType::float64, kernels::tuned);
    };
    const Array grid = in_float64(for_solver(values));
    if (op.first_invalid_value(exec, grid))
      throw checked.bad_value_error(checked.first_invalid_value(exec, in_float64(values)).value_or(0));
    const kernels::Convergence reached =
        ops::SolveOp::run(exec, op.job(grid, call.writable(for_solver(target), DType::float64)), kernels::tuned);
    report = {reached.iterations, reached.residual};
  });
  return report;
}

}  // namespace miniapp
