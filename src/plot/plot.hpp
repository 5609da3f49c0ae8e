// Pictures of arrays: a line or a map as SVG, or the bare map as PNG. Each function returns the bytes of a file.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/error.hpp"

namespace miniapp::plot {

struct Plot {
  Array array;                            // Real and not empty; for its shape, dtype and labels.
  std::function<double(Index)> value_at;  // Of a flat C-order position. Asked a row at a time.
  std::string name;
  std::string title;
  bool is_log = false;
  std::optional<std::array<double, 2>> range;
  std::string colormap;
  Warn warn;
};

const std::vector<std::string>& colormap_names();

std::string line_as_svg(const Plot& plot);
std::string map_as_svg(const Plot& plot);
std::string map_as_png(const Plot& plot);

}  // namespace miniapp::plot
