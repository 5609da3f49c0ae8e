#include "io/formats/zarr/metadata.hpp"

#include <resolv.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/text.hpp"
#include "io/formats/binary/array.hpp"

namespace miniapp::io::zarr {
namespace {

using Json = nlohmann::json;

constexpr Index max_document_bytes = 256 << 20;
constexpr Index max_chunk_bytes = Index{1} << 32;
constexpr Index max_chunks_in_shard = 1 << 24;
constexpr int max_nesting = 100;

std::string read_document(const std::filesystem::path& path) {
  const binary::File file(path);
  if (file.size_bytes() > max_document_bytes) throw data_error("{} passes 256 MiB, which is the limit", path.string());
  std::string text(to_size(file.size_bytes()), '\0');
  file.read(0, length(text), text.data());
  return text;
}

// Python writes NaN and Infinity as bare words, which JSON forbids. They are put in quotes, as Zarr itself spells them.
Json parse_json(std::string_view text) {
  std::string strict;
  bool is_in_string = false;
  int nesting = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const std::size_t word = is_in_string ? at : std::min(text.find_first_not_of("-NaInfity", at), text.size());
    if (const std::string_view name = text.substr(at, word - at);
        name == "NaN" || name == "Infinity" || name == "-Infinity") {
      strict += fmt::format("\"{}\"", name);
    } else if (word > at) {
      strict += name;
    } else {
      strict += is_in_string && c == '\\' ? text.substr(at++, 2) : text.substr(at, 1);
      is_in_string = is_in_string != (c == '"');
      if (!is_in_string) nesting += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
      if (nesting > max_nesting) throw data_error("its metadata is nested more than {} deep", max_nesting);
      continue;
    }
    at = word - 1;
  }
  return Json::parse(strict);
}

template <class Action>
decltype(auto) in_json(const Action& action) {
  try {
    return action();
  } catch (const Json::exception& error) {
    const std::string cause = error.what();
    throw data_error("its metadata is truncated or damaged: {}", cause.substr(cause.find(' ') + 1, 200));
  }
}

Shape extents_in(const Json& list, Index lowest) {
  Shape extents;
  for (const Json& extent : list.get_ref<const Json::array_t&>()) {
    if (!extent.is_number_integer() || extents.emplace_back(extent.get<Index>()) < lowest)
      throw data_error("its metadata has the shape {}, which is not valid", quote(list.dump()));
  }
  if (extents.size() > max_rank) throw data_error("it has {} axes, and the limit is {}", extents.size(), max_rank);
  element_count(extents);
  return extents;
}

std::optional<double> number_in(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value == "NaN" || value == "Infinity" || value == "-Infinity") return parse_number(value.get<std::string>());
  return {};
}

NumberAttribute numbers_in(const Json& value) {
  NumberAttribute found;
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    const std::optional<double> number = number_in(item);
    if (!number) return {};
    found.numbers.push_back(*number);
    if (item.is_number_integer()) found.integers.push_back(item.get<Index>());
  }
  if (found.integers.size() < found.numbers.size()) found.integers.clear();
  return found;
}

