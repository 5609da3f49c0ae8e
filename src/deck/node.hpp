// A value in a deck, with its place in the text. Scalars are text until an option asks for a number or a bool.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/shape.hpp"

namespace miniapp::deck {

inline constexpr Index max_deck_bytes = Index{16} << 20;
inline constexpr int max_nesting = 64;

struct Position {
  std::shared_ptr<const std::string> file;
  int line = 1;
  int column = 1;

  std::string text() const { return fmt::format("{}:{}:{}", *file, line, column); }
};

Error too_deep(const Position& position);
Error too_large(const Position& position);

class Node {
 public:
  enum class Kind { null, scalar, list, map };
  using Entry = std::pair<Node, Node>;

  // A map's children are its keys and values in turn. Refuses a node that passes a deck's limits, counting what
  // children share as often as it occurs.
  Node(Kind kind, Position position, std::string text = {}, std::vector<Node> children = {});

  // A scalar. `formula` is needed only where it differs from `text`.
  static Node scalar(Position position, std::string text, bool is_quoted, std::string formula = {});

  Kind kind() const { return data_->kind; }
  bool is_list() const { return kind() == Kind::list; }
  bool is_map() const { return kind() == Kind::map; }
  const Position& position() const { return data_->position; }
  const std::vector<Node>& children() const { return data_->children; }
  Index size_bytes() const { return data_->size_bytes; }

  // Whether a scalar stood in quotes, which tells the name "2019" from the number 2019.
  bool is_quoted() const { return data_->is_quoted; }

  // The text to parse as an expression: a param that stands as an operand is in brackets.
  const std::string& formula() const { return data_->formula.empty() ? text() : data_->formula; }

  // The same node, called `label` in errors.
  Node labelled(std::string label) const;

  // Each of these refuses a node of another type.
  const std::string& text() const;
  Index integer() const;
  Index integer_at_least(Index least) const;
  double number() const;
  double finite_number() const;
  bool boolean() const;
  std::size_t choice(const std::vector<std::string>& choices) const;
  std::vector<Node> items() const;
  std::vector<Entry> entries() const;

  // The items of a list, or else the node alone.
  std::vector<Node> one_or_more() const;

  std::optional<Index> try_integer() const;
  std::optional<double> try_number() const;

  // A deck error at this place: its label, its value, then `complaint`.
  template <class... Args>
  Error error(fmt::format_string<Args...> complaint, Args&&... args) const {
    return {ExitCode::bad_deck, subject() + " " + fmt::format(complaint, std::forward<Args>(args)...),
            position().text()};
  }

  // Calls `action`, and lays any Error from it at this node's door.
  template <class Action>
  decltype(auto) blame(Action&& action) const {
    return in_context(position().text(), subject(), std::forward<Action>(action));
  }

 private:
  struct Data {
    Kind kind;
    Position position;
    std::string text;
    std::vector<Node> children;
    Index size_bytes;
    int depth;
    bool is_quoted = false;
    std::string formula = {};
  };

  std::string subject() const;
  std::string shown() const;

  std::shared_ptr<Data> data_;  // Shared by copies, and so never changed once the node is made.
  std::string label_;
};

}  // namespace miniapp::deck
