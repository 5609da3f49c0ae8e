#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/text.hpp"
#include "io/formats/table/coordinate_column.hpp"
#include "io/support/unicode.hpp"
#include "io/write/raster_layout.hpp"
#include "stages/files/output.hpp"
#include "stages/files/write_task.hpp"
#include "stages/framework/shared_options.hpp"

namespace miniapp::stages {
namespace {

constexpr std::size_t max_csv_columns = 4096;

void check_csv_column(const Node& reference, const Array& array, const std::vector<io::Output>& earlier) {
  if (is_complex(array.dtype)) throw reference.error("is complex, which CSV cannot hold; write its real() and imag()");
  if (earlier.size() == max_csv_columns)
    throw reference.error("passes the limit of {} columns; stack them into one array", max_csv_columns);
  const Array& first = earlier.empty() ? array : earlier[0].array;
  if (array.rank() > 2 ||
      (!earlier.empty() && (std::max(array.rank(), first.rank()) == 2 || array.size() != first.size()))) {
    throw reference.error("has shape {}{}; a CSV file takes 1-D arrays of one length, or one 2-D array",
                          describe(array.shape),
                          earlier.empty() ? "" : ", and the first array " + describe(first.shape));
  }
}

// Columns along the same axis must have matching coordinates. Columns along differently named axes are not compared.
void check_csv_rows(const std::vector<io::Output>& columns, Context& context) {
  std::vector<BroadcastFrame> frames;
  for (const io::Output& column : columns) {
    if (column.array.rank() != 1) continue;
    const std::string& name = column.array.axes[0].name;
    const auto frame = std::find_if(frames.begin(), frames.end(), [&](const BroadcastFrame& known) {
      return name.empty() || known.axes[0].name.empty() || same_axis_name(name, known.axes[0].name);
    });
    (frame == frames.end() ? frames.emplace_back() : *frame).pair_with(column.array, 0);
  }
  for (const BroadcastFrame& frame : frames) context.check_coordinates(frame);
}

// Returns the column of the one axis along which all the outputs lie.
std::shared_ptr<io::CoordinateColumn> plan_coordinate_column(const Node& option,
                                                             const std::vector<io::Output>& outputs) {
  Axis common;
  for (const auto& [name, array] : outputs) {
    if (array.rank() != 1)
      throw option.error("is for 1-D arrays, but {} has the shape {}", quote(name), describe(array.shape));
    const Axis& axis = array.axes[0];
    if (!common.name.empty() && !axis.name.empty() && !same_axis_name(common.name, axis.name))
      throw option.error("needs one axis, but the arrays lie along {} and {}", quote(common.name), quote(axis.name));
    if (common.name.empty()) common.name = axis.name;
    if (!common.coordinates) common.coordinates = axis.coordinates;
  }
  auto column = std::make_shared<io::CoordinateColumn>(common, outputs[0].array.size());
  for (const io::Output& output : outputs) {
    if (output.name == column->name())
      throw option.error("would add a second column {}; rename that array", quote(output.name));
  }
  return column;
}

// All the bands of a GeoTIFF lie on one grid.
void plan_geotiff(const Node& arrays, const io::ResultFile& file, Context& context) {
  const io::RasterLayout layout = arrays.blame([&] { return io::RasterLayout(file.outputs); });
  BroadcastFrame frame;
  for (const io::Output& output : file.outputs) frame.include(output.array);
  context.check_coordinates(frame);
  context.deferred().when_known({layout.y.coordinates, layout.x.coordinates}, [file] {
    in_context({}, "cannot write " + file.path, [&] { io::check_geotiff(file); });
  });
}

// Checks the option `arrays`, and returns the outputs.
std::vector<io::Output> plan_outputs(const Node& arrays, const std::string& extension, bool is_hdf5, Context& context) {
  std::vector<io::Output> outputs;
  std::set<std::string> names;
  for (const auto& [key, reference] : named_entries(arrays)) {
    const std::string name = arrays.is_map() ? key.text() : expression::name_in_reference(key.text(), context.arrays());
    const Array array = context.input(reference);
    if (extension == ".csv") {
      check_csv_column(reference, array, outputs);
    } else if ((extension == ".npy" || extension == ".raw") && !outputs.empty()) {
      throw reference.error("is a second array, and a {} file holds one; write another file, or .h5", extension);
    }
    if (!names.insert(name).second || name.empty() ||
        (is_hdf5 && (name == "." || name.find('/') != std::string::npos))) {
      throw key.error("is taken, or cannot name a dataset; choose names with arrays: {{name: reference}}");
    }
    outputs.push_back({name, array});
  }
  if (extension == ".csv") check_csv_rows(outputs, context);
  return outputs;
}

// Checks that the result can be described by XDMF, and registers and returns the path of the XDMF file.
std::string plan_xdmf(const Options& options, const io::ResultFile& file, Context& context) {
  std::filesystem::path path = file.path;
  if (const std::string name = path.filename();
      name.find(':') != std::string::npos || io::sanitized_for_xml(name) != name) {
    throw options["file"].error("has a colon or a control character in its name, which XDMF cannot refer to");
  }
  std::vector<std::string> left_out;
  for (const io::Output& output : file.outputs) {
    const std::string reason = io::xdmf_exclusion_reason(output);
    if (!reason.empty()) left_out.push_back(quote(output.name) + " " + reason);
  }
  if (left_out.size() == file.outputs.size())
    throw options["xdmf"].error("would have nothing to show: {}", fmt::join(left_out, "; "));
  if (!left_out.empty()) context.warn(fmt::format("left out of the XDMF file: {}", fmt::join(left_out, "; ")));
  path.replace_extension(".xdmf");
  register_output_file(Node(Node::Kind::scalar, options["xdmf"].position(), path).labelled("xdmf"), {".xdmf"}, context);
  return path;
}

io::ResultFormat format_for(const std::string& extension, bool compresses) {
  if (extension == ".npy") return io::ResultFormat::npy;
  if (extension == ".raw") return io::ResultFormat::raw;
  if (extension == ".csv") return io::ResultFormat::csv;
  if (extension == ".tif" || extension == ".tiff")
    return compresses ? io::ResultFormat::compressed_geotiff : io::ResultFormat::geotiff;
  return compresses ? io::ResultFormat::compressed_hdf5 : io::ResultFormat::hdf5;
}

// A number in a CSV file takes at least a digit and a separator. Compressed values may take next to nothing. The values
// of a GeoTIFF first wait in a spool.
Index min_size_bytes(const io::ResultFile& file) {
  Index bytes = 0;
  for (const io::Output& output : file.outputs) {
    bytes += file.format == io::ResultFormat::csv ? 2 * output.array.size() : output.array.size_bytes();
    bytes = std::min(bytes, Index{1} << 61);
  }
  return file.format == io::ResultFormat::compressed_hdf5 ? 0
         : file.format == io::ResultFormat::geotiff       ? 2 * bytes
                                                          : bytes;
}

Tasks plan_write(const Node& node, const Stage& self, Context& context) {
  const Options options(node, self.options);
  const std::string extension =
      register_output_file(options["file"], {".h5", ".hdf5", ".nc", ".npy", ".raw", ".csv", ".tif", ".tiff"}, context);
  const bool is_hdf5 = extension == ".h5" || extension == ".hdf5" || extension == ".nc";
  io::ResultFile file{options["file"].text(), format_for(extension, options["compress"].boolean()), {}};
  for (const auto& [option, applies] :
       {std::pair{"compress", is_hdf5 || file.is_geotiff()}, {"xdmf", is_hdf5}, {"coords", extension == ".csv"}}) {
    if (!applies && options[option].boolean()) options.refuse({option}, "for a " + extension + " file");
  }
  file.outputs = plan_outputs(options["arrays"], extension, is_hdf5, context);
  if (is_hdf5) file.deck = context.deck_record();
  if (options["coords"].boolean()) file.coordinates = plan_coordinate_column(options["coords"], file.outputs);
  if (file.is_geotiff()) plan_geotiff(options["arrays"], file, context);
  const std::string xdmf = options["xdmf"].boolean() ? plan_xdmf(options, file, context) : "";

  std::vector<std::string> names;
  names.reserve(file.outputs.size());
  for (const io::Output& output : file.outputs) names.push_back(output.name);
  context.record.min_file_bytes = min_size_bytes(file);
  context.record.remark =
      fmt::format("{} to {}{}", fmt::join(names, ", "), file.path, xdmf.empty() ? "" : " and " + xdmf);
  return write_tasks(file, xdmf, context);
}

}  // namespace

Stage write_stage() {
  return {
      "write",
      "Arrays to a file, which appears whole or not at all; h5py and xarray open HDF5 with its labels",
      {Option("file", "path", "ending in .h5, .hdf5, .nc, .npy, .raw, .csv, .tif or .tiff", Option::required),
       Option("arrays", "list or map", "arrays, or name in the file: array", Option::required),
       Option("compress", "bool", "deflate the values, for HDF5 and GeoTIFF").with_default("false"),
       Option("coords", "bool", "start each row of a CSV file with its coordinate, or its ISO date")
           .with_default("false"),
       Option("xdmf", "bool", "add a file for ParaView beside the HDF5 one, ending in .xdmf").with_default("false")},
      plan_write};
}

}  // namespace miniapp::stages
