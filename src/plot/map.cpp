// Draws 2-D arrays as a map. The first axis runs upwards if it has coordinates, and otherwise downwards, as the rows of
// an image do.
#include <algorithm>
#include <cmath>

#include "plot/cells.hpp"
#include "plot/figure.hpp"
#include "plot/image.hpp"
#include "plot/value_range.hpp"

namespace miniapp::plot {
namespace {

constexpr Index max_png_side = 2048;     // The longest side of a PNG file, in pixels.
constexpr Index max_raster_side = 1280;  // The longest side of the image embedded in an SVG file.

// The axes of a map, and the scale of each of its layers.
struct Map {
  explicit Map(const Plot& given)
      : plot(given),
        rows(plot.layers[0].array, 0, {}, plot.warn),
        columns(plot.layers[0].array, 1, plot.is_x_log, plot.warn) {
    for (const Layer& layer : plot.layers) scales.push_back(scale_of_values(plot, {layer}));
  }

  bool runs_upwards() const { return rows.has_coordinates() != plot.flips_y; }

  // A pixel that covers several cells gets the mean of their positions on each scale, leaving out the cells that are
  // blank in any layer.
  Image rasterise(const AxisCells& y_cells, const AxisCells& x_cells, Index width, Index height) const {
    Image image{width, height, {}, scales.size() == 1 ? plot.colormap : ""};
    auto bands = y_cells.cells_per_pixel(height);
    auto strips = x_cells.cells_per_pixel(width);
    if (runs_upwards()) std::reverse(bands.begin(), bands.end());
    if (plot.flips_x) std::reverse(strips.begin(), strips.end());
    for (const auto& [top, bottom] : bands) {
      std::vector<Sums> pixels(strips.size());
      for (Index y = top; y < bottom; ++y) {
        const Index row = y_cells.subscript(y) * plot.layers[0].array.shape[1];
        for (std::size_t p = 0; p < strips.size(); ++p) {
          for (Index x = strips[p].first; x < strips[p].second; ++x) add_cell(row + x_cells.subscript(x), pixels[p]);
        }
      }
      for (const Sums& sums : pixels) {
        for (std::size_t i = 0; i < scales.size(); ++i)
          image.shades.push_back(sums.count == 0 ? Image::blank : Image::shade(sums.positions[i] / sums.count));
      }
    }
    return image;
  }

  const Plot& plot;
  AxisCells rows;
  AxisCells columns;
  std::vector<Scale> scales;

 private:
  struct Sums {
    std::array<double, 3> positions = {};
    double count = 0;
  };

  void add_cell(Index position, Sums& sums) const {
    Sums added = sums;
    for (std::size_t i = 0; i < scales.size(); ++i) {
      const double value = plot.layers[i].value_at(position);
      if (!scales[i].shows(value)) return;
      added.positions[i] += std::clamp(scales[i].position(value), -1e100, 1e100);
    }
    sums = {added.positions, sums.count + 1};
  }
};

// Returns the number of pixels for an axis of `cells` cells, where the longer axis has `longest`. Both axes get the
// same whole number of pixels per cell, or of cells per pixel.
Index pixel_count(Index cells, Index longest, Index min_pixels, Index max_pixels) {
  const Index merged = (longest + max_pixels - 1) / max_pixels;
  return (cells + merged - 1) / merged * std::max<Index>(min_pixels / longest, 1);
}

Scale scale_of(const AxisCells& cells, bool is_reversed) {
  const double first = cells.lower_edge(0);
  const double last = cells.lower_edge(cells.count());
  return {is_reversed ? last : first, is_reversed ? first : last, cells.is_log()};
}

// Returns the ratio of width to height. It is the true ratio if both axes are linear, their units are alike and the
// ratio fits a page. Otherwise it is 1.4.
double aspect_of(const AxisCells& rows, const AxisCells& columns) {
  const auto span = [](const AxisCells& cells) { return cells.lower_edge(cells.count()) - cells.lower_edge(0); };
  const double ratio = span(columns) / span(rows);
  // Only six letters are compared, so that degrees_east and degrees_north count as alike.
  const bool are_alike =
      rows.units().text.substr(0, 6) == columns.units().text.substr(0, 6) && !rows.is_log() && !columns.is_log();
  return are_alike && ratio >= 0.4 && ratio <= 4 ? ratio : 1.4;
}

}  // namespace

std::string map_as_png(const Plot& plot) {
  const Map map(plot);
  const Index longest = std::max(map.rows.count(), map.columns.count());
  const AxisCells columns = plot.is_x_log.value_or(false) ? map.columns : map.columns.as_even();
  return map
      .rasterise(map.rows.as_even(), columns, pixel_count(columns.count(), longest, max_png_side / 2, max_png_side),
                 pixel_count(map.rows.count(), longest, max_png_side / 2, max_png_side))
      .as_png();
}

std::string map_as_svg(const Plot& plot) {
  const Map map(plot);
  const AxisCells& rows = map.rows;
  const AxisCells& columns = map.columns;
  const double aspect = aspect_of(rows, columns);
  const double width = std::round(std::min(720.0, 480 * aspect));
  const double height = std::round(width / aspect);
  const PlotAxis x(columns.name(), columns.units(), scale_of(columns, plot.flips_x), std::max(width / 80, 3.0),
                   !columns.has_coordinates(), true);
  const PlotAxis y(rows.name(), rows.units(), scale_of(rows, !map.runs_upwards()), std::max(height / 50, 4.0),
                   !rows.has_coordinates());
  const Layer& first = plot.layers[0];
  std::optional<PlotAxis> bar;
  std::vector<LegendEntry> legend;
  if (plot.layers.size() == 1) {
    bar.emplace(first.name, first.array.units, map.scales[0], std::max(height / 50, 4.0),
                !is_inexact(first.array.dtype));
  } else {
    constexpr std::array colours{"#f00", "#0c0", "#00f"};
    for (std::size_t i = 0; i < colours.size(); ++i)
      legend.push_back(
          {fmt::format("{}: {:.4g} to {:.4g}", plot.layers[i].name, map.scales[i].value(0), map.scales[i].value(1)),
           colours[i]});
  }
  Figure figure(plot.title, width, height, x, y, bar, legend);

  // If there are few cells, each gets several pixels, since some viewers smooth an image even when told not to.
  const auto side = [](const AxisCells& cells) {
    return cells.is_even() ? pixel_count(cells.count(), cells.count(), max_raster_side / 2, max_raster_side)
                           : max_raster_side;
  };
  figure.draw_image(figure.area(), map.rasterise(rows, columns, side(columns), side(rows)).as_data_url());
  if (bar) {
    Image shades{1, Image::blank, {}, plot.colormap};
    for (int shade = Image::blank; shade-- > 0;) shades.shades.push_back(static_cast<std::uint8_t>(shade));
    figure.draw_image(figure.bar_area(), shades.as_data_url());
  }
  return figure.text();
}

}  // namespace miniapp::plot
