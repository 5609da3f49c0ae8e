// Reads the columns of a LAMMPS text dump as arrays of frame by atom, and its box.
#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "io/formats/lammps/batch.hpp"
#include "io/read/formats.hpp"
#include "io/read/target_cells.hpp"
#include "io/support/values.hpp"

namespace miniapp::io {
namespace lammps {
namespace {

// Small frames are parsed together up to this size, so that every thread has blocks.
constexpr Index batch_bytes = 8 << 20;
constexpr Index atoms_per_task = 1 << 12;
constexpr const char* box_name = "box";

class DumpReader : public Reader {
 public:
  explicit DumpReader(const std::string& path) : path_(path), index_(path) {
    const auto steps = std::make_shared<Shape>();
    for (const Frame& frame : index_.frames) {
      steps->push_back(frame.step);
      max_atoms_ = std::max(max_atoms_, frame.atoms);
    }
    steps_.dtype = DType::int64;
    steps_.exact = [steps](Index i) { return (*steps)[to_size(i)]; };
    steps_.at = [steps](Index i) { return static_cast<double>((*steps)[to_size(i)]); };
  }

  ArrayInfo request(const Source& source) override {
    return in_context({}, fmt::format("{} in {}", quote(source.from), path_), [&] {
      if (!source.field.empty()) throw deck_error("a dump has no fields; name the column with \"from\"");
      const bool is_box = source.from == box_name;
      const Shape shape = is_box ? box_shape(source) : column_shape(source);
      std::vector<Axis> axes(shape.size());
      axes[0].name = "frame";
      axes[0].coordinates = steps_;
      axes[1].name = is_box ? "dimension" : "atom";
      if (is_box) axes[2].name = "bound";
      const Array part =
          slice(Array::make(source.dtype.value_or(dtype_of_column(source.from)), shape, axes), source.slice);
      requests_.push_back({source, shape});
      StorageLayout layout{part.strides, Shape(part.rank(), 1), 0, true, !index_.can_seek};
      const Index bytes_per_atom = FrameBatch::bytes_per_atom(length(requests_));
      if (!is_box)
        layout.scratch_bytes =
            std::max(shape[1] * bytes_per_atom, std::min(batch_bytes, shape[0] * shape[1] * bytes_per_atom));
      return ArrayInfo{part.like(part.dtype), layout};
    });
  }

  void read(const std::vector<Target>& targets, const ReadResources& resources) override {
    std::vector<Wanted> columns;
    std::set<std::string> distinct_names;
    std::set<Index> frames;
    for (const Target& target : targets) {
      const Request& request = requests_[target.request];
      const Wanted wanted{request.source.from, target, {request.shape, request.source.slice, target}};
      if (element_count(shape_of(wanted.place.slab)) == 0) continue;
      if (wanted.name == box_name) {
        read_box(wanted);
        continue;
      }
      columns.push_back(wanted);
      distinct_names.insert(wanted.name);
      const AxisSelection& s = wanted.place.slab[0];
      for (Index i = 0; i < s.count; ++i) frames.insert(s.first + i * s.step);
    }
    if (columns.empty()) return;

    // The batch is kept, because the next read often starts within its last frame.
    const auto batch =
        resources.open_files.get<FrameBatch>({this, 0, 0}, [&] { return std::make_shared<FrameBatch>(path_, index_); });
    const std::vector<std::string> names(distinct_names.begin(), distinct_names.end());
    for (auto next = frames.begin(); next != frames.end();) {
      std::vector<Index> group;
      while (next != frames.end() && batch->holds(*next, names)) group.push_back(*next++);
      if (group.empty()) {
        for (Index bytes = 0; next != frames.end(); group.push_back(*next++)) {
          bytes += index_.frames[to_size(*next)].atoms * FrameBatch::bytes_per_atom(length(names));
          if (bytes > batch_bytes && !group.empty()) break;
        }
        try {
          batch->load(group, names);
        } catch (const Error&) {
          batch->load({}, {});
          throw;
        }
      }
      for (const Wanted& column : columns) store(*batch, group, column);
    }
  }

  std::vector<Entry> contents() const override {
    std::vector<Entry> entries;
    for (const std::string& name : column_names()) entries.push_back({Source{name}});
    entries.push_back({Source{box_name}});
    return entries;
  }

 private:
  struct Request {
    Source source;
    Shape shape;  // The shape before slicing.
  };

  struct Wanted {
    std::string name;
    Target target;
    TargetCells place;
  };

  std::vector<std::string> column_names() const {
    std::vector<std::string> names;
    std::set<std::string> seen{box_name};
    const Columns* latest = nullptr;
    for (const Frame& frame : index_.frames) {
      if (std::exchange(latest, frame.columns.get()) == frame.columns.get()) continue;
      std::copy_if(latest->names.begin(), latest->names.end(), std::back_inserter(names),
                   [&](const std::string& name) { return seen.insert(name).second; });
    }
    return names;
  }

