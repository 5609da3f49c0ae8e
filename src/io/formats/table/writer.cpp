// Writes results as CSV, which holds values, column names and perhaps coordinates, but no other labels.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "io/formats/table/coordinate_column.hpp"
#include "io/support/tasks.hpp"
#include "io/support/values.hpp"
#include "io/write/writer.hpp"

namespace miniapp::io {
namespace {

// Returns a column name as a CSV cell, quoted if necessary. A name that starts like a formula gets an apostrophe in
// front, because a spreadsheet would otherwise evaluate it.
std::string heading_for(const std::string& name) {
  const std::size_t first = name.find_first_not_of(" \t\r\n");
  std::string text = first != std::string::npos && std::string_view("=+-@").find(name[first]) != std::string_view::npos
                         ? "'" + name
                         : name;
  if (text.find_first_of(",;|#\" \t\r\n") == std::string::npos) return text;
  for (std::size_t at = 0; (at = text.find('"', at)) != std::string::npos; at += 2) text.insert(at, 1, '"');
  return '"' + text + '"';
}

// Appends element i. A float is written as the shortest text that reads back as the same double, with ".0" added if a
// reader could take it for an integer.
void append_cell(const void* elements, DType dtype, Index i, std::string& text) {
  std::array<char, 32> digits;
  const bool is_float = is_inexact(dtype);
  const double number = is_float ? load_number(elements, dtype, i).real() : 0;
  char* const end = is_float
                        ? std::to_chars(digits.begin(), digits.end(), number != number ? std::abs(number) : number).ptr
                        : std::to_chars(digits.begin(), digits.end(), load_integer(elements, dtype, i)).ptr;
  text.append(digits.data(), end);
  if (is_float && std::all_of(digits.data(), end, [](char c) { return c == '-' || (c >= '0' && c <= '9'); }))
    text += ".0";
}

}  // namespace

std::string csv_header_for(const ResultFile& file) {
  std::vector<std::string> headings;
  if (file.coordinates) headings.push_back(heading_for(file.coordinates->name()));
  for (const Output& output : file.outputs) headings.push_back(heading_for(output.name));
  return file.outputs[0].array.rank() < 2 ? fmt::format("{}\n", fmt::join(headings, ",")) : "";
}

// In each round, every thread formats one block, and the blocks are then passed on in order.
void format_csv_range(const ResultFile& file, Index first, Index count, const std::vector<const void*>& elements,
                      Index max_bytes, const RangeSink& sink) {
  const Array& table = file.outputs[0].array;
  const Index width = table.rank() == 2 ? table.shape[1] : 1;
  const Index block = std::max<Index>(16384 / length(elements), 1);
  const Index blocks = (count + block - 1) / block;
  std::vector<std::string> texts(to_size(threads_for(blocks, 25 * block * length(elements), max_bytes)));
  for (Index done = 0; done < blocks; done += length(texts)) {
    const Index tasks = std::min(length(texts), blocks - done);
    const auto start = [&](Index task) { return std::min((done + task) * block, count); };
    const std::vector<std::string> labels = file.coordinates
                                                ? file.coordinates->cells(first + start(0), start(tasks) - start(0))
                                                : std::vector<std::string>();
    for_each_task(tasks, tasks, [&](std::size_t /*thread*/, Index task) {
      std::string text;
      for (Index i = start(task); i < start(task + 1); ++i) {
        if (!labels.empty()) text.append(labels[to_size(i - start(0))]) += ',';
        for (std::size_t c = 0; c < elements.size(); ++c) {
          append_cell(elements[c], file.outputs[c].array.dtype, i, text);
          text += ',';
        }
        if (width == 1 || (first + i + 1) % width == 0) text.back() = '\n';
      }
      texts[to_size(task)] = std::move(text);
    });
    for (Index task = 0; task < tasks; ++task)
      sink({0, first + start(task), start(task + 1) - start(task), texts[to_size(task)]});
  }
}

}  // namespace miniapp::io
