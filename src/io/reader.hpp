// What every input format offers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/error.hpp"
#include "core/slice.hpp"

namespace miniapp::io {

// One array to take from a file.
struct Source {
  std::string from;  // A dataset's path, "object@attribute", or a column's name or number.
  Slice slice;
  std::string field;
  std::optional<DType> dtype;
  bool decode = true;
};

// What is known of a text table's dialect beforehand. The rest is found from the text.
struct TableHints {
  std::optional<char> separator;  // ' ' stands for any run of blanks.
  std::optional<char> decimal;
  Index skip_rows = 0;
};

enum class Format { hdf5, table };

class Reader {
 public:
  virtual ~Reader() = default;

  // Asks for an array, and returns it with its shape, dtype and labels but no memory. Reads little.
  virtual Array request(const Source& source) = 0;

  // Fills host memory with the requested arrays, in the order they were asked for.
  virtual void read(const std::vector<void*>& targets) = 0;

  // Host memory that read() needs beyond its targets.
  virtual Index workspace_bytes() const { return 0; }
};

// From the file's first bytes. Refuses a file that is missing, or of a known format that has no reader.
Format detect_format(const std::string& path);

std::unique_ptr<Reader> open_hdf5(const std::string& path);
std::unique_ptr<Reader> open_table(const std::string& path, const TableHints& hints, const Warn& warn);

}  // namespace miniapp::io