// In Zarr 3, xarray stores a floating-point _FillValue as the base64 text of a little-endian float64.
Json without_base64(Json value) {
  if (value.is_array()) std::transform(value.begin(), value.end(), value.begin(), without_base64);
  std::array<unsigned char, 12> bytes{};
  double number = 0;
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  if (text.size() != 12 || b64_pton(text.c_str(), bytes.data(), bytes.size()) != sizeof number) return value;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

NumberAttribute fill_attribute(const Json& value, const StoredType& type) {
  NumberAttribute found = numbers_in(value);
  if (type.kind != 'c' || found.numbers.size() != 2) return found;
  return {{found.numbers[0]}, {}, false, {found.numbers[1]}};
}

// Zarr 3 may also give a float by its bits, as in "0x7fc00000".
double float_fill(const Json& value, Index bytes) {
  if (const std::optional<double> number = number_in(value)) return *number;
  const std::string text = value.get<std::string>();
  if (text.rfind("0x", 0) != 0) throw data_error("its fill_value {} is not a number", quote(text));
  const std::uint64_t bits = std::strtoull(text.c_str(), nullptr, 16);
  const StoredType type{'f', bytes};
  std::array<std::byte, sizeof(double)> wide{};
  type.widen(reinterpret_cast<const std::byte*>(&bits), bytes, 1, wide.data());
  return load_number(wide.data(), type.dtype(), 0).real();
}

// Without a fill_value, zarr-python leaves out the chunks that hold only zeros.
std::vector<std::byte> fill_element(const Json& value, const StoredType& type) {
  std::vector<std::byte> element(to_size(size_bytes(type.dtype())));
  if (value.is_null()) return element;
  if (type.kind == 'c' && value.is_array()) {
    store_number({float_fill(value.at(0), type.bytes / 2), float_fill(value.at(1), type.bytes / 2)}, type.dtype(),
                 element.data(), 0);
  } else if (value.is_boolean()) {
    store_integer(value.get<bool>() ? 1 : 0, type.dtype(), element.data(), 0);
  } else if (value.is_number_integer() && !is_inexact(type.dtype())) {
    store_integer(value.get<Index>(), type.dtype(), element.data(), 0);
  } else {
    store_number(float_fill(value, std::min<Index>(type.bytes, 8)), type.dtype(), element.data(), 0);
  }
  return element;
}

StoredType stored_type_in(const Json& name, int version) {
  const std::string text = name.is_string() ? name.get<std::string>() : name.dump();
  std::optional<StoredType> type = version == 2 ? StoredType::from_numpy_code(text) : StoredType::named(text);
  if (!type) throw NotNumericError(data_error("its data type {} is not a number", quote(text)));
  return *type;
}

// Adds a codec that turns bytes into bytes. Rounding of bits needs no decoding.
void add_codec(std::string name, const Json& options, std::vector<Codec>& codecs) {
  static const std::map<std::string, Compression> compressions{{"blosc", Compression::blosc},
                                                               {"gzip", Compression::gzip},
                                                               {"zlib", Compression::zlib},
                                                               {"zstd", Compression::zstd}};
  if (name.rfind("numcodecs.", 0) == 0) name.erase(0, name.find('.') + 1);
  const bool is_compressed = std::any_of(codecs.begin(), codecs.end(),
                                         [](const Codec& codec) { return codec.kind == Codec::Kind::compression; });
  if (compressions.count(name) > 0 && !is_compressed) {
    codecs.push_back({Codec::Kind::compression, compressions.at(name)});
  } else if (name == "shuffle" && !is_compressed) {
    codecs.push_back({Codec::Kind::shuffle,
                      {},
                      std::max<Index>(extents_in(Json::array({options.value("elementsize", Json(4))}), 0)[0], 1)});
  } else if (name == "crc32c" && options.value("location", "end") == "end") {
    codecs.push_back({Codec::Kind::checksum});
  } else if (name != "bitround") {
    throw data_error("its codec {} is not supported{}; write it again with one of blosc, zstd, gzip or zlib",
                     quote(name), is_compressed ? " after a compression" : "");
  }
}

// `order` lists the axes of a chunk from the slowest to the fastest.
void read_version_2(const Json& json, ArrayMetadata& array, Shape& order) {
  array.chunk = extents_in(json.at("chunks"), 1);
  if (json.at("order") != "C" && json.at("order") != "F") throw data_error("its order is neither C nor F");
  if (json.at("order") == "F") std::reverse(order.begin(), order.end());
  if (json.value("dimension_separator", Json()) == "/") array.key_separator = "/";
  Json codecs = json.value("filters", Json());
  codecs.push_back(json.at("compressor"));
  for (const Json& codec : codecs) {
    if (!codec.is_null()) add_codec(codec.at("id"), codec, array.codecs);
  }
}

// Zarr 3 names each extension, and may add options to the name.
std::pair<std::string, Json> name_and_options(const Json& extension) {
  if (extension.is_string()) return {extension, Json::object()};
  return {extension.at("name"), extension.value("configuration", Json::object())};
}

Sharding sharding_in(const Json& options, const Shape& shape) {
  Sharding sharding{shape, options.value("index_location", "end") == "start"};
  for (const Json& codec : options.at("index_codecs")) {
    const auto [name, its_options] = name_and_options(codec);
    if (name == "bytes") {
      sharding.is_index_big_endian = its_options.value("endian", "little") == "big";
    } else if (name != "crc32c" || std::exchange(sharding.has_index_checksum, true)) {
      throw data_error("the index of its shards has the codec {}, which is not supported", quote(name));
    }
  }
  return sharding;
}

void read_codecs(const Json& codecs, ArrayMetadata& array, Shape& order) {
  for (const Json& codec : codecs) {
    const auto [name, options] = name_and_options(codec);
    if (name == "sharding_indexed" && codecs.size() == 1 && !array.sharding) {
      array.sharding = sharding_in(options, array.chunk);
      array.chunk = extents_in(options.at("chunk_shape"), 1);
      read_codecs(options.at("codecs"), array, order);
    } else if (name == "transpose") {
      Shape axes = extents_in(options.at("order"), 0);
      if (!std::is_permutation(axes.begin(), axes.end(), order.begin(), order.end()))
        throw data_error("its codec transpose does not list each axis once");
      for (Index& axis : axes) axis = order[to_size(axis)];
      order = axes;
    } else if (name == "bytes") {
      array.type.big_endian = options.value("endian", "little") == "big";
    } else {
      add_codec(name, options, array.codecs);
    }
  }
}

void read_version_3(const Json& json, ArrayMetadata& array, Shape& order) {
  const auto [grid, grid_options] = name_and_options(json.at("chunk_grid"));
  const auto [keys, key_options] = name_and_options(json.at("chunk_key_encoding"));
  if (grid != "regular" || (keys != "default" && keys != "v2") || !json.value("storage_transformers", Json()).empty())
    throw data_error("its chunk grid, chunk keys or storage use an extension of Zarr that is not supported");
  array.chunk = extents_in(grid_options.at("chunk_shape"), 1);
  array.has_key_prefix = keys == "default";
  array.key_separator = key_options.value("separator", array.has_key_prefix ? "/" : ".") == "/" ? "/" : ".";
  read_codecs(json.at("codecs"), array, order);
}

void check_chunks(const ArrayMetadata& array) {
  const Shape& outer = array.sharding ? array.sharding->shape : array.chunk;
  bool fit = array.chunk.size() == array.shape.size() && outer.size() == array.shape.size();
  for (std::size_t a = 0; fit && a < outer.size(); ++a) fit = outer[a] % array.chunk[a] == 0;
  if (!fit) throw data_error("its chunks {} do not fit its shape or its shards", describe(array.chunk));
  if (element_count(array.chunk) > max_chunk_bytes / array.type.bytes)
    throw data_error("its chunks {} pass 4 GiB, which is the limit; write it with smaller ones", describe(array.chunk));
  if (element_count(outer) / element_count(array.chunk) > max_chunks_in_shard)
    throw data_error("its shards have more than {} chunks, which is the limit", max_chunks_in_shard);
}

Json attributes_in(const Json& document, const std::string& separate) {
  const Json found = separate.empty() ? document.value("attributes", Json()) : parse_json(separate);
  return found.is_object() ? found : Json::object();
}

}  // namespace

