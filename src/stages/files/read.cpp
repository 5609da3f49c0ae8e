#include "core/text.hpp"
#include "io/formats/table/dates.hpp"
#include "io/read/patterns.hpp"
#include "stages/files/file_options.hpp"
#include "stages/files/read_task.hpp"
#include "stages/framework/shared_options.hpp"

namespace miniapp::stages {
namespace {

const Choices<bool> skip_missing_choices{{"error", false}, {"skip", true}};

// Expands the option `file`. Each path is paired with the position, in that option, of the name or pattern that gave
// it.
std::vector<std::pair<std::string, std::size_t>> input_paths(const Options& options) {
  const Node file = options["file"];
  bool are_many = file.is_list() && file.children().size() != 1;
  std::vector<std::pair<std::string, std::size_t>> paths;
  const std::vector<Node> items = file.one_or_more();
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string& text = items[i].text();
    const std::optional<std::vector<std::string>> matches = io::files_matching(text);
    for (const std::string& path : matches.value_or(std::vector{text})) paths.emplace_back(path, i);
    are_many = are_many || matches;
  }
  if (paths.empty()) throw file.error("must name at least one file");
  if (options.has("concat")) options.refuse({"stack"}, "beside \"concat\"");
  if (are_many && !options.has("concat") && !options.has("stack")) {
    throw file.error("stands for {} file(s); join them with concat: AXIS, or along a new first axis with stack: NAME",
                     paths.size());
  }
  return paths;
}

// Copies the options `dtype` and `decode` to `source`. Those of the stage are applied first, so a source's own override
// them.
void apply_conversion_options(const Options& options, io::Source& source) {
  if (options.has("dtype")) source.dtype = dtype_of(options);
  if (options.has("decode")) source.decode = options["decode"].boolean();
}

void rename_file_axes(const Node& dims, Array& part) {
  const std::vector<Axis> file_axes = part.axes;
  name_axes(dims, part);
  std::vector<std::string> names;
  names.reserve(part.rank());
  for (const Axis& axis : part.axes) names.push_back(axis.name);
  if (const auto misplaced = ops::misplaced_name(names, file_axes)) {
    throw dims.error(
        "puts {} at place {}, but the file has it at place {}; dims only names axes, so reorder them with permute",
        quote(names[misplaced->first]), misplaced->first, misplaced->second);
  }
}

// Gives one file's array the names in `dims`, and the new axis of `stack`.
void label_file_array(Array& part, const std::optional<Node>& dims, const Options& stage) {
  const bool stacks = stage.has("stack");
  const bool names_new_axis = stacks && dims && dims->one_or_more().size() == part.rank() + 1;
  if (dims && !names_new_axis) rename_file_axes(*dims, part);
  if (!stacks) return;
  const Node name = stage["stack"];
  for (const Axis& axis : part.axes) {
    if (axis.name == name.text()) throw name.error("is already the name of an axis; to join along that, use concat");
  }
  part = name.blame([&] { return slice(part, {{Subscript::Kind::new_axis, {}, {}, {}}}); });
  part.axes[0].name = name.text();
  if (names_new_axis) rename_file_axes(*dims, part);
}

// One entry of the option `arrays`.
struct ReadRequest {
  Node name;
  Node node;
  io::Source source = {};
  std::optional<Node> dims = {};

  ReadRequest(const Node::Entry& entry, const Options& stage) : name(entry.first), node(entry.second) {
    apply_conversion_options(stage, source);
    Node from = node;
    if (node.is_map()) {
      const Options options = stage.members("arrays", node);
      apply_conversion_options(options, source);
      from = options.has("from") ? options["from"] : name;
      if (options.has("field")) source.field = options["field"].text();
      if (options.has("dims")) dims = options["dims"];
      source.has_categories = options["categories"].boolean();
      if (source.has_categories) options.refuse({"date"}, "beside \"categories\"");
      if (options.has("date")) {
        source.date_format = options["date"].text();
        options["date"].blame([&] { io::table::check_date_format(source.date_format); });
      }
      if (options.has("slice")) {
        const Node slice = options["slice"];
        source.slice = slice.blame([text = slice.formula()] { return expression::parse_slice(text); });
      }
    }
    source.from = from.text();
    source.is_quoted = from.is_quoted();
  }

