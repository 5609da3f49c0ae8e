// Finds out how much memory this process may use.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/shape.hpp"

namespace miniapp::pipeline {

struct MemoryLimit {
  Index bytes;
  std::string source;  // What sets the limit, in the words of an error message.
};

// Returns the smallest of the machine's memory, the limits of the process's control groups, and its ulimits. The first
// two are divided by `ranks_on_node`.
MemoryLimit host_memory_limit(Index ranks_on_node = 1);

// Returns that limit where kernels run on the host, and otherwise this rank's share of the free memory of its GPU.
MemoryLimit device_memory_limit(Index ranks_on_node = 1);

// Returns the smallest memory limit of the control groups that the file `membership` lists, or of their ancestors.
// `membership` has the format of /proc/self/cgroup, and the groups are mounted at `root`.
std::optional<Index> cgroup_limit(const std::filesystem::path& membership, const std::filesystem::path& root);

// Returns the resident memory of this process, without its code and mapped files.
Index resident_bytes();

// Parses a size such as "10MB", "1.5 GiB", "4G" or "1000000" into bytes.
Index parse_size(const std::string& text);

}  // namespace miniapp::pipeline
