#include "io/support/decompression.hpp"

#include <blosc.h>
#include <libdeflate.h>
#include <zstd.h>

#include <array>
#include <memory>

namespace miniapp::io {
namespace {

// The loop vectorises if the width is known at compile time. Width = 0 uses the run-time `width`.
template <std::size_t Width>
void unshuffle_elements(const std::byte* __restrict from, std::size_t elements, std::size_t width,
                        std::byte* __restrict to) {
  if constexpr (Width > 0) width = Width;
  for (std::size_t i = 0; i < elements; ++i) {
    for (std::size_t b = 0; b < width; ++b) to[i * width + b] = from[b * elements + i];
  }
}

}  // namespace

bool decompress(Compression compression, std::string_view packed, std::byte* to, std::size_t size) {
  if (compression == Compression::blosc) {
    return declared_size(compression, packed) == size &&
           blosc_decompress_ctx(packed.data(), to, size, 1) == static_cast<std::int64_t>(size);
  }
  if (compression == Compression::zstd) {
    thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                       ZSTD_freeDCtx);
    return context && ZSTD_decompressDCtx(context.get(), to, size, packed.data(), packed.size()) == size;
  }
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto inflate = compression == Compression::gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
  return inflater && inflate(inflater.get(), packed.data(), packed.size(), to, size, nullptr) == LIBDEFLATE_SUCCESS;
}

std::size_t declared_size(Compression compression, std::string_view packed) {
  if (compression == Compression::zstd) {
    const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
    return size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR ? 0 : size;
  }
  std::size_t size = 0;
  return blosc_cbuffer_validate(packed.data(), packed.size(), &size) == 0 ? size : 0;
}

void unshuffle(const std::byte* from, std::size_t elements, std::size_t element_bytes, std::byte* to) {
  const auto run = element_bytes == 2   ? unshuffle_elements<2>
                   : element_bytes == 4 ? unshuffle_elements<4>
                   : element_bytes == 8 ? unshuffle_elements<8>
                                        : unshuffle_elements<0>;
  run(from, elements, element_bytes, to);
}

std::uint32_t crc32c(std::string_view bytes) {
  static constexpr auto remainders = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) table[byte] = (table[byte] >> 1U) ^ ((table[byte] & 1U) * 0x82F63B78U);
    }
    return table;
  }();
  std::uint32_t sum = ~0U;
  for (const char c : bytes) sum = remainders[(sum ^ static_cast<unsigned char>(c)) & 255U] ^ (sum >> 8U);
  return ~sum;
}

}  // namespace miniapp::io