  template <class Action>
  decltype(auto) blame(const Action& action) const {
    return in_context(node.position().text(), name.text(), action);
  }
};

std::shared_ptr<io::Series> open_series(const Options& options, const std::vector<ReadRequest>& items,
                                        Context& context) {
  using Join = io::Series::Join;
  std::vector<io::Source> sources;
  sources.reserve(items.size());
  for (const ReadRequest& item : items) sources.push_back(item.source);
  const WarningHandler warn = [&context](const std::string& text) { context.warn(text); };
  std::vector<io::SeriesPart> parts;
  for (const auto& [path, group] : input_paths(options))
    parts.push_back({path, open_file(path, options, sources, warn), group});
  const Join join = options.has("stack") ? Join::stack : options.has("concat") ? Join::concat : Join::none;
  return std::make_shared<io::Series>(std::move(parts), join, options.choice("missing", skip_missing_choices), warn);
}

// Refuses a deck that reads both an openPMD position and its offset, unless the offset is zero. Such a deck is likely
// to add the two, but the position already includes the offset.
void refuse_offset_added_twice(const std::vector<io::OffsetUse>& uses, Context& context) {
  for (const io::OffsetUse& use : uses) {
    const auto [earlier, is_new] = context.decoded_offsets().try_emplace(use.name, use.is_added);
    if (is_new || earlier->second == use.is_added || use.is_zero()) continue;
    throw deck_error(
        "the deck reads the offset {}, and also the record to which reading adds it; leave the offset out, or read the "
        "record with decode: false",
        use.name);
  }
}

Tasks plan_read(const Node& node, const Stage& self, Context& context) {
  const Options options(node, self.options);
  std::vector<ReadRequest> items;
  for (const Node::Entry& entry : named_entries(options["arrays"])) items.emplace_back(entry, options);
  const std::shared_ptr<io::Series> series = open_series(options, items, context);
  const auto joining_axis = [&](const Array& part) {
    return options.has("concat") ? axis_of(options["concat"], part) : 0;
  };
  for (const ReadRequest& item : items) {
    item.blame([&] {
      series->request(
          item.source, [&](Array& part) { label_file_array(part, item.dims, options); }, joining_axis);
    });
  }
  refuse_offset_added_twice(series->offsets(), context);
  series->sort_files();
  std::vector<Array> arrays;
  for (std::size_t i = 0; i < items.size(); ++i)
    arrays.push_back(context.result(items[i].name, items[i].blame([&] { return series->join(i); })));
  const std::vector<std::string> paths = series->paths();
  context.record.files_read = series->files();
  context.record.remark = paths.size() == 1
                              ? "from " + paths[0]
                              : fmt::format("from {} files, {} to {}", paths.size(), paths.front(), paths.back());
  return read_tasks(series, arrays, context);
}

}  // namespace

Stage read_stage() {
  const Option dtype = dtype_option("cast to this; a cast that would change an integer is refused");
  const Option decode("decode", "bool",
                      "apply packing, fill values, valid ranges, and openPMD units and offsets (default true)");
  std::vector<Option> options{
      Option("file", "path or list",
             "the file; or several, or a pattern with *, ? or [0-9], taken in order of time, or else of name",
             Option::required),
      Option("arrays", "list or map", "names, or name: source; a source is a dataset, a column, a band, or a map",
             Option::required)
          .members({Option("from", "text",
                           "a dataset's path, object@attribute, a column's name or number from 0, or a band's "
                           "description, number from 1 or all"),
                    Option("slice", "text", "read only this part of each file's array, as in \"0, ::2\""),
                    Option("field", "name", "the member of a compound or structured type"), dtype,
                    Option("dims", "list", "a name for every axis"), decode,
                    Option("date", "text", "how a column spells the dates that are not ISO 8601, as in \"%d/%m/%Y\""),
                    Option("categories", "bool", "read the texts of a column as codes from 0, in byte order")
                        .with_default("false")}),
      Option("concat", "axis", "join the files along this axis"),
      Option("stack", "name", "join the files along a new first axis of this name"),
      Option("missing", "name", "what to do with a file that lacks an array: skip leaves it out of that array")
          .one_of(skip_missing_choices)
          .with_default("error"),
      dtype,
      decode};
  for (Option& option : file_options()) options.push_back(std::move(option));
  return {"read",
          "Arrays from HDF5, netCDF, Zarr, raster, .npy, raw, LAMMPS or text files; miniapp --list FILE shows what one "
          "holds",
          options, plan_read};
}

}  // namespace miniapp::stages
