// What the stages of one deck share while it is planned, and what they can ask of the pipeline meanwhile.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "expression/expression.hpp"
#include "io/support/cache.hpp"
#include "stages/framework/task.hpp"

namespace miniapp::stages {

class Context;

// The memory that a deck is planned for.
struct Budget {
  Index memory_bytes = Index{1} << 40;  // What one rank may use.
  Index chunk_bytes = 16 << 20;         // The size that the arrays of a chunk should have together.
  Index small_bytes = 64 << 20;         // An array of at most this size may be replicated on every rank.
  bool is_tight = false;                // Whether the stages should save memory rather than time.
};

class Scope {
 public:
  explicit Scope(const Budget& given) : budget(given), open_files(std::clamp<Index>(given.memory_bytes >> 24, 2, 16)) {}
  virtual ~Scope() = default;

  Budget budget;
  io::Cache open_files;
  // The openPMD offsets that have been read, and whether each was added to its record.
  std::map<std::string, bool> decoded_offsets;
  bool can_be_tighter = false;  // Whether some stage would plan differently if the budget were tight.
  std::function<void(const std::string&)> print = [](const std::string&) {};

  // The arrays by their names. A stage calls look_up() for each name that it reads, so that a loop can tell which
  // arrays one iteration hands to the next.
  virtual const expression::Arrays& arrays() const = 0;
  virtual void look_up(const std::string& name) = 0;
  virtual void bind(const std::string& name, const Array& array) = 0;

  // Returns the deck as YAML, with the overrides in its params.
  virtual std::string deck_record() const = 0;

  // Context describes these.
  using HelperPlan = std::function<Tasks(Context&)>;
  virtual void plan_helper(const HelperPlan& plan) = 0;
  virtual std::optional<bool> saved_choice() const = 0;
  virtual Index estimate(Index upper_bound) const = 0;
  using Measurement = std::function<Shape(const Executor*)>;
  virtual std::optional<Shape> measure(bool needs_run, const std::vector<Array>& whole, const Measurement& read) = 0;
};

}  // namespace miniapp::stages
