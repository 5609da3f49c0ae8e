// Reads a deck and substitutes its params. The options of its stages are checked later, by the stages.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deck/options.hpp"
#include "deck/params.hpp"

namespace miniapp::deck {

// The "checkpoint" section of a deck.
struct CheckpointRequest {
  Node file;
  std::optional<double> every;  // The seconds between two checkpoints.
};

const std::vector<Option>& checkpoint_options();

struct Deck {
  std::vector<Node::Entry> stages;    // Each stage's name and options.
  Node record{Node::Kind::null, {}};  // The deck as it was given, with the overrides in its params.
  std::optional<CheckpointRequest> checkpoint;
  Params params;
};

// Parses the text of a deck, which errors call `name`. Each of `overrides` is NAME=VALUE, and replaces a param.
Deck parse_deck(const std::string& text, const std::string& name, const std::vector<std::string>& overrides);

// Does the same for a tree of nodes. Each of `overrides` is the name of a param and its value.
Deck make_deck(const Node& tree, const std::vector<Node::Entry>& overrides);

// These return a deck's name for messages, and its text. The path "-" means standard input.
std::string deck_display_name(const std::string& path);
std::string read_deck(const std::string& path);

}  // namespace miniapp::deck
