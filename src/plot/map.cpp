// Maps of 2-D arrays. The first axis runs up by its coordinates, or without any down, as the rows of an image do.
#include <algorithm>
#include <cmath>

#include "plot/cells.hpp"
#include "plot/figure.hpp"
#include "plot/image.hpp"

namespace miniapp::plot {
namespace {

constexpr Index png_side = 2048;     // At most.
constexpr Index raster_side = 1280;  // Of the image in an SVG, at most.

// A pixel that covers several cells has the mean position of those that are not blank.
Image paint(const Plot& plot, const Scale& scale, const Cells& rows, const Cells& columns, Index width, Index height) {
  Image image{width, height, {}};
  auto bands = rows.spread_over(height);
  if (rows.has_coordinates()) std::reverse(bands.begin(), bands.end());
  const auto strips = columns.spread_over(width);
  for (const auto& [top, bottom] : bands) {
    std::vector<std::pair<double, double>> sums(strips.size());
    for (Index y = top; y < bottom; ++y) {
      for (std::size_t pixel = 0; pixel < strips.size(); ++pixel) {
        for (Index x = strips[pixel].first; x < strips[pixel].second; ++x) {
          const double value = plot.value_at(rows.subscript(y) * columns.count() + columns.subscript(x));
          if (!scale.shows(value)) continue;
          sums[pixel].first += std::clamp(scale.position(value), -1e100, 1e100);
          sums[pixel].second += 1;
        }
      }
    }
    for (const auto& [sum, count] : sums) image.shades.push_back(count == 0 ? Image::blank : Image::shade(sum / count));
  }
  return image;
}

// The same whole number of pixels for a cell on both axes, or of cells for a pixel.
Index scaled(Index cells, Index longest, Index least, Index most) {
  const Index merged = (longest + most - 1) / most;
  return (cells + merged - 1) / merged * std::max<Index>(least / longest, 1);
}

Scale scale_of(const Cells& cells, bool downwards = false) {
  const double first = cells.lower_edge(0);
  const double last = cells.lower_edge(cells.count());
  return {downwards ? last : first, downwards ? first : last, cells.is_log()};
}

// Of the width to the height: the true one for axes of one kind, within what fits a page.
double aspect_of(const Plot& plot, const Cells& rows, const Cells& columns) {
  const auto span = [](const Cells& cells) { return cells.lower_edge(cells.count()) - cells.lower_edge(0); };
  const double ratio = span(columns) / span(rows);
  const auto units = [&](std::size_t a) {
    return plot.array.axes[a].coordinates.value_or(Coordinates{}).units.text.substr(0, 6);
  };
  const bool are_alike = units(0) == units(1) && !rows.is_log() && !columns.is_log();  // degrees_east, degrees_north
  return are_alike && ratio >= 0.4 && ratio <= 4 ? ratio : 1.4;
}

}  // namespace

std::string map_as_png(const Plot& plot) {
  const Cells rows(plot, 0);
  const Cells columns(plot, 1);
  const Index longest = std::max(rows.count(), columns.count());
  return paint(plot, Scale::of_values(plot), rows.as_even(), columns.as_even(),
               scaled(columns.count(), longest, png_side / 2, png_side),
               scaled(rows.count(), longest, png_side / 2, png_side))
      .as_png(plot.colormap);
}

std::string map_as_svg(const Plot& plot) {
  const Cells rows(plot, 0);
  const Cells columns(plot, 1);
  const Scale scale = Scale::of_values(plot);
  const double aspect = aspect_of(plot, rows, columns);
  const double width = std::round(std::min(720.0, 480 * aspect));
  const double height = std::round(width / aspect);
  const Ruler x{columns.label(), scale_of(columns).ticks(std::max(width / 80, 3.0), !columns.has_coordinates())};
  const Ruler y{rows.label(),
                scale_of(rows, !rows.has_coordinates()).ticks(std::max(height / 50, 4.0), !rows.has_coordinates())};
  Figure figure(plot.title, width, height, x, y,
                Ruler{with_units(plot.name, plot.array.units),
                      scale.ticks(std::max(height / 50, 4.0), !is_inexact(plot.array.dtype))});

  // Few cells get several pixels each, for the viewers that smooth an image whatever it asks.
  const auto side = [](const Cells& cells) {
    return cells.is_even() ? scaled(cells.count(), cells.count(), raster_side / 2, raster_side) : raster_side;
  };
  figure.draw_image(figure.area(),
                    paint(plot, scale, rows, columns, side(columns), side(rows)).as_data_url(plot.colormap));
  Image bar{1, Image::blank, {}};
  for (int shade = Image::blank; shade-- > 0;) bar.shades.push_back(static_cast<std::uint8_t>(shade));
  figure.draw_image(figure.bar_area(), bar.as_data_url(plot.colormap));
  return figure.text();
}

}  // namespace miniapp::plot
