// The interface that the reader of every input format implements.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/error.hpp"
#include "core/patch.hpp"
#include "core/slice.hpp"
#include "io/read/storage_layout.hpp"
#include "io/support/cache.hpp"
#include "io/support/tasks.hpp"

namespace miniapp::io {

// Names one array to read from a file, and says how to read it.
struct Source {
  std::string from;  // A dataset's path, "object@attribute", or a column's name or number.
  Slice slice = {};
  std::string field = {};
  std::optional<DType> dtype = {};
  bool decode = true;
  bool is_quoted = false;        // If true, a numeric `from` is first looked up among the column names.
  bool is_coordinate = false;    // If true, no valid range is applied, and int64 values stay exact.
  std::string date_format = {};  // How a column spells the dates that are not ISO 8601.
  bool has_categories = false;   // If true, the texts of a column are read as codes.
};

// The file contains nothing with the requested name.
struct NotFoundError : Error {
  explicit NotFoundError(const Error& error) : Error(error) {}
};

// The requested object is text, or something else that is not an array of numbers.
struct NotNumericError : Error {
  explicit NotNumericError(const Error& error) : Error(error) {}
};

// Records that a request decodes an openPMD offset, either on its own or added to its position or momentum.
struct OffsetUse {
  std::string name;  // The offset's path and file, which are the same for both kinds of use.
  bool is_added;
  std::function<bool()> is_zero;  // Calling this may read the whole offset.
};

// The distinct texts of a column, in byte order. The code of a text is its position.
using Categories = std::vector<std::string>;

// Describes a requested array.
struct ArrayInfo {
  Array array;  // It has its shape, dtype and labels, but no memory.
  StorageLayout storage;
  bool is_attribute = false;
  // Looks up the single time that applies to the whole array, as the coordinates of one cell.
  std::function<std::optional<Coordinates>()> scalar_time = [] { return std::nullopt; };
  std::optional<OffsetUse> offset = {};
  std::shared_ptr<const Categories> categories = {};
};

// The properties that tables must have in common to be joined.
struct TableStyle {
  std::optional<char> decimal;      // This is absent if no number contains a decimal mark.
  std::vector<std::string> header;  // This is empty unless the table has a header and a column was requested by number.
};

// The host memory that a requested array is read into. It may be part of a larger array, and have a wider dtype.
struct Target {
  DType dtype;
  std::byte* first;
  Shape strides;  // The strides are in elements.
  // If set, only this part of the array is read, and `first` points to the first element of the part.
  std::optional<Patch> part = {};
  std::size_t request = 0;  // The number of the reader's request, counted from 0.
};

// What a reader may use while it reads, and keep from one read() to the next.
struct ReadResources {
  Cache& open_files;
  // If this is set, it holds the decompressed chunks of which a read has taken only a part. Their size is in bytes.
  Cache* stored_chunks = nullptr;
  bool is_last = true;  // Whether no further read follows, so that nothing need be added to `stored_chunks`.
  Index max_scratch_bytes = io::max_scratch_bytes;
};

// One item in the listing of a file.
struct Entry {
  Source source;
  std::string unreadable_reason = {};  // The reason why it cannot be read, if request() would not report that.
  bool is_auxiliary = false;           // True for attributes and openPMD offsets, which a deck seldom reads.
  std::string name = {};               // The name to propose for the array, if `source` suggests none.
};

class Reader {
 public:
  virtual ~Reader() = default;

  // Registers an array for read(), and describes it. This reads little data. A request that throws is not registered.
  virtual ArrayInfo request(const Source& source) = 0;

  // Replaces the categories that request() has found by those of all the files that are joined.
  virtual void set_categories(std::size_t /*request*/, const std::shared_ptr<const Categories>& /*categories*/) {}

  // Fills the targets, each of which belongs to another request. It may be called for one part after another.
  virtual void read(const std::vector<Target>& targets, const ReadResources& resources) = 0;

  virtual std::vector<Entry> contents() const = 0;

  // These two describe the requests so far: the other files that links lead to, and the style of a table.
  virtual std::vector<std::string> other_files() const { return {}; }
  virtual TableStyle table_style() const { return {}; }
};

}  // namespace miniapp::io
