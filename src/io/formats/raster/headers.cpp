#include "io/formats/raster/headers.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "core/text.hpp"
#include "io/formats/binary/array.hpp"

namespace miniapp::io::raster {
namespace {

using namespace std::string_view_literals;

constexpr std::array envi_extensions{"",     ".img", ".dat",    ".raw", ".bsq", ".bil",
                                     ".bip", ".bin", ".hyspex", ".IMG", ".DAT", ".RAW"};

Error cut_short() { return data_error("it is truncated or damaged; copy or write it again"); }

bool is_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

// Returns at most `count` bytes.
std::string bytes_of(const binary::File& file, Index offset, Index count) {
  std::string bytes(to_size(std::clamp<Index>(file.size_bytes() - offset, 0, count)), '\0');
  file.read(offset, length(bytes), bytes.data());
  return bytes;
}

Index unsigned_in(std::string_view bytes, bool is_big_endian) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    number = number << 8U | static_cast<unsigned char>(bytes[is_big_endian ? i : bytes.size() - 1 - i]);
  return static_cast<Index>(number);
}

// Unlike File::read_integer(), this also reads GRIB's integers of three bytes.
Index unsigned_at(const binary::File& file, Index offset, Index size, bool is_big_endian) {
  if (offset < 0 || offset > file.size_bytes() - size) throw cut_short();
  return unsigned_in(bytes_of(file, offset, size), is_big_endian);
}

bool is_envi_header(const std::string& path) {
  const std::string start = is_file(path) ? bytes_of(binary::File(path), 0, 5) : "";
  return trim(start) == "ENVI" || start == "ENVI\n" || start == "ENVI\r";
}

// A message may follow the heading of a WMO bulletin. Its eighth byte is its edition.
std::optional<Index> first_grib_message(std::string_view start) {
  const std::size_t at = start.find("GRIB");
  if (at == std::string_view::npos || at + 7 >= start.size() || (start[at + 7] != 1 && start[at + 7] != 2)) return {};
  return static_cast<Index>(at);
}

// One image file directory of a TIFF or BigTIFF file.
class TiffDirectory {
 public:
  enum Tag : std::uint16_t {
    subfile_type = 254,
    width = 256,
    height = 257,
    description = 270,
    strip_offsets = 273,
    samples = 277,
    rows_per_strip = 278,
    strip_sizes = 279,
    planar_configuration = 284,
    tile_width = 322,
    tile_height = 323,
    tile_offsets = 324,
    tile_sizes = 325
  };

  // `word` is the type of an offset.
  TiffDirectory(const binary::File& file, const StoredType& word, Index offset) : file_(file), word_(word) {
    const Index count_bytes = word.bytes == 8 ? 8 : 2;
    const Index entry_bytes = 4 + 2 * word.bytes;
    const Index count = integer_at(offset, count_bytes);
    if (count < 0 || count > 4096) throw cut_short();
    const std::string entries = bytes_of(file, offset + count_bytes, count * entry_bytes + word.bytes);
    if (length(entries) < count * entry_bytes + word.bytes) throw cut_short();
    for (Index at = 0; at < count * entry_bytes; at += entry_bytes) {
      const Index type = integer_in(entries, at + 2, 2);
      Field field{type == 3 ? 2 : type == 4 ? 4 : type == 16 ? 8 : 1, integer_in(entries, at + 4, word.bytes), 0};
      const bool is_inline = field.count <= word.bytes / field.element_bytes;
      field.offset =
          is_inline ? offset + count_bytes + at + 4 + word.bytes : integer_in(entries, at + 4 + word.bytes, word.bytes);
      fields_[integer_in(entries, at, 2)] = field;
    }
    next_ = integer_in(entries, count * entry_bytes, word.bytes);
  }

  Index next() const { return next_; }

  Index value(Tag tag, Index otherwise) const {
    return fields_.count(tag) > 0 && fields_.at(tag).count > 0
               ? integer_at(fields_.at(tag).offset, fields_.at(tag).element_bytes)
               : otherwise;
  }

