#include <png.h>

#include <algorithm>
#include <pugixml.hpp>

#include "plot/axis.hpp"
#include "plot/value_range.hpp"
#include "support/support.hpp"

namespace miniapp::test {
namespace {

using Plotting = TempDirTest;

struct DecodedPng {
  png_image image{};
  std::vector<std::array<std::uint8_t, 4>> pixels;

  explicit DecodedPng(const char* path) {
    image.version = PNG_IMAGE_VERSION;
    png_image_begin_read_from_file(&image, path);
    image.format = PNG_FORMAT_RGBA;
    pixels.resize(std::size_t{image.width} * image.height);
    png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr);
  }

  // Returns the grey level at these fractions of the height and the width, or -1 if the pixel is transparent.
  int grey(double down, double across) const {
    const auto& pixel = pixels.at(static_cast<std::size_t>(down * image.height) * image.width +
                                  static_cast<std::size_t>(across * image.width));
    return pixel[3] == 0 ? -1 : pixel[0];
  }
};

std::string tick_labels(const plot::Scale& scale, double count) {
  std::string text;
  for (const plot::Tick& tick : scale.ticks(count)) text += tick.text + " ";
  return text;
}

std::string query_svg(const char* path, const char* query) {
  pugi::xml_document document;
  return document.load_file(path) ? pugi::xpath_query(query).evaluate_string(document) : "not XML";
}

TEST(Ticks, AreRoundAndDistinctAtAnyScale) {
  EXPECT_EQ(tick_labels({-0.31, 0.5}, 5), "\u22120.2 0 0.2 0.4 ");
  EXPECT_EQ(tick_labels({3e-9, 0}, 4), "0 1e\u22129 2e\u22129 3e\u22129 ");
  EXPECT_EQ(tick_labels({1e9, 1e9 + 2}, 3), "1000000000 1000000001 1000000002 ");
  EXPECT_EQ(tick_labels({-1.7e308, 1.7e308}, 4), "\u22121e308 0 1e308 ");
  EXPECT_EQ(tick_labels({0.5, 1e6, true}, 4), "1 100 10000 1e6 ");
  EXPECT_EQ(tick_labels({1, 20, true}, 8), "1 2 5 10 20 ");
  EXPECT_EQ(tick_labels({0, 0}, 2), "\u22120.5 0 0.5 ");
}

TEST(Ticks, OfTimesAreDatesOfTheirCalendar) {
  const auto dates = [](double first, double last, const char* calendar) {
    std::string text;
    for (const plot::Tick& tick :
         plot::PlotAxis("t", {"days since 2000-01-01", calendar}, {first, last}, 4, false).ticks)
      text += tick.text + ",";
    return text;
  };
  EXPECT_EQ(dates(-400, 6000, ""), "2000,2005,2010,2015,");
  EXPECT_EQ(dates(10, 200, ""), "2000-03,2000-05,2000-07,");
  EXPECT_EQ(dates(57.5, 60.5, "360_day"), "2000-02-29,2000-02-30,2000-03-01,");
  EXPECT_EQ(dates(0.7, 1.3, ""), "2000-01-01 18:00,2000-01-02 00:00,2000-01-02 06:00,");
}

TEST(Percentiles, AreThoseOfTheSortedValues) {
  Random random(1);
  for (const DType dtype : {DType::int32, DType::float32, DType::float64}) {
    std::vector<double> values;
    for (const Number value : random.numbers(41, dtype)) values.push_back(value.real());
    plot::Plot picture;
    picture.range = {{{10, true}, {76.25, true}}};
    const plot::Layer layer{Array::make(dtype, {42}), "", [&](Index i) { return i < 41 ? values[to_size(i)] : NAN; }};
    const plot::Scale scale = plot::scale_of_values(picture, {layer});
    std::sort(values.begin(), values.end());
    EXPECT_EQ(scale.value(0), values[4]);
    EXPECT_DOUBLE_EQ(scale.value(1), (values[30] + values[31]) / 2);
  }
}

TEST_F(Plotting, LinesShareTheirScalesAndHaveALegend) {
  const DeckRun run = run_deck(R"(stages:
  - generate: {shape: [1, 3], dims: [z, k], arrays: {a: k, b: 2 * k}}
  - plot: {in: [a, b], file: lines.svg, range: [0, 4], xscale: log, flip: [k]})");
  EXPECT_EQ(query_svg("lines.svg", "concat(//path[@fill='none'][1]/@d, ' ', //path[@fill='none'][2]/@d)"),
            "M540 315h0L180 210 M540 210h0L180 0");
  EXPECT_EQ(query_svg("lines.svg", "count(//text[.='a' or .='b'])"), "2");
  EXPECT_THAT(run.warnings, contains_all({"leaves out 1 cell"}));
}

TEST_F(Plotting, EachColourHasItsOwnScaleAndCoolwarmIsCentred) {
  run_deck(R"(stages:
  - generate: {shape: [1, 3], dims: [y, x], arrays: {r: x, g: 100 - 50 * x, b: 'where(x == 1, nan, x)'}}
  - plot: {rgb: [r, g, b], file: rgb.png}
  - plot: {in: r, file: signs.png, colormap: coolwarm, flip: [x]})");
  const DecodedPng rgb("rgb.png");
  EXPECT_THAT(rgb.pixels.front(), testing::ElementsAre(0, 255, 0, 255));
  EXPECT_THAT(rgb.pixels.back(), testing::ElementsAre(255, 0, 255, 255));
  EXPECT_EQ(rgb.grey(0.5, 0.5), -1);
  EXPECT_THAT(DecodedPng("signs.png").pixels.back(), testing::ElementsAre(0xDD, 0xDD, 0xDD, 255));
}

TEST_F(Plotting, AMapOrientsItsRowsAndLeavesNaNBlank) {
  const DeckRun run = run_deck(R"(stages:
  - generate: {shape: [2, 3], dims: [y, x], arrays: {u: 'where(x == 2, nan, 10.0**(2 * y) * x)'}}
  - plot: {in: u, file: rows.png, colormap: gray}
  - label: {in: u, coords: {y: [5, 6], x: [3, 1, 2]}, out: u}
  - plot: {in: u, file: map.png, colormap: gray, scale: log, range: [0.01, 100]})");
  const DecodedPng rows("rows.png");
  EXPECT_EQ(2 * rows.image.width, 3 * rows.image.height);
  EXPECT_THAT((std::array{rows.grey(0.2, 0.1), rows.grey(0.8, 0.5), rows.grey(0.8, 0.9)}),
              testing::ElementsAre(0, 255, -1));
  const DecodedPng map("map.png");
  EXPECT_THAT((std::array{map.grey(0.2, 0.1), map.grey(0.8, 0.1), map.grey(0.2, 0.9)}),
              testing::ElementsAre(255, 128, -1));
  EXPECT_THAT(run.warnings, contains_all({"2 of 6", "not positive"}));
}

TEST_F(Plotting, LargeArraysMakeSmallFiles) {
  run_deck(R"(stages:
  - generate: {shape: [8, 100000], dims: [y, x], arrays: {u: x % 2 + (x > 50000)}}
  - plot: {in: u, file: map.png, colormap: gray}
  - plot: {in: "u[0]", file: line.svg})");
  const DecodedPng map("map.png");
  EXPECT_LE(map.image.width, 2048U);
  EXPECT_NEAR(map.grey(0, 0.25), 64, 4);
  EXPECT_LT(get("line.svg").size(), 100'000U);
}

TEST_F(Plotting, LabelsAreEscapedAndALineBreaksAtNaN) {
  run_deck(R"(stages:
  - generate: {shape: [2, 4], dims: [y, x], arrays: {u: 'where(x == 1, nan, x)'}}
  - label: {in: u, dims: [y, <x>], units: "\x01&", out: u}
  - plot: {in: u, file: map.svg, title: </text><script>}
  - plot: {in: "u[0]", file: line.svg, range: [0, 3]})");
  EXPECT_EQ(query_svg("map.svg", "concat(//text[1], count(//script), count(//image))"), "</text><script>02");
  EXPECT_EQ(query_svg("map.svg", "count(//text[.='<x>' or .='y' or .='u (\uFFFD&)'])"), "3");
  EXPECT_EQ(query_svg("line.svg", "//path[@fill='none']/@d"), "M90 420h0M450 140h0L630 0");
}

TEST_F(Plotting, RefusesWhatItCannotDraw) {
  const std::string cube = "  - generate: {shape: [2, 2, 2], arrays: {u: 1}}\n  - compute: {z: u * 1j}\n  - plot: ";
  EXPECT_THAT(error_from_stages(cube + "{in: u, file: a.svg}"), contains_all({"exit 2", "(2, 2, 2)"}));
  EXPECT_THAT(error_from_stages(cube + "{in: 'z[0]', file: a.svg}"), contains_all({"exit 2", "complex"}));
  EXPECT_THAT(error_from_stages(cube + "{in: 'u[0, 0]', file: a.png}"), contains_all({"exit 2", ".svg"}));
  EXPECT_THAT(error_from_stages(cube + "{in: 'u[0]', file: a.svg, range: [1, 1]}"),
              contains_all({"exit 2", "low below high"}));
  EXPECT_THAT(error_from_stages(cube + "{in: 'u[0]', file: a.svg, range: [0, 1], scale: log}"),
              contains_all({"exit 2", "above 0"}));
}

}  // namespace
}  // namespace miniapp::test
