// A range that is a whole stored chunk is compressed once, and copied into the file as it is. The others are fragments,
// which are decompressed again and joined when the file is written.
#include "io/formats/hdf5/compression.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "io/support/decompression.hpp"
#include "io/support/tasks.hpp"

namespace miniapp::io {
namespace hdf5 {
namespace {

constexpr int deflate_level = 4;
constexpr Index max_stored_chunk_bytes = 1 << 20;

// The slowest axes are halved until a chunk is small enough, so each chunk is a range of flat positions.
class StoredChunks {
 public:
  explicit StoredChunks(const Array& array) : shape_(array.shape), period_(array.size()) {
    const Shape strides = c_strides(array.shape);
    for (std::size_t a = 0; a < shape_.size(); ++a) {
      while (shape_[a] > 1 && size() * size_bytes(array.dtype) > max_stored_chunk_bytes) {
        shape_[a] = (shape_[a] + 1) / 2;
        period_ = strides[a] * array.shape[a];
      }
    }
  }

  const Shape& shape() const { return shape_; }
  Index size() const { return element_count(shape_); }

  // These return the flat positions at which the chunk around `position` starts and ends.
  Index begin(Index position) const { return position - position % period_ % size(); }
  Index end(Index position) const { return std::min(begin(position) + size(), (position / period_ + 1) * period_); }

 private:
  Shape shape_;
  Index period_;  // A chunk starts at every multiple of this, which cuts the one before it short.
};

// Compresses `elements` followed by zeros, which make `count` elements in all.
std::string shuffle_and_deflate(std::string_view elements, std::size_t count, std::size_t width) {
  std::string shuffled(count * width, '\0');
  for (std::size_t b = 0; b < width; ++b) {
    char* __restrict plane = &shuffled[b * count];
    for (std::size_t i = 0; i < elements.size() / width; ++i) plane[i] = elements[i * width + b];
  }
  thread_local const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> deflater(
      libdeflate_alloc_compressor(deflate_level), libdeflate_free_compressor);
  if (!deflater) throw std::bad_alloc();
  std::string packed(libdeflate_zlib_compress_bound(deflater.get(), shuffled.size()), '\0');
  packed.resize(
      libdeflate_zlib_compress(deflater.get(), shuffled.data(), shuffled.size(), packed.data(), packed.size()));
  return packed;
}

void append_inflated(std::string_view packed, std::size_t count, std::size_t width, std::string& elements) {
  std::vector<std::byte> shuffled(count * width);
  if (!decompress(Compression::zlib, packed, shuffled.data(), shuffled.size()))
    throw data_error("its draft is damaged");
  const std::size_t before = elements.size();
  elements.resize(before + shuffled.size());
  unshuffle(shuffled.data(), count, width, reinterpret_cast<std::byte*>(&elements[before]));
}

}  // namespace

Id compression_properties(const Array& array) {
  const Shape shape = StoredChunks(array).shape();
  Id creation(H5Pcreate(H5P_DATASET_CREATE));
  check(
      H5Pset_chunk(creation, static_cast<int>(shape.size()), std::vector<hsize_t>(shape.begin(), shape.end()).data()));
  check(H5Pset_shuffle(creation));
  check(H5Pset_deflate(creation, deflate_level));
  return creation;
}

void write_compressed_ranges(const Id& dataset, const Array& array, std::size_t output, const RangeSource& ranges) {
  const StoredChunks chunks(array);
  const std::size_t width = to_size(size_bytes(array.dtype));
  const auto write_chunk = [&](Index first, std::string_view packed) {
    const Shape corner = unravel(first, array.shape);
    check(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, std::vector<hsize_t>(corner.begin(), corner.end()).data(),
                         packed.size(), packed.data()));
  };
  std::string joined;
  Index next = 0;
  ranges(output, [&](const EncodedRange& range) {
    if (range.first != next) return;
    next += range.count;
    const Index begin = chunks.begin(range.first);
    const bool ends_chunk = next == chunks.end(range.first);
    if (range.first == begin && ends_chunk && array.rank() > 0) return write_chunk(begin, range.bytes);
    append_inflated(range.bytes, to_size(range.count), width, joined);
    if (array.rank() == 0) {
      check(H5Dwrite(dataset, memory_type(array.dtype), H5S_ALL, H5S_ALL, H5P_DEFAULT, joined.data()));
    } else if (ends_chunk) {
      write_chunk(begin, shuffle_and_deflate(joined, to_size(chunks.size()), width));
      joined.clear();
    }
  });
  if (next != array.size()) throw data_error("its draft is damaged");
}

}  // namespace hdf5

void compress_range(const ResultFile& file, const EncodedRange& plain, Index max_bytes, const RangeSink& sink) {
  const Array& array = file.outputs[to_size(plain.output)].array;
  const hdf5::StoredChunks chunks(array);
  const std::size_t width = to_size(size_bytes(array.dtype));
  Shape starts{plain.first};
  for (const Index end = plain.first + plain.count; starts.back() < end;)
    starts.push_back(std::min(chunks.end(starts.back()), end));

  std::mutex mutex;
  const Index tasks = length(starts) - 1;
  const Index threads = threads_for(tasks, 3 * hdf5::max_stored_chunk_bytes, max_bytes);
  for_each_task(tasks, threads, [&](std::size_t /*thread*/, Index task) {
    const Index first = starts[to_size(task)];
    const Index count = starts[to_size(task + 1)] - first;
    const bool is_whole = count == chunks.end(first) - chunks.begin(first);
    const std::string packed =
        hdf5::shuffle_and_deflate(plain.bytes.substr(to_size(first - plain.first) * width, to_size(count) * width),
                                  to_size(is_whole ? chunks.size() : count), width);
    const std::lock_guard lock(mutex);
    sink({plain.output, first, count, packed});
  });
}

}  // namespace miniapp::io