  std::string bytes(Tag tag) const {
    if (fields_.count(tag) == 0) return {};
    const Field& field = fields_.at(tag);
    if (field.count < 0 || field.offset < 0 || field.count > (file_.size_bytes() - field.offset) / field.element_bytes)
      throw cut_short();
    return bytes_of(file_, field.offset, field.count * field.element_bytes);
  }

  // Throws unless the directory lists a strip or a tile for every part of the image, and all of them lie in the file.
  void check_blocks() const {
    const auto blocks = [&](Tag whole, Tag part) {
      const Index extent = value(whole, 0);
      if (extent <= 0 || extent > INT32_MAX) throw cut_short();
      return (extent - 1) / (value(part, 0) > 0 ? value(part, 0) : extent) + 1;
    };
    const bool is_tiled = fields_.count(tile_width) > 0;
    const Index in_plane =
        is_tiled ? blocks(width, tile_width) * blocks(height, tile_height) : blocks(height, rows_per_strip);
    const Index planes = value(planar_configuration, 1) == 2 ? std::max<Index>(value(samples, 1), 1) : 1;
    const Shape offsets = values(fields_.count(tile_offsets) > 0 ? tile_offsets : strip_offsets);
    const Shape sizes = values(fields_.count(tile_sizes) > 0 ? tile_sizes : strip_sizes);
    if (length(offsets) / planes < in_plane || (!sizes.empty() && length(sizes) / planes < in_plane))
      throw data_error("its header claims {} by {} pixels, but it lists the data of fewer; write it again",
                       value(height, 0), value(width, 0));
    for (std::size_t b = 0; b < std::min(offsets.size(), sizes.size()); ++b) {
      if (offsets[b] < 0 || sizes[b] > file_.size_bytes() - offsets[b]) throw cut_short();
    }
  }

 private:
  struct Field {
    Index element_bytes;
    Index count;
    Index offset;
  };

  Index integer_in(std::string_view text, Index at, Index size) const {
    return unsigned_in(text.substr(to_size(at), to_size(size)), word_.big_endian);
  }

  Index integer_at(Index offset, Index size) const { return unsigned_at(file_, offset, size, word_.big_endian); }

  Shape values(Tag tag) const {
    const std::string stored = bytes(tag);
    Shape all;
    for (Index at = 0; at < length(stored); at += fields_.at(tag).element_bytes)
      all.push_back(integer_in(stored, at, fields_.at(tag).element_bytes));
    return all;
  }

  const binary::File& file_;
  StoredType word_;
  std::map<Index, Field> fields_;
  Index next_ = 0;
};

// ImageJ gives a stack of more than 4 GB only one directory, and says in its description how many images follow.
Index imagej_images(const std::string& description) {
  const std::size_t at = description.rfind("ImageJ=", 0) == 0 ? description.find("\nimages=") : std::string::npos;
  return at == std::string::npos ? 0 : std::strtoll(description.c_str() + at + 8, nullptr, 10);
}

}  // namespace

std::optional<Driver> driver_for(const std::string& path) {
  const std::string start = bytes_of(binary::File(path), 0, 256);
  constexpr std::array<std::pair<std::string_view, Driver>, 8> signatures{{{"II*\0"sv, Driver::tiff},
                                                                           {"MM\0*"sv, Driver::tiff},
                                                                           {"II+\0"sv, Driver::tiff},
                                                                           {"MM\0+"sv, Driver::tiff},
                                                                           {"\x89PNG\r\n"sv, Driver::png},
                                                                           {"\xFF\xD8\xFF"sv, Driver::jpeg},
                                                                           {"\0\0\0\x0CjP  "sv, Driver::jpeg_2000},
                                                                           {"\xFF\x4F\xFF\x51"sv, Driver::jpeg_2000}}};
  // The data of an ENVI raster may start with any bytes, but a picture or a table may also share its header's name.
  std::filesystem::path header = path;
  const std::string extension = lower_case(header.extension().string());
  const bool has_header = is_envi_header(path + ".hdr") || is_envi_header(header.replace_extension(".hdr")) ||
                          is_envi_header(header.replace_extension(".HDR"));
  if (has_header && std::count(envi_extensions.begin(), envi_extensions.end(), extension) > 0) return Driver::envi;
  for (const auto& [signature, driver] : signatures) {
    if (start.rfind(signature, 0) == 0) return driver;
  }
  if (first_grib_message(start)) return Driver::grib;
  const bool is_binary = start.find('\0') != std::string::npos && extension != ".gz";
  return (has_header && is_binary) || is_envi_header(path) ? std::optional(Driver::envi) : std::nullopt;
}

