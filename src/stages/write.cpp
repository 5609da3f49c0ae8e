#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"
#include "device/memory.hpp"
#include "io/replacement.hpp"
#include "io/writer.hpp"
#include "stages/common.hpp"

namespace miniapp::stages {
namespace {

// A slice that is not contiguous is gathered only while it is written.
io::Output output_of(const std::string& name, const Array& array) {
  return {name, array, [array](const std::function<void(const void*)>& use) {
            if (array.is_contiguous()) return device::read_on_host(array, use);
            const Array gathered = device::temporary(array.dtype, array.shape);
            kernels::copy(array, gathered, kernels::tuned);
            device::read_on_host(gathered, use);
          }};
}

Task plan(const Node& node, const Stage& self, Context& context) {
  const Options options(node, self.options);
  io::ResultFile file{options["file"].text(), {}, {}, options["compress"].boolean()};
  const std::string extension = lower_case(std::filesystem::path(file.path).extension().string());
  if (extension != ".h5" && extension != ".hdf5" && extension != ".nc") {
    throw options["file"].error("must end in .h5, .hdf5 or .nc");
  }
  io::check_writable(file.path);
  context.record.files_written.push_back(options["file"]);

  Index gathered_bytes = 0;
  std::vector<std::string> names;
  for (const auto& [key, reference] : named_entries(options["arrays"])) {
    const std::string name(options["arrays"].is_map() ? key.text() : expression::name_in_reference(key.text()));
    const Array array = context.input(reference);
    if (name.empty() || name == "." || name.find('/') != std::string::npos ||
        std::count(names.begin(), names.end(), name) > 0) {
      throw key.error("is taken, or cannot name a dataset; choose names with arrays: {{name: reference}}");
    }
    names.push_back(name);
    file.outputs.push_back(output_of(name, array));
    if (!array.is_contiguous())
      gathered_bytes = std::max(gathered_bytes, array.size_bytes() + kernels::copy_workspace_bytes);
  }
  const std::string summary = fmt::format("{} to {}", fmt::join(names, ", "), file.path);
  context.record.remark = summary;

  Task task;
  task.run = [=, &context](Variant /*variant*/, Index /*step*/) mutable {
    file.deck = context.deck_record();
    for (const std::string& remark : io::write_hdf5(file)) context.record.remark += "; " + remark;
  };
  task.workspace_bytes = [=](Variant /*variant*/) { return gathered_bytes; };
  return task;
}

}  // namespace

Stage write_stage() {
  return {"write",
          "Arrays to an HDF5 file that h5py and xarray open; it appears whole or not at all",
          {Option("file", "path", "ending in .h5, .hdf5 or .nc", Option::required),
           Option("arrays", "list or map", "arrays, or name in the file: array", Option::required),
           Option("compress", "bool", "shuffle and gzip").fallback("false")},
          plan};
}

}  // namespace miniapp::stages
