// The first pass over a LAMMPS text dump, which reads the header of each frame and divides its rows into blocks.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "io/formats/table/blocks.hpp"

namespace miniapp::io::lammps {

// The columns that a line "ITEM: ATOMS" names. Consecutive frames usually share them.
struct Columns {
  std::vector<std::string> names;
  std::vector<bool> is_text;  // This is judged from the first row, and is empty until there is one.

  std::optional<std::size_t> find(const std::string& name) const;
};

struct Frame {
  Index step = 0;
  Index atoms = 0;
  Index line = 0;  // The number of the line "ITEM: ATOMS".
  // The lower and upper bound along each axis. A box that is given by its edge vectors has none.
  std::optional<std::array<double, 6>> box;
  std::shared_ptr<Columns> columns;
  // Its rows lie in the blocks [first_block, end_block). The last of them also has the header of the next frame.
  std::size_t first_block = 0;
  std::size_t end_block = 0;
};

struct FrameIndex {
  // Throws if a header is damaged, or if a frame has more or fewer rows than its header says.
  explicit FrameIndex(const std::string& path);

  std::vector<Frame> frames;
  std::vector<table::RowBlock> blocks;  // Rows are counted through all frames. The last entry marks the end.
  bool can_seek;
};

}  // namespace miniapp::io::lammps
