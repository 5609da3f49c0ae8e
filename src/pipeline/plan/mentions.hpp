// Tells from the text of a deck which arrays its later stages may still read. Those stages may not have been planned
// yet, because their shapes depend on data. The answer errs only towards keeping an array.
#pragma once

#include <map>
#include <string>

#include "deck/deck.hpp"
#include "pipeline/plan/graph.hpp"

namespace miniapp::pipeline {

class Mentions {
 public:
  // The `outputs` are read after the last stage.
  Mentions(const deck::Deck& deck, const std::vector<std::string>& outputs);

  // Returns what the stages of the deck's own list, from this position on, may do with the array of this name.
  LaterUse use_of(const std::string& name, Index position) const;

 private:
  void include(const deck::Node& node, Index position);

  std::map<std::string, Index, std::less<>> last_;  // The last stage whose options contain each word.
  Index last_with_params_ = -1;                     // The last loop whose body may build any name from a param.
};

}  // namespace miniapp::pipeline
