#include "plot/plot.hpp"

#include "io/replacement.hpp"
#include "stages/common.hpp"
#include "stages/output.hpp"

namespace miniapp::stages {
namespace {

std::array<double, 2> range_from(const Node& node, bool is_log) {
  const std::vector<Node> ends = node.items();
  if (ends.size() != 2 || ends[0].finite_number() >= ends[1].finite_number())
    throw node.error("must be [low, high], with low below high");
  if (is_log && ends[0].number() <= 0) throw ends[0].error("must be above 0 on a log scale");
  return {ends[0].number(), ends[1].number()};
}

Task plan(const Node& node, const Stage& self, Context& context) {
  const Options options(node, self.options);
  const bool is_png = claim_file(options["file"], {".svg", ".png"}, context) == ".png";
  const Node in = options["in"];
  const Array array = context.input(in);
  if (is_complex(array.dtype)) throw in.error("is complex; plot its abs(), real() or angle() from compute");
  if (array.size() == 0 || array.rank() < 1 || array.rank() > 2) {
    throw in.error("has shape {}; a plot takes 1 or 2 axes that are not empty, as a slice or reduce gives",
                   describe(array.shape));
  }
  if (is_png && array.rank() == 1) throw options["file"].error("can hold only a map; a line needs .svg");
  if (is_png && options.has("title")) context.warn("a .png is the bare map, and has no title");

  plot::Plot picture{array,
                     nullptr,
                     in.text(),
                     options.has("title") ? options["title"].text() : "",
                     options.choice("scale") == 1,
                     {},
                     plot::colormap_names()[options.choice("colormap")],
                     [&context](const std::string& text) { context.warn(text); }};
  if (options.has("range")) picture.range = range_from(options["range"], picture.is_log);
  const std::string path = options["file"].text();
  context.record.remark = fmt::format("{} to {}", in.text(), path);

  Task task;
  task.run = [=](Variant /*variant*/, Index /*step*/) mutable {
    output_of({}, array).with_elements([&](const void* elements) {
      picture.elements = elements;
      io::write_text_file(path, (is_png              ? plot::map_as_png
                                 : array.rank() == 2 ? plot::map_as_svg
                                                     : plot::line_as_svg)(picture));
    });
  };
  task.workspace_bytes = [=](Variant /*variant*/) { return gathering_bytes(array); };
  return task;
}

}  // namespace

Stage plot_stage() {
  return {
      "plot",
      "A line or a map with its axes as SVG, or the bare map as PNG; NaN is left blank",
      {Option("in", "array", "real, with 1 or 2 axes", Option::required),
       Option("file", "path", "ending in .svg or .png", Option::required), Option("title", "text", "above the picture"),
       Option("scale", "name", "of the values").one_of({"linear", "log"}).fallback("linear"),
       Option("range", "list", "[low, high] of the values; their own by default"),
       Option("colormap", "name", "of a map").one_of(plot::colormap_names()).fallback("viridis")},
      plan};
}

}  // namespace miniapp::stages
