// The declarations of the options that stages of several families share.
#pragma once

#include <string>
#include <vector>

#include "ops/support/order.hpp"
#include "stages/framework/stage.hpp"
#include "stages/framework/values.hpp"

namespace miniapp::stages {

// Returns the default of a member of an options struct as a deck would spell it, for Option::with_default().
template <class T>
std::string default_text(const T& value) {
  return fmt::format("{}", value);
}

Option dtype_option(const std::string& help);
DType dtype_of(const Options& options);

Option ddof_option(Index default_value);

// The option `order`, which is C or F.
Option order_option(Order default_value);
bool is_fortran_order(const Options& options);

// The option `out` of a stage with one result.
Option out_option();

// The options `in` and `out` of a stage that treats each of several arrays in the same way.
Option arrays_option(const std::string& which);
Option names_option();

// The option `out` of a stage with several kinds of result, which maps each wanted kind to a name.
Option out_option(std::vector<Option> kinds);

template <class Kind>
Option out_option(const Choices<Kind>& kinds, const char* (*help)(Kind)) {
  std::vector<Option> members;
  for (std::size_t i = 0; i < kinds.names().size(); ++i)
    members.emplace_back(kinds.names()[i], "name", help(kinds.value(i)));
  return out_option(members);
}

// Returns the entries of such a map. `kinds` are the names that it may have as keys.
std::vector<Node::Entry> out_entries(const Options& options, const std::vector<std::string>& kinds);

// Returns the kinds of result that such a map asks for, in its order.
template <class Kind>
std::vector<Kind> read_result_kinds(const Options& options, const Choices<Kind>& kinds) {
  std::vector<Kind> wanted;
  for (const Node::Entry& entry : out_entries(options, kinds.names())) wanted.push_back(entry.first.choice(kinds));
  return wanted;
}

// Returns the name that the map gives to its result number `index`.
Node result_name(const Options& options, std::size_t index);

}  // namespace miniapp::stages
