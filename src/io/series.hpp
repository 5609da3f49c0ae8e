// Many files as one: a snapshot split into parts, or a series of dumps.
#pragma once

#include <functional>
#include <memory>

#include "io/reader.hpp"

namespace miniapp::io {

// The files that match a pattern with `*`, in natural order: s.2 comes before s.10. There is at least one.
std::vector<std::string> files_matching(const std::string& pattern);

struct SeriesPart {
  std::string path;
  std::unique_ptr<Reader> reader;
};

// Each part is read straight into its place in the whole.
class Series {
 public:
  Series(std::vector<SeriesPart> parts, Warn warn) : parts_(std::move(parts)), warn_(std::move(warn)) {}

  // As Reader::request(). `arrange` may relabel each part's array, or give it new axes of one cell in front; it returns
  // the axis to join along, which is not used if there is one part.
  Array request(const Source& source, const std::function<std::size_t(Array&)>& arrange);

  // A patch of each request, into contiguous memory.
  void read(const std::vector<Patch>& wanted, const std::vector<void*>& targets);

  Index workspace_bytes() const;
  std::vector<std::string> files() const;

 private:
  struct Request {
    Array whole;
    std::size_t rank;  // Of a part, as its reader has it.
    std::size_t axis;  // That the parts join along,
    Shape starts;      // from these subscripts on.
  };

  static Target place_of(const Request& request, std::size_t part, const Patch& wanted, void* target);

  void check_fit(const std::vector<Array>& arrays, std::size_t part, std::size_t axis) const;
  std::optional<Coordinates> joined_coordinates(const std::vector<Array>& arrays, std::size_t axis) const;

  std::vector<SeriesPart> parts_;
  Warn warn_;
  std::vector<Request> requests_;
};

}  // namespace miniapp::io
