// Decompresses the chunks of HDF5 files and Zarr stores. Several threads may call these functions at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace miniapp::io {

enum class Compression : std::uint8_t { zlib, gzip, zstd, blosc };

// Returns false unless `packed` is undamaged and holds exactly `size` bytes.
bool decompress(Compression compression, std::string_view packed, std::byte* to, std::size_t size);

// Returns the size that a zstd frame or a blosc buffer declares, or 0 if it declares none.
std::size_t declared_size(Compression compression, std::string_view packed);

// Shuffled data has the first bytes of all elements, then the second bytes, and so on. This restores the elements.
void unshuffle(const std::byte* from, std::size_t elements, std::size_t element_bytes, std::byte* to);

// Returns the CRC-32C checksum, which uses Castagnoli's polynomial.
std::uint32_t crc32c(std::string_view bytes);

}  // namespace miniapp::io
