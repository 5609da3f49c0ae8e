// Reads the text of a table a block of rows at a time.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "io/formats/table/blocks.hpp"
#include "io/formats/table/text.hpp"

namespace miniapp::io::table {

// A file that cannot seek is read forwards. Its latest blocks are kept, because the next chunk and its halo start in
// them.
class BlockStream {
 public:
  // `blocks` must outlive the stream.
  BlockStream(std::string path, std::string encoding, const std::vector<RowBlock>& blocks);

  // Reads `count` blocks one after another, and parses them in parallel. `block_of` gives the block of each task.
  void for_each_block(Index count, Index threads, const std::function<std::size_t(Index task)>& block_of,
                      const std::function<void(std::size_t thread, Index task, std::string_view text)>& parse);

 private:
  // Sets `text` to that of a block. Returns false if the file has become too short for it.
  bool read(std::size_t block, std::string& text);
  bool take(Index bytes, std::string& text);

  std::string path_;
  std::string encoding_;
  const std::vector<RowBlock>& blocks_;
  TextFile file_;
  std::string ahead_;  // Text that has been decoded but not taken.
  Index offset_ = 0;   // The position of the next byte to take.
  std::size_t next_ = 0;
  std::deque<std::string> latest_;  // The blocks that end at `next_`.
  std::size_t max_kept_ = 2;
};

}  // namespace miniapp::io::table
