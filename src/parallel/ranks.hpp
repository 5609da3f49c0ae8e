// The processes of a job, and the messages between them. A build without MPI has one.
//
// All but the plain questions are collective: every rank calls them, in one order. Each starts by asking whether a rank
// has failed, and then throws Failure on all the others, so that none waits for a message that will not come.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <type_traits>
#include <vector>

#include "core/error.hpp"
#include "core/shape.hpp"

namespace miniapp::parallel {

// MPI runs for as long as this object lives. Without one, the process is alone.
class World {
 public:
  World();
  ~World();  // NOLINT(performance-trivially-destructible)
  World(const World&) = delete;
  World& operator=(const World&) = delete;
};

struct Seat {
  Index rank = 0;
  Index ranks = 1;
  Index rank_on_node = 0;
  Index ranks_on_node = 1;
  Index threads = 0;  // Its part of the cores, where other ranks may run on them too; or else 0.
  bool sends_gpu_memory = false;
};
const Seat& seat();
inline Index rank() { return seat().rank; }
inline Index ranks() { return seat().ranks; }

// A line for --version; empty without MPI.
std::string describe_library();

// How the job ends. It is no Error, so that nothing is added to it on the way out.
struct Failure {
  ExitCode code;
  std::string line;
};

// For a rank that has failed, in place of its next collective call. Returns the failure of the lowest such rank.
Failure announce(const Failure& own);

// Waits for every rank.
void meet();

struct Message {
  Index peer;
  void* data;
  Index size_bytes;
};
// The messages between two ranks are matched in order. They may have any size.
void trade(const std::vector<Message>& sends, const std::vector<Message>& receives);

std::string text_from(Index sender, std::string text);

// `all` receives the bytes of each rank in turn.
void gather_bytes(const void* own, Index size_bytes, void* all);

template <class T>
std::vector<T> from_all(const T& own) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>);
  std::vector<T> all(to_size(ranks()));
  gather_bytes(&own, sizeof(T), all.data());
  return all;
}

// In the order of the ranks, so that every rank and every run gets the same bits.
template <class T>
T sum(T own) {
  const std::vector<T> all = from_all(own);
  return std::accumulate(all.begin(), all.end(), T{});
}

template <class T>
T most(T own) {
  const std::vector<T> all = from_all(own);
  return *std::max_element(all.begin(), all.end());
}

template <class T>
T least(T own) {
  return -most(-own);
}

}  // namespace miniapp::parallel
