#include "pipeline/help.hpp"

#include <fmt/format.h>

#include "core/version.hpp"
#include "io/writer.hpp"
#include "stages/stage.hpp"

namespace miniapp::pipeline {
namespace {

std::string describe_options(const std::vector<deck::Option>& options, std::size_t indent) {
  std::string text;
  for (const deck::Option& option : options) {
    text += fmt::format("{:<16}{:<13}{}", std::string(indent, ' ') + option.name, option.type, option.help);
    if (option.need == deck::Option::required) text += " (required)";
    if (!option.default_value.empty()) text += fmt::format(" (default {})", option.default_value);
    if (!option.choices.empty()) text += fmt::format("\n{:29}one of: {}", "", fmt::join(option.choices, " "));
    text += "\n" + describe_options(option.member_options, indent + 2);
  }
  return text;
}

}  // namespace

std::string list_stages() {
  std::string text;
  for (const stages::Stage& stage : stages::all_stages())
    text += fmt::format("  {:<12}{}\n", stage.name, stage.summary);
  return text;
}

std::string describe_stage(const std::string& name) {
  const deck::Node node(deck::Node::Kind::scalar, {std::make_shared<const std::string>("--help")}, name);
  const stages::Stage& stage = stages::find_stage(node.labelled("stage"));
  return fmt::format("{}: {}\n\n{}", stage.name, stage.summary,
                     stage.options.empty() ? expression::describe_language() : describe_options(stage.options, 2));
}

std::string describe_version() {
  return fmt::format("miniapp {}\nbackend: {}\nKokkos {} with Kokkos Kernels\nHDF5 {}\n", version(),
                     device::backend_name(), device::kokkos_version(), io::hdf5_version());
}

}  // namespace miniapp::pipeline
