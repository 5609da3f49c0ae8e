#include "cli/help.hpp"

#include <fmt/format.h>

#include "core/regex.hpp"
#include "core/version.hpp"
#include "device/runtime.hpp"
#include "io/read/formats.hpp"
#include "kernels/expression/program.hpp"
#include "kernels/fft/fft.hpp"
#include "stages/framework/stage.hpp"

namespace miniapp::cli {
namespace {

std::string as_markdown(const std::string& text) { return Regex("[|*_<]").replace(text, R"(\$&)"); }

std::string describe_options(const std::vector<deck::Option>& options, std::size_t indent) {
  std::string text;
  for (const deck::Option& option : options) {
    text += fmt::format("{:<16}{:<13}{}", std::string(indent, ' ') + option.name, option.type, option.help);
    if (option.need == deck::Option::required) text += " (required)";
    if (!option.default_value.empty()) text += fmt::format(" (default {})", option.default_value);
    if (!option.choices.empty()) text += fmt::format("\n{:29}one of: {}", "", fmt::join(option.choices, " "));
    text.append("\n").append(describe_options(option.member_options, indent + 2));
  }
  return text;
}

std::string table_rows(const std::vector<deck::Option>& options, const std::string& prefix) {
  std::string text;
  for (const deck::Option& option : options) {
    std::string meaning = option.help;
    if (!option.choices.empty()) meaning += fmt::format(". One of `{}`", fmt::join(option.choices, "`, `"));
    const std::string default_text = option.default_value.empty() ? "" : "`" + option.default_value + "`";
    text += fmt::format("| `{}{}` | {} | {} | {} |\n", prefix, option.name, option.type,
                        option.need == deck::Option::required ? "required" : default_text, as_markdown(meaning));
    text += table_rows(option.member_options, prefix + option.name + ".");
  }
  return text;
}

}  // namespace

std::string reference_page() {
  std::string text =
      "# Stage reference\n\nEvery option of every stage, as `miniapp --reference` prints it. [Stages](stages.md) and\n"
      "the pages on [reading](files.md), [writing](results.md) and [plots](plots.md) say more of what they do.\n";
  for (const stages::Stage& stage : stages::all_stages()) {
    text += fmt::format("\n## {}\n\n{}.\n\n", stage.name, as_markdown(stage.summary));
    text += stage.options.empty()
                ? "```\n" + expression::describe_language() + "```\n"
                : "| Option | Type | Default | Meaning |\n|---|---|---|---|\n" + table_rows(stage.options, "");
  }
  return text;
}

std::string list_stages() {
  std::string text;
  for (const stages::Stage& stage : stages::all_stages())
    text += fmt::format("  {:<12}{}\n", stage.name, stage.summary);
  return text;
}

std::string describe_stage(const std::string& name) {
  const deck::Node node(deck::Node::Kind::scalar, {std::make_shared<const std::string>("--help")}, name);
  const deck::Node labelled = node.labelled("stage");
  const stages::Stage& stage = stages::find_stage(labelled);
  return fmt::format("{}: {}\n\n{}", stage.name, stage.summary,
                     stage.options.empty() ? expression::describe_language() : describe_options(stage.options, 2));
}

std::string describe_version() {
  return fmt::format("miniapp {}\nbackend: {}\nKokkos {} with Kokkos Kernels\n{}{}{}{}", version(),
                     device::backend_name(), device::kokkos_version(), parallel::describe_library(),
                     kernels::describe_fft_library(), kernels::describe_math_library(), io::describe_libraries());
}

}  // namespace miniapp::cli
