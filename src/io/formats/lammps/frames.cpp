#include "io/formats/lammps/frames.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace miniapp::io::lammps {
namespace {

constexpr std::string_view item_mark = "ITEM:";

bool begins(std::string_view text, std::string_view start) { return text.substr(0, start.size()) == start; }

table::Cells words_in(std::string_view line) {
  table::Cells words;
  table::Syntax{table::blanks, false}.split(line, words);
  return words;
}

class FrameScanner {
 public:
  FrameScanner(const std::string& path, FrameIndex& index) : lines_(path, {}), index_(index) {}

  void scan() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (trim(*line).empty()) continue;
      Frame frame = read_header(*line);
      read_rows(frame);
      index_.frames.push_back(std::move(frame));
    }
    index_.blocks.push_back({lines_.offset(), lines_.number(), rows_});
  }

 private:
  Error error(const std::string& message) const { return lines_.error(lines_.number(), message); }

  // A last line without its ending may have been cut within a number.
  std::string_view next_line() {
    const Index start = lines_.offset();
    const std::optional<std::string_view> line = lines_.next();
    if (!line || lines_.offset() - start == length(*line))
      throw error("the file ends within a frame; copy it again, or delete that frame");
    return *line;
  }

  Index read_count(const char* what) {
    const std::string_view line = trim(next_line());
    const std::optional<Index> count = parse_integer(line);
    if (!count || *count < 0) throw error(fmt::format("the {} is {}, which is not a count", what, quote(line)));
    return *count;
  }

  // A triclinic box has a tilt after each pair of bounds. A general one has four numbers in each line, and no bounds.
  std::optional<std::array<double, 6>> read_box() {
    std::array<double, 6> bounds{};
    bool has_bounds = true;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const table::Cells words = words_in(next_line());
      has_bounds = has_bounds && words.size() <= 3;
      for (std::size_t end = 0; end < 2; ++end) {
        const std::optional<double> bound = end < words.size() ? parse_number(words[end]) : std::nullopt;
        if (!bound) throw error("a line of the box must start with two numbers");
        bounds[2 * axis + end] = *bound;
      }
    }
    return has_bounds ? std::optional(bounds) : std::nullopt;
  }

  std::shared_ptr<Columns> columns_named(std::string_view text) const {
    const table::Cells words = words_in(text);
    if (words.empty()) throw error("ITEM: ATOMS names no columns");
    const std::vector<std::string> names(words.begin(), words.end());
    if (!index_.frames.empty() && index_.frames.back().columns->names == names) return index_.frames.back().columns;
    return std::make_shared<Columns>(Columns{names, {}});
  }

  Frame read_header(std::string_view line) {
    Frame frame;
    frame.step = frame.atoms = -1;
    for (;; line = next_line()) {
      if (!begins(line, item_mark))
        throw error(fmt::format(
            "{} stands where an ITEM: should; a frame has more rows than its header says, or the file is damaged",
            quote(line)));
      const std::string_view item = trim(line.substr(item_mark.size()));
      if (item == "TIMESTEP" && frame.step < 0) {
        frame.step = read_count("time step");
      } else if (item == "NUMBER OF ATOMS") {
        frame.atoms = read_count("number of atoms");
      } else if (begins(item, "BOX BOUNDS")) {
        frame.box = read_box();
      } else if (item == "TIME" || item == "UNITS") {
        next_line();
      } else if (begins(item, "ATOMS") && frame.step >= 0 && frame.atoms >= 0) {
        frame.columns = columns_named(item.substr(5));
        frame.line = lines_.number();
        return frame;
      } else {
        throw error(
            fmt::format("{} is not expected here; only the dump styles atom and custom can be read", quote(line)));
      }
    }
  }

  // Passes over some kilobytes of plain rows at once, if there are fewer than `max_rows`. Returns their number.
  Index skip_rows(Index max_rows) {
    if (lines_.offset() < next_attempt_) return 0;
    std::string_view text = lines_.buffered().substr(0, 8 << 10);
    text = text.substr(0, text.rfind('\n') + 1);
    next_attempt_ = lines_.offset() + length(text);
    const Index rows = text.empty() ? 0 : table::count_plain_rows(text).value_or(0);
    if (rows == 0 || rows >= max_rows) return 0;
    lines_.skip(text.size(), rows);
    return rows;
  }

  void read_rows(Frame& frame) {
    std::vector<table::RowBlock>& blocks = index_.blocks;
    frame.first_block = blocks.size();
    for (Index row = 0; row < frame.atoms; ++row, ++rows_) {
      if (row == 0 || lines_.offset() - blocks.back().offset >= table::block_bytes)
        blocks.push_back({lines_.offset(), lines_.number(), rows_});
      const Index skipped = row == 0 ? 0 : skip_rows(frame.atoms - row);
      row += skipped;
      rows_ += skipped;
      const std::string_view line = next_line();
      if (begins(line, item_mark))
        throw error(fmt::format("the frame ends after {} of its {} atoms; mend or delete it", row, frame.atoms));
      if (row > 0 || !frame.columns->is_text.empty()) continue;
      for (const std::string_view word : words_in(line)) frame.columns->is_text.push_back(!parse_number(word));
    }
    frame.end_block = blocks.size();
  }

  table::LineReader lines_;
  FrameIndex& index_;
  Index rows_ = 0;
  Index next_attempt_ = 0;  // The offset before which skip_rows() does not try again.
};

}  // namespace

std::optional<std::size_t> Columns::find(const std::string& name) const {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional(to_size(found - names.begin()));
}

FrameIndex::FrameIndex(const std::string& path) : can_seek(table::TextFile(path, {}).can_seek()) {
  FrameScanner(path, *this).scan();
}

}  // namespace miniapp::io::lammps
