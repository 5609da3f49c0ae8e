#include "io/read/variable.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/text.hpp"
#include "io/read/coordinates.hpp"
#include "io/read/geography.hpp"
#include "io/read/target_cells.hpp"
#include "io/support/tasks.hpp"

namespace miniapp::io {
namespace {

std::vector<std::size_t> axis_order(const Variable& variable) {
  if (!variable.order.empty()) return variable.order;
  std::vector<std::size_t> order(variable.shape.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Array in_user_order(const Variable& variable) {
  return permuted(Array::make(variable.dtype, variable.shape), axis_order(variable));
}

// Where the stored chunks of one variable are cached.
struct ChunkCache {
  Cache* cache = nullptr;
  const void* owner = nullptr;
  std::size_t request = 0;
  bool is_last = true;
};

// A slice of a variable, cut into tiles. Each tile is a hyperslab in the axis order of the file.
class TiledSlice {
 public:
  TiledSlice(const Variable& variable, const Slice& subscripts, const Target& target, ChunkCache chunks = {})
      : variable_(variable),
        dtype_(target.dtype),
        slab_(variable.shape.size()),
        strides_(slab_.size()),
        chunks_(chunks) {
    if (chunk_bytes() < StorageLayout::min_cached_bytes) chunks_.cache = nullptr;
    const TargetCells place(in_user_order(variable).shape, subscripts, target);
    const std::vector<std::size_t> order = axis_order(variable);
    for (std::size_t a = 0; a < order.size(); ++a) {
      slab_[order[a]] = place.slab[a];
      strides_[order[a]] = place.strides[a];
    }
    offset_ = place.offset;
    if (element_count(shape_of(slab_)) > 0) choose_tile_shape();
  }

  // Tiles a hyperslab in the axis order of the file, for a contiguous target of `dtype`.
  TiledSlice(const Variable& variable, const Hyperslab& slab, DType dtype)
      : variable_(variable), dtype_(dtype), slab_(slab), strides_(c_strides(shape_of(slab))) {
    if (element_count(shape_of(slab)) > 0) choose_tile_shape();
  }

  Index chunk_bytes() const {
    return variable_.chunk.empty() ? 0 : element_count(variable_.chunk) * size_bytes(variable_.dtype);
  }
  Index buffer_bytes() const { return volume_ * (size_bytes(variable_.dtype) + (converts() ? size_bytes(dtype_) : 0)); }

  // Reads slices into their targets. One thread reads the same tile of each in turn, so that it can decode the chunk of
  // interleaved variables once.
  static void read(const std::vector<std::pair<TiledSlice, std::byte*>>& slices, Index max_bytes) {
    Index tiles = 0;
    Index bytes_each = 0;
    for (const auto& [slice, target] : slices) {
      tiles = std::max(tiles, slice.count());
      bytes_each = std::max(bytes_each, slice.buffer_bytes() + slice.variable_.scratch_bytes);
    }
    const Index threads = threads_for(slices[0].first.variable_.is_sequential ? 1 : tiles, bytes_each, max_bytes);
    std::vector<std::vector<std::byte>> buffers(to_size(threads));
    for_each_task(tiles, threads, [&](std::size_t thread, Index tile) {
      for (const auto& [slice, target] : slices) {
        if (tile < slice.count()) slice.read_tile(tile, buffers[thread], target);
      }
    });
  }

  void read_serially(std::byte* target) const {
    std::vector<std::byte> buffer;
    for (Index tile = 0; tile < count(); ++tile) read_tile(tile, buffer, target);
  }

 private:
  Index chunk(std::size_t a) const { return variable_.chunk.empty() ? 1 : variable_.chunk[a]; }
  Index cells(std::size_t a) const { return std::min(slab_[a].count, (tile_shape_[a] - 1) / slab_[a].step + 1); }
  bool converts() const { return dtype_ != variable_.dtype; }
  Index count() const { return volume_ == 0 ? 0 : element_count(tile_counts_); }

  // A tile is one stored chunk if those are cached. In a small slice, the tiles shrink so that each thread has several.
  Index wanted_tile_bytes() const {
    if (chunks_.cache != nullptr) return 0;
    if (variable_.tile_bytes != Variable::usual_tile_bytes) return variable_.tile_bytes;
    const Index bytes = element_count(shape_of(slab_)) * size_bytes(variable_.dtype);
    return std::clamp<Index>(bytes / (4 * threads_for(bytes, 1)), 128 << 10, variable_.tile_bytes);
  }

  // A tile starts as one chunk. It grows to 64 cells along the target's fastest axis, and then along the file's axes
  // from the fastest on, so that both reads and writes have long contiguous runs.
  void choose_tile_shape() {
    volume_ = 1;
    std::optional<std::size_t> fastest;
    for (std::size_t a = 0; a < slab_.size(); ++a) {
      tile_shape_.push_back(chunk(a));
      volume_ *= cells(a);
      if (slab_[a].count > 1 && (!fastest || std::abs(strides_[a]) < std::abs(strides_[*fastest]))) fastest = a;
    }
    const Index tile_bytes = wanted_tile_bytes();
    const auto grow = [&](std::size_t a, Index max_cells) {
      const Index others = volume_ / cells(a);
      const Index wanted = std::min(max_cells, tile_bytes / size_bytes(variable_.dtype) / others);
      if (wanted <= cells(a)) return;
      tile_shape_[a] = wanted >= slab_[a].count ? variable_.shape[a]
                                                : std::max<Index>(wanted * slab_[a].step / chunk(a), 1) * chunk(a);
      volume_ = others * cells(a);
    };
    if (fastest) grow(*fastest, 64);
    for (std::size_t a = slab_.size(); a-- > 0;) grow(a, slab_[a].count);
    for (std::size_t a = 0; a < slab_.size(); ++a) {
      const AxisSelection& s = slab_[a];
      tile_counts_.push_back(tile_shape_[a] <= s.step
                                 ? s.count
                                 : (s.first + (s.count - 1) * s.step) / tile_shape_[a] - s.first / tile_shape_[a] + 1);
    }
  }

  // Returns how many of the selected cells of axis `a` come before tile `number` of that axis.
  Index start(std::size_t a, Index number) const {
    const AxisSelection& s = slab_[a];
    if (tile_shape_[a] <= s.step || number == 0) return number;
    return std::min(s.count, ((s.first / tile_shape_[a] + number) * tile_shape_[a] - s.first - 1) / s.step + 1);
  }

  // Reads a hyperslab that is only a part of its stored chunk through the cache, and any other from the file.
  void read_hyperslab(Hyperslab slab, std::byte* to) const {
    if (chunks_.cache == nullptr) return variable_.read_hyperslab(slab, to);
    Hyperslab whole;
    Index corner = 0;
    for (std::size_t a = 0; a < slab.size(); ++a) {
      const Index first = slab[a].first / chunk(a) * chunk(a);
      whole.push_back({first, 1, std::min(chunk(a), variable_.shape[a] - first)});
      corner = corner * variable_.shape[a] + first;
    }
    const Shape shape = shape_of(whole);
    const Cache::Key key{chunks_.owner, chunks_.request, corner};
    auto values = std::static_pointer_cast<std::vector<std::byte>>(chunks_.cache->find(key));
    if (!values && (chunks_.is_last || shape == shape_of(slab))) return variable_.read_hyperslab(slab, to);
    if (!values) {
      values = std::make_shared<std::vector<std::byte>>(to_size(element_count(shape) * size_bytes(variable_.dtype)));
      variable_.read_hyperslab(whole, values->data());
      chunks_.cache->insert(key, values, length(*values));
    }
    for (std::size_t a = 0; a < slab.size(); ++a) slab[a].first -= whole[a].first;
    copy_hyperslab(values->data(), shape, slab, size_bytes(variable_.dtype), to);
  }

  // Reads, decodes and stores one tile. If the tile is contiguous in the target and has its dtype, `scratch` is not
  // used.
  void read_tile(Index tile, std::vector<std::byte>& scratch, std::byte* target) const {
    const Shape numbers = unravel(tile, tile_counts_);
    Hyperslab slab = slab_;
    Index offset = offset_;
    for (std::size_t a = 0; a < slab.size(); ++a) {
      const Index before = start(a, numbers[a]);
      slab[a].first += before * slab[a].step;
      slab[a].count = start(a, numbers[a] + 1) - before;
      offset += before * strides_[a];
    }
    const Shape shape = shape_of(slab);
    const Index size = element_count(shape);
    const Decoding* decoding = variable_.decoding ? &*variable_.decoding : nullptr;
    const Shape strides = c_strides(shape);
    bool is_in_place = !converts();
    for (std::size_t a = 0; a < slab.size(); ++a)
      is_in_place = is_in_place && (shape[a] == 1 || strides[a] == strides_[a]);
    target += offset * size_bytes(dtype_);
    if (!is_in_place) scratch.resize(to_size(buffer_bytes()));
    std::byte* buffer = is_in_place ? target : scratch.data();
    read_hyperslab(slab, buffer);
    if (variable_.is_uint64) check_fits_int64(buffer, size, decoding);
    if (converts() || decoding != nullptr) {
      std::byte* converted = converts() ? buffer + volume_ * size_bytes(variable_.dtype) : buffer;
      convert(buffer, variable_.dtype, decoding, converted, dtype_, size);
      buffer = converted;
    }
    if (!is_in_place) copy_strided(buffer, strides, target, strides_, shape, size_bytes(dtype_));
  }

  const Variable& variable_;
  DType dtype_;
  Hyperslab slab_;
  Shape strides_;     // The stride in the target for each axis of the file.
  Index offset_ = 0;  // The position in the target of the hyperslab's first element.
  Shape tile_shape_;  // The shape of a tile in cells of the file, whether they are selected or not.
  // The number of tiles along each axis, and the largest number of selected cells in a tile.
  Shape tile_counts_;
  Index volume_ = 0;
  ChunkCache chunks_;
};

StorageLayout layout_of(const Variable& variable, const Source& source, const Array& result) {
  const TiledSlice tiles(variable, source.slice, {result.dtype, nullptr, result.strides});
  Hyperslab taken;
  StorageLayout layout;
  layout.strides = slice(in_user_order(variable), source.slice, &taken).strides;
  layout.chunk.assign(result.rank(), 1);
  layout.chunk_bytes = tiles.chunk_bytes();
  layout.scratch_bytes = variable.scratch_bytes;
  layout.tile_bytes = tiles.buffer_bytes();
  layout.is_sequential = variable.is_sequential;
  layout.is_interleaved = variable.is_interleaved;
  const std::vector<std::size_t> order = axis_order(variable);
  for (std::size_t a = 0, kept = 0; a < taken.size() && layout.chunk_bytes > 0; ++a) {
    if (taken[a].count == 1) continue;
    while (result.shape[kept] == 1) ++kept;
    layout.chunk[kept++] = std::max<Index>(variable.chunk[order[a]] / std::abs(taken[a].step), 1);
  }
  return layout;
}

class VariableReader : public Reader {
 public:
  VariableReader(std::string path, VariableOpener open, std::function<std::vector<Entry>()> contents)
      : path_(std::move(path)), open_(std::move(open)), contents_(std::move(contents)) {}

  ArrayInfo request(const Source& source) override {
    ArrayInfo found;
    in_source(source, [&] {
      const std::unique_ptr<Variable> opened = open_(source);
      const Variable& variable = *opened;
      std::vector<Axis> axes = variable.axes();
      attach_geography(open_, source.from, variable, axes);
      Array array = result_of(variable, source, axes);
      if (array.units.empty()) {
        const Units of_times = units_of_time_bounds(open_, source.from, axes);
        array.units = {of_times.text, of_times.calendar, array.units.attributes};
      }
      found = {array, layout_of(variable, source, array), variable.is_attribute,
               scalar_time_finder(open_, source, variable, axes), variable.offset};
      requests_.emplace_back(source, result_of(variable, source));
      other_files_.insert(other_files_.end(), variable.other_files.begin(), variable.other_files.end());
    });
    return found;
  }

  void read(const std::vector<Target>& targets, const ReadResources& resources) override {
    std::vector<std::shared_ptr<Variable>> variables;
    std::vector<std::pair<TiledSlice, std::byte*>> slices;
    for (const Target& target : targets) {
      const Source& source = requests_[target.request].first;
      in_source(source, [&] {
        variables.push_back(
            resources.open_files.get<Variable>({this, target.request, 0}, [&] { return reopen(target.request); }));
        const ChunkCache chunks{resources.stored_chunks, this, target.request, resources.is_last};
        slices.emplace_back(TiledSlice(*variables.back(), source.slice, target, chunks), target.first);
        if (variables.back()->is_interleaved && &target != &targets.back()) return;
        TiledSlice::read(std::exchange(slices, {}), resources.max_scratch_bytes);
        variables.clear();
      });
    }
  }

  std::vector<Entry> contents() const override { return in_context({}, "cannot read " + path_, contents_); }
  std::vector<std::string> other_files() const override { return other_files_; }

 private:
  void in_source(const Source& source, const std::function<void()>& action) const {
    in_context({}, fmt::format("{} in {}", quote(source.from), path_), action);
  }

  std::shared_ptr<Variable> reopen(std::size_t request) const {
    const auto& [source, expected] = requests_[request];
    std::shared_ptr<Variable> variable = open_(source);
    if (describe(result_of(*variable, source)) != describe(expected))
      throw data_error("it has changed since the run began; run again");
    return variable;
  }

  std::string path_;
  VariableOpener open_;
  std::function<std::vector<Entry>()> contents_;
  std::vector<std::pair<Source, Array>> requests_;
  std::vector<std::string> other_files_;
};

}  // namespace

Array result_of(const Variable& variable, const Source& source, const std::vector<Axis>& axes) {
  const DType dtype = source.dtype.value_or(variable.decoding ? variable.decoding->dtype : variable.dtype);
  if (is_complex(variable.dtype) && !is_complex(dtype)) {
    throw deck_error("it is complex, and dtype {} would drop the imaginary part; use real() in compute",
                     name_of(dtype));
  }
  return slice(Array::make(dtype, in_user_order(variable).shape, axes, variable.units), source.slice).like(dtype);
}

void read_variable(const Variable& variable, const Slice& subscripts, const Target& target) {
  TiledSlice::read({{TiledSlice(variable, subscripts, target), target.first}}, max_scratch_bytes);
}

void read_decoded(const Variable& variable, const Hyperslab& slab, double* to) {
  TiledSlice(variable, slab, DType::float64).read_serially(reinterpret_cast<std::byte*>(to));
}

std::unique_ptr<Reader> variable_reader(const std::string& path, const VariableOpener& open,
                                        const std::function<std::vector<Entry>()>& contents) {
  return std::make_unique<VariableReader>(path, open, contents);
}

}  // namespace miniapp::io
