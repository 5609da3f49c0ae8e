#include "io/formats/lammps/batch.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/text.hpp"
#include "io/formats/table/plain_row.hpp"
#include "io/support/tasks.hpp"

namespace miniapp::io::lammps {
namespace {

// Where the values of one column of the text go. It is null for a column that is not wanted.
struct Destination {
  Index* values = nullptr;
  bool is_integer = false;
};

bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }

// Parses the rare spellings, such as "+1", "1.0" for an integer, and a number that underflows.
__attribute__((noinline)) const char* parse_rare_word(const char* at, const char* end, bool is_integer, Index& bits) {
  const char* const rest = std::find_if(at, end, is_space);
  const std::string_view word(at, to_size(rest - at));
  if (is_integer ? !parse_integer(word) : !parse_number(word)) return nullptr;
  const double number = parse_number(word).value_or(0);
  bits = parse_integer(word).value_or(0);
  if (!is_integer) std::memcpy(&bits, &number, sizeof bits);
  return rest;
}

// Parses the word at `at` into `bits`, and returns its end, or null if it is not a number of the right kind.
__attribute__((flatten)) const char* parse_word(const char* at, const char* end, bool is_integer, Index& bits) {
  constexpr std::ptrdiff_t max_safe_digits = 18;
  if (is_integer) {
    const char* rest = at;
    std::uint64_t value = 0;
    for (unsigned digit = 0; (digit = static_cast<unsigned char>(*rest - '0')) < 10; ++rest) value = 10 * value + digit;
    bits = static_cast<Index>(value);
    if (is_space(*rest) && rest - at <= max_safe_digits) return rest;
  } else {
    double number = 0;
    const auto [rest, status] = table::from_chars(at, end, number);
    std::memcpy(&bits, &number, sizeof bits);
    if (status == std::errc{} && is_space(*rest)) return rest;
  }
  return parse_rare_word(at, end, is_integer, bits);
}

}  // namespace

bool FrameBatch::holds(Index frame, const std::vector<std::string>& names) const {
  return std::binary_search(frames_.begin(), frames_.end(), frame) &&
         std::all_of(names.begin(), names.end(),
                     [&](const std::string& name) { return std::count(names_.begin(), names_.end(), name) > 0; });
}

void FrameBatch::load(const std::vector<Index>& frames, const std::vector<std::string>& names) {
  frames_ = frames;
  names_ = {"id"};
  std::remove_copy(names.begin(), names.end(), std::back_inserter(names_), "id");
  starts_ = {0};
  std::vector<std::pair<std::size_t, std::size_t>> tasks;  // Each has a place in `frames_` and a block.
  for (std::size_t slot = 0; slot < frames.size(); ++slot) {
    starts_.push_back(starts_.back() + frame_in(slot).atoms);
    for (std::size_t block = frame_in(slot).first_block; block < frame_in(slot).end_block; ++block)
      tasks.emplace_back(slot, block);
  }
  values_.resize(names_.size());
  for (std::vector<Index>& column : values_) column.resize(to_size(starts_.back()));
  order_.resize(to_size(starts_.back()));

  stream_.for_each_block(
      length(tasks), threads_for(length(tasks), table::block_bytes),
      [&](Index task) { return tasks[to_size(task)].second; },
      [&](std::size_t /*thread*/, Index task, std::string_view text) {
        parse_block(text, tasks[to_size(task)].first, tasks[to_size(task)].second);
      });
  for_each_task(length(frames), threads_for(length(frames), 1),
                [&](std::size_t /*thread*/, Index slot) { sort_frame(to_size(slot)); });
}

