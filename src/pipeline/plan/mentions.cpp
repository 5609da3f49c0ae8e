#include "pipeline/plan/mentions.hpp"

namespace miniapp::pipeline {

Mentions::Mentions(const deck::Deck& deck, const std::vector<std::string>& outputs) {
  for (Index i = 0; i < length(deck.stages); ++i) include(deck.stages[to_size(i)].second, i);
  for (const std::string& name : outputs) include({deck::Node::Kind::scalar, {}, name}, length(deck.stages));
}

void Mentions::include(const deck::Node& node, Index position) {
  if (node.kind() == deck::Node::Kind::scalar) {
    for (const std::string_view word : expression::words_in(node.text())) last_[std::string(word)] = position;
    if (node.text().find("${") != std::string::npos) last_with_params_ = position;
  }
  const std::vector<deck::Node>& children = node.children();
  for (std::size_t i = 0; i < children.size(); ++i) {
    // The path of a file has params in most loops, but names no array.
    const Index before = last_with_params_;
    include(children[i], position);
    if (node.is_map() && i % 2 == 1 && children[i - 1].text() == "file") last_with_params_ = before;
  }
}

LaterUse Mentions::use_of(const std::string& name, Index position) const {
  const std::vector<std::string_view> words = expression::words_in(name);
  const auto last = words.empty() ? last_.end() : last_.find(words[0]);
  if (last != last_.end() && last->second >= position) return LaterUse::likely;
  return words.empty() || last_with_params_ >= position ? LaterUse::possible : LaterUse::none;
}

}  // namespace miniapp::pipeline
