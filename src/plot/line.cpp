// Draws 1-D arrays against their coordinates, on one pair of scales.
#include <algorithm>
#include <cmath>

#include "plot/cells.hpp"
#include "plot/figure.hpp"
#include "plot/value_range.hpp"

namespace miniapp::plot {
namespace {

constexpr double line_plot_width = 720;
constexpr double line_plot_height = 420;
constexpr double line_plot_columns = 2 * line_plot_width;

// Builds the SVG path of a line, decimated to columns half a pixel wide. Of the points in one column it keeps the
// first, the lowest, the highest and the last, which look the same as all of them would (M4 decimation). A blank value
// breaks the line, unless the points on both sides of it share a column.
class DecimatedPath {
 public:
  void add(double x, double y) {
    if (is_open_ &&
        std::floor(x * line_plot_columns / line_plot_width) != std::floor(x_ * line_plot_columns / line_plot_width))
      flush();
    if (!is_open_) {
      x_ = x;
      ys_ = {y, y, y, y};
      starts_piece_ = after_blank_;
    }
    ys_ = {ys_[0], std::min(ys_[1], y), std::max(ys_[2], y), y};
    is_open_ = true;
    after_blank_ = false;
  }

  void add_blank() { after_blank_ = true; }

  std::string finish() {
    if (is_open_) flush();
    return data_;
  }

 private:
  // Writes the current column. Each piece of the line starts with a segment of length 0, whose round cap makes an
  // isolated point visible.
  void flush() {
    data_ += fmt::format("{}{} {}{}", starts_piece_ ? 'M' : 'L', pixels(x_), pixels(ys_[0]), starts_piece_ ? "h0" : "");
    for (std::size_t i = 1; i < ys_.size(); ++i) {
      if (ys_[i] != ys_[i - 1]) data_.append("V").append(pixels(ys_[i]));
    }
    is_open_ = false;
  }

  std::string data_;
  double x_ = 0;
  std::array<double, 4> ys_{};
  bool is_open_ = false;
  bool starts_piece_ = true;
  bool after_blank_ = true;
};

// The colours after the first are from the palette of Okabe and Ito, which colour-blind readers can tell apart.
LegendEntry style_of_line(std::size_t line, const std::string& text) {
  constexpr std::array colours{"#2c728e", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"};
  constexpr std::array dashes{"none", "10 6", "2 5", "10 5 2 5"};
  static_assert(colours.size() * dashes.size() == max_lines);
  return {text, colours[line % colours.size()], dashes[line / colours.size()]};
}

std::string path_of(const Layer& line, const AxisCells& cells, const Scale& x_scale, const Scale& y_scale) {
  DecimatedPath path;
  for (Index k = 0; k < cells.count(); ++k) {
    const double value = line.value_at(cells.subscript(k));
    if (y_scale.shows(value)) {
      path.add(x_scale.position(cells.centre(k)) * line_plot_width,
               (1 - std::clamp(y_scale.position(value), -1e3, 1e3)) * line_plot_height);
    } else {
      path.add_blank();
    }
  }
  return path.finish();
}

}  // namespace

std::string lines_as_svg(const Plot& plot) {
  const std::vector<Layer>& lines = plot.layers;
  std::vector<AxisCells> cells;
  double left = HUGE_VAL;
  double right = -HUGE_VAL;
  bool is_x_log = true;
  bool has_integers = true;
  bool has_one_unit = true;
  for (const Layer& line : lines) {
    const AxisCells& added = cells.emplace_back(line.array, 0, plot.is_x_log, plot.warn);
    if (added.has_coordinates() != cells[0].has_coordinates())
      throw data_error("only one of {} and {} has coordinates to draw against; give the other some with label",
                       lines[0].name, line.name);
    left = std::min(left, added.lower_edge(0));
    right = std::max(right, added.lower_edge(added.count()));
    is_x_log = is_x_log && added.is_log();
    has_integers = has_integers && !is_inexact(line.array.dtype);
    has_one_unit = has_one_unit && line.array.units == lines[0].array.units;
  }
  const Scale x_scale(plot.flips_x ? right : left, plot.flips_x ? left : right, is_x_log);
  Scale y_scale = scale_of_values(plot, lines);
  if (!plot.range) y_scale = {y_scale.value(-0.04), y_scale.value(1.04), plot.is_log};
  const PlotAxis x(cells[0].name(), cells[0].units(), x_scale, 9, !cells[0].has_coordinates(), true);
  const PlotAxis y(lines.size() == 1 ? lines[0].name : "", has_one_unit ? lines[0].array.units : Units{}, y_scale, 8,
                   has_integers);
  std::vector<LegendEntry> styles;
  styles.reserve(lines.size());
  for (const Layer& line : lines)
    styles.push_back(style_of_line(styles.size(), has_one_unit ? line.name : with_units(line.name, line.array.units)));

  Figure figure(plot.title, line_plot_width, line_plot_height, x, y, {},
                lines.size() > 1 ? styles : std::vector<LegendEntry>());
  for (const Tick& tick : y.ticks) {
    figure.draw_inside("path",
                       {{"d", fmt::format("M0 {}h{}", pixels((1 - tick.position) * line_plot_height), line_plot_width)},
                        {"stroke", "#e4e4e4"}});
  }
  for (std::size_t i = 0; i < lines.size(); ++i) {
    figure.draw_inside("path", {{"d", path_of(lines[i], cells[i], x_scale, y_scale)},
                                {"fill", "none"},
                                {"stroke", styles[i].colour},
                                {"stroke-dasharray", styles[i].dashes},
                                {"stroke-width", "2"},
                                {"stroke-linejoin", "round"},
                                {"stroke-linecap", "round"}});
  }
  return figure.text();
}

}  // namespace miniapp::plot
