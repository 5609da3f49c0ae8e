// The settings that say how a deck is run. They come from the command line, or from Python.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernels/support/variant.hpp"
#include "ops/support/inputs.hpp"
#include "pipeline/plan/memory_limit.hpp"

namespace miniapp::pipeline {

struct Settings {
  kernels::Variant variant = kernels::tuned;
  bool verify = false;
  Index repeat = 1;
  std::optional<Index> memory_bytes;
  bool restart = false;
  std::optional<double> walltime;  // The time limit, in seconds from the start of the process.
  std::string deck_path;           // It is empty if the deck is not a file.
  std::string report_path;         // It is empty if no report is wanted.
  // Tests set this to make small arrays stream. Every pass then halves each axis this often, and keeps nothing that it
  // can compute again.
  std::optional<std::vector<int>> halvings;

  // The borrowed arrays that exist before the first stage, and the names of those that are wanted after the last.
  std::vector<ops::NamedArray> inputs;
  std::vector<std::string> outputs;
  bool times_stages = true;
  std::optional<MemoryLimit> available_memory;  // If this is not given, the plan asks the system.
  // This is called wherever the run can stop, and stops it by throwing anything but an Error.
  std::function<void()> check_interrupt = [] {};

  // The variant that --verify compares `variant` with.
  kernels::Variant other_variant() const {
    return variant == kernels::Variant::plain ? kernels::tuned : kernels::Variant::plain;
  }
};

}  // namespace miniapp::pipeline
