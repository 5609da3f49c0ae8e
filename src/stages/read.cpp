#include "device/memory.hpp"
#include "io/reader.hpp"
#include "stages/common.hpp"

namespace miniapp::stages {
namespace {

io::TableHints table_hints(const Options& options) {
  io::TableHints hints;
  hints.skip_rows = options["skip_rows"].integer_at_least(0);
  if (options.has("decimal")) hints.decimal = options.choice("decimal") == 0 ? '.' : ',';
  if (options.has("separator")) {
    const std::string text = options["separator"].text();
    if (text.size() != 1 && text != "\\t")
      throw options["separator"].error("must be one character; \" \" is any blanks");
    hints.separator = text.size() == 1 ? text[0] : '\t';
  }
  return hints;
}

std::shared_ptr<io::Reader> open(const Options& options, Context& context) {
  const std::string path = options["file"].text();
  const bool named_as_table = options.has("format") && options.choice("format") >= 2;
  const io::Format found = io::detect_format(path);
  if (options.has("format") ? named_as_table : found == io::Format::table) {
    return io::open_table(path, table_hints(options), [&context](const std::string& text) { context.warn(text); });
  }
  options.refuse({"separator", "decimal", "skip_rows"}, "for an HDF5 file");
  return io::open_hdf5(path);
}

// The stage's `dtype` and `decode` hold for each source that does not give its own.
void apply_conversions(const Options& options, io::Source& source) {
  if (options.has("dtype")) source.dtype = dtype_of(options);
  if (options.has("decode")) source.decode = options["decode"].boolean();
}

Array request(io::Reader& reader, const Node& name, const Node& node, const Options& stage) {
  io::Source source;
  apply_conversions(stage, source);
  std::optional<Options> options;
  if (node.is_map()) {
    options = stage.members("arrays", node);
    apply_conversions(*options, source);
    source.from = options->has("from") ? (*options)["from"].text() : name.text();
    if (options->has("field")) source.field = (*options)["field"].text();
    if (options->has("slice")) {
      const Node slice = (*options)["slice"];
      source.slice = slice.blame([text = slice.text()] { return expression::parse_slice(text); });
    }
  } else {
    source.from = node.text();
  }
  Array array = in_context(node.position().text(), name.text(), [&] { return reader.request(source); });
  if (options && options->has("dims")) name_axes((*options)["dims"], array);
  return array;
}

Task plan(const Node& node, const Stage& self, Context& context) {
  const Options options(node, self.options);
  const std::vector<Node::Entry> entries = named_entries(options["arrays"]);
  const std::shared_ptr<io::Reader> reader = open(options, context);
  context.record.files_read.push_back(options["file"]);
  context.record.remark = "from " + options["file"].text();
  std::vector<Array> arrays;
  arrays.reserve(entries.size());
  for (const auto& [name, source] : entries)
    arrays.push_back(context.result(name, request(*reader, name, source, options)));

  Task task;
  task.run = [=](Variant /*variant*/, Index /*step*/) {
    device::write_on_host(arrays, [&](const std::vector<void*>& targets) { reader->read(targets); });
  };
  task.workspace_bytes = [=](Variant /*variant*/) { return reader->workspace_bytes(); };
  return task;
}

}  // namespace

Stage read_stage() {
  const Option dtype = dtype_option("cast to this; a cast that would change an integer is refused");
  const Option decode("decode", "bool", "apply scale_factor, add_offset, _FillValue and missing_value (default true)");
  return {
      "read",
      "Arrays from HDF5, netCDF-4, or a CSV or whitespace table",
      {Option("file", "path", "the file to read", Option::required),
       Option("arrays", "list or map",
              "names, or name: source; a source is a dataset, a column's name or number, or a map", Option::required)
           .members({Option("from", "text", "a dataset's path, object@attribute, or a column's name or number from 0"),
                     Option("slice", "text", "read only this part, as in \"0, ::2\""),
                     Option("field", "name", "the member of a compound type"), dtype,
                     Option("dims", "list", "a name for every axis"), decode}),
       Option("format", "name", "found from the content if not given").one_of({"hdf5", "netcdf", "csv", "text"}), dtype,
       decode, Option("separator", "character", "of a table's cells; \" \" is any blanks; found if not given"),
       Option("decimal", "character", "a table's decimal mark; found if not given").one_of({".", ","}),
       Option("skip_rows", "integer", "lines to pass over at the top of a table").fallback("0")},
      plan};
}

}  // namespace miniapp::stages
