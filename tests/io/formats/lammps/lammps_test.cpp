#include <algorithm>
#include <numeric>

#include "io/formats/reading.hpp"

namespace miniapp::test {
namespace {

using DumpReading = TempDirTest;

std::string dump_frame(Index step, const std::string& columns, const std::string& rows) {
  return fmt::format(
      "ITEM: TIMESTEP\n{0}\nITEM: NUMBER OF ATOMS\n{1}\nITEM: BOX BOUNDS xy xz yz pp pp pp\n0 {0} 0\n1 2 0\n3 4 "
      "0\nITEM: ATOMS {2}\n{3}",
      step, std::count(rows.begin(), rows.end(), '\n'), columns, rows);
}

TEST_F(DumpReading, EachFrameIsSortedByItsOwnColumns) {
  put("d", "ITEM: UNITS\nlj\nITEM: TIME\n0.5\n" +
               dump_frame(10, "id element x", "9007199254740993 Ar 0.5 \r\n4 Ar +1.5\n") +
               dump_frame(20, "x id element", "2.5\t4 Ar\n1e-400 9007199254740993 Ar\n"));
  EXPECT_TRUE(file_gives("d", "x", "[[1.5, 0.5], [2.5, 0]]"));
  EXPECT_TRUE(file_gives("d", "{from: id, slice: '1, ::-1'}", "[9007199254740993, 4]"));
  EXPECT_TRUE(file_gives("d", "{from: box, slice: ':, ::2'}", "[[[0, 10], [3, 4]], [[0, 20], [3, 4]]]"));
  EXPECT_EQ(planned_array(read_r("d", "x"), "r").axes[0].coordinates.value().exact(1), 20);
  EXPECT_THAT(file_error("d", "element"), contains_all({"exit 1", "text"}));
}

TEST_F(DumpReading, FramesOfSeveralBlocksAreShuffledBack) {
  std::string text;
  Shape ids(30000);
  std::iota(ids.begin(), ids.end(), 1);
  for (Index frame = 0; frame < 2; ++frame) {
    std::shuffle(ids.begin(), ids.end(), std::mt19937(static_cast<unsigned>(frame)));
    std::string rows;
    for (const Index id : ids) rows += fmt::format("{} {}.25\n", id * (frame + 1), id + frame);
    text += dump_frame(frame, "id x", rows);
  }
  put("d", text);
  EXPECT_TRUE(holds(read_r("d", "x") + "  - expect: {in: r, equals: 'coord(r, atom) + coord(r, frame) + 1.25'}"));
}

TEST_F(DumpReading, FramesOfDifferentSizesNeedASlice) {
  put("d", dump_frame(0, "x", "1\n2\n") + dump_frame(1, "x", "") + dump_frame(2, "x", "4\n3\n"));
  EXPECT_THAT(file_error("d", "x"), contains_all({"exit 1", "frame 1 has 0", "slice"}));
  EXPECT_TRUE(file_gives("d", "{from: x, slice: '::2'}", "[[1, 2], [4, 3]]"));
}

TEST_F(DumpReading, DamageIsReportedWithItsLine) {
  const std::string whole = dump_frame(0, "id x", "1 0.5\n2 0.25\n");
  for (const auto& [text, cause] : {std::pair{whole.substr(0, whole.size() - 2), "d:11: the file ends"},
                                    {whole.substr(0, whole.size() - 7) + whole, "d:11: the frame ends after 1"},
                                    {whole + "3 1\n", "d:12:"},
                                    {dump_frame(0, "id x", "1 0.5\n2\n"), "d:11: the row has fewer"},
                                    {dump_frame(0, "id x", "1 0.5 7\n"), "d:10: the row has more"},
                                    {dump_frame(0, "id x", "1 0\n2 0.5x\n"), "d:11: column \"x\" holds \"0.5x\""},
                                    {dump_frame(0, "id x", "3 0\n1 0\n1 0\n"), "d:12: the id 1 occurs twice"}}) {
    put("d", text);
    EXPECT_THAT(file_error("d", "x"), contains_all({"exit 1", cause}));
  }
}

}  // namespace
}  // namespace miniapp::test
