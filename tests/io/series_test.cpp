#include "support.hpp"

namespace miniapp::test {
namespace {

class Series : public InFolder {
 protected:
  // u[t, x] = 10 * number + t, with coordinates 100 * number + t.
  static void dump(int number, const std::string& shape, const std::string& dtype = "float32",
                   const std::string& units = "s") {
    run_deck(fmt::format(R"(stages:
  - generate: {{shape: {1}, dims: [t, x], dtype: {2}, arrays: {{u: 10 * {0} + t}}}}
  - compute: {{t: '100 * {0} + coord(u, t)'}}
  - label: {{in: "t[:, 0]", units: {3}, out: t}}
  - label: {{in: u, coords: {{t: t}}, out: u}}
  - write: {{file: "s[a].{0}.h5", arrays: [u]}})",
                         number, shape, dtype, units));
  }

  static std::string reading(const std::string& options, const std::string& source = "u") {
    return fmt::format("  - read: {{file: 's[a].*.h5', arrays: {{r: {}}}, {}}}\n", source, options);
  }
};

TEST_F(Series, PartsJoinInNaturalOrderWithTheirCoordinates) {
  dump(10, "[1, 2]", "int64");
  dump(3, "[0, 2]");
  dump(2, "[2, 2]");
  EXPECT_TRUE(holds(reading("concat: t") + R"(
  - expect: {in: r, equals: [[20, 20], [21, 21], [100, 100]]}
  - compute: {t: 'coord(r, t)'}
  - expect: {in: t, equals: [[200], [201], [1000]]})"));
  EXPECT_EQ(describe(planned(reading("concat: 0"), "r")), "(t: 3, x: 2) float64");
  EXPECT_THAT(refusal(reading("concat: x")), says({"exit 2", "(t: 0, x: 2) float32 in s[a].3.h5", "s[a].2.h5"}));
  EXPECT_THAT(refusal(reading("")), says({"exit 2", "3 file(s)", "concat", "stack"}));
  EXPECT_THAT(refusal(reading("concat: t") + "  - write: {file: 's[a].3.h5', arrays: [r]}"),
              says({"never overwritten"}));
}

TEST_F(Series, AnyAxisOrANewOne) {
  dump(1, "[2, 1]");
  dump(2, "[2, 1]", "float32", "days");
  EXPECT_TRUE(holds(reading("concat: -1") + "  - expect: {in: r, equals: [[10, 20], [11, 21]]}"));
  EXPECT_TRUE(holds(reading("stack: run", "{from: u, slice: '::-1, 0'}") +
                    "  - expect: {in: r, equals: [[11, 10], [21, 20]]}"));
  EXPECT_EQ(describe(planned(reading("stack: run", "{from: u, dims: [a, b]}"), "r")), "(run: 2, a: 2, b: 1) float32");
  EXPECT_THAT(run_deck("stages:\n" + reading("concat: x")).warnings, says({"different coordinates on axis \"t\""}));
  EXPECT_THAT(run_deck("stages:\n" + reading("concat: t")).warnings, says({"gets no coordinates", "s[a].2.h5"}));
  EXPECT_THAT(refusal(reading("stack: t")), says({"exit 2", "use concat"}));
}

TEST_F(Series, TablesJoinToo) {
  put("a.csv", "x,y\n1,2\n3,4\n");
  put("b.csv", "y;x\n5,5;6\n7;8\n");
  EXPECT_TRUE(holds(
      "  - read: {file: [b.csv, a.csv], arrays: [y], stack: file}\n  - expect: {in: y, equals: [[5.5, 7], [2, 4]]}"));
  EXPECT_THAT(refusal("  - read: {file: c*.csv, arrays: [y], concat: 0}"),
              says({"exit 1", "no file matches \"c*.csv\""}));
}

}  // namespace
}  // namespace miniapp::test