ArrayMetadata::ArrayMetadata(const std::string& document, const std::string& separate_attributes) {
  in_json([&] {
    const Json json = parse_json(document);
    const Json attributes = attributes_in(json, separate_attributes);
    const int version = json.at("zarr_format") == 2 ? 2 : 3;
    if (json.at("zarr_format") != version) throw data_error("its zarr_format is neither 2 nor 3");
    shape = extents_in(json.at("shape"), 0);
    type = stored_type_in(json.at(version == 2 ? "dtype" : "data_type"), version);
    fill = fill_element(json.at("fill_value"), type);
    Shape order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    (version == 2 ? read_version_2 : read_version_3)(json, *this, order);
    check_chunks(*this);
    chunk_strides.resize(shape.size());
    for (Index a = length(order), stride = 1; a-- > 0; stride *= chunk[to_size(order[to_size(a)])])
      chunk_strides[to_size(order[to_size(a)])] = stride;

    Json names = json.value("dimension_names", Json());
    if (names.is_null()) names = attributes.value("_ARRAY_DIMENSIONS", Json());
    for (const Json& name : names) dimensions.push_back(name.is_null() ? "" : name.get<std::string>());
    if (!dimensions.empty() && dimensions.size() != shape.size())
      throw data_error("it has {} axes, but names {}", shape.size(), dimensions.size());

    for (const auto& [name, value] : attributes.items()) {
      const NumberAttribute found =
          name == "_FillValue" ? fill_attribute(without_base64(value), type) : numbers_in(value);
      if (!found.numbers.empty()) numbers[name] = found;
      if (found.numbers.empty() && value.is_string()) texts[name] = value.get<std::string>();
    }
    if (version == 2 && attributes.contains("_ARRAY_DIMENSIONS") && !json.at("fill_value").is_null()) {
      texts.erase("_FillValue");
      numbers["_FillValue"] = fill_attribute(json.at("fill_value"), type);
    }
  });
}

Node::Node(std::filesystem::path folder) : folder_(std::move(folder)) {
  for (const char* name : {".zgroup", ".zarray", "zarr.json"}) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(folder_ / name, ignored)) document_path_ = folder_ / name;
  }
  if (!exists()) return;
  document_ = read_document(document_path_);
  is_array_ = document_path_.filename() == ".zarray" ||
              in_json([&] { return parse_json(document_).value("node_type", "") == "array"; });
}

std::string Node::separate_attributes() const {
  std::error_code ignored;
  if (document_path_.filename() == "zarr.json" || !std::filesystem::exists(folder_ / ".zattrs", ignored)) return {};
  return read_document(folder_ / ".zattrs") + ' ';  // The blank makes an empty file an error.
}

ArrayMetadata Node::metadata() const { return {document_, separate_attributes()}; }

AttributeMap Node::attributes() const {
  if (!exists()) return {};
  return in_json([&] {
    AttributeMap all;
    const Json attributes = attributes_in(parse_json(document_), separate_attributes());
    for (const auto& [name, value] : attributes.items()) {
      const NumberAttribute found = numbers_in(value);
      if (value.is_string()) all.emplace(name, value.get<std::string>());
      if (!found.integers.empty()) all.emplace(name, found.integers);
      if (!found.numbers.empty()) all.emplace(name, found.numbers);
    }
    return all;
  });
}

}  // namespace miniapp::io::zarr
