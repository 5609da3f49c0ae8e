// Some columns of some frames of a LAMMPS dump, parsed on all threads and sorted by the atoms' ids.
#pragma once

#include "io/formats/lammps/frames.hpp"
#include "io/formats/table/block_stream.hpp"

namespace miniapp::io::lammps {

inline DType dtype_of_column(const std::string& name) {
  return name == "id" || name == "type" ? DType::int64 : DType::float64;
}

class FrameBatch {
 public:
  // `index` must outlive the batch.
  FrameBatch(const std::string& path, const FrameIndex& index)
      : path_(path), index_(index), stream_(path, {}, index.blocks) {}

  // Returns the memory that a batch needs for each atom: its columns, its id and its place in the order.
  static Index bytes_per_atom(Index columns) { return 8 * (columns + 2); }

  bool holds(Index frame, const std::vector<std::string>& names) const;

  // Replaces the batch. The frames are in ascending order. A column that a frame lacks has no meaningful values there.
  void load(const std::vector<Index>& frames, const std::vector<std::string>& names);

  // Copies the values of some atoms of a frame, which are elements of dtype_of_column().
  void gather(Index frame, const std::string& name, const AxisSelection& atoms, Index* to) const;

 private:
  void parse_block(std::string_view text, std::size_t slot, std::size_t block);
  void sort_frame(std::size_t slot);
  const Frame& frame_in(std::size_t slot) const { return index_.frames[to_size(frames_[slot])]; }

  std::string path_;
  const FrameIndex& index_;
  table::BlockStream stream_;
  std::vector<Index> frames_;
  Shape starts_;                            // Where each frame starts in `values_` and `order_`.
  std::vector<std::string> names_;          // The first is "id".
  std::vector<std::vector<Index>> values_;  // The bits of each column, in the order of the file.
  std::vector<Index> order_;                // The row within its frame of each atom, in the order of the ids.
};

}  // namespace miniapp::io::lammps
