#include "plot/plot.hpp"
#include "core/text.hpp"
#include "io/support/values.hpp"
#include "io/write/atomic_file.hpp"
#include "stages/files/distributed_writer.hpp"
#include "stages/files/output.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

const Choices<bool> log_scale_choices{{"linear", false}, {"log", true}};

plot::RangeEnd range_end(const Node& end, bool is_log) {
  const std::string_view text = trim(end.text());
  if (text.empty() || text.back() != '%') {
    if (is_log && end.finite_number() <= 0) throw end.error("must be above 0 on a log scale");
    return {end.finite_number()};
  }
  const double percent = parse_number(trim(text.substr(0, text.size() - 1))).value_or(-1);
  if (!(percent >= 0 && percent <= 100)) throw end.error("must be a percentile from 0% to 100%");
  return {percent, true};
}

std::array<plot::RangeEnd, 2> plot_range(const Node& node, bool is_log) {
  const std::vector<Node> items = node.items();
  if (items.size() == 2) {
    const std::array ends{range_end(items[0], is_log), range_end(items[1], is_log)};
    if (ends[0].is_percentile != ends[1].is_percentile || ends[0].number < ends[1].number) return ends;
  }
  throw node.error("must be [low, high], with low below high");
}

// Returns the axes that are drawn. Those of length 1 are left out, for as long as `min_rank` axes remain.
std::vector<std::size_t> drawn_axes(const Array& array, std::size_t min_rank) {
  std::vector<std::size_t> kept;
  for (std::size_t a = 0, rank = array.rank(); a < array.rank(); ++a) {
    if (array.shape[a] == 1 && rank > min_rank) {
      --rank;
    } else {
      kept.push_back(a);
    }
  }
  return kept;
}

// Lines may have different lengths, but share one scale of coordinates. The bands of a picture lie on one grid.
void check_layers(const std::vector<Node>& items, bool is_rgb, std::vector<plot::Layer>& layers, Context& context) {
  BroadcastFrame frame;
  const Array& first = layers[0].array;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    Array& array = layers[i].array;
    if (is_rgb) {
      if (array.rank() != 2 || array.shape != first.shape)
        throw items[i].error("has shape {}; a colour picture takes three arrays of one shape with 2 axes",
                             describe(array.shape));
      items[i].blame([&] { frame.include(array); });
    } else if (layers.size() > 1 && array.rank() != 1) {
      throw items[i].error("has shape {}; only lines, which have 1 axis, can share a plot", describe(array.shape));
    } else if (std::optional<Coordinates>& own = array.axes[0].coordinates, shared = first.axes[0].coordinates;
               own && shared && !own->units.empty() && !shared->units.empty()) {
      const std::optional<Conversion> conversion = conversion_between(own->units, shared->units);
      if (!conversion)
        throw items[i].error("has coordinates in {}, but the first line in {}", describe(own->units),
                             describe(shared->units));
      if (!conversion->is_identity()) own = own->converted(*conversion, shared->units);
    }
  }
  if (!is_rgb) return;
  context.check_coordinates(frame);
  layers[0].array.axes = frame.axes;
}

// Sets the layers of a plot, and its flips.
void plan_layers(const Options& options, bool is_png, plot::Plot& picture, Context& context) {
  const bool is_rgb = options.has("rgb");
  if (is_rgb) options.refuse({"in", "colormap"}, "beside \"rgb\"");
  const Node list = options[is_rgb ? "rgb" : "in"];
  const std::vector<Node> items = list.one_or_more();
  if (is_rgb && items.size() != 3) throw list.error("must list three arrays: red, green and blue");
  if (items.empty() || items.size() > plot::max_lines)
    throw list.error("must name from 1 to {} arrays", plot::max_lines);
  for (const Node& item : items) {
    const Array array = context.input(item);
    const std::vector<std::size_t> kept = drawn_axes(array, is_png || is_rgb ? 2 : 1);
    if (is_complex(array.dtype)) throw item.error("is complex; plot its abs(), real() or angle() from compute");
    if (array.size() == 0 || kept.empty() || kept.size() > 2) {
      throw item.error("has shape {}; a plot takes 1 or 2 axes that are not empty, as a slice or reduce gives",
                       describe(array.shape));
    }
    if (picture.layers.empty() && options.has("flip")) {
      for (const Node& name : options["flip"].one_or_more()) {
        const std::size_t axis = axis_of(name, array);
        picture.flips_x = picture.flips_x || axis == kept.back();
        picture.flips_y = picture.flips_y || (kept.size() == 2 && axis == kept[0]);
      }
    }
    picture.layers.push_back({permuted(array, kept), item.text()});
  }
  check_layers(items, is_rgb, picture.layers, context);
}

