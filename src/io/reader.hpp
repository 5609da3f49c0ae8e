// What every input format offers.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/error.hpp"
#include "core/patch.hpp"
#include "core/slice.hpp"

namespace miniapp::io {

// One array to take from a file.
struct Source {
  std::string from;  // A dataset's path, "object@attribute", or a column's name or number.
  Slice slice = {};
  std::string field = {};
  std::optional<DType> dtype = {};
  bool decode = true;
};

// Host memory for a requested array, which may be part of a larger one of a wider dtype.
struct Target {
  DType dtype;
  std::byte* first;
  Shape strides;                   // In elements.
  std::optional<Patch> part = {};  // If only this much of the array is wanted; `first` is then for its first element.
};

// Something that a file holds.
struct Entry {
  Source source;
  std::string obstacle = {};  // Why it cannot be read, where a request would not tell.
  bool is_attribute = false;
};

class Reader {
 public:
  virtual ~Reader() = default;

  // Asks for an array, and returns it with its shape, dtype and labels but no memory. Reads little.
  virtual Array request(const Source& source) = 0;

  // Fills a target for each request, in order, and adds the elements to `progress`.
  virtual void read(const std::vector<Target>& targets) = 0;

  virtual std::vector<Entry> contents() const = 0;

  // Of the requests so far: the host memory that read() needs beyond its targets, and the files that links lead it to.
  virtual Index workspace_bytes() const = 0;
  virtual std::vector<std::string> other_files() const { return {}; }
};

}  // namespace miniapp::io
