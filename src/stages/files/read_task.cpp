#include "stages/files/read_task.hpp"

#include <algorithm>
#include <utility>

#include "device/memory.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

constexpr Index max_chunk_cache_bytes = 256 << 20;
constexpr Index gpu_piece_bytes = 16 << 20;
constexpr double file_opening_bytes = 1 << 20;  // Opening a file takes about as long as copying this much.

// Reads some arrays of one shape together.
class ArrayReader {
 public:
  ArrayReader(std::shared_ptr<io::Series> series, std::vector<std::size_t> requests, Array first, Index max_cache_bytes,
              Context& context)
      : series_(std::move(series)),
        requests_(std::move(requests)),
        array_(std::move(first)),
        storage_(series_->storage(requests_.back())),
        context_(context),
        stored_chunks_(cache_bytes_for(max_cache_bytes)) {}

  Index cache_bytes() const { return stored_chunks_.capacity(); }

  // For a GPU, a large patch is read in pieces, so that one is copied to the device while the next is read. That would
  // make the pieces of stored chunks or of text overlap.
  void read(const Executor& exec, const Chunk& chunk) {
    const Patch& patch = chunk.patch;
    const bool is_divided = device::is_gpu && !storage_.is_table && storage_.chunk_bytes == 0 &&
                            chunk.outputs[0].size_bytes() > gpu_piece_bytes;
    if (!is_divided) return read(exec, patch, chunk.outputs, chunk.is_last);
    const std::size_t axis = first_long_axis(patch.shape);
    const Index pieces = std::min(chunk.outputs[0].size_bytes() / gpu_piece_bytes + 1, patch.shape[axis]);
    for (Index i = 0; i < pieces; ++i) {
      Patch piece = Patch::whole(patch.shape);
      piece.first[axis] = patch.shape[axis] * i / pieces;
      piece.shape[axis] = patch.shape[axis] * (i + 1) / pieces - piece.first[axis];
      const Array part = patch_view(chunk.outputs[0], piece);
      for (std::size_t a = 0; a < part.rank(); ++a) piece.first[a] += patch.first[a];
      read(exec, piece, {part}, chunk.is_last);
    }
  }

  void release() {
    stored_chunks_.clear();
    streams_.clear();
    context_.open_files().clear();
  }

  Index workspace_bytes(const Patch& patch) const {
    const Index patch_bytes = patch.size() * size_bytes(array_.dtype);
    const Index bytes_each = storage_.scratch_bytes + std::min(storage_.tile_bytes, 3 * patch_bytes);
    return bytes_each * io::threads_for(patch_bytes / (128 << 10) + 1, bytes_each, context_.max_scratch_bytes());
  }

  double overhead(const Patch& patch) const {
    const double files = series_->files_in(requests_[0], patch);
    const bool stay_open = files < static_cast<double>(context_.open_files().capacity()) / 2 || files <= 1;
    // A patch that runs backwards through a sequential file starts that file again.
    const bool is_restarted = storage_.is_sequential && std::any_of(storage_.strides.begin(), storage_.strides.end(),
                                                                    [](Index stride) { return stride < 0; });
    return static_cast<double>(requests_.size()) *
               storage_.cost(array_, is_restarted ? Patch::whole(array_.shape) : patch, cache_bytes()) +
           (stay_open ? 0 : files * file_opening_bytes);
  }

 private:
  // A chunk and its halo can end in two rows of stored chunks. A cache that cannot hold one row would be of no use.
  Index cache_bytes_for(Index max_bytes) const {
    const double row = storage_.row_of_chunks_bytes(array_.shape) * static_cast<double>(requests_.size());
    if (storage_.chunk_bytes < io::StorageLayout::min_cached_bytes || row > static_cast<double>(max_bytes)) return 0;
    return std::min(2 * static_cast<Index>(row), max_bytes);
  }

  void read(const Executor& exec, const Patch& patch, const std::vector<Array>& outputs, bool is_last) {
    const io::ReadResources resources{storage_.is_table ? streams_ : context_.open_files(),
                                      cache_bytes() > 0 ? &stored_chunks_ : nullptr, is_last,
                                      context_.max_scratch_bytes()};
    device::write_on_host(exec, outputs,
                          [&](const std::vector<void*>& host) { series_->read(requests_, patch, host, resources); });
  }

  std::shared_ptr<io::Series> series_;
  std::vector<std::size_t> requests_;
  Array array_;
  const io::StorageLayout& storage_;
  Context& context_;
  io::Cache stored_chunks_;
  // Closing a sequential file would lose the position in it, so such files do not share the cache of other open files.
  io::Cache streams_{2};
};

}  // namespace

Tasks read_tasks(const std::shared_ptr<io::Series>& series, const std::vector<Array>& results, Context& context) {
  // The columns of a table are parsed together, and interleaved bands are decoded together. Any other array is read on
  // its own, and only as far as it is needed.
  std::vector<std::vector<std::size_t>> groups;
  std::map<Shape, std::size_t> group_of_columns;
  Index chunked = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::size_t group = series->storage(i).is_table || series->storage(i).is_interleaved
                                  ? group_of_columns.try_emplace(results[i].shape, groups.size()).first->second
                                  : groups.size();
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(i);
    chunked += series->storage(i).chunk_bytes > 0 ? 1 : 0;
  }
  const Index cache_bytes = chunked == 0 ? 0 : context.budget().memory_bytes / context.if_tight(3, 16) / chunked;

  Tasks tasks;
  for (const std::vector<std::size_t>& group : groups) {
    const auto reader = std::make_shared<ArrayReader>(
        series, group, results[group[0]], std::min(cache_bytes * length(group), max_chunk_cache_bytes), context);
    Task& task = tasks.emplace_back(Task{results[group[0]].shape});
    for (const std::size_t i : group) task.results.push_back(results[i]);
    task.map = [reader](const Executor& exec, Variant /*variant*/, const Chunk& chunk) {
      reader->read(exec, chunk);
      return Index{0};
    };
    task.release = [reader] { reader->release(); };
    task.workspace_bytes = [reader](Variant /*variant*/, const Chunk& chunk) {
      return reader->workspace_bytes(chunk.patch);
    };
    task.cache_bytes = reader->cache_bytes();
    task.overhead = [reader](const Patch& patch) { return reader->overhead(patch); };
    task.is_sequential = series->storage(group[0]).is_sequential;
  }
  return tasks;
}

}  // namespace miniapp::stages