// Gives access to the values of an array, and holds one batch of whole rows at a time. A line with coordinates is drawn
// in the order of those coordinates, so it is loaded as a single batch.
class BatchedValues {
 public:
  BatchedValues(const DistributedWriter& writer, std::size_t number, const Array& array)
      : writer_(writer), number_(number), array_(array) {
    const Index row = array.rank() == 2 ? array.shape[1] : array.axes[0].coordinates ? array.size() : 1;
    batch_size_ = (Index{1} << 16) / row * row + row;
  }

  double at(Index position) {
    if (position < first_ || position >= first_ + length(values_)) load_batch(position / batch_size_ * batch_size_);
    return values_[to_size(position - first_)];
  }

 private:
  void load_batch(Index first) {
    first_ = first;
    values_.resize(to_size(std::min(batch_size_, array_.size() - first)));
    for (Index done = 0; done < length(values_); done += DistributedWriter::batch_elements) {
      const Index count = std::min(DistributedWriter::batch_elements, length(values_) - done);
      writer_.with_elements(number_, first + done, count, [&](const void* elements) {
        io::convert(elements, array_.dtype, nullptr, &values_[to_size(done)], DType::float64, count);
      });
    }
  }

  const DistributedWriter& writer_;
  std::size_t number_;
  const Array& array_;
  Index batch_size_;
  Index first_ = 0;
  std::vector<double> values_;
};

Tasks plan_plot(const Node& node, const Stage& self, Context& context) {
  const Options options(node, self.options);
  const bool is_png = register_output_file(options["file"], {".svg", ".png"}, context) == ".png";
  plot::Plot picture;
  plan_layers(options, is_png, picture, context);
  const bool is_line = picture.layers[0].array.rank() == 1;
  if (is_png && is_line) throw options["file"].error("can hold only a map; a line needs .svg");
  if (is_png && options.has("title")) context.warn("a .png is the bare map, and has no title");
  if (options.has("title")) picture.title = options["title"].text();
  picture.is_log = options.choice("scale", log_scale_choices);
  if (options.has("xscale")) picture.is_x_log = options.choice("xscale", log_scale_choices);
  if (options.has("range")) picture.range = plot_range(options["range"], picture.is_log);
  picture.colormap = plot::colormap_names()[options.choice("colormap")];
  picture.warn = [&context](const std::string& text) { context.warn(text); };

  std::vector<Array> arrays;
  std::string names;
  Index workspace = 0;
  for (const plot::Layer& layer : picture.layers) {
    const Array& array = arrays.emplace_back(layer.array);
    names += (names.empty() ? "" : ", ") + layer.name;
    workspace += DistributedWriter::batch_bytes(array);
    // Coordinates that are out of order need a copy and a permutation, of 8 bytes each per cell.
    for (std::size_t a = 0; a < array.rank(); ++a) workspace += array.axes[a].coordinates ? 16 * array.shape[a] : 0;
  }
  const std::string path = options["file"].text();
  context.record.remark = fmt::format("{} to {}", names, path);

  Task task;
  task.run_whole = [=](const Executor& exec, Variant /*variant*/, const Steps& /*steps*/) {
    const DistributedWriter writer(exec, arrays);
    writer.write_on_root([&] {
      plot::Plot drawn = picture;
      for (std::size_t i = 0; i < arrays.size(); ++i)
        drawn.layers[i].value_at = [values = std::make_shared<BatchedValues>(writer, i, arrays[i])](Index position) {
          return values->at(position);
        };
      io::write_text_file(path, (is_png ? plot::map_as_png : is_line ? plot::lines_as_svg : plot::map_as_svg)(drawn));
    });
  };
  task.workspace_bytes = fixed_workspace(workspace);
  return {task};
}

}  // namespace

Stage plot_stage() {
  return {
      "plot",
      "Lines, a map or a colour picture with axes as SVG, or the bare map as PNG; NaN is left blank",
      {Option("in", "array or list", "real, with 1 or 2 axes longer than 1; several lines get a legend"),
       Option("rgb", "list", "in place of in: the red, green and blue of a picture, each on its own scale"),
       Option("file", "path", "ending in .svg or .png", Option::required), Option("title", "text", "above the picture"),
       Option("scale", "name", "of the values").one_of(log_scale_choices).with_default("linear"),
       Option("xscale", "name", "of the horizontal axis; by default log if the coordinates grow by a factor")
           .one_of(log_scale_choices),
       Option("range", "list", "[low, high] of the values, or percentiles as in [2%, 98%]; their own by default"),
       Option("flip", "list", "the axes to draw in reverse"),
       Option("colormap", "name", "of a map; without range, coolwarm is centred on 0")
           .one_of(plot::colormap_names())
           .with_default("viridis")},
      plan_plot};
}

}  // namespace miniapp::stages
