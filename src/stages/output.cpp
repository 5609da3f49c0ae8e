#include "stages/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"
#include "device/memory.hpp"
#include "io/replacement.hpp"

namespace miniapp::stages {

std::string claim_file(const Node& path, const std::vector<std::string>& extensions, Context& context) {
  std::string extension = lower_case(std::filesystem::path(path.text()).extension().string());
  if (std::count(extensions.begin(), extensions.end(), extension) == 0)
    throw path.error("must end in one of {}", fmt::join(extensions, " "));
  io::check_writable(path.text());
  context.record.files_written.push_back(path);
  return extension;
}

io::Output output_of(const std::string& name, const Array& array) {
  return {name, array, [array](const std::function<void(const void*)>& use) {
            if (array.is_contiguous()) return device::read_on_host(array, use);
            const Array gathered = device::temporary(array.dtype, array.shape);
            kernels::copy(array, gathered, kernels::tuned);
            device::read_on_host(gathered, use);
          }};
}

Index gathering_bytes(const Array& array) {
  return array.is_contiguous() ? 0 : array.size_bytes() + kernels::copy_workspace_bytes;
}

}  // namespace miniapp::stages
