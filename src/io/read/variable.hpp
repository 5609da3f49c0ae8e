// An array in a binary file of any format. A format only implements reading a hyperslab. Slicing, decoding, casting and
// transposing are done here, a tile at a time and on all threads, so that reading needs little scratch memory.
#pragma once

#include <functional>
#include <memory>

#include "io/read/hyperslab.hpp"
#include "io/read/reader.hpp"
#include "io/support/values.hpp"

namespace miniapp::io {

class Variable {
 public:
  Variable() = default;
  virtual ~Variable() = default;

  // Reads a hyperslab with positive steps into `to`, as `dtype` in C order. Several threads may call it at once.
  virtual void read_hyperslab(const Hyperslab& slab, std::byte* to) const = 0;

  // Returns the labels of the axes, in the order that the user sees.
  virtual std::vector<Axis> axes() const { return {}; }

  DType dtype = DType::float64;
  bool is_uint64 = false;
  Shape shape;  // The shape, with the axes in the order of the file.
  // The user's axis i is axis order[i] of the file. This is empty if the two orders agree.
  std::vector<std::size_t> order;
  std::optional<Decoding> decoding;
  Units units;
  std::string bounds;            // The name of the variable that has the edges of its cells.
  std::string coordinate_names;  // The names of its scalar and auxiliary coordinates, separated by blanks.
  SharedAttributes grid_mapping;
  bool is_attribute = false;
  std::optional<OffsetUse> offset;
  std::shared_ptr<const DualAxis> dual;
  std::vector<std::string> other_files;

  static constexpr Index usual_tile_bytes = 1 << 20;
  Shape chunk;                          // The shape of the chunks that can only be read whole, or empty.
  Index tile_bytes = usual_tile_bytes;  // Tiles end at chunk boundaries, and have at most about this size.
  Index scratch_bytes = 0;              // The scratch memory that one call of read_hyperslab() needs.
  bool is_sequential = false;           // Whether it can only be decoded from its start, and so by one thread.
  bool is_interleaved = false;          // Whether its chunks also hold other variables.

 protected:
  Variable(const Variable&) = default;  // A variable that wraps another one starts as a copy of it.
};

// Opens a variable, or throws NotFoundError or NotNumericError where those apply. The file is open only while the
// Variable lives.
using VariableOpener = std::function<std::unique_ptr<Variable>(const Source&)>;

// Returns the array that reading `source` from the variable gives, without memory.
Array result_of(const Variable& variable, const Source& source, const std::vector<Axis>& axes = {});

// Reads a slice of the variable into `target` on all threads.
void read_variable(const Variable& variable, const Slice& subscripts, const Target& target);

// Reads a hyperslab of a real variable on the calling thread, as decoded values in C order. The hyperslab has positive
// steps and the axis order of the file, and may span several chunks.
void read_decoded(const Variable& variable, const Hyperslab& slab, double* to);

// Returns a Reader for a format whose arrays are Variables. `contents` lists what the file holds.
std::unique_ptr<Reader> variable_reader(const std::string& path, const VariableOpener& open,
                                        const std::function<std::vector<Entry>()>& contents);

}  // namespace miniapp::io
