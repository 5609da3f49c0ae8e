#include "device/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <limits>
#include <list>
#include <memory>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/loop.hpp"
#include "device/views.hpp"

namespace miniapp::device {
namespace {

using HostBytes = Kokkos::View<unsigned char*, Kokkos::LayoutRight, Kokkos::HostSpace>;

struct Block {
  void* data;
  Index size_bytes;
};

// Asks Linux for huge pages, which spare a large array most of its page faults and TLB misses.
void prefer_huge_pages([[maybe_unused]] const Block& block) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = 2 << 20;
  void* start = block.data;
  std::size_t rest = to_size(block.size_bytes);
  if (!is_gpu && std::align(huge_page, huge_page, start, rest) != nullptr) {
    madvise(start, rest / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

class Pool {
 public:
  Block take(Index size_bytes) {
    const auto same = std::find_if(spare_.begin(), spare_.end(), [&](Block b) { return b.size_bytes == size_bytes; });
    if (same != spare_.end()) {
      const Block block = *same;
      spare_.erase(same);
      return block;
    }
    shrink_to(peak_ - size_bytes);
    Block block{nullptr, size_bytes};
    try {
      if (size_bytes > limit_ - held_) throw std::bad_alloc();
      block.data = Kokkos::kokkos_malloc<Memory>("miniapp::array", to_size(size_bytes));
    } catch (const std::exception&) {
      throw Error(ExitCode::failure, "out of memory: " + describe_bytes(size_bytes) + " could not be had beside the " +
                                         describe_bytes(held_) + " in use; free some, or use smaller arrays");
    }
    prefer_huge_pages(block);
    held_ += size_bytes;
    peak_ = std::max(peak_, held_);
    return block;
  }

  void give_back(Block block) { spare_.push_back(block); }

  // Frees spare blocks, oldest first, until at most `size_bytes` are held.
  void shrink_to(Index size_bytes) {
    for (; held_ > size_bytes && !spare_.empty(); spare_.pop_front()) {
      fence();
      Kokkos::kokkos_free<Memory>(spare_.front().data);
      held_ -= spare_.front().size_bytes;
    }
  }

  void limit(Index size_bytes) { limit_ = size_bytes; }
  Index peak() const { return peak_; }
  void reset_peak() { peak_ = held_; }

 private:
  std::list<Block> spare_;
  Index held_ = 0;  // In use or spare.
  Index peak_ = 0;
  Index limit_ = std::numeric_limits<Index>::max();
};

Pool& pool() {
  static Pool instance;
  return instance;
}

View<unsigned char*> bytes_of(const Array& array) { return view<unsigned char*>(array, array.size_bytes()); }

HostBytes staging_for(const Array& array) {
  return HostBytes(Kokkos::view_alloc(Kokkos::WithoutInitializing, "miniapp::staging"), to_size(array.size_bytes()));
}

}  // namespace

void allocate(Buffer& buffer) {
  buffer.memory.reset();
  if (buffer.size_bytes == 0) return;
  const Block block = pool().take(buffer.size_bytes);
  buffer.memory = std::shared_ptr<void>(block.data, [block](void*) { pool().give_back(block); });
}

Array temporary(DType dtype, const Shape& shape) {
  Array array = Array::make(dtype, shape);
  allocate(*array.buffer);
  return array;
}

void release_spare_memory() { pool().shrink_to(0); }

void limit_memory(Index size_bytes) { pool().limit(size_bytes); }

Index peak_bytes() { return pool().peak(); }

void reset_peak_bytes() {
  release_spare_memory();
  pool().reset_peak();
}

Index free_gpu_bytes([[maybe_unused]] Index processes_on_node) {
#ifdef MINIAPP_BACKEND_CUDA
  std::size_t free = 0;
  std::size_t total = 0;
  int devices = 1;
  if (cudaMemGetInfo(&free, &total) == cudaSuccess && cudaGetDeviceCount(&devices) == cudaSuccess)
    return static_cast<Index>(free) / ((processes_on_node + devices - 1) / devices);
#endif
  return std::numeric_limits<Index>::max();
}

void fill_bytes(const Buffer& buffer, unsigned char byte) {
  const View<unsigned char*> bytes(static_cast<unsigned char*>(buffer.memory.get()), to_size(buffer.size_bytes));
  if constexpr (is_gpu) {
    Kokkos::deep_copy(Space(), bytes, byte);
  } else {  // Kokkos would store one byte at a time.
    for_each_share("miniapp::fill", buffer.size_bytes, concurrency(),
                   [&](Index /*share*/, Index begin, Index end) { std::fill_n(&bytes(begin), end - begin, byte); });
  }
}

void copy_bytes(const Array& from, const Array& to) { Kokkos::deep_copy(bytes_of(to), bytes_of(from)); }

void copy_to_device(const void* host, const Array& to) {
  if (to.size() == 0) return;
  // Needs no fence: CUDA has taken pageable memory by the time it returns, and the host copies at once.
  Kokkos::deep_copy(Space(), bytes_of(to),
                    HostBytes::const_type(static_cast<const unsigned char*>(host), to_size(to.size_bytes())));
}

void copy_to_host(const Array& from, void* host) {
  Kokkos::deep_copy(HostBytes(static_cast<unsigned char*>(host), to_size(from.size_bytes())), bytes_of(from));
}

void read_on_host(const Array& array, const std::function<void(const void*)>& use) {
  if constexpr (is_gpu) {
    const HostBytes staging = staging_for(array);
    copy_to_host(array, staging.data());
    use(staging.data());
  } else {
    fence();
    use(array.data());
  }
}

void write_on_host(const std::vector<Array>& arrays, const std::function<void(const std::vector<void*>&)>& fill) {
  std::vector<HostBytes> staging;
  std::vector<void*> targets;
  for (const Array& array : arrays) {
    if (is_gpu) staging.push_back(staging_for(array));
    targets.push_back(is_gpu ? staging.back().data() : array.data());
  }
  fill(targets);
  for (std::size_t i = 0; i < staging.size(); ++i) copy_to_device(targets[i], arrays[i]);
}

}  // namespace miniapp::device
