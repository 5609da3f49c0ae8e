// Finds the files that a pattern stands for.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace miniapp::io {

// Returns the files that match a pattern with `*`, `?` or `[0-9]`, in natural order: s.2 comes before s.10. Returns
// nothing if `text` is a plain name: that of a file, or one without `*` that matches none. Throws if a `*` matches
// none.
std::optional<std::vector<std::string>> files_matching(const std::string& text);

}  // namespace miniapp::io
