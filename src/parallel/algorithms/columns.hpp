// Turns a matrix that is divided among the ranks by rows into one that is divided by columns.
#pragma once

#include "core/array.hpp"
#include "device/executor.hpp"

namespace miniapp::parallel {

// Rank r has the rows from row_offsets[r] up to row_offsets[r + 1] in `rows`, and gets all the rows of the columns from
// column_offsets[r] up to column_offsets[r + 1] in `columns`. Both are contiguous local arrays. The workspace is that
// of rearrange() and one copy of `rows`.
void gather_columns(const Executor& exec, const Array& rows, const Shape& row_offsets, const Array& columns,
                    const Shape& column_offsets);

}  // namespace miniapp::parallel
