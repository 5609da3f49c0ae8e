// Images with 255 shades and one transparent value, encoded as PNG.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/shape.hpp"

namespace miniapp::plot {

struct Image {
  static constexpr std::uint8_t blank = 255;

  // Returns the shade of a position between 0 and 1. Positions outside that range get the colour of its end.
  static std::uint8_t shade(double position);

  Index width;
  Index height;
  // The pixels, row by row from the top. Each has one shade of the colormap, or without one a shade of red, green and
  // blue.
  std::vector<std::uint8_t> shades;
  std::string colormap;

  std::string as_png() const;
  std::string as_data_url() const;
};

}  // namespace miniapp::plot
