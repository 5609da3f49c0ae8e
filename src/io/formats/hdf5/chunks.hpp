// The filters of chunked datasets. HDF5 runs filters on one thread, so the usual ones, which are shuffle, gzip, zstd
// and blosc, are decoded here on many threads.
#pragma once

#include <mutex>

#include "io/formats/hdf5/library.hpp"
#include "io/support/decompression.hpp"
#include "io/support/per_thread.hpp"

namespace miniapp::io::hdf5 {

// Registers the filters LZF, blosc and zstd with the library, and throws if the dataset needs another filter that is
// not available.
void require_filters(const Id& creation);

class CompressedChunks {
 public:
  // Returns null unless the chunks are large enough to benefit (4 KiB) and have one compression, perhaps after a
  // shuffle.
  static std::unique_ptr<CompressedChunks> of(const Id& creation, const Shape& chunk, Index element_bytes);

  // Returns the stored elements of the chunk that starts at `corner`. They stay valid until this thread reads another
  // chunk. Returns null if the chunk is absent, damaged or filtered differently, and the caller must then use H5Dread.
  // `mutex` guards the calls into the library.
  const std::byte* read(const Id& dataset, const std::vector<hsize_t>& corner, std::mutex& mutex) const;

 private:
  struct ThreadBuffers {
    std::vector<std::byte> packed;
    std::vector<std::byte> plain;
  };

  PerThread<ThreadBuffers> buffers_;
  Compression compression_ = Compression::zlib;
  std::size_t elements_ = 0;
  std::size_t element_bytes_ = 0;
  bool is_shuffled_ = false;
};

}  // namespace miniapp::io::hdf5
