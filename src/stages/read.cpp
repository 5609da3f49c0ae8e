#include <filesystem>

#include "device/memory.hpp"
#include "io/series.hpp"
#include "stages/common.hpp"
#include "stages/file_options.hpp"

namespace miniapp::stages {
namespace {

std::vector<std::string> paths_of(const Options& options) {
  const Node file = options["file"];
  bool are_many = file.is_list() && file.children().size() != 1;
  std::vector<std::string> paths;
  for (const Node& item : file.one_or_more()) {
    std::error_code ignored;
    const bool is_pattern =
        item.text().find('*') != std::string::npos && !std::filesystem::exists(item.text(), ignored);
    for (const std::string& path : is_pattern ? io::files_matching(item.text()) : std::vector{item.text()})
      paths.push_back(path);
    are_many = are_many || is_pattern;
  }
  if (paths.empty()) throw file.error("must name at least one file");
  if (options.has("concat")) options.refuse({"stack"}, "beside \"concat\"");
  if (are_many && !options.has("concat") && !options.has("stack")) {
    throw file.error("stands for {} file(s); join them with concat: AXIS, or along a new first axis with stack: NAME",
                     paths.size());
  }
  return paths;
}

// The stage's `dtype` and `decode` hold for each source that does not give its own.
void apply_conversions(const Options& options, io::Source& source) {
  if (options.has("dtype")) source.dtype = dtype_of(options);
  if (options.has("decode")) source.decode = options["decode"].boolean();
}

// Returns the axis along which the files join.
std::size_t arrange(Array& part, const std::optional<Node>& dims, const Options& stage) {
  const bool stacks = stage.has("stack");
  const bool names_new_axis = stacks && dims && dims->one_or_more().size() == part.rank() + 1;
  if (dims && !names_new_axis) name_axes(*dims, part);
  if (!stacks) return stage.has("concat") ? axis_of(stage["concat"], part) : 0;
  const Node name = stage["stack"];
  for (const Axis& axis : part.axes) {
    if (axis.name == name.text()) throw name.error("is already the name of an axis; to join along that, use concat");
  }
  part = name.blame([&] { return slice(part, {{Subscript::Kind::new_axis, {}, {}, {}}}); });
  part.axes[0].name = name.text();
  if (names_new_axis) name_axes(*dims, part);
  return 0;
}

Array request(io::Series& series, const Node& name, const Node& node, const Options& stage) {
  io::Source source;
  apply_conversions(stage, source);
  std::optional<Node> dims;
  if (node.is_map()) {
    const Options options = stage.members("arrays", node);
    apply_conversions(options, source);
    source.from = options.has("from") ? options["from"].text() : name.text();
    if (options.has("field")) source.field = options["field"].text();
    if (options.has("dims")) dims = options["dims"];
    if (options.has("slice")) {
      const Node slice = options["slice"];
      source.slice = slice.blame([text = slice.text()] { return expression::parse_slice(text); });
    }
  } else {
    source.from = node.text();
  }
  return in_context(node.position().text(), name.text(),
                    [&] { return series.request(source, [&](Array& part) { return arrange(part, dims, stage); }); });
}

Task plan(const Node& node, const Stage& self, Context& context) {
  const Options options(node, self.options);
  const std::vector<Node::Entry> entries = named_entries(options["arrays"]);
  const std::vector<std::string> paths = paths_of(options);
  const Warn warn = [&context](const std::string& text) { context.warn(text); };
  std::vector<io::SeriesPart> parts;
  parts.reserve(paths.size());
  for (const std::string& path : paths) parts.push_back({path, open_file(path, options, warn)});
  const auto series = std::make_shared<io::Series>(std::move(parts), warn);
  std::vector<Patch> patches;
  std::vector<Array> arrays;
  for (const auto& [name, source] : entries) {
    const Array array = context.result(name, request(*series, name, source, options));
    patches.push_back(Split(array.shape).patch());
    arrays.push_back(parallel::held(array));
  }
  context.record.files_read = series->files();
  context.record.remark = paths.size() == 1
                              ? "from " + paths[0]
                              : fmt::format("from {} files, {} to {}", paths.size(), paths.front(), paths.back());

  Task task;
  task.run = [=](Variant /*variant*/, Index /*step*/) {
    device::write_on_host(arrays, [&](const std::vector<void*>& targets) { series->read(patches, targets); });
  };
  task.workspace_bytes = [=](Variant /*variant*/) { return series->workspace_bytes(); };
  return task;
}

}  // namespace

Stage read_stage() {
  const Option dtype = dtype_option("cast to this; a cast that would change an integer is refused");
  const Option decode("decode", "bool", "apply packing, fill values and openPMD units (default true)");
  std::vector<Option> options{
      Option("file", "path or list", "the file; or several, or a pattern with *, taken in natural order",
             Option::required),
      Option("arrays", "list or map",
             "names, or name: source; a source is a dataset, a column's name or number, or a map", Option::required)
          .members({Option("from", "text", "a dataset's path, object@attribute, or a column's name or number from 0"),
                    Option("slice", "text", "read only this part of each file's array, as in \"0, ::2\""),
                    Option("field", "name", "the member of a compound or structured type"), dtype,
                    Option("dims", "list", "a name for every axis"), decode}),
      Option("concat", "axis", "join the files along this axis"),
      Option("stack", "name", "join the files along a new first axis of this name"),
      dtype,
      decode};
  for (Option& option : file_options()) options.push_back(std::move(option));
  return {
      "read",
      "Arrays from HDF5, netCDF, MAT 7.3, .npy, raw, Fortran or text files; miniapp --list FILE shows what one holds",
      options, plan};
}

}  // namespace miniapp::stages
