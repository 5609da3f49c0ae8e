// Flat indices to subscripts (unravel) and back (ravel), exact in int64.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/subscripts/subscripts.hpp"
#include "ops/support/inputs.hpp"
#include "ops/support/operation.hpp"
#include "ops/support/order.hpp"

namespace miniapp::ops {

// The options of both operations, which describe the array that is indexed.
struct RavelOptions {
  Shape shape;
  Order order = Order::c;
  Index base = 0;        // The first flat index.
  PerAxis<Index> lower;  // The first subscript. It equals `base` by default.
};

// Refuses the option at `path` unless its `entries` are one for each axis of `shape`.
void require_one_per_axis(const std::string& path, std::size_t entries, const Shape& shape);

class UnravelOp {
 public:
  UnravelOp(const NamedArray& in, const RavelOptions& options);

  // Returns the array for the subscripts of one axis.
  Array result() const { return Array::make(DType::int64, in_.array.shape, in_.array.axes); }

  // `flat` is the input or a patch of it. Returns its first index that is out of range, if there is one.
  std::optional<kernels::IndexOutOfRange> run(const Executor& exec, const Array& flat,
                                              const std::vector<Array>& subscripts, Variant variant) const;

  // Describes such an index, whose position counts over the whole input.
  OptionError range_error(const kernels::IndexOutOfRange& index) const;

 private:
  kernels::IndexSpace space_;
  NamedArray in_;
};

class RavelOp {
 public:
  // `in` has the subscripts of each axis. They broadcast to the shape of the result.
  RavelOp(const std::vector<NamedArray>& in, const RavelOptions& options, DeferredActions& deferred);

  Array result() const { return Array::make(DType::int64, frame_.shape, frame_.axes); }

  // `subscripts` are the inputs, broadcast to the shape of `flat`. Returns the first that is out of range, if any is.
  std::optional<kernels::IndexOutOfRange> run(const Executor& exec, const std::vector<Array>& subscripts,
                                              const Array& flat, Variant variant) const;

  // Describes such a subscript, whose position counts over the whole result.
  OptionError range_error(const kernels::IndexOutOfRange& index) const;

 private:
  kernels::IndexSpace space_;
  std::vector<std::string> names_;
  BroadcastFrame frame_;
};

}  // namespace miniapp::ops