std::string envi_data_path(const std::string& path) {
  if (!is_envi_header(path)) return path;
  const std::string stem = std::filesystem::path(path).replace_extension();
  std::vector<std::string> found;
  for (const char* extension : envi_extensions) {
    const auto is_same = [&](const std::string& other) { return std::filesystem::equivalent(other, stem + extension); };
    if (stem + extension != path && is_file(stem + extension) && std::none_of(found.begin(), found.end(), is_same))
      found.push_back(stem + extension);
  }
  if (found.size() == 1) return found[0];
  if (found.empty())
    throw data_error("it is an ENVI header, but there is no {0}, {0}.img or the like; name its data file", stem);
  throw data_error("it is an ENVI header that may belong to {} or to {}; name its data file", found[0], found[1]);
}

Shape tiff_pages(const std::string& path) {
  const binary::File file(path);
  const std::string start = bytes_of(file, 0, 16);
  if (start.size() < 16) throw cut_short();
  const StoredType word{'u', start[2] == '+' || start[3] == '+' ? 8 : 4, start[0] == 'M'};
  constexpr Index overview_or_mask = 1 | 4;
  Shape pages;
  std::set<Index> seen;
  Index claimed = 0;
  for (Index offset = file.read_integer(word.bytes, word); offset != 0;) {
    if (!seen.insert(offset).second) throw cut_short();
    const TiffDirectory directory(file, word, offset);
    if (pages.empty()) claimed = imagej_images(directory.bytes(TiffDirectory::description));
    if (pages.empty() || (directory.value(TiffDirectory::subfile_type, 0) & overview_or_mask) == 0) {
      directory.check_blocks();
      pages.push_back(offset);
    }
    offset = directory.next();
  }
  if (pages.empty()) throw cut_short();
  if (claimed > length(pages))
    throw data_error("it is an ImageJ stack of {} images, but has only {} page(s); save it as a BigTIFF", claimed,
                     pages.size());
  return pages;
}

// The grids are those of code table 6 in edition 1, and of code table 3.1 in edition 2.
GribGrid inspect_grib(const std::string& path) {
  const binary::File file(path);
  // Padding may follow the "7777" that ends the last message.
  std::string end = bytes_of(file, std::max<Index>(file.size_bytes() - (1 << 16), 0), 1 << 16);
  end.erase(end.find_last_not_of("\0\3\n\r "sv) + 1);
  const std::optional<Index> first = first_grib_message(bytes_of(file, 0, 256));
  if (!first || end.size() < 4 || end.substr(end.size() - 4) != "7777") throw cut_short();

  const auto number = [&](Index offset, Index size) { return unsigned_at(file, offset, size, true); };
  if (number(*first + 7, 1) == 1) {
    const bool has_grid = number(*first + 15, 1) >= 128;
    const Index grid = has_grid ? number(*first + 8 + number(*first + 8, 3) + 5, 1) : -1;
    const bool is_even = grid == 0 || grid == 1 || grid == 3 || grid == 5;
    return {is_even || grid == 4, is_even};
  }
  Index section = *first + 16;
  for (int skipped = 0; skipped < 2 && number(section + 4, 1) != 3; ++skipped) section += number(section, 4);
  const Index grid = number(section + 12, 2);
  return {grid < 41 || grid > 43, grid < 40 || grid > 43};
}

}  // namespace miniapp::io::raster
