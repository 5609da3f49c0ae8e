#include "deck/deck.hpp"

#include "deck/yaml.hpp"
#include "support/support.hpp"

namespace miniapp::test {
namespace {

deck::Node parse_test_yaml(const std::string& text) { return deck::parse_yaml(text, "d.yaml"); }

std::string deck_parse_error(const std::string& text) {
  return error_from([&] { deck::parse_deck(text, "d.yaml", {}); });
}

TEST(Yaml, ParsesCommonSpellingsOfNumbers) {
  Shape integers;
  for (const deck::Node& item : parse_test_yaml("[1e6, 1_000, 3000000000, 010, +7]").items())
    integers.push_back(item.integer());
  EXPECT_EQ(integers, (Shape{1000000, 1000, 3000000000, 10, 7}));
  EXPECT_EQ(parse_test_yaml("-.inf").number(), -INFINITY);
  EXPECT_THAT(error_from([] { parse_test_yaml("\n  2.5").integer(); }), contains_all({"d.yaml:2:3", "2.5", "integer"}));
  EXPECT_THAT(error_from([] { parse_test_yaml("no").boolean(); }), contains_all({"true or false"}));
}

TEST(Yaml, OwnKeysWinOverMergedOnes) {
  EXPECT_EQ(deck::emit_yaml(parse_test_yaml("[&a {x: 1, y: 2}, {<<: [*a, {y: 3, z: 4}], x: 5}]").items()[1]),
            "x: 5\ny: 2\nz: 4\n");
}

TEST(Yaml, ACarriageReturnEndsAComment) { EXPECT_EQ(parse_test_yaml("# note\r7\r").integer(), 7); }

TEST(Yaml, RefusesAmbiguousOrMalformedDecks) {
  EXPECT_THAT(deck_parse_error("params:\n  a:\u00A0 1\n  b: 2"), contains_all({"no-break space"}));
  EXPECT_THAT(deck_parse_error("stages: []\nstages: []"), contains_all({"exit 2", "d.yaml:2:1", "twice"}));
  EXPECT_THAT(deck_parse_error("stages: [compute: {r: where(a, b, c)}]"), contains_all({"quotes"}));
  EXPECT_THAT(deck_parse_error("stages: [expect: {in: u[0], equals: 1}]"), contains_all({"quotes"}));
  EXPECT_THAT(deck_parse_error("stages: &a [*a]"), contains_all({"own anchor"}));
  EXPECT_THAT(deck_parse_error("stages: []\n---\nstages: []"), contains_all({"d.yaml:3:1", "one document"}));
  EXPECT_THAT(deck_parse_error("stages:\n  - stencil:\n    in: u"), contains_all({"d.yaml:2:5", "indented"}));
  EXPECT_THAT(deck_parse_error("stagse: []"), contains_all({"did you mean \"stages\""}));
}

TEST(Yaml, RefusesDecksPastTheLimits) {
  EXPECT_THAT(deck_parse_error(std::string(100000, '[')), contains_all({"64"}));
  std::string aliases = "params:\n  a0: &a0 [1, 1]\n";
  std::string texts = "params:\n  a0: xx\n";
  for (int i = 1; i < 40; ++i) {
    aliases += fmt::format("  a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    texts += fmt::format("  a{0}: ${{a{1}}}${{a{1}}}\n", i, i - 1);
  }
  EXPECT_THAT(deck_parse_error(aliases + "stages: []"), contains_all({"16 MiB"}));
  EXPECT_THAT(deck_parse_error(texts + "stages: []"), contains_all({"16 MiB"}));
}

TEST(Params, AreOverriddenFormattedAndRecorded) {
  const std::string text = R"(
params: {n: 3, shape: [1], name: "run_${n:04d}_${n:.1f}", path: x}
stages: [{any: {shape: "${shape}", file: "${path}/${name}", slice: "u[:, ${n}]", none: "", word: "null"}}])";
  const std::string want =
      "shape:\n  - 4\n  - 5\nfile: \"a #b/run_0012_12.0\"\nslice: \"u[:, 12]\"\nnone: \"\"\nword: \"null\"\n";
  const deck::Deck deck = deck::parse_deck(text, "d.yaml", {"n=12", "shape=[4, 5]", "path=a #b"});
  EXPECT_EQ(deck::emit_yaml(deck.stages[0].second), want);
  EXPECT_EQ(deck::emit_yaml(deck::parse_deck(deck::emit_yaml(deck.record), "again", {}).stages[0].second), want);
  EXPECT_THAT(error_from([&] { deck::parse_deck(text, "d.yaml", {"shpe=1"}); }), contains_all({"exit 2", "\"shape\""}));
  EXPECT_THAT(deck_parse_error("params: {cells: 1}\nstages: [a: \"${cell}\"]"),
              contains_all({"d.yaml:2:", "\"cells\""}));
}

}  // namespace
}  // namespace miniapp::test
