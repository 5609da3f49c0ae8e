// Reads the values of a deck's options into the plain types that operations take.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/support/axes.hpp"
#include "stages/framework/stage.hpp"

namespace miniapp::stages {

void read_value(const Node& node, bool& value);
void read_value(const Node& node, Index& value);
void read_value(const Node& node, double& value);
void read_value(const Node& node, std::string& value);

template <class T>
void read_value(const Node& node, T& value, const Choices<T>& table) {
  value = node.choice(table);
}

// A single value counts as a list of one.
template <class T, class... Table>
void read_value(const Node& node, std::vector<T>& values, const Table&... table) {
  values.clear();
  for (const Node& item : node.one_or_more()) read_value(item, values.emplace_back(), table...);
}

template <class T, class... Table>
void read_value(const Node& node, PerAxis<T>& value, const Table&... table) {
  read_value(node, value.values, table...);
  value.is_list = node.is_list();
}

template <class T, class... Table>
void read_value(const Node& node, std::optional<T>& value, const Table&... table) {
  read_value(node, value.emplace(), table...);
}

// Sets `member` of an options struct if the deck gives the option, and otherwise leaves it at its default. An option
// whose values are names also takes their table of Choices.
template <class T, class... Table>
void read_option(const Options& options, const std::string& name, T& member, const Table&... table) {
  if (options.has(name)) read_value(options[name], member, table...);
}

// Returns the entries of a map. A list counts as a map in which each item is its own key. Refuses an empty one.
std::vector<Node::Entry> named_entries(const Node& node);

// Returns the text of an expression. A list in YAML is a list in an expression too, and .nan and .inf are numbers.
std::string formula_of(const Node& value);

// Returns the array of a reference or an expression, or of a list of numbers.
Array list_or_input(const Node& node, Context& context);

// Returns the arrays that one reference or a list of references names.
std::vector<Array> read_inputs(const Node& references, Context& context);

// Returns the array that a reference names, with the text of the reference as its name: "u[0]".
NamedArray named_input(const Node& reference, Context& context);

// Does the same, but leaves any subscripts out of the name: "u". An expression gets no name.
NamedArray input_with_base_name(const Node& reference, Context& context);

// Whether the node is a number or a constant expression, rather than an array.
bool is_number(const Node& node, const Context& context);

// Pairs each item of the option `in` with the item of `out` that names its result.
std::vector<std::pair<Node, Node>> in_and_out(const Options& options);

// Reads a number, nested lists of numbers, or a reference to a real array, which is then replicated on every rank.
ops::NumericOption read_numeric(const Node& node, Context& context);

// Returns the position of the axis of `array` that `node` gives by name or position.
std::size_t axis_of(const Node& node, const Array& array);

// Reads a list of axis names, in which an empty entry stands for no name.
std::vector<std::string> read_dims(const Node& dims);

// Gives the axes of `array` the names in such a list.
void name_axes(const Node& dims, Array& array);

// A number or nested lists of numbers, flattened in C order.
struct NestedList {
  Shape shape;
  std::vector<Node> items;

  explicit NestedList(const Node& node);
  std::vector<double> numbers() const;
};

}  // namespace miniapp::stages
