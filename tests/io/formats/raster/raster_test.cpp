#include <array>

#include "io/formats/reading.hpp"

namespace miniapp::test {
namespace {

using RasterFiles = TempDirTest;

#ifdef MINIAPP_GDAL

// Returns a TIFF file whose pages have one row of two bytes. Each page claims to have `rows` rows.
std::string tiff_stack(const std::vector<std::string>& pages, std::uint16_t rows = 1) {
  std::string bytes("II*\0\10\0\0\0", 8);
  for (const std::string& page : pages) {
    const auto data = static_cast<std::uint16_t>(bytes.size() + 2 + std::size_t{7} * 12 + 4);
    std::vector<std::uint16_t> words{7};
    for (const auto& [tag, value] : std::vector<std::array<std::uint16_t, 2>>{
             {256, 2}, {257, rows}, {258, 8}, {262, 1}, {273, data}, {278, 1}, {279, 2}})
      words.insert(words.end(), {tag, 3, 1, 0, value, 0});
    words.insert(words.end(), {static_cast<std::uint16_t>(&page == &pages.back() ? 0 : data + 2), 0});
    bytes += bytes_of_numbers(words) + page;
  }
  return bytes;
}

const std::string envi_header = R"(ENVI
samples = 2
lines = 2
bands = 2
interleave = bip
data type = 2
byte order = 0
data ignore value = -1
data gain values = {1, 0.5}
band names = {red, near infrared}
map info = {UTM, 1, 1, 400000, 5000000, 30, 30, 33, North, WGS-84}
)";

TEST_F(RasterFiles, EachBandIsDecodedOnItsOwnAndKeepsItsPlace) {
  put("a.hdr", envi_header);
  put("a.img", bytes_of_numbers<std::int16_t>({1, 2, 3, -1, 5, 6, 7, 8}));
  EXPECT_TRUE(file_gives("a.hdr", "all", "[[[1, 3], [5, 7]], [[1, nan], [3, 4]]]"));
  EXPECT_TRUE(file_gives("a.img", "{from: 2, decode: false, slice: '::-1, 1'}", "[8, -1]"));
  EXPECT_TRUE(holds(R"(
  - read: {file: a.img, arrays: {a: red, b: near infrared}}
  - expect: {in: a + b, equals: [[2, nan], [8, 11]]})"));
  run_deck("stages:" + read_r("a.img", "red") + "  - write: {file: a.nc, arrays: [r]}");
  run_deck("stages:" + read_r("a.nc", "r") + "  - write: {file: b.tif, arrays: {part: 'r[1:]'}}");
  const Array part = planned_array(read_r("b.tif", "part"), "r");
  EXPECT_EQ(part.axes[0].coordinates.value().at(0), 4999955);
  EXPECT_THAT(part.axes[1].coordinates.value().values(2), testing::ElementsAre(400015, 400045));
  EXPECT_THAT(wkt_of(grid_mapping_of(part.axes)), contains_all({"UTM zone 33N"}));
  EXPECT_EQ(text_of(part.units.attributes, "long_name"), "red");
  EXPECT_THAT(file_error("a.img", "3"), contains_all({"exit 1", "numbered from 1"}));
  put("a.img", get("a.img").substr(0, 14));
  EXPECT_THAT(file_error("a.img", "1"), contains_all({"exit 1", "16 bytes", "truncated"}));
}

TEST_F(RasterFiles, ThePagesOfAStackAreBandsAndMustAllBeThere) {
  const std::string stack = tiff_stack({"\1\2", "\3\4", "\5\6"});
  put("s", stack);
  EXPECT_TRUE(file_gives("s", "{from: all, slice: '::-2, 0'}", "[[5, 6], [1, 2]]"));
  for (const std::size_t cut : {1U, 92U}) {
    put("s", stack.substr(0, stack.size() - cut));
    EXPECT_THAT(file_error("s", "1"), contains_all({"exit 1", "truncated"}));
  }
  put("s", tiff_stack({"\1\2"}, 60000));
  EXPECT_THAT(file_error("s", "1"), contains_all({"exit 1", "claims 60000 by 2"}));
}

// This is a GRIB 2 message with a field of 3 by 2 cells, from 350 to 10 degrees east and from 50 to 40 degrees north.
std::string grib_message() {
  const auto section = [](const std::vector<std::array<std::uint32_t, 2>>& fields) {
    std::string bytes;
    for (const auto& [size, value] : fields) {
      for (std::uint32_t b = size; b-- > 0;) bytes += static_cast<char>(b < 4 ? value >> (8 * b) : 0);
    }
    return bytes;
  };
  const std::string body =
      section({{4, 21}, {1, 1}, {2, 98}, {2, 0}, {1, 4}, {1, 0}, {1, 1}, {2, 2020}, {1, 1}, {1, 1}, {5, 0}}) +
      section({{4, 72},
               {1, 3},
               {1, 0},
               {4, 6},
               {4, 0},
               {1, 6},
               {15, 0},
               {4, 3},
               {4, 2},
               {8, 0},
               {4, 50000000},
               {4, 350000000},
               {1, 48},
               {4, 40000000},
               {4, 10000000},
               {4, 10000000},
               {4, 10000000},
               {1, 0}}) +
      section({{4, 34}, {1, 4}, {12, 0}, {1, 1}, {4, 0}, {1, 1}, {5, 0}, {1, 255}, {5, 0}}) +
      section({{4, 21}, {1, 5}, {4, 6}, {10, 0}, {1, 8}, {1, 0}}) + section({{4, 6}, {1, 6}, {1, 255}}) +
      section({{4, 11}, {1, 7}}) + "\1\2\3\4\5\6" + "7777";
  return "GRIB" + section({{4, 2}, {8, static_cast<std::uint32_t>(16 + body.size())}}) + body;
}

TEST_F(RasterFiles, GribKeepsItsKelvinsAndItsLongitudes) {
  put("g", grib_message());
  EXPECT_TRUE(file_gives("g", "1", "[[1, 2, 3], [4, 5, 6]]"));
  const Array field = planned_array(read_r("g", "1"), "r");
  EXPECT_EQ(field.units.text, "K");
  EXPECT_THAT(field.axes[1].coordinates.value().values(3), testing::Pointwise(testing::DoubleNear(1e-9), {-10, 0, 10}));
  put("g", grib_message() + grib_message().substr(0, 100));
  EXPECT_THAT(file_error("g", "1"), contains_all({"exit 1", "truncated"}));
}

// The rows rise, so they are written in reverse, and they do not fill the last strip.
TEST_F(RasterFiles, AGeoTiffHoldsEveryLayoutWithNorthAtTheTop) {
  EXPECT_TRUE(holds(R"(
  - generate: {shape: [3, 131, 300], dims: [band, y, x], arrays: {u: 1e6 * band + 1000 * y + x}}
  - label: {in: u, coords: {y: {start: 0, step: 1}, x: {start: 0, step: 1}}, out: u}
  - permute: {in: u, axes: [y, x, band], out: pixels}
  - write: {file: planes.tif, arrays: [u]}
  - write: {file: pixels.tif, arrays: [pixels], compress: true}
  - write: {file: named.tif, arrays: {a: 'int32(u[0])', b: 'u[1]', c: 'float32(u[2])'}}
  - expect: {in: 'u[0, 1, 1]', equals: 1001})"));
  for (const char* file : {"planes.tif", "pixels.tif", "named.tif"}) {
    EXPECT_TRUE(file_gives(file, "all", "'1e6 * coord(r, band) + 1000 * coord(r, y) + coord(r, x)'"));
    EXPECT_TRUE(file_gives(file, "{from: 2, slice: '0, :2'}", "[1130000, 1130001]"));
  }
}

TEST_F(RasterFiles, AGeoTiffRefusesWhatItWouldMisplace) {
  const std::string grid = R"(
  - generate: {shape: [3, 2], dims: [y, x], arrays: {u: 1}}
  - label: {in: u, coords: {y: [1, 2, 4]}, out: uneven}
  - permute: {in: u, axes: [x, y], out: turned}
  - write: {file: a.tif, arrays: )";
  EXPECT_THAT(error_from_stages(grid + "[uneven]}"), contains_all({"axis \"y\" is not evenly spaced"}));
  EXPECT_THAT(error_from_stages(grid + "[turned]}"), contains_all({"exit 2", "permute"}));
  EXPECT_THAT(error_from_stages(grid + "{a: u, b: 'u[1:]'}}"), contains_all({"exit 2", "one shape"}));
}

#else

TEST_F(RasterFiles, ABuildWithoutGdalSaysSo) {
  put("a.png", "\x89PNG\r\n");
  EXPECT_THAT(file_error("a.png", "1"), contains_all({"exit 1", "MINIAPP_GDAL"}));
}

#endif

}  // namespace
}  // namespace miniapp::test
