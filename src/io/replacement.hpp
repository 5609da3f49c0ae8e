// Files that appear whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace miniapp::io {

// A new file beside `path` that takes its place on commit(), and is otherwise removed. Makes missing folders.
class Replacement {
 public:
  explicit Replacement(const std::string& path);
  ~Replacement();
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  const std::filesystem::path& draft() const { return draft_; }
  void commit();

 private:
  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  int descriptor_ = -1;
};

// A file of the bytes that `produce` hands to its argument.
using Sink = std::function<void(std::string_view)>;
void write_file(const std::string& path, const std::function<void(const Sink&)>& produce);
void write_text_file(const std::string& path, const std::string& text);

// Writes into a draft, and returns errno or 0. With `syncs` it waits for the disk, as a process must that does not
// commit the draft itself.
int write_part(const std::string& path, std::int64_t offset, std::string_view bytes, bool syncs = false);

// Throws the cause of an errno that is not 0.
void check_written(int error);

// Removes the drafts of `path` that killed runs have left.
void remove_drafts(const std::string& path);

// Refuses, without touching anything, a path that plainly cannot be written.
void check_writable(const std::string& path);

// Whether two paths, which need not exist, lead to one file.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace miniapp::io
