#include "stages/framework/shared_options.hpp"

#include <utility>

namespace miniapp::stages {

Option dtype_option(const std::string& help) { return Option("dtype", "name", help).one_of(dtype_names()); }

DType dtype_of(const Options& options) { return dtype_named(dtype_names()[options.choice("dtype")]).value(); }

Option ddof_option(Index default_value) {
  return Option("ddof", "integer", "degrees of freedom that var and std lose")
      .with_default(default_text(default_value));
}

Option order_option(Order default_value) {
  return Option("order", "name", "C: the last axis is the fastest; F: the first is, as in Fortran")
      .one_of(ops::order_choices())
      .with_default(ops::order_choices().name_of(default_value));
}

bool is_fortran_order(const Options& options) {
  return options.choice("order", ops::order_choices()) == Order::fortran;
}

Option out_option() { return {"out", "name", "of the result", Option::required}; }

Option arrays_option(const std::string& which) {
  return {"in", "arrays", "an array, or a list of arrays " + which, Option::required};
}
Option names_option() {
  return {"out", "names", "of the result, or a list with a name for each array", Option::required};
}

Option out_option(std::vector<Option> kinds) {
  return Option("out", "map", "kind of result: name; only these are computed", Option::required)
      .members(std::move(kinds));
}

std::vector<Node::Entry> out_entries(const Options& options, const std::vector<std::string>& kinds) {
  if (!options["out"].is_map() || options["out"].children().empty()) {
    throw options["out"].error("must map each kind of result to a name, as in {{{}: a, {}: b}}", kinds[0], kinds[1]);
  }
  return options["out"].entries();
}

Node result_name(const Options& options, std::size_t index) { return options["out"].entries()[index].second; }

}  // namespace miniapp::stages
