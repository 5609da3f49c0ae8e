#include "deck/deck.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/text.hpp"
#include "deck/options.hpp"
#include "deck/yaml.hpp"

namespace miniapp::deck {
namespace {

// Parses the value of a --set option. A list, a map or a quoted string is parsed as YAML. Anything else is taken
// literally, so that a path may contain a "#".
Node override_value(const std::string& name, const std::string& text) {
  const std::string origin = "--set " + name;
  if (text.find_first_of("[{'\"") == 0) return parse_yaml(text, origin);
  return {Node::Kind::scalar, {std::make_shared<const std::string>(origin)}, text};
}

Node with_overrides(const Node& params, const std::vector<Node::Entry>& overrides) {
  std::vector<std::string> names;
  for (const auto& entry : params.entries()) names.push_back(entry.first.text());
  std::vector<Node> children = params.children();
  for (const auto& [key, value] : overrides) {
    const auto found = std::find(names.begin(), names.end(), key.text());
    if (found == names.end()) {
      throw deck_error("{}: {} has no param {}; {}", key.position().text(), *params.position().file, quote(key.text()),
                       suggest(key.text(), names));
    }
    children[2 * to_size(found - names.begin()) + 1] = value;
  }
  return {Node::Kind::map, params.position(), {}, children};
}

CheckpointRequest checkpoint_request(const Node& node) {
  const Options options(node, checkpoint_options());
  CheckpointRequest request{options["file"], std::nullopt};
  if (trim(request.file.text()).empty()) throw request.file.error("must be the name of a file");
  if (options.has("every") && request.every.emplace(options["every"].finite_number()) < 0)
    throw options["every"].error("must be 0 or more seconds");
  return request;
}

}  // namespace

const std::vector<Option>& checkpoint_options() {
  static const std::vector<Option> options{
      {"file", "path", "where a run saves its arrays, for --restart to go on from", Option::required},
      {"every", "number", "seconds from one save to the next; without it, only a run that stops early saves"}};
  return options;
}

Deck parse_deck(const std::string& text, const std::string& name, const std::vector<std::string>& overrides) {
  const Node tree = parse_yaml(text, name);
  std::vector<Node::Entry> entries;
  for (const std::string& assignment : overrides) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw deck_error("--set {} must be NAME=VALUE", quote(assignment));
    const Node key(Node::Kind::scalar, {std::make_shared<const std::string>("--set"), 0}, assignment.substr(0, equals));
    entries.emplace_back(key, override_value(key.text(), assignment.substr(equals + 1)));
  }
  return make_deck(tree, entries);
}

Deck make_deck(const Node& tree, const std::vector<Node::Entry>& overrides) {
  static const std::vector<Option> top_level{{"params", "map", "values that ${name} stands for"},
                                             {"checkpoint", "map", "where and how often to save the run"},
                                             {"stages", "list", "the stages to run, in order", Option::required}};
  const Node root = tree.labelled("the deck");
  if (!root.is_map()) throw root.error("must be a map with a list of \"stages\"");
  const Options top(root, top_level);
  const bool has_params = top.has("params") && top["params"].kind() != Node::Kind::null;
  const Node given = with_overrides(has_params ? top["params"] : Node(Node::Kind::map, root.position()), overrides);

  Deck deck;
  Params& params = deck.params;
  for (const auto& [key, value] : given.entries()) params.define(key.text(), params.substitute(value));
  deck.stages = params.substitute_stages(top["stages"]);

  if (top.has("checkpoint"))
    deck.checkpoint = checkpoint_request(params.substitute(top["checkpoint"]).labelled("checkpoint"));

  const auto key = [&](const char* word) { return Node(Node::Kind::scalar, root.position(), word); };
  std::vector<Node> record{key("stages"), top["stages"]};
  if (deck.checkpoint) record.insert(record.begin(), {key("checkpoint"), top["checkpoint"]});
  if (has_params) record.insert(record.begin(), {key("params"), given});
  deck.record = {Node::Kind::map, root.position(), {}, record};
  return deck;
}

std::string deck_display_name(const std::string& path) { return path == "-" ? "<stdin>" : path; }

std::string read_deck(const std::string& path) {
  const bool piped = path == "-";
  const std::string name = deck_display_name(path);
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> opened(piped ? nullptr : std::fopen(path.c_str(), "rb"), close);
  std::FILE* file = piped ? stdin : opened.get();

  std::string text;
  std::array<char, 65536> chunk{};
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file));
    if (length(text) > max_deck_bytes) throw too_large({std::make_shared<const std::string>(name)});
  }
  if (file == nullptr || std::ferror(file) != 0) {
    throw data_error("cannot read the deck {}: {}", name, std::strerror(errno));
  }
  return text;
}

}  // namespace miniapp::deck
