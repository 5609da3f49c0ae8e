// Reads one band of a raster, or all of them. Each thread decodes whole blocks through its own GDAL dataset.
#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "io/formats/raster/file.hpp"
#include "io/read/formats.hpp"
#include "io/support/per_thread.hpp"

namespace miniapp::io {
namespace raster {
namespace {

constexpr Index min_chunk_bytes = 256 << 10;
constexpr std::size_t max_proposed_bands = 16;
constexpr std::size_t max_listed_bands = 1000;
constexpr const char* all_bands = "all";

// Small blocks, such as strips of one row, are read several at a time.
Shape chunk_of(const Page& page) {
  Shape chunk = page.block;
  for (const std::size_t a : {1U, 0U}) {
    const Index bytes = element_count({page.is_interleaved ? page.bands : 1, chunk[0], chunk[1]}) * page.type.bytes;
    chunk[a] = std::min(chunk[a] * std::max<Index>(min_chunk_bytes / bytes, 1), page.shape[a]);
  }
  return chunk;
}

// One thread's dataset. GDAL keeps the blocks that it has decoded until the thread moves to another chunk, so reading
// the same chunk of several interleaved bands decodes it once.
class BlockReader {
 public:
  // Reads a window of some bands of a page, in the order band, row, column.
  void read(const RasterFile& file, std::size_t number, std::vector<int> bands, const Patch& window, const Shape& chunk,
            std::byte* to) {
    const GdalScope scope;
    const Page& page = file.pages[number];
    if (!dataset_ || number != page_) {
      dataset_ = file.open(scope, number);
      page_ = number;
      cached_bands_.clear();
    }
    const Shape corner{window.first[0] / chunk[0], window.first[1] / chunk[1]};
    if (std::exchange(corner_, corner) != corner || !page.is_interleaved) {
      for (const int band : std::exchange(cached_bands_, {}))
        GDAL_FUNCTION(GDALFlushRasterCache)(GDAL_FUNCTION(GDALGetRasterBand)(dataset_.get(), band));
    }
    cached_bands_.insert(bands.begin(), bands.end());
    for (int band = 1; page.is_interleaved && length(cached_bands_) < page.bands; ++band) cached_bands_.insert(band);

    const auto rows = static_cast<int>(window.shape[0]);
    const auto columns = static_cast<int>(window.shape[1]);
    scope.check(GDAL_FUNCTION(GDALDatasetRasterIOEx)(dataset_.get(), GF_Read, static_cast<int>(window.first[1]),
                                                     static_cast<int>(window.first[0]), columns, rows, to, columns,
                                                     rows, page.read_as, static_cast<int>(bands.size()), bands.data(),
                                                     0, 0, 0, nullptr) == CE_None);
  }

  std::vector<std::byte> stored;
  std::vector<std::byte> widened;

 private:
  Dataset dataset_;
  std::size_t page_ = 0;
  Shape corner_;
  std::set<int> cached_bands_;
};

using BlockReaders = PerThread<BlockReader>;

// What the CF attributes of one band say about its stored numbers.
struct BandConventions : Variable {
  BandConventions(const AttributeMap& given, const StoredType& type, const Source& source) {
    const auto all = std::make_shared<const AttributeMap>(given);
    const auto numbers = [&](const char* name) {
      NumberAttribute found;
      if (given.count(name) == 0) return found;
      if (const auto* floats = std::get_if<std::vector<double>>(&given.at(name))) found.numbers = *floats;
      if (const auto* integers = std::get_if<Shape>(&given.at(name)))
        found = {{integers->begin(), integers->end()}, *integers};
      return found;
    };
    dtype = type.dtype();
    is_uint64 = type.is_uint64();
    apply_conventions(*this, {[&](const char* name) { return text_of(all, name); }, numbers, type}, source);
  }

