#include "io/formats/reading.hpp"
#include "io/formats/table/dates.hpp"

namespace miniapp::test {
namespace {

using TextColumns = TempDirTest;

TEST(TableDates, AreSecondsSince1970InUtc) {
  using io::table::parse_date;
  EXPECT_EQ(parse_date("1969-12-31T23:59:59.5Z", ""), -0.5);
  EXPECT_EQ(parse_date("2000-03-01 01:00+0130", ""), 951867000);
  EXPECT_EQ(parse_date("1 Feb 1970 01:00:02.25 PM -0100", "%d %b %Y %I:%M:%S.%f %p %z"), 31 * 86400 + 14 * 3600 + 2.25);
  EXPECT_EQ(parse_date("1970-01-02", "%d/%m/%Y"), 86400);
  for (const char* cell : {"2021-02-29", "2021-01-01T25:00", "2021-01-01 10:00 EST", "2021-01-011", "31/04/2021",
                           "01/02/21", "01/02/2021 x"})
    EXPECT_EQ(parse_date(cell, "%d/%m/%Y"), std::nullopt) << cell;
}

TEST_F(TextColumns, DatesAreFoundWithOrWithoutNumbersBesideThem) {
  for (const char* bytes :
       {"n,t\n1,\n2,1970-01-02\n3,1970-01-01 00:01:00\n", "t;site\nNA;a\n1970-01-02;b\n1970-01-01T00:01;c\n",
        "t\nNA\n1970-01-02 00:00\n1970-01-01 00:01\n"}) {
    put("t.csv", bytes);
    EXPECT_TRUE(file_gives("t.csv", "t", "[nan, 86400, 60]")) << bytes;
  }
  EXPECT_TRUE(planned_array(read_r("t.csv", "t"), "r").units.is_time());
  put("t.csv", "t,u,v\n19700103,03.01.1970,2020-01-01T00:00:01\n");
  EXPECT_TRUE(file_gives("t.csv", "{from: t, date: '%Y%m%d'}", "[172800]"));
  EXPECT_THAT(file_error("t.csv", "u"), contains_all({"exit 1", "t.csv:2", "date:"}));
  EXPECT_THAT(file_error("t.csv", "v", ", dtype: float32"), contains_all({"exit 1", "would change this time"}));
  EXPECT_THAT(file_error("t.csv", "{from: u, date: '%d %Z'}"), contains_all({"exit 2", "%Z"}));
}

TEST_F(TextColumns, CategoriesAreSharedByAllRowsAndFiles) {
  put("t1.csv", "kind\nNew York\nNA\nb\nb\n");
  put("t2.csv", "n,kind\n1,\"a \"\"b\"\"\"\n2,\n3,10\n");
  EXPECT_TRUE(file_gives("t?.csv", "{from: kind, categories: true}", "[2, 1, 4, 4, 3, -1, 0]", ", concat: 0"));
  EXPECT_TRUE(file_gives("t1.csv", "{from: kind, categories: true, slice: '2:'}", "[2, 2]"));
  const Array codes = planned_array(read_r("t[12].csv", "{from: kind, categories: true}", ", concat: 0"), "r");
  EXPECT_EQ(text_of(codes.units.attributes, "flag_meanings"), "10 NA New_York a_\"b\" b");
}

TEST_F(TextColumns, ACsvResultMayStartWithItsCoordinatesOrDates) {
  run_deck(R"(stages:
  - generate: {shape: [2], dims: [time], dtype: int32, arrays: {u: time, t: 1 + time}}
  - label: {in: t, units: days since 2000-02-28, out: days}
  - label: {in: t, units: hours since 2000-02-28, out: hours}
  - write: {file: plain.csv, arrays: [u], coords: true}
  - label: {in: u, coords: {time: days}, out: u}
  - write: {file: days.csv, arrays: [u], coords: true}
  - label: {in: u, coords: {time: hours}, out: u}
  - write: {file: hours.csv, arrays: [u], coords: true})");
  EXPECT_EQ(get("plain.csv"), "time,u\n0,0\n1,1\n");
  EXPECT_EQ(get("days.csv"), "time,u\n2000-02-29,0\n2000-03-01,1\n");
  EXPECT_EQ(get("hours.csv"), "time,u\n2000-02-28T01:00:00,0\n2000-02-28T02:00:00,1\n");
}

}  // namespace
}  // namespace miniapp::test
