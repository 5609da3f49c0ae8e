// Draws arrays as lines or as a map in SVG, or as a map without axes in PNG. Each function returns the bytes of a file.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/error.hpp"

namespace miniapp::plot {

// A line, the values of a map, or one band of a colour picture.
struct Layer {
  Array array;  // The array is real and not empty. Only its shape, dtype and labels are used.
  std::string name;
  // Returns the value at a flat C-order position. The calls go through the array a row at a time.
  std::function<double(Index)> value_at = {};
};

// One end of the range of the values.
struct RangeEnd {
  double number;
  bool is_percentile = false;
};

struct Plot {
  // There is one for each line. A map has one, which a colormap colours, or three for red, green and blue.
  std::vector<Layer> layers;
  std::string title;
  bool is_log = false;
  std::optional<bool> is_x_log;  // If this is absent, the coordinates decide.
  std::optional<std::array<RangeEnd, 2>> range;
  std::string colormap;
  bool flips_x = false;
  bool flips_y = false;
  WarningHandler warn;
};

inline constexpr std::size_t max_lines = 32;

const std::vector<std::string>& colormap_names();

std::string lines_as_svg(const Plot& plot);
std::string map_as_svg(const Plot& plot);
std::string map_as_png(const Plot& plot);

}  // namespace miniapp::plot
