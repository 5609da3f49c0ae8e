// A 1-D array against its coordinates.
#include <algorithm>
#include <cmath>

#include "plot/cells.hpp"
#include "plot/figure.hpp"

namespace miniapp::plot {
namespace {

constexpr double width = 720;
constexpr double height = 420;
constexpr double columns = 2 * width;

// SVG path data. Of the points in one narrow column it keeps the first, the lowest, the highest and the last, which
// draw what all would. A blank value breaks the line, unless other points share its column.
class Path {
 public:
  void add(double x, double y) {
    if (is_open_ && std::floor(x * columns / width) != std::floor(x_ * columns / width)) flush();
    if (!is_open_) {
      x_ = x;
      ys_ = {y, y, y, y};
      starts_anew_ = after_blank_;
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
  // A piece of no length shows a lone point, by its round cap.
  void flush() {
    data_ += fmt::format("{}{} {}{}", starts_anew_ ? 'M' : 'L', pixels(x_), pixels(ys_[0]), starts_anew_ ? "h0" : "");
    for (std::size_t i = 1; i < ys_.size(); ++i) {
      if (ys_[i] != ys_[i - 1]) data_.append("V").append(pixels(ys_[i]));
    }
    is_open_ = false;
  }

  std::string data_;
  double x_ = 0;
  std::array<double, 4> ys_{};
  bool is_open_ = false;
  bool starts_anew_ = true;
  bool after_blank_ = true;
};

}  // namespace

std::string line_as_svg(const Plot& plot) {
  const Cells cells(plot, 0);
  const Scale across(cells.lower_edge(0), cells.lower_edge(cells.count()), cells.is_log());
  Scale up = Scale::of_values(plot);
  if (!plot.range) up = {up.value(-0.04), up.value(1.04), plot.is_log};
  const Ruler y{with_units(plot.name, plot.array.units), up.ticks(8, !is_inexact(plot.array.dtype))};
  Figure figure(plot.title, width, height, {cells.label(), across.ticks(9, !cells.has_coordinates())}, y);
  for (const Tick& tick : y.ticks) {
    figure.draw_inside(
        "path", {{"d", fmt::format("M0 {}h{}", pixels((1 - tick.position) * height), width)}, {"stroke", "#e4e4e4"}});
  }

  Path path;
  for (Index k = 0; k < cells.count(); ++k) {
    const double value = plot.value_at(cells.subscript(k));
    if (up.shows(value)) {
      path.add(across.position(cells.centre(k)) * width, (1 - std::clamp(up.position(value), -1e3, 1e3)) * height);
    } else {
      path.add_blank();
    }
  }
  figure.draw_inside("path", {{"d", path.finish()},
                              {"fill", "none"},
                              {"stroke", "#2c728e"},
                              {"stroke-width", "2"},
                              {"stroke-linejoin", "round"},
                              {"stroke-linecap", "round"}});
  return figure.text();
}

}  // namespace miniapp::plot
