// Turns the dicts, lists and numbers of Python into the nodes of a deck.
#pragma once

#include <nanobind/nanobind.h>

#include "deck/node.hpp"

namespace miniapp::python {

namespace nb = nanobind;

// Errors place the nodes at `origin`, which may be empty, and each stage at "stages[i]" if it is not. `simplify` is
// called for a value of any other type, such as a path or a NumPy scalar, and must return a plainer one.
deck::Node node_of(nb::handle value, const std::string& origin, nb::handle simplify);

}  // namespace miniapp::python
