#include "io/formats/zarr/chunks.hpp"

#include <fmt/format.h>

#include <cstring>

namespace miniapp::io::zarr {
namespace {

constexpr std::size_t checksum_bytes = 4;

Error damaged() { return data_error("it is truncated or damaged; copy or write the store again"); }

std::string_view without_checksum(std::string_view bytes) {
  if (bytes.size() < checksum_bytes) throw damaged();
  std::uint32_t expected = 0;
  std::memcpy(&expected, bytes.data() + bytes.size() - checksum_bytes, checksum_bytes);
  bytes.remove_suffix(checksum_bytes);
  if (crc32c(bytes) != expected) throw damaged();
  return bytes;
}

}  // namespace

std::string ChunkReader::key_of(const Hyperslab& slab) const {
  const Shape& grid = array_.sharding ? array_.sharding->shape : array_.chunk;
  std::string key = array_.has_key_prefix ? "c" : "";
  for (std::size_t a = 0; a < slab.size(); ++a)
    key += (key.empty() ? "" : array_.key_separator) + std::to_string(slab[a].first / grid[a]);
  return key.empty() ? "0" : key;
}

// An entry of the index with all bits set stands for a chunk that is not stored.
std::optional<binary::Span> ChunkReader::span_in_shard(const binary::File& file, const std::string& key,
                                                       const Hyperslab& slab, Buffers& buffers) const {
  if (!array_.sharding) return binary::Span{0, file.size_bytes()};
  const Sharding& sharding = *array_.sharding;
  Index chunks = 1;
  Index number = 0;
  for (std::size_t a = 0; a < slab.size(); ++a) {
    chunks *= sharding.shape[a] / array_.chunk[a];
    number = number * (sharding.shape[a] / array_.chunk[a]) + slab[a].first % sharding.shape[a] / array_.chunk[a];
  }
  std::array<Index, 2> entry{};
  const Index index_bytes = chunks * Index{sizeof entry} + (sharding.has_index_checksum ? Index{checksum_bytes} : 0);
  const Index data_bytes = file.size_bytes() - index_bytes;
  if (data_bytes < 0) throw damaged();
  if (buffers.shard != key) {
    buffers.shard.clear();
    buffers.index.resize(to_size(index_bytes));
    file.read(sharding.is_index_first ? 0 : data_bytes, index_bytes, buffers.index.data());
    if (sharding.has_index_checksum) without_checksum(buffers.index);
    buffers.shard = key;
  }
  StoredType{'i', 8, sharding.is_index_big_endian}.widen(
      reinterpret_cast<const std::byte*>(buffers.index.data()) + number * Index{sizeof entry}, 8, 2,
      reinterpret_cast<std::byte*>(entry.data()));
  const auto [offset, size] = entry;
  if (offset == -1 && size == -1) return {};
  const Index start = sharding.is_index_first ? index_bytes : 0;
  if (offset < start || size < 0 || size > data_bytes - (offset - start)) throw damaged();
  return binary::Span{offset, size};
}

// Reads the stored bytes of a chunk. Returns false if it is not stored.
bool ChunkReader::load(const std::string& key, const Hyperslab& slab, Buffers& buffers) const {
  std::error_code ignored;
  if (std::filesystem::symlink_status(folder_ / key, ignored).type() == std::filesystem::file_type::not_found)
    return false;
  const binary::File file(folder_ / key);
  const std::optional<binary::Span> span = span_in_shard(file, key, slab, buffers);
  if (!span) return false;
  if (span->size_bytes > 2 * element_count(array_.chunk) * array_.type.bytes + 4096) throw damaged();
  buffers.stored.resize(to_size(span->size_bytes));
  file.read(span->offset, span->size_bytes, buffers.stored.data());
  return true;
}

// Returns the elements of the loaded chunk. They are in `destination` if that is given and the last step can use it.
const std::byte* ChunkReader::decode(Buffers& buffers, std::byte* destination) const {
  const std::vector<Codec>& codecs = array_.codecs;
  const std::size_t plain_size = to_size(element_count(array_.chunk) * array_.type.bytes);
  std::string_view bytes = buffers.stored;
  for (std::size_t step = codecs.size(), used = 0; step-- > 0;) {
    const Codec& codec = codecs[step];
    if (codec.kind == Codec::Kind::checksum) {
      bytes = without_checksum(bytes);
      continue;
    }
    std::size_t size = plain_size;
    for (std::size_t i = 0; i < step; ++i) size += codecs[i].kind == Codec::Kind::checksum ? checksum_bytes : 0;
    std::byte* to = step == 0 ? destination : nullptr;
    if (to == nullptr) {
      std::vector<std::byte>& buffer = buffers.decoded[used++ % 2];
      buffer.resize(size);
      to = buffer.data();
    }
    if (codec.kind == Codec::Kind::shuffle) {
      const std::size_t width = to_size(codec.element_bytes);
      if (bytes.size() != size || size % width != 0) throw damaged();
      unshuffle(reinterpret_cast<const std::byte*>(bytes.data()), size / width, width, to);
    } else if (!decompress(codec.compression, bytes, to, size)) {
      throw damaged();
    }
    bytes = {reinterpret_cast<const char*>(to), size};
  }
  if (bytes.size() != plain_size) throw damaged();
  return reinterpret_cast<const std::byte*>(bytes.data());
}

void ChunkReader::read(Hyperslab slab, std::byte* to) const {
  const Shape counts = shape_of(slab);
  const std::string key = key_of(slab);
  Buffers& buffers = buffers_.local();
  const bool is_whole = counts == array_.chunk && array_.chunk_strides == c_strides(counts) && array_.type.is_native();
  const std::byte* elements = in_context({}, "chunk " + key, [&] {
    return load(key, slab, buffers) ? decode(buffers, is_whole ? to : nullptr) : nullptr;
  });
  if (elements == nullptr) {
    copy_strided(array_.fill.data(), Shape(counts.size()), to, c_strides(counts), counts, length(array_.fill));
  } else if (elements != to) {
    for (std::size_t a = 0; a < slab.size(); ++a) slab[a].first %= array_.chunk[a];
    widen_hyperslab(elements, array_.type, array_.chunk_strides, slab, to);
  }
}

}  // namespace miniapp::io::zarr
