// A deck: its params applied, and its stages still untyped.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deck/options.hpp"

namespace miniapp::deck {

struct CheckpointRequest {
  Node file;
  std::optional<double> every;  // In seconds.
};

const std::vector<Option>& checkpoint_options();

struct Deck {
  std::vector<Node::Entry> stages;  // Each stage's name and options.
  std::string record;               // The deck as YAML, with the overrides in its params.
  std::optional<CheckpointRequest> checkpoint;
};

// `overrides` are NAME=VALUE.
Deck parse_deck(const std::string& text, const std::string& name, const std::vector<std::string>& overrides);

// Of a file, or of standard input if `path` is "-".
std::string name_of_deck(const std::string& path);
std::string read_deck(const std::string& path);

}  // namespace miniapp::deck
