#include "io/write/raster_layout.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace miniapp::io {

RasterLayout::RasterLayout(const std::vector<Output>& outputs) : dtype(outputs[0].array.dtype) {
  const Array& first = outputs[0].array;
  for (const auto& [name, array] : outputs) {
    const bool fits =
        outputs.size() == 1 ? array.rank() == 2 || array.rank() == 3 : array.rank() == 2 && array.shape == first.shape;
    if (!fits || array.size() == 0) {
      throw deck_error(
          "{} has the shape {}; a GeoTIFF takes one array of 2 or 3 axes, or several of one shape with 2 axes",
          quote(name), describe(array.shape));
    }
    const std::vector<Axis>& axes = array.axes;
    is_interleaved = array.rank() == 3 && direction_of(axes[2]) == Direction::none &&
                     (axes[2].component || direction_of(axes[0]) != Direction::none);
    const std::size_t of_rows = array.rank() == 3 && !is_interleaved ? 1 : 0;
    for (std::size_t a = 0; a < axes.size(); ++a) {
      const Direction wanted = a == of_rows ? Direction::y : a == of_rows + 1 ? Direction::x : Direction::none;
      if (direction_of(axes[a]) == Direction::none || direction_of(axes[a]) == wanted) continue;
      throw deck_error("{} is {}, but a GeoTIFF has y directly before x; reorder its axes with permute", quote(name),
                       describe(array));
    }
    rows = array.shape[of_rows];
    columns = array.shape[of_rows + 1];
    bands += array.size() / rows / columns;
    dtype = promote(dtype, array.dtype);
    if (!y.coordinates) y = axes[of_rows];
    if (!x.coordinates) x = axes[of_rows + 1];
  }
  if (bands > UINT16_MAX || std::max(rows, columns) > INT32_MAX)
    throw deck_error("a GeoTIFF holds at most {} bands, and {} rows or columns; write a .nc file", UINT16_MAX,
                     INT32_MAX);
}

}  // namespace miniapp::io
