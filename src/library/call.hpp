// One call of the library. It turns the caller's Views into Arrays, and errors into standard exceptions.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/choices.hpp"
#include "miniapp/miniapp.hpp"
#include "ops/support/axes.hpp"
#include "ops/support/operation.hpp"

namespace miniapp::detail {

// Returns an Array over the memory of a View.
Array array_of(const ErasedView& view);

struct Call {
  // Calls `body`, and then fills those outputs that the kernels could not write in place.
  static void run(const Workspace& workspace, const char* function, const std::function<void(Call&)>& body);

  const Executor& exec;
  ops::DeferredActions deferred = {};

  // Every input must be taken before the first call of writable().
  Array input(const ErasedView& view);
  template <class View>
  std::optional<Array> input(const std::optional<View>& view) {
    return view ? std::optional(input(*view)) : std::nullopt;
  }
  template <class View>
  std::vector<Array> inputs(const std::vector<View>& views) {
    std::vector<Array> arrays;
    arrays.reserve(views.size());
    for (const ErasedView& view : views) arrays.push_back(input(view));
    return arrays;
  }

  // Returns the array of an output, unless it has another shape than `result` or cannot hold its kind of number.
  static Array output(const std::string& name, const ErasedView& view, const Array& result);

  // Returns contiguous memory of `dtype` whose values end up in `out`. That is `out` itself if it is such memory, and
  // no input lies in it.
  Array writable(const Array& out, DType dtype);
  bool overlaps_input(const Array& out) const;

  // Copies values to an output at the end of the call.
  void store(const Array& values, const Array& out) { stores.emplace_back(values, out); }

  std::vector<Array> taken = {};
  std::vector<std::pair<Array, Array>> stores = {};
};

// Returns the name of a statistic, which is also its name in a deck.
const std::string& name_of(Statistic statistic);

// Returns the position of a name among those that an operation has in `out`, and refuses any other name.
std::size_t find_result(const std::vector<std::string>& names, const std::string& name);

// Refuses an empty list of results, and one that has a name twice.
void require_distinct(std::vector<std::string> names);

// Returns what an operation calls each of the statistics, after both of those checks.
template <class Kind>
std::vector<Kind> kinds_of(const std::vector<Statistic>& statistics, const Choices<Kind>& choices) {
  std::vector<std::string> names;
  std::vector<Kind> kinds;
  kinds.reserve(statistics.size());
  for (const Statistic statistic : statistics)
    kinds.push_back(choices.value(find_result(choices.names(), names.emplace_back(name_of(statistic)))));
  require_distinct(names);
  return kinds;
}
template <class Kind, class View>
std::vector<Kind> kinds_of(const std::vector<std::pair<Statistic, View>>& out, const Choices<Kind>& choices) {
  std::vector<Statistic> statistics;
  statistics.reserve(out.size());
  for (const auto& entry : out) statistics.push_back(entry.first);
  return kinds_of(statistics, choices);
}

inline std::optional<ops::AxisList> axes_option(const std::vector<int>& axes) {
  return axes.empty() ? std::nullopt : std::optional(ops::axis_list(axes));
}

}  // namespace miniapp::detail
