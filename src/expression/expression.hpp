// From the text of an expression or a reference to what it means.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/array.hpp"
#include "core/slice.hpp"
#include "kernels/expression/program.hpp"

namespace miniapp::expression {

using Arrays = std::map<std::string, Array, std::less<>>;

// One operation. Its arguments come before it in the list of nodes, and already have the types it takes.
struct Node {
  static constexpr int none = -1;
  static constexpr Index flat_index = -1;

  kernels::Op op;
  DType argument_type;
  DType type;
  std::array<int, 3> arguments{none, none, none};
  Index immediate = 0;  // load: which input. position: which axis, or flat_index. constant: the value's bytes.
  bool checked = false;
};

struct Expression {
  std::vector<Node> nodes;
  int root = 0;
  std::vector<Array> inputs;
  // The inputs that coord() made. They have yet to be filled from the coordinates of their one long axis.
  struct CoordinateInput {
    Array array;
    Coordinates coordinates;
  };
  std::vector<CoordinateInput> coordinate_inputs;
  Units units;

  bool is_random = false;

  DType dtype() const { return nodes[to_size(root)].type; }
};

// `indices` are names that stand for the subscripts of the result's axes, in order. The value is cast to `dtype` last.
Expression compile(std::string_view text, const Arrays& arrays, const std::vector<std::string>& indices = {},
                   std::optional<DType> dtype = {});

// "u" or "u[1:, ::2]". The name may be any text that has no "[".
Array resolve_reference(std::string_view text, const Arrays& arrays);
std::string_view name_in_reference(std::string_view text);

// The operators and functions, for --help.
std::string describe_language();

// "0, ::2"
Slice parse_slice(std::string_view text);

// An axis of `array` by name, or by position, counted from the end if negative.
std::size_t find_axis(const Array& array, std::string_view name_or_position);

}  // namespace miniapp::expression
