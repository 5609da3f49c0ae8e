// Finds and decodes the chunks of a Zarr array. Several threads may read at once.
#pragma once

#include "io/formats/binary/array.hpp"
#include "io/formats/zarr/metadata.hpp"
#include "io/support/per_thread.hpp"

namespace miniapp::io::zarr {

class ChunkReader {
 public:
  ChunkReader(std::filesystem::path folder, ArrayMetadata array)
      : folder_(std::move(folder)), array_(std::move(array)) {}

  const ArrayMetadata& array() const { return array_; }

  // Reads a hyperslab that lies within one chunk, as Variable::read_hyperslab() does.
  void read(Hyperslab slab, std::byte* to) const;

 private:
  struct Buffers {
    std::string stored;
    std::array<std::vector<std::byte>, 2> decoded;
    std::string shard;  // The name of the shard whose index this is.
    std::string index;
  };

  std::string key_of(const Hyperslab& slab) const;
  std::optional<binary::Span> span_in_shard(const binary::File& file, const std::string& key, const Hyperslab& slab,
                                            Buffers& buffers) const;
  bool load(const std::string& key, const Hyperslab& slab, Buffers& buffers) const;
  const std::byte* decode(Buffers& buffers, std::byte* destination) const;

  std::filesystem::path folder_;
  ArrayMetadata array_;
  PerThread<Buffers> buffers_;
};

}  // namespace miniapp::io::zarr
