#include "plot/figure.hpp"

#include <algorithm>
#include <cmath>

namespace miniapp::plot {
namespace {

using io::add_element;

constexpr double font_size = 16;
constexpr double title_font_size = 20;
constexpr double tick_length = 6;
constexpr double legend_indent = 56;
constexpr double legend_pitch = 1.5 * font_size;
constexpr const char* foreground = "#222";

// Estimates the width of UTF-8 text. The true width is unknown, since the viewer chooses the typeface.
double text_width(const std::string& text, double size = font_size) {
  const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; };
  return 0.64 * size * static_cast<double>(std::count_if(text.begin(), text.end(), starts_character));
}

double widest_tick(const PlotAxis& axis) {
  double widest = 0;
  for (const Tick& tick : axis.ticks) widest = std::max(widest, text_width(tick.text));
  return widest;
}

// Returns the width that a vertical axis needs for its ticks and its label.
double vertical_axis_width(const PlotAxis& vertical) { return tick_length + widest_tick(vertical) + 2.6 * font_size; }

}  // namespace

std::string pixels(double value) { return fmt::format("{}", std::round(100 * value) / 100); }

Figure::Figure(const std::string& title, double width, double height, const PlotAxis& x, const PlotAxis& y,
               const std::optional<PlotAxis>& bar, const std::vector<LegendEntry>& legend) {
  double margin = bar ? 44 + vertical_axis_width(*bar) : font_size;
  for (const LegendEntry& entry : legend)
    margin = std::max(margin, legend_indent + text_width(entry.text) + font_size / 2);
  const double overhang =
      std::max((text_width(title, title_font_size) - width) / 2 + font_size, widest_tick(x) / 2 + tick_length);
  area_ = {std::ceil(std::max(vertical_axis_width(y), overhang)),
           title.empty() ? 1.5 * font_size : 2.6 * title_font_size, width, height};
  bar_area_ = {area_.left + width + 24, area_.top, 20, height};
  const std::string page_width = pixels(std::ceil(area_.left + width + std::max(margin, overhang)));
  const std::string page_height =
      pixels(area_.top + std::max(height + 4 * font_size, legend_pitch * static_cast<double>(legend.size() + 1)));
  root_ = add_element(document_, "svg",
                      {{"xmlns", "http://www.w3.org/2000/svg"},
                       {"xmlns:xlink", "http://www.w3.org/1999/xlink"},
                       {"width", page_width},
                       {"height", page_height},
                       {"viewBox", "0 0 " + page_width + " " + page_height},
                       {"font-family", "Helvetica, Arial, sans-serif"},
                       {"font-size", pixels(font_size)},
                       {"fill", foreground}});
  add_element(root_, "rect", {{"width", page_width}, {"height", page_height}, {"fill", "white"}});
  content_ = add_element(root_, "g", {});
  inside_ = add_element(
      content_, "svg",
      {{"x", pixels(area_.left)}, {"y", pixels(area_.top)}, {"width", pixels(width)}, {"height", pixels(height)}});

  const double middle = area_.left + width / 2;
  const double bottom = area_.top + height;
  if (!title.empty())
    draw_text(middle, area_.top - 0.9 * title_font_size, "middle", title, {{"font-size", pixels(title_font_size)}});
  draw_frame(area_);
  for (const Tick& tick : x.ticks) {
    const double at = area_.left + tick.position * width;
    add_element(root_, "path",
                {{"d", fmt::format("M{} {}v{}", pixels(at), pixels(bottom), tick_length)}, {"stroke", foreground}});
    draw_text(at, bottom + tick_length + 1.1 * font_size, "middle", tick.text);
  }
  draw_text(middle, bottom + 3.1 * font_size, "middle", x.label);
  draw_vertical_axis(y, area_.left, -1);
  draw_legend(legend);
  if (!bar) return;
  draw_frame(bar_area_);
  draw_vertical_axis(*bar, bar_area_.left + bar_area_.width, 1);
}

void Figure::draw_legend(const std::vector<LegendEntry>& legend) {
  const double left = area_.left + area_.width;
  double y = area_.top + font_size / 2;
  for (const LegendEntry& entry : legend) {
    add_element(root_, "path",
                {{"d", fmt::format("M{} {}h32", pixels(left + 16), pixels(y))},
                 {"stroke", entry.colour},
                 {"stroke-width", "3"},
                 {"stroke-dasharray", entry.dashes}});
    draw_text(left + legend_indent, y + 0.35 * font_size, "start", entry.text);
    y += legend_pitch;
  }
}

void Figure::draw_frame(const Area& area) {
  add_element(root_, "rect",
              {{"x", pixels(area.left)},
               {"y", pixels(area.top)},
               {"width", pixels(area.width)},
               {"height", pixels(area.height)},
               {"fill", "none"},
               {"stroke", foreground}});
}

// Draws the axis at x = `edge`. `outwards` is -1 to put its ticks and label on the left, and 1 for the right.
void Figure::draw_vertical_axis(const PlotAxis& axis, double edge, double outwards) {
  for (const Tick& tick : axis.ticks) {
    const double at = area_.top + (1 - tick.position) * area_.height;
    add_element(
        root_, "path",
        {{"d", fmt::format("M{} {}h{}", pixels(edge), pixels(at), outwards * tick_length)}, {"stroke", foreground}});
    draw_text(edge + outwards * (tick_length + 4), at + 0.35 * font_size, outwards < 0 ? "end" : "start", tick.text);
  }
  const double x = edge + outwards * (vertical_axis_width(axis) - 1.3 * font_size) + 0.3 * font_size;
  const double y = area_.top + area_.height / 2;
  draw_text(x, y, "middle", axis.label, {{"transform", fmt::format("rotate(-90 {} {})", pixels(x), pixels(y))}});
}

void Figure::draw_text(double x, double y, const char* anchor, const std::string& text, Attributes attributes) {
  pugi::xml_node node = add_element(root_, "text", attributes, text);
  node.append_attribute("x") = pixels(x).c_str();
  node.append_attribute("y") = pixels(y).c_str();
  node.append_attribute("text-anchor") = anchor;
}

void Figure::draw_inside(const char* element, Attributes attributes) { add_element(inside_, element, attributes); }

// The image-rendering attribute is for older viewers, and the style is for browsers. Both keep cells from being
// blurred.
void Figure::draw_image(const Area& area, const std::string& url) {
  add_element(content_, "image",
              {{"x", pixels(area.left)},
               {"y", pixels(area.top)},
               {"width", pixels(area.width)},
               {"height", pixels(area.height)},
               {"preserveAspectRatio", "none"},
               {"image-rendering", "optimizeSpeed"},
               {"style", "image-rendering:pixelated"},
               {"xlink:href", url}});
}

std::string Figure::text() const { return io::xml_text(document_); }

}  // namespace miniapp::plot
