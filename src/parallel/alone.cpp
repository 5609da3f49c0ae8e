// ranks.hpp without MPI.
#include <cstring>

#include "parallel/ranks.hpp"

namespace miniapp::parallel {

World::World() = default;
World::~World() = default;

const Seat& seat() {
  static const Seat only;
  return only;
}

std::string describe_library() { return {}; }

Failure announce(const Failure& own) { return own; }

void meet() {}

void trade(const std::vector<Message>& sends, const std::vector<Message>& receives) {
  for (std::size_t i = 0; i < sends.size(); ++i)
    std::memcpy(receives[i].data, sends[i].data, to_size(sends[i].size_bytes));
}

std::string text_from(Index /*sender*/, std::string text) { return text; }

void gather_bytes(const void* own, Index size_bytes, void* all) { std::memcpy(all, own, to_size(size_bytes)); }

}  // namespace miniapp::parallel
