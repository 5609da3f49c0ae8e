#include "stages/files/file_options.hpp"

#include "core/text.hpp"
#include "io/formats/table/text.hpp"
#include "stages/framework/shared_options.hpp"

namespace miniapp::stages {
namespace {

const Choices<io::Format> file_format_choices{{"hdf5", io::Format::hdf5}, {"netcdf", io::Format::hdf5},
                                              {"mat", io::Format::hdf5},  {"npy", io::Format::npy},
                                              {"csv", io::Format::table}, {"text", io::Format::table},
                                              {"raw", io::Format::raw},   {"fortran", io::Format::fortran}};
const Choices<char> decimal_mark_choices{{".", '.'}, {",", ','}};
const Choices<bool> has_comments_choices{{"#", true}, {"none", false}};
const Choices<bool> big_endian_choices{{"little", false}, {"big", true}};

io::TableHints table_hints(const Options& options) {
  io::TableHints hints;
  hints.skip_rows = options["skip_rows"].integer_at_least(0);
  if (options.has("skip_footer")) hints.skip_footer = options["skip_footer"].integer_at_least(0);
  if (options.has("header")) hints.header = options["header"].boolean();
  if (options.has("comment")) hints.comments = options.choice("comment", has_comments_choices);
  if (options.has("decimal")) hints.decimal = options.choice("decimal", decimal_mark_choices);
  if (options.has("separator")) {
    const std::string text = options["separator"].text();
    if (text.size() != 1 && text != "\\t")
      throw options["separator"].error("must be one character; \" \" is any blanks");
    hints.separator = text.size() == 1 ? text[0] : '\t';
  }
  if (options.has("encoding")) {
    hints.encoding = options["encoding"].text();
    if (!io::table::is_known_encoding(hints.encoding))
      throw options["encoding"].error("is unknown; give one that iconv -l lists, such as utf-16 or windows-1252");
  }
  return hints;
}

io::BinaryLayout binary_layout(const Options& options, io::Format format) {
  io::BinaryLayout layout;
  Shape smallest;
  for (const Node& extent : options["shape"].one_or_more()) {
    const bool is_open = extent.integer_at_least(-1) == -1;
    if (is_open && layout.shape != smallest)
      throw extent.error("is a second -1, and the size of the file can give only one extent");
    layout.shape.push_back(extent.integer_at_least(-1));
    smallest.push_back(std::abs(layout.shape.back()));
  }
  options["shape"].blame([&] { element_count(smallest); });
  layout.type = io::StoredType::named(io::StoredType::names()[options.choice("stored")]).value();
  layout.fortran_order = options.has("order") ? is_fortran_order(options) : format == io::Format::fortran;
  layout.is_endian_given = options.has("endian");
  layout.type.big_endian = layout.is_endian_given && options.choice("endian", big_endian_choices);
  if (options.has("offset")) layout.offset = options["offset"].integer_at_least(0);
  layout.record = options["record"].integer_at_least(0);
  return layout;
}

}  // namespace

std::vector<Option> file_options() {
  return {Option("format", "name", "found from the content, except for raw and fortran").one_of(file_format_choices),
          Option("separator", "character", "of a table's cells; \" \" is any blanks; found if not given"),
          Option("decimal", "character", "a table's decimal mark; found if not given").one_of(decimal_mark_choices),
          Option("skip_rows", "integer", "lines to pass over at the top of a table").with_default("0"),
          Option("skip_footer", "integer", "rows to leave out at the bottom of a table; 0 keeps a last row of totals"),
          Option("header", "bool", "whether a table's first row names its columns; found if not given"),
          Option("comment", "character", "what starts a comment in a table; by default #, unless the line may be a row")
              .one_of(has_comments_choices),
          Option("encoding", "name", "of a table that is not UTF-8, such as utf-16 or windows-1252"),
          Option("shape", "list", "of the array in a raw or fortran file; one extent may be -1"),
          Option("stored", "name", "the type of its numbers").one_of(io::StoredType::names()),
          Option("order", "name", "its order: C for raw and F for fortran by default").one_of({"C", "F"}),
          Option("endian", "name", "its byte order: little for raw by default, and found for fortran")
              .one_of(big_endian_choices),
          Option("offset", "integer", "the bytes before it; with this, it need not fill the file or record"),
          Option("record", "integer", "which record of a fortran file holds it, from 0").with_default("0")};
}

std::unique_ptr<io::Reader> open_file(const std::string& path, const Options& options,
                                      const std::vector<io::Source>& sources, const WarningHandler& warn) {
  io::FileOptions file{{}, table_hints(options), {}};
  for (const io::Source& source : sources) {
    if (source.is_quoted && parse_number(source.from)) file.table.quoted_numbers.insert(source.from);
    file.table.has_text_columns = file.table.has_text_columns || source.has_categories || !source.date_format.empty();
  }
  if (options.has("format")) file.format = options.choice("format", file_format_choices);
  if (file.format >= io::Format::raw) {
    file.binary = binary_layout(options, *file.format);
  } else {
    options.refuse({"shape", "stored", "order", "endian", "offset"}, "without format: raw or fortran");
  }
  if (file.format != io::Format::fortran) options.refuse({"record"}, "without format: fortran");
  if (const io::Format format = io::format_of(path, file); format != io::Format::table) {
    options.refuse({"separator", "decimal", "skip_rows", "skip_footer", "header", "comment", "encoding"},
                   fmt::format("for {}, which is {}", path, io::format_name(format)));
    if (file.table.has_text_columns)
      throw deck_error("\"date\" and \"categories\" are for tables, but {} is {}", path, io::format_name(format));
  }
  return io::open_file(path, file, warn);
}

}  // namespace miniapp::stages
