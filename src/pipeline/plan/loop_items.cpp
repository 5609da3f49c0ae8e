#include "pipeline/plan/loop_items.hpp"

#include <algorithm>

#include "deck/options.hpp"
#include "io/read/patterns.hpp"

namespace miniapp::pipeline {
namespace {

// Every iteration is planned before the run starts, which takes some tenths of a millisecond for each.
constexpr Index max_loop_items = 1'000'000;

std::optional<Coordinates> coordinates_of_items(const std::vector<deck::Node>& items) {
  std::vector<double> numbers;
  const auto integers = std::make_shared<Shape>();
  for (const deck::Node& item : items) {
    if (item.is_quoted() || !item.try_number()) return {};
    numbers.push_back(item.number());
    if (item.try_integer() && item.text().find('.') == std::string::npos) integers->push_back(item.integer());
  }
  Coordinates coordinates = Coordinates::from_values(numbers);
  if (integers->size() < numbers.size()) return coordinates;
  coordinates.exact = [integers](Index i) { return (*integers)[to_size(i)]; };
  coordinates.dtype = DType::int64;
  return coordinates;
}

}  // namespace

Coordinates integer_coordinates(Index start, Index step) {
  Coordinates coordinates;
  coordinates.exact = [=](Index i) { return static_cast<Index>(start + static_cast<__int128>(i) * step); };
  coordinates.at = [exact = coordinates.exact](Index i) { return static_cast<double>(exact(i)); };
  coordinates.dtype = DType::int64;
  return coordinates;
}

LoopItems::LoopItems(const deck::Node& in) {
  if (in.is_map()) {
    static const std::vector<deck::Option> declared{deck::Option("start", "integer", "").with_default("0"),
                                                    deck::Option("stop", "integer", "", deck::Option::required),
                                                    deck::Option("step", "integer", "").with_default("1")};
    const deck::Options range(in, declared);
    const Index start = range["start"].integer();
    const Index step = range["step"].integer();
    if (step == 0) throw range["step"].error("must not be 0");
    const __int128 steps = (__int128{range["stop"].integer()} - start + step - (step > 0 ? 1 : -1)) / step;
    count = static_cast<Index>(std::clamp<__int128>(steps, 0, max_loop_items + 1));
    at = [in, number = coordinates.emplace(integer_coordinates(start, step)).exact](Index i) {
      return deck::Node::scalar(in.position(), std::to_string(number(i)), false);
    };
  } else {
    std::vector<deck::Node> items = in.one_or_more();
    if (const auto files = in.is_list() ? std::nullopt : in.blame([&] { return io::files_matching(in.text()); })) {
      items.clear();
      for (const std::string& path : *files) items.push_back(deck::Node::scalar(in.position(), path, true));
    }
    count = length(items);
    coordinates = coordinates_of_items(items);
    at = [items](Index i) { return items[to_size(i)]; };
  }
  if (count == 0) throw in.error("has no items, so the loop would do nothing");
  if (count > max_loop_items)
    throw in.error("has more than {} items, which is the limit; use repeat with an index", max_loop_items);
}

}  // namespace miniapp::pipeline
