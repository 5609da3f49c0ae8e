#include "io/formats/hdf5/fixture.hpp"
#include "io/formats/reading.hpp"

namespace miniapp::test {
namespace {

class Metadata : public Hdf5Reading {
 protected:
  // Runs some stages on a field r with a name, a CRS and a 2-D latitude, and returns r as it is read back from a
  // result.
  Array after(const std::string& stages) {
    if (start_.empty()) make_input();
    run_deck("stages:\n" + start_ + stages + "\n  - write: {file: out.nc, arrays: [r]}");
    return planned_array(read_r("out.nc", "r"), "r");
  }

 private:
  void make_input() {
    dataset("t", H5T_NATIVE_DOUBLE, {2, 3}, {1, 2, 3, 4, 5, 6});
    dataset("lat", H5T_NATIVE_DOUBLE, {2, 3}, {10, 11, 12, 20, 21, 22});
    dataset("crs", H5T_NATIVE_INT, {}, {0});
    for (const unsigned axis : {0U, 1U}) {
      const char* const name = axis == 0 ? "y" : "x";
      dataset(name, H5T_NATIVE_DOUBLE, {2 + axis}, {0, 1, 2});
      const Id scale(H5Dopen2(file(), name, H5P_DEFAULT));
      H5DSset_scale(scale, name);
      for (const char* owner : {"t", "lat"}) H5DSattach_scale(Id(H5Dopen2(file(), owner, H5P_DEFAULT)), scale, axis);
    }
    for (const auto& [name, text] :
         {std::pair{"long_name", "Warmth"}, {"units", "K"}, {"grid_mapping", "crs"}, {"coordinates", "lat"}})
      H5LTset_attribute_string(file(), "t", name, text);
    H5LTset_attribute_string(file(), "crs", "grid_mapping_name", "sinusoidal");
    start_ = read_stage_for("t");
  }

  std::string start_;
};

TEST_F(Metadata, NamesSurviveAFilterButNotArithmetic) {
  const auto name_after = [&](const std::string& stage) { return text_of(after(stage).units.attributes, "long_name"); };
  EXPECT_EQ(name_after("  - stencil: {in: r, kernel: gaussian, sigma: 1, out: r}"), "Warmth");
  EXPECT_EQ(name_after("  - reduce: {in: r, axes: [x], out: {mean: r}}"), "Warmth");
  EXPECT_EQ(name_after("  - compute: {r: r + 1}"), "");
  EXPECT_EQ(name_after("  - label: {in: r, attrs: {long_name: Heat}, out: r}"), "Heat");
  EXPECT_EQ(after("  - compute: {r: r - 1}").units.text, "K");
}

TEST_F(Metadata, TheCrsAndALatitudeLastWhileTheirAxesDo) {
  const Array part = after("  - compute: {r: '2 * r[::-1, 1:]'}");
  EXPECT_EQ(text_of(grid_mapping_of(part.axes), "grid_mapping_name"), "sinusoidal");
  EXPECT_TRUE(file_gives("out.nc", "lat", "[[21, 22], [11, 12]]"));
  EXPECT_EQ(grid_mapping_of(after("  - reduce: {in: r, axes: [x], out: {mean: r}}").axes), nullptr);
  EXPECT_THAT(file_error("out.nc", "lat"), contains_all({"exit 1"}));
}

using InputFiles = TempDirTest;

TEST_F(InputFiles, OneExtentOfARawFileMayFollowFromItsSize) {
  put("a.bin", "\1\2\3\4\5\6");
  EXPECT_TRUE(file_gives("a.bin", "a", "[[1, 2], [3, 4], [5, 6]]", ", format: raw, stored: uint8, shape: [-1, 2]"));
  EXPECT_THAT(file_error("a.bin", "a", ", format: raw, stored: uint8, shape: [-1, 4]"),
              contains_all({"exit 1", "multiple of 4"}));
  EXPECT_THAT(file_error("a.bin", "a", ", format: raw, stored: uint8, shape: [-1, -1]"),
              contains_all({"exit 2", "second -1"}));
}

TEST_F(InputFiles, BracketsAreAPatternUnlessFilesHaveThem) {
  std::filesystem::create_directory("run[1]");
  for (const auto& [name, value] : {std::pair{"run[1]/s1", "1"}, {"run[1]/s2", "2"}, {"run[1]/s[2]", "3"}})
    put(name, value);
  EXPECT_TRUE(file_gives("run[1]/s[0-9]", "0", "[1, 2]", ", concat: 0"));
  EXPECT_TRUE(file_gives("run[1]/s[2]*", "0", "[3]", ", concat: 0"));
}

TEST_F(InputFiles, AKnownFormatThatIsNotReadIsNamed) {
  for (const auto& [bytes, name] :
       {std::pair{"PAR1\x15\4", "Parquet"}, {"PK\3\4 xl/workbook.xml", "Excel"}, {"ADIOS-BP v2", "ADIOS2"}}) {
    put("a", bytes);
    EXPECT_THAT(file_error("a", "u"), contains_all({"exit 1", name}));
  }
}

}  // namespace
}  // namespace miniapp::test
