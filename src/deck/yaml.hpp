// Strict YAML in and out.
#pragma once

#include <string>

#include "deck/node.hpp"

namespace miniapp::deck {

// One document, with aliases and `<<` resolved. Refuses repeated keys. `name` stands for the file in errors.
Node parse_yaml(std::string text, const std::string& name);

std::string emit_yaml(const Node& node);

}  // namespace miniapp::deck
