// The one exception type that reaches the user, and its exit code.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

namespace miniapp {

enum class ExitCode { done = 0, failure = 1, bad_deck = 2, check_failed = 3, stopped = 75 };

class Error : public std::runtime_error {
 public:
  // `where` is "file:line:column". Left empty, it is filled in with the place of the stage at fault.
  Error(ExitCode code, const std::string& message, std::string where = {})
      : std::runtime_error(message), code_(code), where_(std::move(where)) {}

  ExitCode code() const { return code_; }
  const std::string& where() const { return where_; }
  std::string line() const { return where_.empty() ? what() : where_ + ": " + what(); }

 private:
  ExitCode code_;
  std::string where_;
};

// The deck or the command line is wrong.
template <class... Args>
Error deck_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::bad_deck, fmt::format(format, std::forward<Args>(args)...)};
}

// A file, the data or the memory is at fault.
template <class... Args>
Error data_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::failure, fmt::format(format, std::forward<Args>(args)...)};
}

// Calls `action`. An Error from it gets `context` before its message, and the place `where` unless it has one.
template <class Action>
decltype(auto) in_context(const std::string& where, const std::string& context, Action&& action) {
  try {
    return action();
  } catch (Error& error) {
    error = Error(error.code(), context + ": " + error.what(), error.where().empty() ? where : error.where());
    throw;  // This keeps the type of a derived error.
  }
}

using Warn = std::function<void(const std::string&)>;

}  // namespace miniapp
