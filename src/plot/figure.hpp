// An SVG page with a framed plot area. Positions are in pixels from the top left corner.
#pragma once

#include "io/write/xml.hpp"
#include "plot/axis.hpp"

namespace miniapp::plot {

// A text, and the stroke of the line that it names.
struct LegendEntry {
  std::string text;
  std::string colour;
  std::string dashes = "none";
};

struct Area {
  double left;
  double top;
  double width;
  double height;
};

class Figure {
 public:
  using Attributes = io::XmlAttributes;

  // `width` and `height` are those of the plot area. To the right of it stands a colour bar or a legend, if either is
  // given.
  Figure(const std::string& title, double width, double height, const PlotAxis& x, const PlotAxis& y,
         const std::optional<PlotAxis>& bar, const std::vector<LegendEntry>& legend);

  const Area& area() const { return area_; }
  const Area& bar_area() const { return bar_area_; }

  // These two draw beneath the frames. draw_inside() takes positions from the corner of the plot area, and clips the
  // element to that area.
  void draw_inside(const char* element, Attributes attributes);
  void draw_image(const Area& area, const std::string& url);

  std::string text() const;

 private:
  void draw_legend(const std::vector<LegendEntry>& legend);
  void draw_frame(const Area& area);
  void draw_vertical_axis(const PlotAxis& axis, double edge, double outwards);
  void draw_text(double x, double y, const char* anchor, const std::string& text, Attributes attributes = {});

  pugi::xml_document document_;
  pugi::xml_node root_;
  pugi::xml_node content_;
  pugi::xml_node inside_;
  Area area_;
  Area bar_area_;
};

// Formats a length in pixels, to two decimals at most.
std::string pixels(double value);

}  // namespace miniapp::plot
