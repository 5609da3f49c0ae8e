#include "plot/figure.hpp"

#include <algorithm>
#include <cmath>

namespace miniapp::plot {
namespace {

using io::add_element;

constexpr double font = 16;
constexpr double title_font = 20;
constexpr double tick_length = 6;
constexpr const char* ink = "#222";

// An estimate, since the viewer chooses the typeface.
double width_of(const std::string& text, double size = font) {
  const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; };
  return 0.64 * size * static_cast<double>(std::count_if(text.begin(), text.end(), starts_character));
}

double widest_tick(const Ruler& ruler) {
  double widest = 0;
  for (const Tick& tick : ruler.ticks) widest = std::max(widest, width_of(tick.text));
  return widest;
}

double breadth_of(const Ruler& upright) { return tick_length + widest_tick(upright) + 2.6 * font; }

}  // namespace

std::string pixels(double value) { return fmt::format("{}", std::round(100 * value) / 100); }

Figure::Figure(const std::string& title, double width, double height, const Ruler& x, const Ruler& y,
               const std::optional<Ruler>& bar) {
  const double overhang = std::max((width_of(title, title_font) - width) / 2 + font, widest_tick(x) / 2 + tick_length);
  area_ = {std::ceil(std::max(breadth_of(y), overhang)), title.empty() ? 1.5 * font : 2.6 * title_font, width, height};
  bar_area_ = {area_.left + width + 24, area_.top, 20, height};
  const std::string page_width =
      pixels(std::ceil(area_.left + width + std::max(bar ? 44 + breadth_of(*bar) : font, overhang)));
  const std::string page_height = pixels(area_.top + height + 4 * font);
  root_ = add_element(document_, "svg",
                      {{"xmlns", "http://www.w3.org/2000/svg"},
                       {"xmlns:xlink", "http://www.w3.org/1999/xlink"},
                       {"width", page_width},
                       {"height", page_height},
                       {"viewBox", "0 0 " + page_width + " " + page_height},
                       {"font-family", "Helvetica, Arial, sans-serif"},
                       {"font-size", pixels(font)},
                       {"fill", ink}});
  add_element(root_, "rect", {{"width", page_width}, {"height", page_height}, {"fill", "white"}});
  content_ = add_element(root_, "g", {});
  inside_ = add_element(
      content_, "svg",
      {{"x", pixels(area_.left)}, {"y", pixels(area_.top)}, {"width", pixels(width)}, {"height", pixels(height)}});

  const double middle = area_.left + width / 2;
  const double bottom = area_.top + height;
  if (!title.empty())
    draw_text(middle, area_.top - 0.9 * title_font, "middle", title, {{"font-size", pixels(title_font)}});
  draw_frame(area_);
  for (const Tick& tick : x.ticks) {
    const double at = area_.left + tick.position * width;
    add_element(root_, "path",
                {{"d", fmt::format("M{} {}v{}", pixels(at), pixels(bottom), tick_length)}, {"stroke", ink}});
    draw_text(at, bottom + tick_length + 1.1 * font, "middle", tick.text);
  }
  draw_text(middle, bottom + 3.1 * font, "middle", x.label);
  draw_upright_ruler(y, area_.left, -1);
  if (!bar) return;
  draw_frame(bar_area_);
  draw_upright_ruler(*bar, bar_area_.left + bar_area_.width, 1);
}

void Figure::draw_frame(const Area& area) {
  add_element(root_, "rect",
              {{"x", pixels(area.left)},
               {"y", pixels(area.top)},
               {"width", pixels(area.width)},
               {"height", pixels(area.height)},
               {"fill", "none"},
               {"stroke", ink}});
}

void Figure::draw_upright_ruler(const Ruler& ruler, double edge, double outwards) {
  for (const Tick& tick : ruler.ticks) {
    const double at = area_.top + (1 - tick.position) * area_.height;
    add_element(root_, "path",
                {{"d", fmt::format("M{} {}h{}", pixels(edge), pixels(at), outwards * tick_length)}, {"stroke", ink}});
    draw_text(edge + outwards * (tick_length + 4), at + 0.35 * font, outwards < 0 ? "end" : "start", tick.text);
  }
  const double x = edge + outwards * (breadth_of(ruler) - 1.3 * font) + 0.3 * font;
  const double y = area_.top + area_.height / 2;
  draw_text(x, y, "middle", ruler.label, {{"transform", fmt::format("rotate(-90 {} {})", pixels(x), pixels(y))}});
}

void Figure::draw_text(double x, double y, const char* anchor, const std::string& text, Attributes attributes) {
  pugi::xml_node node = add_element(root_, "text", attributes, text);
  node.append_attribute("x") = pixels(x).c_str();
  node.append_attribute("y") = pixels(y).c_str();
  node.append_attribute("text-anchor") = anchor;
}

void Figure::draw_inside(const char* element, Attributes attributes) { add_element(inside_, element, attributes); }

// The attribute is for older viewers and the style for browsers; without them cells would be blurred.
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

std::string Figure::text() const { return io::text_of(document_); }

}  // namespace miniapp::plot
