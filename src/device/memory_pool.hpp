// A caching allocator of device memory. This header includes no Kokkos header.
#pragma once

#include <limits>
#include <list>
#include <memory>
#include <mutex>

#include "device/executor.hpp"
#include "device/first_fit.hpp"

namespace miniapp::device {

// One block, in which the arrays of every chunk of a pass are placed. They then have the same addresses in each chunk,
// whatever their exact sizes, and so cost neither system calls nor page faults.
struct Arena {
  std::shared_ptr<void> block;
  Index size_bytes;
  FirstFit offsets = {};
};

// A freed block is cached, and reused for the next request of exactly its size. Cached blocks are returned to the
// system whenever keeping them would raise the peak. A block is reused without a fence, so a pool serves one execution
// space instance. One host thread at a time may allocate from it, but any thread may free a block.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  // If `stream` is not null, a GPU's memory is allocated and freed in its order. Otherwise freeing waits for the GPU.
  explicit MemoryPool(std::shared_ptr<const SpaceInstance> stream) : stream_(std::move(stream)) {}
  ~MemoryPool();
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  // Returns uninitialised memory, which goes back to the pool when the last copy of the pointer is destroyed.
  std::shared_ptr<void> allocate(Index size_bytes);

  // A scope guard, during which the pool takes memory from `arena` as far as that has room. `arena` may be null.
  class InArena {
   public:
    InArena(MemoryPool& pool, std::shared_ptr<Arena> arena) : pool_(pool) { pool.arena_ = std::move(arena); }
    ~InArena() { pool_.arena_.reset(); }
    InArena(const InArena&) = delete;
    InArena& operator=(const InArena&) = delete;

   private:
    MemoryPool& pool_;
  };

  // From now on, an allocation fails if it would bring the total above `size_bytes`.
  void set_limit(Index size_bytes) { limit_bytes_ = size_bytes; }

  // From now on, cached blocks are kept as long as the total stays within `size_bytes`, even if that raises the peak.
  void set_cacheable(Index size_bytes) { cacheable_bytes_ = size_bytes; }

  // From now on, they are kept as long as the total stays within twice the most that has been in use at one time. The
  // calls of a time step then find their blocks again, although those differ in size.
  void cache_generously() { is_generous_ = true; }

  // The most memory that was allocated at one time since the last reset_peak().
  Index peak_bytes() const { return peak_bytes_; }

  Index cached_bytes() const;

  // Frees the cached blocks, and measures the peak anew from the memory that is in use.
  void reset_peak();

 private:
  struct Block {
    void* data;
    Index size_bytes;
  };

  Block take(Index size_bytes);
  Index sum_of_cached() const;

  // Frees cached blocks, oldest first, until the total is at most `size_bytes` or none is left.
  void shrink_to(Index size_bytes);

  std::shared_ptr<const SpaceInstance> stream_;
  mutable std::mutex mutex_;  // This guards the cached blocks.
  std::list<Block> cached_;
  std::shared_ptr<Arena> arena_;
  Index total_bytes_ = 0;  // This counts the blocks in use and the cached ones.
  Index peak_bytes_ = 0;
  Index cacheable_bytes_ = 0;
  bool is_generous_ = false;
  Index limit_bytes_ = std::numeric_limits<Index>::max();
};

}  // namespace miniapp::device
