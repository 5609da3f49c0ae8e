// Reads raw files, and the records of Fortran's sequential unformatted files. The deck says what they hold.
#include <algorithm>

#include "io/formats/binary/array.hpp"
#include "io/read/formats.hpp"

namespace miniapp::io {
namespace binary {
namespace {

// Each record lies between two markers that give its length. A record that is too long for the markers is split into
// subrecords, and a negative leading marker says that another subrecord follows.
class FortranRecords {
 public:
  FortranRecords(const File& file, const StoredType& marker) : file_(file), marker_(marker) {}

  bool at_end() const { return position_ == file_.size_bytes(); }
  Index position() const { return position_; }

  // Returns the subrecords of the next record, or nothing if its markers do not match.
  std::vector<Span> next() {
    std::vector<Span> parts;
    for (bool is_continued = true; is_continued;) {
      const Index remaining = file_.size_bytes() - position_ - 2 * marker_.bytes;
      if (remaining < 0) return {};
      const Index head = file_.read_integer(position_, marker_);
      if (head > remaining || head < -remaining) return {};
      const Span part = parts.emplace_back(Span{position_ + marker_.bytes, std::abs(head)});
      const Index tail = file_.read_integer(part.offset + part.size_bytes, marker_);
      if (tail != head && tail != -head) return {};
      position_ = part.offset + part.size_bytes + marker_.bytes;
      is_continued = head < 0;
    }
    return parts;
  }

 private:
  const File& file_;
  StoredType marker_;
  Index position_ = 0;
};

// Detects the size and byte order of the markers. It picks those under which the most records at the start of the file
// have matching markers.
StoredType marker_of(const File& file, const BinaryLayout& given) {
  StoredType best;
  int max_count = 0;
  bool is_tied = false;  // Whether the other byte order matches equally many records.
  for (const StoredType marker : {StoredType{'i', 4, false}, {'i', 4, true}, {'i', 8, false}, {'i', 8, true}}) {
    if (given.is_endian_given && marker.big_endian != given.type.big_endian) continue;
    constexpr int enough = 16;
    FortranRecords records(file, marker);
    int count = 0;
    while (count < enough && !records.at_end() && !records.next().empty()) ++count;
    if (count > 0 && records.at_end()) count = enough;
    if (count == max_count && marker.bytes == best.bytes) is_tied = true;
    if (count <= max_count) continue;
    best = marker;
    max_count = count;
    is_tied = false;
  }
  if (max_count > 0 && is_tied && given.type.bytes > 1) {
    throw data_error("its record markers read the same in both byte orders; give endian: little or endian: big");
  }
  if (max_count > 0) return best;
  throw data_error(
      "it does not start with a whole record{}; it may be truncated, or be a stream or direct-access file, which is "
      "format: raw",
      given.is_endian_given ? " of this endian" : "");
}

std::unique_ptr<Reader> reader_of(const std::string& path, const std::string& description,
                                  const std::vector<Span>& spans, BinaryLayout given, const WarningHandler& warn) {
  Index available = 0;
  for (const Span& span : spans) available += span.size_bytes;
  const Index offset = given.offset.value_or(0);
  if (const auto open = std::find(given.shape.begin(), given.shape.end(), -1); open != given.shape.end()) {
    const std::string shape = describe(given.shape);
    *open = 1;
    const Index step = element_count(given.shape) * given.type.bytes;
    if (step == 0 || available < offset || (available - offset) % step != 0) {
      throw data_error(
          "{} has {} bytes{}, and shape {} of {} takes a multiple of {}; check shape and stored, or whether the file "
          "is truncated",
          description, available - offset, offset > 0 ? " after the offset" : "", shape, given.type.name(), step);
    }
    *open = (available - offset) / step;
  }
  const Index needed = element_count(given.shape) * given.type.bytes;
  const std::string sizes =
      fmt::format("{} has {} bytes, and shape {} of {} takes {}{}", description, available, describe(given.shape),
                  given.type.name(), needed, offset > 0 ? fmt::format(" after an offset of {}", offset) : "");
  if (needed > available - offset)
    throw data_error("{}; check shape and stored, or whether the file is truncated", sizes);
  if (needed < available - offset) {
    if (!given.offset) throw data_error("{}; check shape and stored, or give an offset, even 0, to read a part", sizes);
    warn(sizes + "; the rest is not read");
  }
  const ElementLayout layout{spans, offset, given.type, given.shape, given.fortran_order, given.type.bytes};
  const auto open = [=](const Source& source) {
    if (!source.field.empty()) throw deck_error("it has no fields");
    return variable_in(path, layout);
  };
  return variable_reader(path, open, [] { return std::vector<Entry>(1); });
}

}  // namespace
}  // namespace binary

std::unique_ptr<Reader> open_raw(const std::string& path, const BinaryLayout& layout, const WarningHandler& warn) {
  return binary::reader_of(path, path, {{0, binary::File(path).size_bytes()}}, layout, warn);
}

std::unique_ptr<Reader> open_fortran(const std::string& path, const BinaryLayout& layout, const WarningHandler& warn) {
  BinaryLayout found = layout;
  std::vector<binary::Span> spans;
  in_context({}, "cannot read " + path, [&] {
    const binary::File file(path);
    const StoredType marker = binary::marker_of(file, layout);
    found.type.big_endian = marker.big_endian;
    binary::FortranRecords records(file, marker);
    for (Index record = 0; record <= layout.record; ++record) {
      if (records.at_end())
        throw data_error("it has no record {}; its {} records are numbered from 0", layout.record, record);
      spans = records.next();
      if (spans.empty()) throw data_error("record {} is truncated or damaged at byte {}", record, records.position());
    }
  });
  return binary::reader_of(path, fmt::format("record {} of {}", layout.record, path), spans, found, warn);
}

}  // namespace miniapp::io
