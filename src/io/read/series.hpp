// Reads many files as one, such as a snapshot that is split into parts, or a time series of dumps.
#pragma once

#include <functional>
#include <memory>

#include "io/read/joining.hpp"

namespace miniapp::io {

struct SeriesPart {
  std::string path;
  std::unique_ptr<Reader> reader;
  std::size_t group;         // The files that match one pattern form a group, within which they may be sorted by time.
  std::size_t requests = 0;  // The number of requests that the reader has accepted.
};

// Reads each file's part directly into its place in the joined array. Call request() for every array, then
// sort_files(), and then join() for every array.
class Series {
 public:
  enum class Join { none, concat, stack };

  Series(std::vector<SeriesPart> parts, Join join, bool skips_missing, WarningHandler warn);

  // Requests an array from every file. `arrange` may relabel each file's array, and under Join::stack it adds the new
  // first axis. `axis_of` returns the axis to join along.
  void request(const Source& source, const std::function<void(Array&)>& arrange,
               const std::function<std::size_t(const Array&)>& axis_of);

  // Sorts the files of each group by time, where they have distinct times. It also throws if tables differ in style.
  void sort_files();

  // Returns the joined array of a request, without memory. Throws if the parts are incompatible.
  Array join(std::size_t request);

  // Describes how a request is stored. Where its files differ, this is the most costly of their layouts.
  const StorageLayout& storage(std::size_t request) const { return requests_[request].storage; }

  // Returns about how many files a patch of a request lies in.
  double files_in(std::size_t request, const Patch& patch) const;

  // Reads the same patch of each of the `requests`, into the contiguous host memory that `targets` has for it.
  void read(const std::vector<std::size_t>& requests, const Patch& wanted, const std::vector<void*>& targets,
            const ReadResources& resources);

  std::vector<std::string> paths() const;  // The files in the order in which they are joined.
  std::vector<std::string> files() const;  // The files, and also those that their links lead to.
  const std::vector<OffsetUse>& offsets() const { return offsets_; }

 private:
  // The position of one file's array along the joined axis, and the conversion of its units.
  struct Placement {
    Index start = 0;
    Index extent = 0;  // This is 0 if the array is left out.
    Conversion conversion;
    std::size_t request = 0;  // The number of the request in that file's reader.
  };

  struct Request {
    Source source;
    std::size_t rank = 0;             // The rank of one file's array, before any stacking.
    std::optional<std::size_t> axis;  // The axis to join along. Without one, only the first file's array is read.
    // This has a value for each file that has the array, until join() is called.
    std::vector<std::optional<FileArray>> pieces;
    std::vector<std::optional<Placement>> placements;  // This has a value for each file that has the array.
    Array whole;
    StorageLayout storage = {};
  };

  void share_categories(Categories all, Request& request) const;
  std::vector<double> start_times(const Request& request) const;
  void check_table_styles() const;
  static Target target_of(const Request& request, const Placement& placement, const Patch& wanted, void* memory);

  std::vector<SeriesPart> parts_;
  std::vector<std::size_t> order_;  // The indices of `parts_`, in the order of joining.
  Join join_;
  bool skips_missing_;
  WarningHandler warn_;
  std::vector<Request> requests_;
  std::vector<OffsetUse> offsets_;
};

}  // namespace miniapp::io
