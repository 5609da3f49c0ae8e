// The numbers of one dataset or attribute.
#pragma once

#include "io/hdf5/library.hpp"
#include "io/reader.hpp"
#include "io/values.hpp"

namespace miniapp::io::hdf5 {

class Variable {
 public:
  // Refuses what is absent or is not numbers.
  Variable(const Id& file, const Source& source);

  // The dataset, if it is one.
  std::optional<hid_t> dataset() const;

  // After the slice. `labels` are for the axes before it.
  Array result(const std::vector<Axis>& labels = {}) const;

  Index workspace_bytes() const;
  void read(void* target) const;

 private:
  void choose_type(hid_t stored);
  void choose_decoding(const Id& file, hid_t stored);
  void read_stored(void* target, const std::vector<Selection>& taken, Index count) const;

  Source source_;
  Id object_;
  bool is_attribute_;
  Id space_;
  Shape shape_;  // The dataspace's axes, then those of an array type.
  std::size_t space_rank_;
  Id memory_type_;
  DType stored_dtype_ = DType::float64;  // What the library is asked for.
  bool is_uint64_ = false;
  std::optional<Decoding> decoding_;
  DType dtype_ = DType::float64;
  std::string units_;
};

}  // namespace miniapp::io::hdf5
