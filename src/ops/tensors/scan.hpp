// Running sums, minima and maxima along one axis.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/choices.hpp"
#include "kernels/scan/scan.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::ops {

Choices<kernels::Statistic> scan_result_choices();

struct ScanOptions {
  std::string axis = "0";
  bool reverse = false;
  bool skip_nan = false;
  std::vector<kernels::Statistic> out;
};

class ScanOp {
 public:
  ScanOp(const Array& in, const ScanOptions& options);

  // Returns the array for out[index].
  Array result(std::size_t index) const;

  // Returns the view of the input or of a result that the kernel runs along forwards.
  Array in_direction(const Array& array) const;

  // A step provides an array like `like`, and has the job fill it. It is told if the job scans the totals of blocks.
  using Step = std::function<Array(const kernels::Scan& job, const Array& like, bool is_of_totals)>;

  // Takes the steps for out[index], and returns what the last of them gave, which is that result in_direction(). A
  // long axis has earlier steps, which find the totals of its blocks and scan those.
  Array compose(std::size_t index, const Step& step) const;

  // Takes the step that gives the total of each block of job.in. The job needs no other array.
  static Array block_totals(kernels::Scan job, const Step& step);

  // Throws if a sum of integers overflows.
  static void run(const Executor& exec, const kernels::Scan& job, Variant variant);

 private:
  Array in_;
  ScanOptions options_;
  std::size_t axis_;
};

}  // namespace miniapp::ops