// The text is followed by a null character, which ends every loop below.
void FrameBatch::parse_block(std::string_view text, std::size_t slot, std::size_t block) {
  const Frame& frame = frame_in(slot);
  const std::vector<table::RowBlock>& blocks = index_.blocks;
  const Index first = starts_[slot] + blocks[block].first_row - blocks[frame.first_block].first_row;
  std::vector<Destination> destinations(frame.columns->names.size());
  for (std::size_t c = 0; c < names_.size(); ++c) {
    if (const std::optional<std::size_t> position = frame.columns->find(names_[c]))
      destinations[*position] = {values_[c].data() + first, is_integer(dtype_of_column(names_[c]))};
  }
  const char* at = text.data();
  const char* const end = at + text.size();
  for (Index row = 0, rows = blocks[block + 1].first_row - blocks[block].first_row; row < rows; ++row) {
    const auto error = [&](const std::string& message) {
      return data_error("{}:{}: {}; mend the row, or leave its frame out with slice", path_,
                        blocks[block].lines_before + row + 1, message);
    };
    for (const Destination& to : destinations) {
      while (*at == ' ' || *at == '\t') ++at;
      if (is_space(*at)) throw error(fmt::format("the row has fewer than {} cells", destinations.size()));
      const char* const word = at;
      if (to.values == nullptr) {
        while (!is_space(*at)) ++at;
      } else if (at = parse_word(word, end, to.is_integer, to.values[row]); at == nullptr) {
        throw error(fmt::format("column {} holds {}, which is not {}",
                                quote(frame.columns->names[to_size(&to - destinations.data())]),
                                quote({word, to_size(std::find_if(word, end, is_space) - word)}),
                                to.is_integer ? "an integer" : "a number"));
      }
    }
    while (*at == ' ' || *at == '\t') ++at;
    if (*at != '\n' && *at != '\r') throw error(fmt::format("the row has more than {} cells", destinations.size()));
    at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
  }
}

// Ids usually count from 1 without gaps, and then each atom's place follows from its id.
void FrameBatch::sort_frame(std::size_t slot) {
  const Frame& frame = frame_in(slot);
  const Index* const ids = values_[0].data() + starts_[slot];
  Index* const order = order_.data() + starts_[slot];
  std::iota(order, order + frame.atoms, 0);
  if (!frame.columns->find("id") ||
      std::adjacent_find(ids, ids + frame.atoms, std::greater_equal<>()) == ids + frame.atoms)
    return;
  const auto repeated = [&](Index row) {
    return data_error("{}:{}: the id {} occurs twice in this frame, so its atoms have no order; mend the file", path_,
                      frame.line + row + 1, ids[row]);
  };
  const auto [lowest, highest] = std::minmax_element(ids, ids + frame.atoms);
  if (*lowest >= 0 && *highest - *lowest == frame.atoms - 1) {
    std::fill_n(order, frame.atoms, -1);
    for (Index row = 0; row < frame.atoms; ++row) {
      if (std::exchange(order[ids[row] - *lowest], row) >= 0) throw repeated(row);
    }
    return;
  }
  std::sort(order, order + frame.atoms, [&](Index a, Index b) { return ids[a] < ids[b]; });
  const Index* const twin =
      std::adjacent_find(order, order + frame.atoms, [&](Index a, Index b) { return ids[a] == ids[b]; });
  if (twin != order + frame.atoms) throw repeated(std::max(twin[0], twin[1]));
}

void FrameBatch::gather(Index frame, const std::string& name, const AxisSelection& atoms, Index* to) const {
  const Index start = starts_[to_size(std::lower_bound(frames_.begin(), frames_.end(), frame) - frames_.begin())];
  const Index* const values =
      values_[to_size(std::find(names_.begin(), names_.end(), name) - names_.begin())].data() + start;
  const Index* const order = order_.data() + start + atoms.first;
  constexpr Index ahead = 32;
  for (Index i = 0; i < atoms.count; ++i) {
    if (i + ahead < atoms.count) __builtin_prefetch(values + order[(i + ahead) * atoms.step]);
    to[i] = values[order[i * atoms.step]];
  }
}

}  // namespace miniapp::io::lammps
