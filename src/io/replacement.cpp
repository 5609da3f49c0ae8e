#include "io/replacement.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "core/error.hpp"

namespace miniapp::io {
namespace {

namespace fs = std::filesystem;

Error cannot_write(const std::string& path, const std::string& reason) {
  return data_error("cannot write {}: {}", path, reason);
}

// With links followed, so that it is the file that is replaced and not a link to it.
fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path result = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : result;
}

// Tells the drafts of one target from those of its neighbours, however long its name.
std::string draft_prefix(const fs::path& target) {
  return fmt::format(".miniapp-{:016x}-", std::hash<std::string>{}(target.filename()));
}

}  // namespace

Replacement::Replacement(const std::string& path) : name_(path), target_(resolved(path)) {
  check_writable(path);
  std::error_code error;
  fs::create_directories(target_.parent_path(), error);
  if (error) throw cannot_write(path, error.message());
  draft_ = target_.parent_path() / fmt::format("{}{:08x}.partial", draft_prefix(target_), std::random_device{}());
  descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw cannot_write(path, std::strerror(errno));
}

Replacement::~Replacement() {
  close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void Replacement::commit() {
  std::error_code ignored;
  if (const fs::file_status old = fs::status(target_, ignored); fs::exists(old)) {
    fs::permissions(draft_, old.permissions(), ignored);
  }
  // A network file system may report a full disk no sooner than fsync.
  if (fsync(descriptor_) != 0 || rename(draft_.c_str(), target_.c_str()) != 0) {
    throw cannot_write(name_, std::strerror(errno));
  }
  draft_.clear();
}

void write_file(const std::string& path, const std::function<void(const Sink&)>& produce) {
  Replacement replacement(path);
  std::ofstream file(replacement.draft(), std::ios::binary);
  produce([&](std::string_view bytes) {
    if (!(file << bytes)) throw cannot_write(path, std::strerror(errno));
  });
  file.close();
  if (!file) throw cannot_write(path, std::strerror(errno));
  replacement.commit();
}

void write_text_file(const std::string& path, const std::string& text) {
  write_file(path, [&](const Sink& sink) { sink(text); });
}

int write_part(const std::string& path, std::int64_t offset, std::string_view bytes, bool syncs) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return errno;
  ssize_t written = 0;
  while (!bytes.empty() && (written = pwrite(file, bytes.data(), bytes.size(), offset)) > 0) {
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += written;
  }
  const int error = !bytes.empty() || (syncs && fsync(file) != 0) ? errno : 0;
  return close(file) != 0 && error == 0 ? errno : error;
}

void check_written(int error) {
  if (error != 0) throw data_error("{}", std::strerror(error));
}

void remove_drafts(const std::string& path) {
  const fs::path target = resolved(path);
  const std::string prefix = draft_prefix(target);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(target.parent_path(), ignored)) {
    if (entry.path().filename().string().rfind(prefix, 0) == 0) fs::remove(entry, ignored);
  }
}

void check_writable(const std::string& path) {
  std::error_code ignored;
  const fs::path target = resolved(path);
  if (fs::exists(target, ignored)) {
    if (!fs::is_regular_file(target, ignored)) throw cannot_write(path, "it is a folder or a device; name a file");
    if (access(target.c_str(), W_OK) != 0) throw cannot_write(path, std::strerror(errno));
  }
  fs::path folder = target.parent_path();
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  if (!fs::is_directory(folder, ignored)) throw cannot_write(path, folder.string() + " is not a folder");
  if (access(folder.c_str(), W_OK | X_OK) != 0) throw cannot_write(path, folder.string() + ": " + std::strerror(errno));
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored) || resolved(a) == resolved(b);
}

}  // namespace miniapp::io
