// The type-erased, labelled, strided array that stages pass to each other.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/axis.hpp"
#include "core/dtype.hpp"
#include "core/shape.hpp"

namespace miniapp {

// One allocation of device memory. Planning sets its size, and the pipeline allocates and frees it during the run.
struct Buffer {
  Index size_bytes = 0;
  std::shared_ptr<void> memory;
  bool is_borrowed = false;  // Whether the memory is a caller's, and so does not count towards a plan.
};

// A view of a Buffer, with a dtype, a shape and labels. Copies and slices of an Array share its Buffer.
struct Array {
  DType dtype = DType::float64;
  Shape shape;
  std::vector<Axis> axes;
  Units units;
  std::shared_ptr<Buffer> buffer;
  Index offset = 0;  // The position of the first element in the buffer, in elements.
  Shape strides;     // In elements. A broadcast axis has stride 0, and a reversed axis a negative stride.
  // Set only if the array is distributed over MPI ranks. Rank r then holds the flat positions from rank_offsets[r] up
  // to rank_offsets[r + 1] at the start of its Buffer, and `offset` is a global position. Kernels take only local
  // arrays, in which this pointer is null.
  std::shared_ptr<const Shape> rank_offsets = nullptr;

  // Returns an array in C order over a new Buffer, which is not allocated yet.
  static Array make(DType dtype, const Shape& shape, std::vector<Axis> axes = {}, Units units = {});

  // Returns an array with this one's shape and labels over a new Buffer, which is not allocated yet.
  Array like(DType new_dtype) const { return make(new_dtype, shape, axes, units); }

  // Returns an unlabelled view, in C order, of the first elements of this array, which must be contiguous.
  Array prefix_view(const Shape& new_shape) const;

  std::size_t rank() const { return shape.size(); }
  Index size() const { return element_count(shape); }
  Index size_bytes() const { return size() * miniapp::size_bytes(dtype); }
  bool is_contiguous() const;

  // Returns the address of the first element in device memory.
  void* data() const;
};

// Returns a view of memory that belongs to a caller, in which `first` points at the first element. Its Buffer is the
// range from the lowest to the highest element.
Array borrowed_array(const std::shared_ptr<void>& first, DType dtype, const Shape& shape, const Shape& strides);

// Formats the axes and the dtype, as in "(y: 3, x: 4) float32".
std::string describe(const Array& array);

// Formats a flat C-order position as subscripts, as in "[y=1, x=2]".
std::string describe_position(const Array& array, Index flat);

// Finds an axis of `array` by its name or by its position. A negative position counts from the end.
std::size_t find_axis(const Array& array, std::string_view name_or_position);

}  // namespace miniapp
