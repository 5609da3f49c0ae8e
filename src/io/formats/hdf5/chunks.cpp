#include "io/formats/hdf5/chunks.hpp"

extern "C" {
#include <lzf.h>
}

#include <array>
#include <cerrno>
#include <climits>
#include <memory>

#include "core/text.hpp"

namespace miniapp::io::hdf5 {
namespace {

constexpr H5Z_filter_t lzf_filter = 32000;
constexpr H5Z_filter_t blosc_filter = 32001;
constexpr H5Z_filter_t zstd_filter = 32015;

// The HDF5 filter function for LZF, which only decompresses. A chunk is a bare LZF stream. The third parameter, if
// there is one, is the uncompressed size; the output buffer is doubled until it suffices.
std::size_t decompress_lzf(unsigned flags, std::size_t count, const unsigned* parameters, std::size_t size,
                           std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  for (std::size_t buffer_bytes = count > 2 && parameters[2] > 0 ? parameters[2] : *capacity;
       buffer_bytes > 0 && buffer_bytes <= UINT_MAX; buffer_bytes *= 2) {
    void* plain = H5allocate_memory(buffer_bytes, false);
    if (plain == nullptr) break;
    const std::size_t plain_size =
        lzf_decompress(*buffer, static_cast<unsigned>(size), plain, static_cast<unsigned>(buffer_bytes));
    const bool is_too_small = plain_size == 0 && errno == E2BIG;
    if (plain_size > 0) {
      std::swap(plain, *buffer);
      *capacity = buffer_bytes;
    }
    H5free_memory(plain);
    if (!is_too_small) return plain_size;
  }
  return 0;
}

// The same for blosc and zstd, whose chunks declare their size.
template <Compression Kind>
std::size_t decompress_chunk(unsigned flags, std::size_t /*count*/, const unsigned* /*parameters*/, std::size_t size,
                             std::size_t* capacity, void** buffer) {
  const std::string_view packed(static_cast<const char*>(*buffer), size);
  const std::size_t plain_size = (flags & H5Z_FLAG_REVERSE) == 0 ? 0 : declared_size(Kind, packed);
  void* plain = plain_size > 0 && plain_size <= UINT_MAX ? H5allocate_memory(plain_size, false) : nullptr;
  const bool is_whole = plain != nullptr && decompress(Kind, packed, static_cast<std::byte*>(plain), plain_size);
  if (is_whole) {
    std::swap(plain, *buffer);
    *capacity = plain_size;
  }
  H5free_memory(plain);
  return is_whole ? plain_size : 0;
}

struct Filter {
  H5Z_filter_t id = 0;
  unsigned first_parameter = 0;
  std::array<char, 64> name = {};
};

std::vector<Filter> filters_of(const Id& creation) {
  std::vector<Filter> filters(to_size(check(H5Pget_nfilters(creation))));
  for (unsigned i = 0; i < filters.size(); ++i) {
    std::size_t count = 1;
    Filter& filter = filters[i];
    filter.id = check(H5Pget_filter2(creation, i, nullptr, &count, &filter.first_parameter, filter.name.size(),
                                     filter.name.data(), nullptr));
  }
  return filters;
}

}  // namespace

void require_filters(const Id& creation) {
  static const std::array<H5Z_class2_t, 3> built_in{
      {{H5Z_CLASS_T_VERS, lzf_filter, 0, 1, "lzf", nullptr, nullptr, decompress_lzf},
       {H5Z_CLASS_T_VERS, blosc_filter, 0, 1, "blosc", nullptr, nullptr, decompress_chunk<Compression::blosc>},
       {H5Z_CLASS_T_VERS, zstd_filter, 0, 1, "zstd", nullptr, nullptr, decompress_chunk<Compression::zstd>}}};
  for (const Filter& filter : filters_of(creation)) {
    for (const H5Z_class2_t& known : built_in) {
      if (known.id == filter.id) check(H5Zregister(&known));
    }
    if (H5Zfilter_avail(filter.id) > 0) continue;
    throw data_error("it is compressed by filter {}, {}, which HDF5 cannot find; {}", filter.id,
                     quote(filter.name.data()), plugin_advice);
  }
}

std::unique_ptr<CompressedChunks> CompressedChunks::of(const Id& creation, const Shape& chunk, Index element_bytes) {
  const std::map<H5Z_filter_t, Compression> compressions{
      {H5Z_FILTER_DEFLATE, Compression::zlib}, {blosc_filter, Compression::blosc}, {zstd_filter, Compression::zstd}};
  const std::vector<Filter> filters = filters_of(creation);
  if (filters.empty() || compressions.count(filters.back().id) == 0 || element_count(chunk) * element_bytes < 4096)
    return nullptr;
  auto chunks = std::make_unique<CompressedChunks>();
  chunks->compression_ = compressions.at(filters.back().id);
  chunks->elements_ = to_size(element_count(chunk));
  chunks->element_bytes_ = to_size(element_bytes);
  chunks->is_shuffled_ = filters[0].id == H5Z_FILTER_SHUFFLE && filters[0].first_parameter == element_bytes;
  unsigned options = 0;
  check(H5Pget_chunk_opts(creation, &options));  // One of the options leaves partial edge chunks unfiltered.
  return options == 0 && filters.size() == (chunks->is_shuffled_ ? 2 : 1) ? std::move(chunks) : nullptr;
}

const std::byte* CompressedChunks::read(const Id& dataset, const std::vector<hsize_t>& corner,
                                        std::mutex& mutex) const {
  const std::size_t plain_size = elements_ * element_bytes_;
  std::unique_lock lock(mutex);
  initialize_thread();
  hsize_t size = 0;
  if (H5Dget_chunk_storage_size(dataset, corner.data(), &size) < 0 || size == 0 || size > 2 * plain_size)
    return nullptr;
  auto& [packed, plain] = buffers_.local();
  if (packed.size() < size) {
    packed = std::vector<std::byte>();  // Freeing first avoids holding the old and the new buffer at once.
    packed.resize(std::max<std::size_t>(size, is_shuffled_ ? plain_size : 0));
  }
  std::uint32_t skipped = 0;
#if H5_VERS_MAJOR >= 2
  std::size_t buffer_bytes = packed.size();
  const herr_t status = H5Dread_chunk2(dataset, H5P_DEFAULT, corner.data(), &skipped, packed.data(), &buffer_bytes);
#else
  const herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, corner.data(), &skipped, packed.data());
#endif
  if (status < 0 || skipped != 0) return nullptr;
  lock.unlock();

  plain.resize(plain_size);
  if (!decompress(compression_, {reinterpret_cast<const char*>(packed.data()), size}, plain.data(), plain_size))
    return nullptr;
  if (!is_shuffled_) return plain.data();
  unshuffle(plain.data(), elements_, element_bytes_, packed.data());
  return packed.data();
}

}  // namespace miniapp::io::hdf5
