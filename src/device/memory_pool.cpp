#include "device/memory_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/gpu_api.hpp"

namespace miniapp::device {
namespace {

// Memory does not come from kokkos_malloc(), which fences the whole device. Kokkos Tools are still told about it.
#ifdef MINIAPP_GPU

void* allocate_block(Index size_bytes, const SpaceInstance* stream) {
  void* data = nullptr;
  const MINIAPP_GPU_API(Error_t) status =
      stream != nullptr ? MINIAPP_GPU_API(MallocAsync)(&data, to_size(size_bytes), stream_of(stream->space))
                        : MINIAPP_GPU_API(Malloc)(&data, to_size(size_bytes));
  if (status == MINIAPP_GPU_API(Success)) return data;
  ignore_status(MINIAPP_GPU_API(GetLastError)());
  return nullptr;
}

void free_block(void* data, Index /*size_bytes*/, const SpaceInstance* stream) {
  ignore_status(stream != nullptr ? MINIAPP_GPU_API(FreeAsync)(data, stream_of(stream->space))
                                  : MINIAPP_GPU_API(Free)(data));
}

#else

constexpr std::align_val_t block_alignment{64};

// Gives Linux advice about the pages of this size that lie within a block.
void advise(void* start, Index size_bytes, std::size_t page, int advice) {
  std::size_t size = to_size(size_bytes);
  if (std::align(page, page, start, size) != nullptr) madvise(start, size / page * page, advice);
}

void* allocate_block(Index size_bytes, const SpaceInstance* /*stream*/) {
  void* data = ::operator new(to_size(size_bytes), block_alignment, std::nothrow);
#ifdef MADV_HUGEPAGE
  if (data != nullptr) advise(data, size_bytes, 2 << 20, MADV_HUGEPAGE);  // This spares page faults and TLB misses.
#endif
  return data;
}

void free_block(void* data, Index size_bytes, const SpaceInstance* /*stream*/) {
  advise(data, size_bytes, 256 << 10, MADV_DONTNEED);  // malloc may keep the pages.
  ::operator delete(data, block_alignment);
}

#endif

template <class Event>
void tell_tools(const Event& event, const void* data, Index size_bytes) {
  if (Kokkos::Profiling::profileLibraryLoaded())
    event(Kokkos::Profiling::make_space_handle(Memory::name()), "miniapp::array", data, to_size(size_bytes));
}

}  // namespace

MemoryPool::~MemoryPool() { shrink_to(0); }

std::shared_ptr<void> MemoryPool::allocate(Index size_bytes) {
  if (arena_) {
    const Index offset = arena_->offsets.take(size_bytes);
    const auto release = [arena = arena_, offset, size_bytes](void* /*data*/) {
      arena->offsets.release(offset, size_bytes);
    };
    if (offset + size_bytes <= arena_->size_bytes)
      return {static_cast<std::byte*>(arena_->block.get()) + offset, release};
    release(nullptr);
  }
  const Block block = take(size_bytes);
  return {block.data, [pool = shared_from_this(), block](void* /*data*/) {
            const std::lock_guard lock(pool->mutex_);
            pool->cached_.push_back(block);
          }};
}

Index MemoryPool::cached_bytes() const {
  const std::lock_guard lock(mutex_);
  return sum_of_cached();
}

Index MemoryPool::sum_of_cached() const {
  Index bytes = 0;
  for (const Block& block : cached_) bytes += block.size_bytes;
  return bytes;
}

void MemoryPool::reset_peak() {
  const std::lock_guard lock(mutex_);
  shrink_to(0);
  peak_bytes_ = total_bytes_;
}

MemoryPool::Block MemoryPool::take(Index size_bytes) {
  const std::lock_guard lock(mutex_);
  const auto match = std::find_if(cached_.begin(), cached_.end(), [&](Block b) { return b.size_bytes == size_bytes; });
  if (match != cached_.end()) {
    const Block block = *match;
    cached_.erase(match);
    return block;
  }
  if (is_generous_) cacheable_bytes_ = std::max(cacheable_bytes_, 2 * (total_bytes_ - sum_of_cached() + size_bytes));
  shrink_to(std::max(peak_bytes_, cacheable_bytes_) - size_bytes);
  const auto try_allocating = [&] {
    return size_bytes > limit_bytes_ - total_bytes_ ? nullptr : allocate_block(size_bytes, stream_.get());
  };
  Block block{try_allocating(), size_bytes};
  if (block.data == nullptr) {
    shrink_to(0);
    block.data = try_allocating();
  }
  if (block.data == nullptr) {
    throw Error(ExitCode::failure, "out of memory: " + describe_bytes(size_bytes) + " could not be had beside the " +
                                       describe_bytes(total_bytes_) + " in use; free some, or use smaller arrays");
  }
  tell_tools(Kokkos::Profiling::allocateData, block.data, size_bytes);
  total_bytes_ += size_bytes;
  peak_bytes_ = std::max(peak_bytes_, total_bytes_);
  return block;
}

void MemoryPool::shrink_to(Index size_bytes) {
  for (; total_bytes_ > size_bytes && !cached_.empty(); cached_.pop_front()) {
    const Block block = cached_.front();
    tell_tools(Kokkos::Profiling::deallocateData, block.data, block.size_bytes);
    free_block(block.data, block.size_bytes, stream_.get());
    total_bytes_ -= block.size_bytes;
  }
}

}  // namespace miniapp::device