  void read_hyperslab(const Hyperslab& /*slab*/, std::byte* /*to*/) const override {}
};

// Each band has its own NoData, scale and offset, so this decodes its values itself.
class BandsVariable : public Variable {
 public:
  // The variable has the bands [first, end). It has no axis for them if `is_one_band`.
  BandsVariable(std::shared_ptr<const RasterFile> file, std::shared_ptr<const BlockReaders> readers, std::size_t first,
                std::size_t end, bool is_one_band, const Source& source)
      : file_(std::move(file)), readers_(std::move(readers)), first_(first), plane_chunk_(chunk_of(page_of(0))) {
    const Page& page = page_of(0);
    for (std::size_t b = first; b < end; ++b) {
      const Page& other = file_->pages[file_->bands[b].page];
      if (other.shape != page.shape) {
        throw data_error("band {} has the shape {}, but band 1 has {}; read such bands by their numbers", b + 1,
                         describe(other.shape), describe(page.shape));
      }
      const BandConventions band(file_->bands[b].attributes.value_or(AttributeMap()), other.type, source);
      const DType decoded = band.decoding ? band.decoding->dtype : band.dtype;
      decodings_.push_back(band.decoding);
      dtype = b == first ? decoded : promote(dtype, decoded);
      units = b == first ? band.units
                         : Units{units.text == band.units.text ? units.text : "",
                                 {},
                                 common_attributes(units.attributes, band.units.attributes)};
    }
    shape = page.shape;
    chunk = plane_chunk_;
    const Index together = page.is_interleaved ? page.bands : 1;
    if (!is_one_band) {
      shape.insert(shape.begin(), length(decodings_));
      chunk.insert(chunk.begin(), together);
    }
    tile_bytes = 0;  // Each tile is exactly one chunk.
    // These are the stored block, GDAL's decoded block and its cache, and the two buffers of a BlockReader.
    scratch_bytes = element_count(plane_chunk_) * (4 * together * page.type.bytes + size_bytes(dtype));
    is_sequential = file_->is_sequential();
    is_interleaved = page.is_interleaved && is_one_band;
    other_files = file_->files;
  }

  std::vector<Axis> axes() const override {
    std::vector<Axis> all = page_of(0).axes;
    if (shape.size() == 3) all.insert(all.begin(), {"band", {}});
    return all;
  }

  void read_hyperslab(const Hyperslab& slab, std::byte* to) const override {
    const AxisSelection bands = slab.size() == 3 ? slab[0] : AxisSelection{0, 1, 1};
    const Hyperslab plane(slab.end() - 2, slab.end());
    Shape of_page;
    for (Index i = 0; i < bands.count; ++i) {
      const Index band = bands.first + i * bands.step;
      of_page.push_back(band);
      if (i + 1 < bands.count && &page_of(band + bands.step) == &page_of(band)) continue;
      read_page(of_page, plane, to);
      to += length(of_page) * plane[0].count * plane[1].count * size_bytes(dtype);
      of_page.clear();
    }
  }

 private:
  const Band& band_at(Index band) const { return file_->bands[first_ + to_size(band)]; }
  const Page& page_of(Index band) const { return file_->pages[band_at(band).page]; }

  void read_page(const Shape& bands, Hyperslab plane, std::byte* to) const {
    const StoredType& type = page_of(bands[0]).type;
    std::vector<int> numbers;
    for (const Index band : bands) numbers.push_back(band_at(band).number);
    Patch window;
    for (AxisSelection& s : plane) {
      window.first.push_back(std::exchange(s.first, 0));
      window.shape.push_back((s.count - 1) * s.step + 1);
    }
    const Index count = plane[0].count * plane[1].count;
    const bool keeps_dtype = type.dtype() == dtype;
    const bool is_in_place = keeps_dtype && type.is_native() && count == window.size();
    BlockReader& reader = readers_->local();
    if (!is_in_place) reader.stored.resize(to_size(length(bands) * window.size() * type.bytes));
    if (!keeps_dtype) reader.widened.resize(to_size(count * size_bytes(type.dtype())));
    reader.read(*file_, band_at(bands[0]).page, numbers, window, plane_chunk_, is_in_place ? to : reader.stored.data());

    for (Index i = 0; i < length(bands); ++i, to += count * size_bytes(dtype)) {
      const std::optional<Decoding>& given = decodings_[to_size(bands[to_size(i)])];
      const Decoding* const band_decoding = given ? &*given : nullptr;
      std::byte* const wide = keeps_dtype ? to : reader.widened.data();
      if (!is_in_place)
        widen_hyperslab(reader.stored.data() + i * window.size() * type.bytes, type, c_strides(window.shape), plane,
                        wide);
      if (type.is_uint64()) check_fits_int64(wide, count, band_decoding);
      if (given || !keeps_dtype) convert(wide, type.dtype(), band_decoding, to, dtype, count);
    }
  }

