// Pictures of 255 colours and blank, as PNG.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/shape.hpp"

namespace miniapp::plot {

struct Image {
  static constexpr std::uint8_t blank = 255;

  // The colour of a position on a scale; beyond its ends, theirs.
  static std::uint8_t shade(double position);

  Index width;
  Index height;
  std::vector<std::uint8_t> shades;  // Rows from the top.

  std::string as_png(const std::string& colormap) const;
  std::string as_data_url(const std::string& colormap) const;
};

}  // namespace miniapp::plot
