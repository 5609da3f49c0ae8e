// The JSON documents that describe an array of a Zarr 2 or Zarr 3 store.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "io/read/conventions.hpp"
#include "io/support/decompression.hpp"

namespace miniapp::io::zarr {

// One step between the elements of a chunk and its stored bytes.
struct Codec {
  enum class Kind : std::uint8_t { compression, shuffle, checksum } kind;
  Compression compression = Compression::zlib;
  Index element_bytes = 0;  // Only a shuffle has this.
};

// A shard is a file of several chunks, with an index that gives the offset and the size of each.
struct Sharding {
  Shape shape;
  bool is_index_first = false;
  bool is_index_big_endian = false;
  bool has_index_checksum = false;
};

struct ArrayMetadata {
  // Parses zarr.json, or else .zarray together with .zattrs. Throws if the array cannot be read.
  ArrayMetadata(const std::string& document, const std::string& separate_attributes);

  Shape shape;
  Shape chunk;
  Shape chunk_strides;  // The distances between the elements of a decoded chunk.
  StoredType type;
  std::vector<std::byte> fill;  // The element of type.dtype() that a missing chunk holds.
  std::vector<Codec> codecs;    // These are in the order of encoding.
  std::optional<Sharding> sharding;
  bool has_key_prefix = false;  // Whether the names of chunks start with "c".
  std::string key_separator = ".";
  std::vector<std::string> dimensions;  // This is empty unless the axes have names.
  std::map<std::string, std::string> texts;
  std::map<std::string, NumberAttribute> numbers;
};

// A folder of a store.
class Node {
 public:
  explicit Node(std::filesystem::path folder);

  bool is_array() const { return is_array_; }
  bool exists() const { return !document_path_.empty(); }
  const std::filesystem::path& document_path() const { return document_path_; }

  ArrayMetadata metadata() const;
  AttributeMap attributes() const;  // This works for arrays of any type, and for groups.

 private:
  std::string separate_attributes() const;

  std::filesystem::path folder_;
  std::filesystem::path document_path_;
  std::string document_;
  bool is_array_ = false;
};

}  // namespace miniapp::io::zarr
