#include "cli/listing.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/proposed_names.hpp"
#include "core/text.hpp"
#include "io/read/formats.hpp"

namespace miniapp::cli {
namespace {

constexpr std::size_t max_entries = 1000;

// Returns `text` as a YAML scalar. If it needs quotes it is written as a JSON string, which is also valid YAML.
std::string as_yaml(const std::string& text) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '/' || c == '.'; };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain) && lower_case(text) != "null") return text;
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

struct ListedArray {
  io::Entry entry;
  std::optional<Array> array = {};  // This is absent if the reader has refused it.
  std::size_t request = 0;

  void refuse(const Error& error, const std::string& path) {
    std::string& reason = entry.unreadable_reason = error.what();
    if (const std::size_t at = reason.find(path + ": "); at != std::string::npos) reason.erase(0, at + path.size() + 2);
    array.reset();
  }
};

// Only reading shows whether every cell of a column is a number. This reads columns of one shape, and if that fails,
// each half of them.
void try_columns(io::Reader& reader, const std::string& path, const std::vector<ListedArray*>& columns,
                 const Shape& shape) {
  const Index row = element_count({shape.begin() + 1, shape.end()});
  const Index step = std::max<Index>((4 << 20) / std::max<Index>(row * length(columns), 1), 1);
  std::vector<std::vector<double>> buffers(columns.size(),
                                           std::vector<double>(to_size(std::min(step, shape[0]) * row)));
  try {
    io::Cache open_files(2);
    for (Patch part = Patch::whole(shape); part.first[0] < shape[0]; part.first[0] += step) {
      part.shape[0] = std::min(step, shape[0] - part.first[0]);
      std::vector<io::Target> targets;
      for (std::size_t c = 0; c < columns.size(); ++c)
        targets.push_back({columns[c]->array.value().dtype, reinterpret_cast<std::byte*>(buffers[c].data()),
                           c_strides(shape), part, columns[c]->request});
      reader.read(targets, {open_files});
    }
  } catch (const Error& error) {
    if (columns.size() == 1) return columns[0]->refuse(error, path);
    buffers.clear();
    try_columns(reader, path, {columns.begin(), columns.begin() + length(columns) / 2}, shape);
    try_columns(reader, path, {columns.begin() + length(columns) / 2, columns.end()}, shape);
  }
}

std::vector<ListedArray> inspect(io::Reader& reader, const std::string& path, const std::vector<io::Entry>& entries) {
  std::vector<ListedArray> listed(std::min(entries.size(), max_entries));
  std::map<Shape, std::vector<ListedArray*>> columns;
  for (std::size_t e = 0, requests = 0; e < listed.size(); ++e) {
    listed[e].entry = entries[e];
    if (!entries[e].unreadable_reason.empty()) continue;
    try {
      const io::ArrayInfo found = reader.request(entries[e].source);
      listed[e].array = found.array;
      listed[e].request = requests++;
      if (found.storage.is_table) columns[found.array.shape].push_back(&listed[e]);
    } catch (const Error& error) {
      listed[e].refuse(error, path);
    }
  }
  for (const auto& [shape, group] : columns) try_columns(reader, path, group, shape);
  return listed;
}

std::string describe_listed(const Array& array, const io::Source& source) {
  const std::string name = text_of(array.units.attributes, "long_name");
  return describe(array) + (array.units.empty() ? "" : ", in " + describe(array.units)) +
         (name.empty() || name == source.from ? "" : ": " + quote(name));
}

}  // namespace

std::string describe_file(const std::string& path) {
  const std::unique_ptr<io::Reader> reader = io::open_file(path, {}, [](const std::string& /*warning*/) {});
  const std::vector<io::Entry> entries = reader->contents();
  std::string text = fmt::format("{} is {}, and holds:\n", path, io::format_name(io::format_of(path, {})));
  std::vector<std::string> paths;
  std::vector<std::string> sources;
  for (const auto& [entry, array, request] : inspect(*reader, path, entries)) {
    const io::Source& source = entry.source;
    const std::string field = source.field.empty() ? "" : "field: " + as_yaml(source.field);
    const std::string label = source.from.empty() ? (field.empty() ? "one array" : field)
                                                  : as_yaml(source.from) + (field.empty() ? "" : ", " + field);
    text += fmt::format("  {:<30}  {}\n", label,
                        array ? describe_listed(*array, source) : "not readable: " + entry.unreadable_reason);
    if (!array || entry.is_auxiliary) continue;
    paths.push_back(entry.name.empty() ? source.from + "/" + source.field : entry.name);
    sources.push_back(field.empty() ? (source.from.empty() ? "" : label)
                                    : fmt::format("{{{}{}}}", source.from.empty() ? "" : "from: ", label));
  }
  if (entries.size() > max_entries) text += fmt::format("  and {} more\n", entries.size() - max_entries);
  if (sources.empty()) return text;
  text += fmt::format("\nstages:\n  - read:\n      file: {}\n      arrays:\n", as_yaml(path));
  const std::vector<std::string> names = names_for(paths);
  for (std::size_t i = 0; i < names.size(); ++i)
    text += fmt::format("        {}: {}\n", as_yaml(names[i]), sources[i].empty() ? names[i] : sources[i]);
  return text;
}

}  // namespace miniapp::cli
