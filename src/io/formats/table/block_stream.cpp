#include "io/formats/table/block_stream.hpp"

#include <algorithm>
#include <utility>

#include "io/support/tasks.hpp"

namespace miniapp::io::table {

BlockStream::BlockStream(std::string path, std::string encoding, const std::vector<RowBlock>& blocks)
    : path_(std::move(path)), encoding_(std::move(encoding)), blocks_(blocks), file_(path_, encoding_) {}

void BlockStream::for_each_block(Index count, Index threads, const std::function<std::size_t(Index)>& block_of,
                                 const std::function<void(std::size_t, Index, std::string_view)>& parse) {
  std::vector<std::string> texts(to_size(threads));
  for_each_task(
      count, threads, [&](std::size_t thread, Index task) { parse(thread, task, texts[thread]); },
      [&](std::size_t thread, Index task) {
        if (!read(block_of(task), texts[thread]))
          throw data_error("{} has changed since the run began; run again", path_);
      });
}

bool BlockStream::take(Index bytes, std::string& text) {
  text = ahead_;
  while (length(text) < bytes && file_.append_to(text, to_size(bytes) - text.size())) {
  }
  if (length(text) < bytes) return false;
  ahead_ = text.substr(to_size(bytes));
  text.resize(to_size(bytes));
  offset_ += bytes;
  return true;
}

bool BlockStream::read(std::size_t block, std::string& text) {
  const Index start = blocks_[block].offset;
  const Index size = blocks_[block + 1].offset - start;
  if (file_.can_seek()) {
    if (offset_ != start) file_.seek(offset_ = start);
    return take(size, text);
  }
  if (block < next_ && next_ - block <= latest_.size()) {
    text = latest_[latest_.size() - (next_ - block)];
    return true;
  }
  if (block < next_) {
    // The halo is wider than what was kept. Keeping twice as much spares the later chunks a return to the start.
    max_kept_ = std::min<std::size_t>(2 * (next_ - block), 1024);
    file_ = TextFile(path_, encoding_);
    ahead_.clear();
    offset_ = 0;
  }
  if (block != next_) latest_.clear();
  while (offset_ < start) {
    if (!take(std::min(start - offset_, block_bytes), text)) return false;
  }
  if (!take(size, text)) return false;
  next_ = block + 1;
  latest_.push_back(text);
  if (latest_.size() > max_kept_) latest_.pop_front();
  return true;
}

}  // namespace miniapp::io::table
