#include "parallel/algorithms/columns.hpp"

#include "core/slice.hpp"
#include "parallel/decomposition/import.hpp"

namespace miniapp::parallel {

void gather_columns(const Executor& exec, const Array& rows, const Shape& row_offsets, const Array& columns,
                    const Shape& column_offsets) {
  const auto memory_of = [](const Array& array) {
    return Buffer{array.size_bytes(), {array.buffer->memory, array.data()}};
  };
  Array matrix = Array::make(rows.dtype, {row_offsets.back(), column_offsets.back()});
  Shape starts = row_offsets;
  for (Index& start : starts) start *= column_offsets.back();
  matrix.rank_offsets = std::make_shared<const Shape>(starts);
  *matrix.buffer = memory_of(rows);
  const Import import(
      rows.dtype,
      [&](Index r) {
        return std::vector{slice_axis(matrix, 1, column_offsets[to_size(r)], column_offsets[to_size(r + 1)])};
      },
      Import::Placement::packed);
  *import.receive_buffer().buffer = memory_of(columns);
  import.run(exec, kernels::tuned);
}

}  // namespace miniapp::parallel
