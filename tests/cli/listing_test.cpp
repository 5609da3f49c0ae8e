#include "cli/listing.hpp"

#include "cli/proposed_names.hpp"
#include "support/support.hpp"

namespace miniapp::test {
namespace {

using Listing = TempDirTest;

TEST_F(Listing, NamesThatClashAreBothQualified) {
  EXPECT_THAT(cli::names_for({"p/position/x/", "p/momentum/x/", "p/mass/", "7/", "a b/", "a-b/"}),
              testing::ElementsAre("position_x", "momentum_x", "mass", "c7", "a_b", "a_b_1"));
}

TEST_F(Listing, AColumnWithALateBadCellIsNotProposed) {
  std::string table = "day,good,bad\n";
  for (int row = 0; row < 2000; ++row) table += "2020-01-01,1,2\n";
  put("t.csv", table + "2020-01-02,1,<5\n");
  const std::string text = cli::describe_file("t.csv");
  EXPECT_THAT(text, contains_all({"t.csv:2002"}));
  EXPECT_EQ(run_deck(text.substr(text.find("stages:"))).table.find("bad"), std::string::npos);
  EXPECT_THAT(text, testing::EndsWith("day: day\n        good: good\n"));
}

}  // namespace
}  // namespace miniapp::test
