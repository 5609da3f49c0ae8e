// Reads one array from a file, and checks its values or returns the error.
#pragma once

#include "support/support.hpp"

namespace miniapp::test {

inline std::string read_r(const std::string& file, const std::string& source, const std::string& options = "") {
  return fmt::format("\n  - read: {{file: '{}', arrays: {{r: {}}}{}}}\n", file, source, options);
}

inline testing::AssertionResult file_gives(const std::string& file, const std::string& source, const std::string& want,
                                           const std::string& options = "") {
  return holds(read_r(file, source, options) + "  - expect: {in: r, equals: " + want + "}");
}

inline std::string file_error(const std::string& file, const std::string& source, const std::string& options = "") {
  return error_from_stages(read_r(file, source, options));
}

// Returns the bytes of some numbers, as they are in memory.
template <class T>
std::string bytes_of_numbers(const std::vector<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

}  // namespace miniapp::test
