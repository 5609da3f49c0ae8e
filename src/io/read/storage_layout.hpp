// How a requested array lies in its file. The planner chooses the shape of its chunks from the costs that follow.
#pragma once

#include "core/patch.hpp"

namespace miniapp::io {

struct StorageLayout {
  // These have an entry for each axis of the requested array: the distance between its cells in the file, in elements,
  // and the number of its cells in a stored chunk.
  Shape strides;
  Shape chunk;
  Index chunk_bytes = 0;  // The size of a decompressed stored chunk. It is 0 if the array is not stored in chunks.

  bool is_table = false;       // Whether it is a column of text, which is best parsed together with the other columns.
  bool is_sequential = false;  // Whether the file can only be read from its start, as gzipped text can.

  // A thread that reads needs the first of these whatever it reads, and at most the second in addition.
  Index scratch_bytes = 0;
  Index tile_bytes = 0;

  bool is_interleaved =
      false;  // Whether its stored chunks also hold other arrays, which are best read together with it.

  // A smaller stored chunk costs more to look up than to decompress again.
  static constexpr Index min_cached_bytes = 4096;

  // Returns the size of the stored chunks that are partly read at one time, if an array of `shape` is read in C order.
  double row_of_chunks_bytes(const Shape& shape) const;

  // Estimates the cost, in bytes, of reading a patch of `array` with a cache of `cache_bytes` for its stored chunks.
  double cost(const Array& array, const Patch& patch, Index cache_bytes) const;
};

}  // namespace miniapp::io
