#include "plot/image.hpp"

#include <png.h>
#include <resolv.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "plot/plot.hpp"

namespace miniapp::plot {
namespace {

// Evenly spaced colours of each colormap, in the order of colormap_names(). The first four are the maps of Smith,
// van der Walt and Firing, whose lightness rises evenly. The fifth is Moreland's diverging map, and the last is
// Bechtold's cyclic one.
const std::array<std::vector<std::uint32_t>, 7> anchors{{
    {0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C, 0x28AE80, 0x5EC962, 0xADDC30, 0xFDE725},
    {0x000004, 0x1D1147, 0x51127C, 0x832681, 0xB73779, 0xE75263, 0xFC8961, 0xFEC488, 0xFCFDBF},
    {0x000004, 0x210C4A, 0x57106E, 0x8A226A, 0xBC3754, 0xE45A31, 0xF98E09, 0xF9CB35, 0xFCFFA4},
    {0x0D0887, 0x4C02A1, 0x7E03A8, 0xAA2395, 0xCC4778, 0xE66C5C, 0xF89540, 0xFDC527, 0xF0F921},
    {0x3B4CC0, 0x6282EA, 0x8DB0FE, 0xB8D0F9, 0xDDDDDD, 0xF5C4AD, 0xF49A7B, 0xDE604D, 0xB40426},
    {0x000000, 0x202020, 0x404040, 0x606060, 0x808080, 0xA0A0A0, 0xC0C0C0, 0xE0E0E0, 0xFFFFFF},
    {0xE2D9E2, 0xC4CED4, 0x95B5C7, 0x7297C1, 0x6276BA, 0x5E51AD, 0x592A8F, 0x45135C, 0x2F1436, 0x4A1342, 0x741E4F,
     0x983550, 0xB25652, 0xC27C63, 0xCCA389, 0xD8C7BE, 0xE2D9E2},
}};

// Returns red, green, blue and opacity for each palette index, interpolated linearly between the colormap's anchors.
std::array<std::array<std::uint8_t, 4>, 256> palette_of(const std::string& colormap) {
  const auto& colours = anchors.at(
      to_size(std::find(colormap_names().begin(), colormap_names().end(), colormap) - colormap_names().begin()));
  std::array<std::array<std::uint8_t, 4>, 256> palette{};
  for (std::size_t shade = 0; shade < Image::blank; ++shade) {
    const double place = static_cast<double>(shade * (colours.size() - 1)) / (Image::blank - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(place), colours.size() - 2);
    for (std::size_t c = 0; c < 3; ++c) {
      const auto channel = [&](std::size_t anchor) {
        return static_cast<double>(colours[anchor] >> (16 - 8 * c) & 255U);
      };
      palette[shade][c] = static_cast<std::uint8_t>(
          std::lround(channel(below) + (place - static_cast<double>(below)) * (channel(below + 1) - channel(below))));
    }
    palette[shade][3] = 255;
  }
  return palette;
}

std::vector<std::uint8_t> as_rgba(const std::vector<std::uint8_t>& shades) {
  std::vector<std::uint8_t> rgba(shades.size() / 3 * 4);
  for (std::size_t pixel = 0; pixel < shades.size() / 3; ++pixel) {
    if (shades[3 * pixel] == Image::blank) continue;
    for (std::size_t c = 0; c < 3; ++c)
      rgba[4 * pixel + c] = static_cast<std::uint8_t>(std::lround(shades[3 * pixel + c] * 255.0 / (Image::blank - 1)));
    rgba[4 * pixel + 3] = 255;
  }
  return rgba;
}

}  // namespace

const std::vector<std::string>& colormap_names() {
  static const std::vector<std::string> names{"viridis", "magma", "inferno", "plasma", "coolwarm", "gray", "twilight"};
  return names;
}

std::uint8_t Image::shade(double position) {
  return static_cast<std::uint8_t>(std::lround(std::clamp(position, 0.0, 1.0) * (blank - 1)));
}

std::string Image::as_png() const {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(height);
  const bool is_rgb = colormap.empty();
  image.format = is_rgb ? PNG_FORMAT_RGBA : PNG_FORMAT_RGBA_COLORMAP;
  image.colormap_entries = 256;
  png_alloc_size_t size = 2 * shades.size() + 2 * to_size(height) + 4096;
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, is_rgb ? as_rgba(shades).data() : shades.data(), 0,
                                is_rgb ? nullptr : palette_of(colormap).data()) == 0) {
    throw data_error("libpng reports {}", static_cast<const char*>(image.message));
  }
  bytes.resize(size);
  return bytes;
}

std::string Image::as_data_url() const {
  const std::string png = as_png();
  std::string text(4 * ((png.size() + 2) / 3) + 1, '\0');
  b64_ntop(reinterpret_cast<const unsigned char*>(png.data()), png.size(), text.data(), text.size());
  text.pop_back();
  return "data:image/png;base64," + text;
}

}  // namespace miniapp::plot
