// Quantiles as a step of `reduce`, `group` and `window`.
#pragma once

#include <optional>
#include <vector>

#include "kernels/order/quantiles.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::ops {

struct QuantileRequest {
  Array values;
  std::optional<Array> weight;  // These two broadcast to the shape of the values.
  std::optional<Array> where;
  bool skip_nan;
  std::vector<double> q;
  // With these, the one reduced axis is divided into groups.
  std::optional<Array> groups = {};
  Index group_count = 1;
};

class QuantilesOp {
 public:
  QuantilesOp(const QuantileRequest& request, const std::vector<std::size_t>& reduced_axes);

  const Shape& kept_shape() const { return kept_; }

  // Views of the values, and of `weight` and `where` if they are given, with the kept axes first.
  const std::vector<Array>& inputs() const { return inputs_; }
  const std::optional<Array>& groups() const { return request_.groups; }

  // The result has the kept axes, then that of any groups, and last that of q.
  Array result() const;

  // `arrays` are inputs() or a patch of their kept axes, followed by any groups.
  kernels::Quantiles job(const std::vector<Array>& arrays, const Array& out) const;

 private:
  QuantileRequest request_;
  Shape kept_;
  std::vector<Array> inputs_;
};

}  // namespace miniapp::ops
