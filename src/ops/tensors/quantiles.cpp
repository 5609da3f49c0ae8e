#include "ops/tensors/quantiles.hpp"

#include <algorithm>

#include "core/slice.hpp"

namespace miniapp::ops {

QuantilesOp::QuantilesOp(const QuantileRequest& request, const std::vector<std::size_t>& reduced_axes)
    : request_(request) {
  const Shape& whole = request.values.shape;
  std::vector<std::size_t> order;
  for (std::size_t a = 0; a < whole.size(); ++a) {
    if (std::count(reduced_axes.begin(), reduced_axes.end(), a) > 0) continue;
    order.push_back(a);
    kept_.push_back(whole[a]);
  }
  order.insert(order.end(), reduced_axes.begin(), reduced_axes.end());
  for (const std::optional<Array>& array : {std::optional(request.values), request.weight, request.where}) {
    if (array) inputs_.push_back(permuted(broadcast_to(*array, whole), order));
  }
}

Array QuantilesOp::result() const {
  Shape shape = kept_;
  if (request_.groups) shape.push_back(request_.group_count);
  shape.push_back(length(request_.q));
  return Array::make(inexact(request_.values.dtype), shape);
}

kernels::Quantiles QuantilesOp::job(const std::vector<Array>& arrays, const Array& out) const {
  auto array = arrays.begin();
  const auto next_if = [&](bool is_given) { return is_given ? std::optional(*array++) : std::nullopt; };
  return {*array++,
          next_if(request_.weight.has_value()),
          next_if(request_.where.has_value()),
          element_count({inputs_[0].shape.begin() + length(kept_), inputs_[0].shape.end()}),
          next_if(request_.groups.has_value()),
          request_.group_count,
          request_.skip_nan,
          request_.q,
          out};
}

}  // namespace miniapp::ops