  // Returns the frames that a slice of an array of `shape` takes.
  std::vector<const Frame*> frames_of(const Shape& shape, const Source& source) const {
    Hyperslab taken;
    slice(Array::make(DType::float64, shape), source.slice, &taken);
    std::vector<const Frame*> frames(to_size(taken[0].count));
    for (Index i = 0; i < length(frames); ++i)
      frames[to_size(i)] = &index_.frames[to_size(taken[0].first + i * taken[0].step)];
    return frames;
  }

  Shape box_shape(const Source& source) const {
    Shape shape{length(index_.frames), 3, 2};
    for (const Frame* frame : frames_of(shape, source)) {
      if (!frame->box) throw data_error("the frame on line {} gives no lower and upper bounds", frame->line);
    }
    return shape;
  }

  Shape column_shape(const Source& source) const {
    const std::vector<std::string> names = column_names();
    if (std::count(names.begin(), names.end(), source.from) == 0)
      throw NotFoundError(data_error("there is no such column; {}", suggest(source.from, names)));
    const std::vector<const Frame*> frames = frames_of({length(index_.frames), max_atoms_}, source);
    for (const Frame* frame : frames) {
      const std::optional<std::size_t> position = frame->columns->find(source.from);
      if (!position) throw data_error("the frame on line {} lacks it; choose other frames with slice", frame->line);
      if (*position < frame->columns->is_text.size() && frame->columns->is_text[*position])
        throw NotNumericError(data_error("it holds text, not numbers"));
      if (frame->atoms == frames[0]->atoms) continue;
      throw data_error(
          "frame {} has {} atoms, but frame {} has {}; choose frames of one size with slice, such as \"-1\" for the "
          "last",
          frames[0] - index_.frames.data(), frames[0]->atoms, frame - index_.frames.data(), frame->atoms);
    }
    return {length(index_.frames), frames.empty() ? max_atoms_ : frames[0]->atoms};
  }

  // Stores contiguous elements of the array's own dtype, which have the shape `counts`, from the position `offset` on.
  static void place(const Wanted& wanted, const Index* values, const Shape& counts, Index offset) {
    const Target& target = wanted.target;
    const Index bytes = size_bytes(target.dtype);
    std::vector<std::byte> converted(to_size(element_count(counts) * bytes));
    in_context({}, quote(wanted.name), [&] {
      convert(values, dtype_of_column(wanted.name), nullptr, converted.data(), target.dtype, element_count(counts));
    });
    copy_strided(converted.data(), c_strides(counts), target.first + (wanted.place.offset + offset) * bytes,
                 {wanted.place.strides.begin() + 1, wanted.place.strides.end()}, counts, bytes);
  }

  void read_box(const Wanted& box) const {
    const AxisSelection& frames = box.place.slab[0];
    const Hyperslab within(box.place.slab.begin() + 1, box.place.slab.end());
    for (Index i = 0; i < frames.count; ++i) {
      const std::array<double, 6> bounds =
          index_.frames[to_size(frames.first + i * frames.step)].box.value_or(std::array<double, 6>{});
      std::array<Index, 6> taken{};
      copy_hyperslab(reinterpret_cast<const std::byte*>(bounds.data()), {3, 2}, within, sizeof(double),
                     reinterpret_cast<std::byte*>(taken.data()));
      place(box, taken.data(), shape_of(within), i * box.place.strides[0]);
    }
  }

  static void store(const FrameBatch& batch, const std::vector<Index>& group, const Wanted& column) {
    const AxisSelection& frames = column.place.slab[0];
    const AxisSelection& atoms = column.place.slab[1];
    const Index pieces = (atoms.count - 1) / atoms_per_task + 1;
    const Index tasks = length(group) * pieces;
    for_each_task(tasks, threads_for(tasks, 1), [&](std::size_t /*thread*/, Index task) {
      const Index frame = group[to_size(task / pieces)];
      const Index i = (frame - frames.first) / frames.step;
      if (i < 0 || i >= frames.count || frames.first + i * frames.step != frame) return;
      const Index done = task % pieces * atoms_per_task;
      const Index count = std::min(atoms_per_task, atoms.count - done);
      std::array<Index, atoms_per_task> values;
      batch.gather(frame, column.name, {atoms.first + done * atoms.step, atoms.step, count}, values.data());
      place(column, values.data(), {count}, i * column.place.strides[0] + done * column.place.strides[1]);
    });
  }

  std::string path_;
  FrameIndex index_;
  Index max_atoms_ = 0;
  Coordinates steps_;
  std::vector<Request> requests_;
};

}  // namespace
}  // namespace lammps

std::unique_ptr<Reader> open_lammps(const std::string& path) { return std::make_unique<lammps::DumpReader>(path); }

}  // namespace miniapp::io