  std::shared_ptr<const RasterFile> file_;
  std::shared_ptr<const BlockReaders> readers_;
  std::size_t first_;
  Shape plane_chunk_;
  std::vector<std::optional<Decoding>> decodings_;
};

// Returns the position of the band, or nothing for all bands. A number in quotes is first looked up as a description.
std::optional<std::size_t> find_band(const std::vector<Band>& bands, const Source& source) {
  if (source.from == all_bands) return {};
  const Index number = parse_integer(source.from).value_or(0);
  const bool is_number = number >= 1 && number <= length(bands);
  std::vector<std::size_t> matches;
  std::vector<std::string> known{all_bands};
  for (std::size_t b = 0; b < bands.size() && (source.is_quoted || !is_number); ++b) {
    if (bands[b].description.empty()) continue;
    known.push_back(bands[b].description);
    if (bands[b].description == source.from) matches.push_back(b);
  }
  if (matches.size() > 1)
    throw data_error("bands {} and {} both have this description; give the number of one", matches[0] + 1,
                     matches[1] + 1);
  if (!matches.empty()) return matches[0];
  if (is_number) return to_size(number - 1);
  throw NotFoundError(data_error("there is no such band; its {} band(s) are numbered from 1, and by name {}",
                                 bands.size(), suggest(source.from, known)));
}

std::vector<Entry> entries_of(RasterFile& file) {
  const std::vector<Band>& bands = file.bands;
  file.load_attributes(0, std::min(bands.size(), max_listed_bands));
  const bool proposes_all = bands.size() > max_proposed_bands &&
                            std::all_of(file.pages.begin(), file.pages.end(),
                                        [&](const Page& page) { return page.shape == file.pages[0].shape; });
  std::map<std::string, int> counts;
  for (const Band& band : bands) ++counts[band.description];
  std::vector<Entry> entries{{Source{all_bands}, {}, !proposes_all, "bands"}};
  for (std::size_t b = 0; b < bands.size(); ++b) {
    const std::string& text = bands[b].description;
    const bool is_named =
        !text.empty() && counts[text] == 1 && text != all_bands && !parse_number(text) && file.driver != Driver::grib;
    entries.push_back({Source{is_named ? text : std::to_string(b + 1)},
                       {},
                       proposes_all,
                       is_named ? text : fmt::format("band{}", b + 1)});
  }
  return entries;
}

}  // namespace
}  // namespace raster

std::unique_ptr<Reader> open_raster(const std::string& path, const WarningHandler& warn) {
  const auto file =
      in_context({}, "cannot read " + path, [&] { return std::make_shared<raster::RasterFile>(path, warn); });
  // The variables of a file share its datasets, which close when the last of them ends.
  const auto open = [file, shared = std::make_shared<std::weak_ptr<raster::BlockReaders>>()](const Source& source) {
    if (!source.field.empty()) throw deck_error("a raster has no fields; name the band with \"from\"");
    const std::optional<std::size_t> band = raster::find_band(file->bands, source);
    const std::size_t end = band ? *band + 1 : file->bands.size();
    file->load_attributes(band.value_or(0), end);
    std::shared_ptr<raster::BlockReaders> readers = shared->lock();
    if (!readers) *shared = readers = std::make_shared<raster::BlockReaders>();
    return std::make_unique<raster::BandsVariable>(file, readers, band.value_or(0), end, band.has_value(), source);
  };
  return variable_reader(path, open, [file] { return raster::entries_of(*file); });
}

}  // namespace miniapp::io
