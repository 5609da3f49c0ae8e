#include "io/table/lines.hpp"

#include <zlib.h>

#include <cerrno>
#include <cstring>

namespace miniapp::io::table {

Lines::Lines(const std::string& path) : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (!file_) throw data_error("cannot read {}: {}", path, std::strerror(errno));
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  read_more();
  if (buffer_.rfind(byte_order_mark, 0) == 0) start_ = byte_order_mark.size();
}

bool Lines::read_more() {
  constexpr unsigned chunk = 1U << 18U;
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t kept = buffer_.size();
  if (kept > longest) throw error(number_ + 1, "the line passes 16 MiB, which is the limit");
  buffer_.resize(kept + chunk);
  const int count = gzread(file_.get(), &buffer_[kept], chunk);
  int status = Z_OK;
  const char* cause = gzerror(file_.get(), &status);
  if (status != Z_OK) throw data_error("cannot read {}; it is truncated or damaged", cause);
  buffer_.resize(kept + to_size(count));
  if (buffer_.find('\0', kept) != std::string::npos) {
    throw data_error("cannot read {}: it is neither HDF5 nor UTF-8 text; if it is a table, save it as UTF-8", path_);
  }
  return count > 0;
}

std::optional<std::string_view> Lines::next() {
  std::size_t size = 0;
  const auto has = [&](std::size_t offset) { return start_ + offset < buffer_.size() || read_more(); };
  if (!has(0)) return std::nullopt;
  while (has(size) && buffer_[start_ + size] != '\n' && buffer_[start_ + size] != '\r') ++size;
  std::size_t ending = has(size) ? 1 : 0;
  if (ending == 1 && buffer_[start_ + size] == '\r' && has(size + 1) && buffer_[start_ + size + 1] == '\n') ++ending;
  ++number_;
  return std::string_view(buffer_).substr(std::exchange(start_, start_ + size + ending), size);
}

}  // namespace miniapp::io::table
