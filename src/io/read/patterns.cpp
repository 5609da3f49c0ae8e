#include "io/read/patterns.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "core/error.hpp"
#include "core/regex.hpp"
#include "core/text.hpp"

namespace miniapp::io {
namespace {

// Returns a key whose lexicographic order is the natural order of the names, because each run of digits is padded with
// zeros. The name itself follows after a null character.
std::string natural_key(const std::string& name) {
  constexpr std::size_t width = 255;  // This is the length of the longest file name.
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) key.append(width - std::min(digits, width), '0');
    key.append(name, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key + '\0' + name;
}

std::vector<std::string> expand_pattern(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0) return {};
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::transform(files.begin(), files.end(), files.begin(), natural_key);
  std::sort(files.begin(), files.end());
  for (std::string& file : files) file.erase(0, file.find('\0') + 1);
  return files;
}

}  // namespace

// Brackets and question marks stand for themselves where files have them: in the whole pattern, or else in its folder.
std::optional<std::vector<std::string>> files_matching(const std::string& text) {
  std::error_code ignored;
  if (text.find_first_of("*?[") == std::string::npos || std::filesystem::exists(text, ignored)) return {};
  for (const std::size_t literal : {text.size(), text.rfind('/') + 1, std::size_t{0}}) {
    const std::vector<std::string> files =
        expand_pattern(Regex(R"([?[\\])").replace(text.substr(0, literal), R"(\$&)") + text.substr(literal));
    if (!files.empty()) return files;
  }
  if (text.find('*') == std::string::npos) return {};
  throw data_error("no file matches {} (paths start from the working directory)", quote(text));
}

}  // namespace miniapp::io
