#include "ops/tensors/scan.hpp"

#include <algorithm>

#include "core/slice.hpp"
#include "ops/support/statistics.hpp"

namespace miniapp::ops {
namespace {

constexpr Index scan_block = 8192;
constexpr Index max_unblocked_cells = 4 * scan_block;

Array scanned(kernels::Scan job, DType dtype, const ScanOp::Step& step, bool is_of_totals) {
  const Index extent = job.in.shape[job.axis];
  job.block = extent > max_unblocked_cells ? scan_block : std::max<Index>(extent, 1);
  if (job.block < extent) {
    kernels::Scan of_totals = job;
    of_totals.in = ScanOp::block_totals(job, step);
    of_totals.skip_nan = job.skip_nan && job.statistic != kernels::Statistic::sum;
    job.carries = scanned(of_totals, of_totals.in.dtype, step, true);
  }
  return step(job, Array::make(dtype, job.in.shape), is_of_totals);
}

}  // namespace

Choices<kernels::Statistic> scan_result_choices() {
  return {{"sum", kernels::Statistic::sum}, {"min", kernels::Statistic::min}, {"max", kernels::Statistic::max}};
}

ScanOp::ScanOp(const Array& in, const ScanOptions& options)
    : in_(in), options_(options), axis_(blame("axis", [&] { return find_axis(in, options.axis); })) {}

Array ScanOp::result(std::size_t index) const {
  const kernels::Statistic statistic = options_.out[index];
  const Array like = statistic_result(statistic, in_, in_.shape, in_.axes);
  return statistic == kernels::Statistic::sum && !is_inexact(in_.dtype) ? like.like(DType::int64) : like;
}

Array ScanOp::in_direction(const Array& array) const { return options_.reverse ? reversed_axis(array, axis_) : array; }

Array ScanOp::compose(std::size_t index, const Step& step) const {
  kernels::Scan job;
  job.in = in_direction(unlabelled(in_));
  job.axis = axis_;
  job.statistic = options_.out[index];
  job.skip_nan = options_.skip_nan;
  return scanned(job, result(index).dtype, step, false);
}

Array ScanOp::block_totals(kernels::Scan job, const Step& step) {
  job.totals_only = true;
  Shape shape = job.in.shape;
  shape[job.axis] = (shape[job.axis] + job.block - 1) / job.block;
  return step(job, Array::make(kernels::accumulator_dtype(job.in.dtype), shape), false);
}

void ScanOp::run(const Executor& exec, const kernels::Scan& job, Variant variant) {
  if (kernels::scan(exec, job, variant))
    throw data_error("a running sum overflows int64; cast the input first, as in float64(u)");
}

}  // namespace miniapp::ops
