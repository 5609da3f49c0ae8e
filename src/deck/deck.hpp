// A deck: its params applied, and its stages still untyped.
#pragma once

#include <string>
#include <vector>

#include "deck/node.hpp"

namespace miniapp::deck {

struct Deck {
  std::vector<Node::Entry> stages;  // Each stage's name and options.
  std::string record;               // The deck as YAML, with the overrides in its params.
};

// `overrides` are NAME=VALUE.
Deck parse_deck(const std::string& text, const std::string& name, const std::vector<std::string>& overrides);

// From a file, or from standard input if `path` is "-".
Deck load_deck(const std::string& path, const std::vector<std::string>& overrides);

}  // namespace miniapp::deck
