// Feeds libFuzzer's bytes to the parser that MINIAPP_FUZZ names; see scripts/fuzz. Throwing an Error is correct
// behaviour, and any other failure is a bug.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "expression/expression.hpp"
#include "io/formats/raster/headers.hpp"
#include "io/read/formats.hpp"

namespace miniapp {
namespace {

// Returns the path of an in-memory file that holds `bytes`.
std::string file_of(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes.data(), bytes.size(), 0) != length(bytes)) std::abort();
  return fmt::format("/proc/self/fd/{}", descriptor);
}

void ignore(const std::string& /*warning*/) {}

// Removes and returns the first byte of the input, whose bits choose the options.
unsigned take_choices(std::string_view& input) {
  const unsigned choices = input.empty() ? 0 : static_cast<unsigned char>(input[0]);
  input.remove_prefix(input.empty() ? 0 : 1);
  return choices;
}

void read_some(io::Reader& reader, unsigned choices, const io::Source& options = {}) {
  std::vector<std::vector<std::byte>> buffers;
  std::vector<io::Target> targets;
  for (io::Entry entry : reader.contents()) {
    const bool wants_text = options.has_categories || !options.date_format.empty();
    if ((!entry.unreadable_reason.empty() && !wants_text) || targets.size() == 3) continue;
    entry.source.has_categories = options.has_categories;
    entry.source.date_format = options.date_format;
    if ((choices & 1U) != 0) entry.source.slice = expression::parse_slice("..., ::-2");
    if ((choices & 2U) != 0) entry.source.dtype = DType::int32;
    const Array array = reader.request(entry.source).array;
    if (array.size() > 1 << 12) return;  // A Zarr array needs no chunks, and so may have any size.
    targets.push_back(
        {array.dtype, buffers.emplace_back(to_size(array.size_bytes())).data(), array.strides, {}, targets.size()});
  }
  io::Cache open_files(2);
  reader.read(targets, {open_files});
}

void table(std::string_view input) {
  const unsigned choices = take_choices(input);
  io::TableHints hints;
  if ((choices & 4U) != 0) hints.separator = ",; -"[choices >> 6U];
  if ((choices & 8U) != 0) hints.decimal = ',';
  if ((choices & 16U) != 0) hints.skip_rows = 1;
  if ((choices & 32U) != 0) hints.encoding = "utf-16";
  read_some(*io::open_table(file_of(input), hints, ignore), choices);
}

void npy(std::string_view input) {
  const unsigned choices = take_choices(input);
  const std::size_t header = std::min(input.find('\n'), input.size());
  const std::string start =
      std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header % 256) + static_cast<char>(header / 256);
  read_some(*io::open_npy(file_of((choices & 4U) != 0 ? std::string(input) : start + std::string(input))), choices);
}

void fortran(std::string_view input) {
  const unsigned choices = take_choices(input);
  io::BinaryLayout layout{{2, choices >> 6U}, {'i', 2}, true, (choices & 4U) != 0, {}, choices >> 4U & 3U};
  if ((choices & 8U) != 0) layout.offset = 1;
  read_some(*io::open_fortran(file_of(input), layout, ignore), choices);
}

void text_columns(std::string_view input) {
  const unsigned choices = take_choices(input);
  io::TableHints hints;
  hints.has_text_columns = true;
  io::Source options;
  options.has_categories = (choices & 4U) != 0;
  options.date_format = options.has_categories ? "" : "%d/%m/%Y %H:%M:%S.%f%z";
  read_some(*io::open_table(file_of(input), hints, ignore), choices, options);
}

void lammps(std::string_view input) {
  const unsigned choices = take_choices(input);
  read_some(*io::open_lammps(file_of(input)), choices);
}

// The first line is the metadata of an array, and the rest is its first chunk.
void zarr(std::string_view input) {
  const unsigned choices = take_choices(input);
  const std::size_t end = std::min(input.find('\n'), input.size());
  std::filesystem::create_directory("store");
  std::ofstream("store/zarr.json") << input.substr(0, end);
  for (const char* chunk : {"store/0", "store/0.0", "store/c.0"})
    std::ofstream(chunk) << input.substr(std::min(end + 1, input.size()));
  read_some(*io::open_zarr("store"), choices);
}

void raster(std::string_view input) {
  const std::string path = file_of(input);
  const std::optional<io::raster::Driver> driver = io::raster::driver_for(path);
  if (driver == io::raster::Driver::tiff) io::raster::tiff_pages(path);
  if (driver == io::raster::Driver::grib) io::raster::inspect_grib(path);
}

const expression::Arrays& arrays() {
  static const expression::Arrays all{
      {"u", Array::make(DType::float32, {3, 4}, {{"y", Coordinates::uniform(0, 1)}, {"x", {}}})},
      {"t", Array::make(DType::float64, {4}, {}, {"days since 2000-01-01"})},
      {"n", Array::make(DType::int32, {4})},
      {"z", Array::make(DType::complex128, {})},
      {"m", Array::make(DType::boolean, {2, 0, 1})}};
  return all;
}

// Gives each part of an expression that is not element-wise an array of the right shape.
struct ShapesOnly : expression::Environment {
  void look_up(const std::string& /*name*/) override {}
  Array evaluate(expression::Expression expression) override { return Array::make(expression.dtype(), {3, 4}); }
  Array reduce(const Array& array, std::string_view /*statistic*/, std::optional<std::size_t> /*axis*/) override {
    return Array::make(array.dtype, {});
  }
  Array roll(const Array& array, Index /*shift*/, std::size_t /*axis*/) override { return array; }
};

void formula(std::string_view input) {
  ShapesOnly environment;
  expression::constant_value(input);
  expression::compile(input, arrays(), {"i"}, {}, &environment);
}

// Every element of the slice must lie in the array.
void reference(std::string_view input) {
  const Array part = expression::resolve(input, arrays());
  for (Index i = 0; i < part.size(); ++i) {
    Index position = part.offset;
    const Shape subscripts = unravel(i, part.shape);
    for (std::size_t a = 0; a < part.rank(); ++a) position += subscripts[a] * part.strides[a];
    if (position < 0 || position * size_bytes(part.dtype) >= part.buffer->size_bytes) std::abort();
  }
}

}  // namespace
}  // namespace miniapp

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using Parser = void (*)(std::string_view);
  static const Parser parse =
      std::map<std::string, Parser>{{"table", miniapp::table},        {"text_columns", miniapp::text_columns},
                                    {"lammps", miniapp::lammps},      {"zarr", miniapp::zarr},
                                    {"raster", miniapp::raster},      {"npy", miniapp::npy},
                                    {"fortran", miniapp::fortran},    {"expression", miniapp::formula},
                                    {"reference", miniapp::reference}}
          .at(std::getenv("MINIAPP_FUZZ"));
  try {
    parse({data, size});
  } catch (const miniapp::Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
