#include "cli/proposed_names.hpp"

#include <fmt/core.h>

#include <cctype>
#include <map>
#include <set>

namespace miniapp::cli {
namespace {

std::string as_identifier(const std::string& text) {
  std::string name;
  for (const char c : text) {
    const bool is_letter = std::isalnum(static_cast<unsigned char>(c)) != 0;
    if (is_letter || (!name.empty() && name.back() != '_')) name += is_letter ? c : '_';
  }
  if (!name.empty() && name.back() == '_') name.pop_back();
  return name;
}

}  // namespace

std::vector<std::string> names_for(std::vector<std::string> paths) {
  std::vector<std::string> names(paths.size());
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    std::map<std::string, int> counts;
    for (const std::string& name : names) ++counts[name];
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (paths[i].empty() || (!names[i].empty() && counts[names[i]] == 1)) continue;
      const std::size_t slash = paths[i].rfind('/');
      names[i] = as_identifier(fmt::format("{} {}", paths[i].substr(slash + 1), names[i]));
      paths[i].erase(slash == std::string::npos ? 0 : slash);
      has_grown = true;
    }
  }
  std::set<std::string> taken;
  for (std::string& name : names) {
    const std::string stem = name.empty() ? "u" : name[0] <= '9' ? "c" + name : name;
    name = stem;
    for (int n = 1; !taken.insert(name).second; ++n) name = fmt::format("{}_{}", stem, n);
  }
  return names;
}

}  // namespace miniapp::cli
