#include "pipeline/plan/memory_limit.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "core/error.hpp"
#include "core/regex.hpp"
#include "core/text.hpp"
#include "device/memory.hpp"
#include "device/runtime.hpp"

namespace miniapp::pipeline {

std::optional<Index> cgroup_limit(const std::filesystem::path& membership, const std::filesystem::path& root) {
  std::optional<Index> tightest;
  std::ifstream groups(membership);
  // Each line is "number:controllers:path". Version 2 lists no controllers.
  for (std::string number, controllers, path;
       std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    for (std::filesystem::path group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      std::ifstream file(root / controllers / group / (controllers.empty() ? "memory.max" : "memory.limit_in_bytes"));
      if (Index bytes = 0; file >> bytes) tightest = std::min(tightest.value_or(bytes), bytes);
      if (group.empty()) break;
    }
  }
  return tightest;
}

MemoryLimit host_memory_limit(Index ranks_on_node) {
  MemoryLimit limit{Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE), "this machine's memory"};
  if (const auto bytes = cgroup_limit("/proc/self/cgroup", "/sys/fs/cgroup"); bytes && *bytes < limit.bytes) {
    limit = {*bytes, "the job's memory limit (cgroup)"};
  }
  limit.bytes /= ranks_on_node;
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
    if (rlimit set{}; getrlimit(resource, &set) == 0 && set.rlim_cur < to_size(limit.bytes)) {
      limit = {static_cast<Index>(set.rlim_cur), "the process's memory limit (ulimit)"};
    }
  }
  return limit;
}

MemoryLimit device_memory_limit(Index ranks_on_node) {
  return device::is_gpu ? MemoryLimit{device::free_gpu_bytes(ranks_on_node), "the GPU's free memory"}
                        : host_memory_limit(ranks_on_node);
}

Index resident_bytes() {
  Index all_pages = 0;
  Index resident_pages = 0;
  Index file_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages >> file_pages;
  return (resident_pages - file_pages) * sysconf(_SC_PAGESIZE);
}

Index parse_size(const std::string& text) {
  const std::string lower = lower_case(trim(text.substr(0, 100)));
  if (const auto groups = Regex("([0-9.e+]+) *(?:([kmgtp])(i?b?)|b?)").match(lower)) {
    const std::vector<std::string>& parts = *groups;
    const double base = parts[3] == "b" ? 1000 : 1024;  // A bare "4G" is binary, as in Slurm.
    const double power = !parts[2].empty() ? static_cast<double>(std::string("kmgtp").find(parts[2]) + 1) : 0;
    const double bytes = parse_number(parts[1]).value_or(0) * std::pow(base, power);
    if (bytes >= 1) return static_cast<Index>(std::min(bytes, 0x1p62));
  }
  throw deck_error("--memory {} is not a size; write one like 10MB or 4GiB", quote(text));
}

}  // namespace miniapp::pipeline
