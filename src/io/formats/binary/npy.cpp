// Reads NumPy's .npy files of versions 1 to 3, with plain or structured dtypes.
#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/formats/binary/array.hpp"
#include "io/formats/binary/npy_header.hpp"
#include "io/read/formats.hpp"

namespace miniapp::io {
namespace binary {
namespace {

struct NpyContents {
  NpyHeader header;
  Span data;
};

NpyContents contents_of(const File& file) {
  std::string magic(npy_magic.size() + 2, '\0');
  file.read(0, length(magic), magic.data());
  const char version = magic[npy_magic.size()];
  if (magic.rfind(npy_magic, 0) != 0 || version < 1 || version > 3)
    throw data_error("it is not a .npy file of version 1 to 3");
  const StoredType size_type{'u', version == 1 ? 2 : 4};
  const Index size = file.read_integer(length(magic), size_type);
  if (size > 1 << 20) throw data_error("its header claims {} bytes, and the limit is 1 MiB", size);
  std::string text(to_size(size), '\0');
  file.read(length(magic) + size_type.bytes, size, text.data());

  const NpyHeader header(text);
  const Index start = length(magic) + size_type.bytes + size;
  const Index available = file.size_bytes() - start;
  if (header.element_bytes > 0 && element_count(header.shape) > available / header.element_bytes) {
    throw data_error(
        "it is truncated: its header claims shape {} of {}-byte elements, but {} bytes follow; copy or write it again",
        describe(header.shape), header.element_bytes, available);
  }
  return {header, {start, available}};
}

const NpyHeader::Member& member_for(const NpyHeader& header, const Source& source) {
  std::vector<std::string> names;
  for (const NpyHeader::Member& member : header.members) {
    if (member.name == source.field) return member;
    if (!member.name.empty()) names.push_back(member.name);
  }
  if (!source.field.empty())
    throw data_error("there is no field {}; {}", quote(source.field), suggest(source.field, names));
  // A field may also be named by `from`, like a column of a table.
  const auto named =
      std::find_if(header.members.begin(), header.members.end(), [&](const auto& m) { return m.name == source.from; });
  if (named != header.members.end()) return *named;
  throw data_error("it is structured, with the fields {}; pick one with {{field: NAME}}", fmt::join(names, ", "));
}

StoredType type_of(const std::string& code) {
  if (code[1] == 'S' || code[1] == 'U') throw data_error("it holds text, not numbers");
  const std::optional<StoredType> type = StoredType::from_numpy_code(code);
  if (!type)
    throw data_error("its dtype {} is not one of {}; convert it with astype", quote(code),
                     fmt::join(StoredType::names(), ", "));
  return *type;
}

}  // namespace
}  // namespace binary

std::unique_ptr<Reader> open_npy(const std::string& path) {
  const binary::NpyContents contents =
      in_context({}, "cannot read " + path, [&] { return binary::contents_of(binary::File(path)); });
  const auto open = [=](const Source& source) {
    const binary::NpyHeader& header = contents.header;
    const binary::NpyHeader::Member& member = binary::member_for(header, source);
    return binary::variable_in(path, {{contents.data},
                                      member.offset,
                                      binary::type_of(member.type),
                                      header.shape,
                                      header.fortran_order,
                                      header.element_bytes,
                                      member.shape});
  };
  return variable_reader(path, open, [=] {
    std::vector<Entry> entries(contents.header.members.size());
    for (std::size_t m = 0; m < entries.size(); ++m) entries[m].source.field = contents.header.members[m].name;
    return entries;
  });
}

}  // namespace miniapp::io
