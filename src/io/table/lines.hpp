// The lines of a text file, plain or gzipped, with any line ending.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/error.hpp"
#include "core/shape.hpp"

struct gzFile_s;

namespace miniapp::io::table {

class Lines {
 public:
  static constexpr std::size_t longest = std::size_t{16} << 20;

  explicit Lines(const std::string& path);

  // Without its ending. Valid until the next call.
  std::optional<std::string_view> next();

  // Of the latest line, from 1.
  Index number() const { return number_; }

  Error error(Index line, const std::string& message) const { return data_error("{}:{}: {}", path_, line, message); }

 private:
  bool read_more();

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  std::size_t start_ = 0;
  Index number_ = 0;
};

}  // namespace miniapp::io::table
