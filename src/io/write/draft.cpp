// Uncompressed binary values go straight to their places in the file. So does CSV text while it arrives in order. All
// other ranges wait in a spool of their process until the file is committed.
//
// A note has the name of the file, its offsets, and then the name and the size of each spool, all separated by blanks.
#include "io/write/draft.hpp"

#include <fmt/format.h>

#include <sstream>
#include <utility>

#include "core/error.hpp"

namespace miniapp::io {
namespace {

constexpr Index max_spooled_bytes = 4 << 20;  // A range is read back whole.

std::string file_name_of(const std::string& path) { return std::filesystem::path(path).filename(); }

// Reads the start of a note, and returns the name of the file.
std::string read_layout(std::istream& note, Shape& offsets) {
  std::string name;
  std::size_t count = 0;
  note >> name >> count;
  for (Index offset = 0; offsets.size() < count && note >> offset;) offsets.push_back(offset);
  return name;
}

}  // namespace

Draft::Draft(ResultFile file) : file_(std::move(file)), owned_(std::in_place, file_.path) {
  path_ = owned_->temporary_path();
  in_file([&] {
    if (file_.format == ResultFormat::hdf5) {
      Hdf5Layout layout = write_hdf5(file_, path_, nullptr);
      offsets_ = std::move(layout.offsets);
      remarks_ = std::move(layout.remarks);
      return;
    }
    const std::string header = file_.format == ResultFormat::npy   ? npy_header_for(file_.outputs[0].array)
                               : file_.format == ResultFormat::csv ? csv_header_for(file_)
                                                                   : "";
    write_at_offset(path_, 0, header);
    offsets_ = {length(header), 0};
  });
}

Draft::Draft(ResultFile file, const std::vector<std::string>& notes, bool is_owner) : file_(std::move(file)) {
  std::istringstream first(notes.front());
  const std::string name = read_layout(first, offsets_);
  path_ = temporary_path_of(file_.path, name);
  if (!is_owner) return;
  owned_.emplace(file_.path, name);
  for (const std::string& note : notes) adopt_spools(note);
}

void Draft::in_file(const std::function<void()>& action) const {
  in_context({}, fmt::format("cannot write {} (any earlier file is kept)", file_.path), action);
}

void Draft::adopt_spools(const std::string& note) {
  std::istringstream words(note);
  Shape offsets;
  std::string name = read_layout(words, offsets);
  for (Index size = 0; words >> name >> size;)
    spools_.push_back({spool_files_.emplace_back(file_.path, name).temporary_path(), size});
}

void Draft::spool(const EncodedRange& range) {
  if (!std::exchange(has_own_spool_, true)) spools_.push_back({spool_files_.emplace_back(file_.path).temporary_path()});
  spools_.back().append(range);
}

void Draft::append_csv(const EncodedRange& range) {
  write_at_offset(path_, offsets_[0], range.bytes);
  offsets_ = {offsets_[0] + length(range.bytes), range.first + range.count};
}

void Draft::write(std::size_t output, const Shape& shape, const Patch& patch, const std::vector<void*>& elements,
                  Index max_scratch_bytes) {
  in_file([&] {
    OutputFile file(path_);
    const Index count = range_length(shape, patch);
    for (Index done = 0; done < patch.size(); done += count) {
      const Index first = position_in(shape, patch, done);
      std::vector<const void*> starts;
      for (std::size_t i = 0; i < elements.size(); ++i)
        starts.push_back(static_cast<char*>(elements[i]) + done * size_bytes(file_.outputs[output + i].array.dtype));
      const Index element_bytes = size_bytes(file_.outputs[output].array.dtype);
      const std::string_view bytes(static_cast<const char*>(starts[0]), to_size(count * element_bytes));

      if (file_.format == ResultFormat::csv) {
        format_csv_range(file_, first, count, starts, max_scratch_bytes, [&](const EncodedRange& text) {
          const bool is_next = owned_ && text.first == offsets_[1];
          is_next ? append_csv(text) : spool(text);
        });
      } else if (file_.format == ResultFormat::compressed_hdf5) {
        compress_range(file_, {static_cast<Index>(output), first, count, bytes}, max_scratch_bytes,
                       [&](const EncodedRange& range) { spool(range); });
      } else if (file_.is_geotiff()) {
        const Index most = max_spooled_bytes / element_bytes;
        for (Index at = 0; at < count; at += most) {
          spool({static_cast<Index>(output), first + at, std::min(most, count - at),
                 bytes.substr(to_size(at * element_bytes), to_size(most * element_bytes))});
        }
      } else {
        file.write(offsets_[output] + first * element_bytes, bytes);
      }
    }
    file.close();
  });
}

std::vector<std::string> Draft::paths() const {
  std::vector<std::string> paths{path_};
  for (const Spool& spool : spools_) paths.push_back(spool.path);
  return paths;
}

void Draft::sync() const {
  in_file([&] {
    for (const std::string& path : paths()) OutputFile(path).sync();
  });
}

std::string Draft::note() const {
  std::string note = fmt::format("{} {} {}", file_name_of(path_), offsets_.size(), fmt::join(offsets_, " "));
  for (const Spool& spool : spools_) note += fmt::format(" {} {}", file_name_of(spool.path), spool.size_bytes);
  return note;
}

void Draft::keep() {
  if (owned_) owned_->keep();
  for (AtomicFile& file : spool_files_) file.keep();
}

void Draft::commit(const std::vector<std::string>& other_notes) {
  for (const std::string& note : other_notes) adopt_spools(note);
  in_file([&] {
    if (file_.format == ResultFormat::compressed_hdf5)
      remarks_ = write_hdf5(file_, path_, read_spools(spools_)).remarks;
    if (file_.is_geotiff()) write_geotiff(file_, std::filesystem::absolute(path_), read_spools(spools_));
    if (file_.format != ResultFormat::csv) return;
    read_spools(spools_)(0, [&](const EncodedRange& text) { append_csv(text); });
    std::filesystem::resize_file(path_, to_size(offsets_[0]));  // A run that was killed may have written more.
  });
  if (owned_) owned_->commit();
  for (AtomicFile& file : spool_files_) file.discard();
}

}  // namespace miniapp::io
