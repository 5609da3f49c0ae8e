// Says which axes of some outputs are the bands, the rows and the columns of a GeoTIFF.
#pragma once

#include "io/write/writer.hpp"

namespace miniapp::io {

struct RasterLayout {
  // Throws unless there is one array of y by x, band by y by x or y by x by component, or there are several of y by x.
  explicit RasterLayout(const std::vector<Output>& outputs);

  Index bands = 0;
  Index rows = 0;
  Index columns = 0;
  bool is_interleaved = false;  // Whether the bands are the last axis.
  DType dtype;                  // All bands have one dtype, which holds the values of every output.
  Axis y;
  Axis x;
};

}  // namespace miniapp::io
