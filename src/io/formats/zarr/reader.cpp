// Reads the arrays of a Zarr store, which is a folder, with the conventions of netCDF.
#include <algorithm>

#include "core/text.hpp"
#include "io/formats/zarr/chunks.hpp"
#include "io/read/coordinates.hpp"
#include "io/read/formats.hpp"

namespace miniapp::io {
namespace zarr {
namespace {

VariableOpener opener_of(const std::filesystem::path& store);

// Returns the folder of a node, whose name may start with a slash.
std::filesystem::path folder_of(const std::filesystem::path& store, const std::string& name) {
  return store / std::filesystem::path(name).relative_path();
}

// Returns the paths of the arrays in a group and in the groups below it, sorted by name.
std::vector<std::string> arrays_in(const std::filesystem::path& group) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator at(group, error), end; at != end; at.increment(error)) {
    if (!at->is_directory(error)) continue;
    bool is_array = true;  // A damaged node is listed, so that its error is shown.
    try {
      is_array = Node(at->path()).is_array();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
    if (!is_array) continue;
    names.push_back(at->path().lexically_relative(group));
    at.disable_recursion_pending();
  }
  std::sort(names.begin(), names.end());
  return names;
}

class ZarrVariable : public Variable {
 public:
  ZarrVariable(const std::filesystem::path& store, const Source& source, const Node& node)
      : store_(store), name_(source.from), chunks_(node.document_path().parent_path(), node.metadata()) {
    const ArrayMetadata& array = chunks_.array();
    dtype = array.type.dtype();
    is_uint64 = array.type.is_uint64();
    shape = array.shape;
    chunk = array.chunk;
    tile_bytes = 0;  // Each tile is exactly one chunk.
    scratch_bytes = 2 * element_count(chunk) * array.type.bytes;
    other_files = {node.document_path(), node.document_path().parent_path()};
    Attributes attributes{
        [&](const char* name) { return array.texts.count(name) > 0 ? std::string(trim(array.texts.at(name))) : ""; },
        [&](const char* name) { return array.numbers.count(name) > 0 ? array.numbers.at(name) : NumberAttribute(); },
        array.type};
    attributes.of_sibling = [&](const std::string& name) { return sibling(name).attributes(); };
    apply_conventions(*this, attributes, source);
  }

  std::vector<Axis> axes() const override {
    std::vector<Axis> all;
    for (const std::string& name : chunks_.array().dimensions) {
      const Index extent = shape[all.size()];
      Axis& axis = all.emplace_back(Axis{name, {}});
      if (!name.empty()) axis.coordinates = coordinates_in(opener_of(store_), sibling_path(name_, name), extent, true);
    }
    return all;
  }

  void read_hyperslab(const Hyperslab& slab, std::byte* to) const override { chunks_.read(slab, to); }

 private:
  Node sibling(const std::string& name) const { return Node(folder_of(store_, sibling_path(name_, name))); }

  std::filesystem::path store_;
  std::string name_;
  ChunkReader chunks_;
};

// If the store is itself an array, any name stands for that array, and it has no coordinates.
VariableOpener opener_of(const std::filesystem::path& store) {
  return [store](const Source& source) {
    if (!source.field.empty()) throw deck_error("a Zarr array has no fields");
    Node node(folder_of(store, source.from));
    if (!node.exists() && !source.is_coordinate) node = Node(store);
    if (node.is_array()) return std::make_unique<ZarrVariable>(store, source, node);
    throw NotFoundError(
        data_error("there is no such array; {}", source.is_coordinate ? "" : suggest(source.from, arrays_in(store))));
  };
}

}  // namespace
}  // namespace zarr

bool is_zarr(const std::string& path) {
  return in_context({}, "cannot read " + path, [&] { return zarr::Node(path).exists(); });
}

std::unique_ptr<Reader> open_zarr(const std::string& path) {
  return variable_reader(path, zarr::opener_of(path), [path] {
    if (zarr::Node(path).is_array()) return std::vector<Entry>(1);
    std::vector<Entry> entries;
    for (const std::string& name : zarr::arrays_in(path)) entries.push_back({Source{name}});
    return entries;
  });
}

}  // namespace miniapp::io
