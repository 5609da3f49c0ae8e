// A value in a deck, with its position in the file. A scalar stays text until an option asks for a number or a bool.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/choices.hpp"
#include "core/error.hpp"
#include "core/shape.hpp"

namespace miniapp::deck {

inline constexpr Index max_deck_bytes = Index{16} << 20;
inline constexpr int max_nesting = 64;

struct Position {
  std::shared_ptr<const std::string> file;
  int line = 1;  // It is 0 in a deck that is not text. `file` then says all that is known, and may be empty.
  int column = 1;

  std::string text() const { return line == 0 ? *file : fmt::format("{}:{}:{}", *file, line, column); }
};

// The errors for a deck that exceeds max_nesting or max_deck_bytes.
Error too_deep(const Position& position);
Error too_large(const Position& position);

class Node {
 public:
  enum class Kind { null, scalar, list, map };
  using Entry = std::pair<Node, Node>;

  // The children of a map are its keys and values, alternating. Refuses a node that exceeds the limits of a deck. A
  // subtree that is shared, as through a YAML alias, counts each time that it occurs.
  Node(Kind kind, Position position, std::string text = {}, std::vector<Node> children = {});

  // Makes a scalar. `formula` is needed only where it differs from `text`.
  static Node scalar(Position position, std::string text, bool is_quoted, std::string formula = {});

  Kind kind() const { return data_->kind; }
  bool is_list() const { return kind() == Kind::list; }
  bool is_map() const { return kind() == Kind::map; }
  const Position& position() const { return data_->position; }
  const std::vector<Node>& children() const { return data_->children; }
  Index size_bytes() const { return data_->size_bytes; }

  // Whether a scalar was written in quotes, which distinguishes the name "2019" from the number 2019.
  bool is_quoted() const { return data_->is_quoted; }

  // The text to parse as an expression. In it, each param that was substituted as an operand is in parentheses.
  const std::string& formula() const { return data_->formula.empty() ? text() : data_->formula; }

  // Returns the same node, which error messages then call `label`.
  Node labelled(std::string label) const;

  // Each of these accessors refuses a node of another type. A number may be a constant expression, such as 2 * pi.
  const std::string& text() const;
  Index integer() const;
  Index integer_at_least(Index minimum) const;
  double number() const;
  double finite_number() const;
  bool boolean() const;
  std::vector<Node> items() const;
  std::vector<Entry> entries() const;

  // Returns the position of the node's text in `choices`, or what it stands for in `table`. Refuses any other text.
  std::size_t choice(const std::vector<std::string>& choices) const;
  template <class T>
  T choice(const Choices<T>& table) const {
    return table.value(choice(table.names()));
  }

  // Returns the items of a list. Any other node is treated as a list of one.
  std::vector<Node> one_or_more() const;

  // These two accept only plain numbers.
  std::optional<Index> try_integer() const;
  std::optional<double> try_number() const;

  // How error messages refer to this node: by its label and its value.
  std::string subject() const;

  // Returns a deck error at this position. Its message is the label, the value, and then `complaint`.
  template <class... Args>
  Error error(fmt::format_string<Args...> complaint, Args&&... args) const {
    return {ExitCode::bad_deck, subject() + " " + fmt::format(complaint, std::forward<Args>(args)...),
            position().text()};
  }

  // Calls `action`. An Error from it is given this node's position, and its label and value as a prefix.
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

  std::string shown() const;

  std::shared_ptr<Data> data_;  // Copies share it, so it never changes once the node is made.
  std::string label_;
};

}  // namespace miniapp::deck
