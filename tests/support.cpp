#include "support.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "device/memory.hpp"
#include "io/values.hpp"
#include "pipeline/report.hpp"

namespace miniapp::test {
namespace {

bool is_nan(Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); }

// Walks back inside one fold at a time. Gives -1 beyond a constant boundary.
Index fold_inside(Index i, Index n, Boundary boundary) {
  while (i < 0 || i >= n) {
    switch (boundary) {
      case Boundary::periodic: i += i < 0 ? n : -n; break;
      case Boundary::reflect: i = i < 0 ? -1 - i : 2 * n - 1 - i; break;
      case Boundary::mirror: i = n == 1 ? 0 : i < 0 ? -i : 2 * n - 2 - i; break;
      case Boundary::nearest: i = i < 0 ? 0 : n - 1; break;
      default: return -1;
    }
  }
  return i;
}

}  // namespace

std::vector<Variant> variants() {
  if (device::is_gpu) return {Variant::plain, Variant::gpu};
  return {Variant::plain, Variant::cpu, Variant::gpu};
}

Array upload(const Numbers& values, DType dtype, const Shape& shape) {
  Array array = device::temporary(dtype, shape);
  std::vector<std::byte> bytes(to_size(array.size_bytes()));
  io::convert(values.data(), DType::complex128, nullptr, bytes.data(), dtype, array.size());
  device::copy_to_device(bytes.data(), array);
  return array;
}

Numbers download(const Array& array) {
  Numbers values(to_size(array.size()));
  device::copy_to_host(array, values.data());
  io::convert(values.data(), array.dtype, nullptr, values.data(), DType::complex128, array.size());
  return values;
}

Array poisoned(DType dtype, const Shape& shape) {
  return upload(Numbers(to_size(element_count(shape)), 1e9), dtype, shape);
}

testing::AssertionResult near(const Numbers& got, const Numbers& want, double tolerance) {
  if (got.size() != want.size()) return testing::AssertionFailure() << got.size() << " elements, not " << want.size();
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == want[i] || (is_nan(got[i]) && is_nan(want[i])) || std::abs(got[i] - want[i]) <= tolerance) continue;
    return testing::AssertionFailure() << "element " << i << " is " << got[i] << ", not " << want[i] << "; off by "
                                       << got[i] - want[i];
  }
  return testing::AssertionSuccess();
}

Numbers Random::numbers(Index count, DType dtype, double nan_share) {
  const auto part = [&] {
    if (!is_inexact(dtype)) return static_cast<double>(between(dtype == DType::boolean ? 0 : -3, 1));
    return is_single(dtype) ? static_cast<float>(number()) : number();
  };
  Numbers values(to_size(count));
  for (Number& value : values) {
    value = {part(), is_complex(dtype) ? part() : 0};
    if (is_inexact(dtype) && std::abs(number()) < nan_share) value.real(NAN);
  }
  return values;
}

AxisWindow Random::window(Index extent, Index size, Index stride) {
  return AxisWindow::centred(extent, size, static_cast<Boundary>(between(0, size <= extent ? 5 : 4)), stride);
}

Numbers window_values(const Numbers& input, const Window& window, Index result, double fill) {
  const Shape at = unravel(result, result_shape(window));
  std::vector<Index> cells{0};
  for (std::size_t a = 0; a < window.size(); ++a) {
    const AxisWindow& w = window[a];
    const Index first = at[a] * w.stride - (w.boundary == Boundary::valid ? 0 : w.size / 2);
    std::vector<Index> longer;
    for (const Index cell : cells) {
      for (Index k = 0; k < w.size; ++k) {
        const Index i = fold_inside(first + k, w.extent, w.boundary);
        longer.push_back(cell < 0 || i < 0 ? -1 : cell * w.extent + i);
      }
    }
    cells = longer;
  }
  Numbers values;
  for (const Index cell : cells) values.push_back(cell < 0 ? fill : input[to_size(cell)]);
  return values;
}

DeckRun run_deck(const std::string& text, const pipeline::Settings& settings) {
  DeckRun run;
  const pipeline::Plan plan = pipeline::make_plan(deck::parse_deck(text, "deck.yaml", {}), settings,
                                                  [&](const std::string& warning) { run.warnings += warning + "\n"; });
  pipeline::run_plan(plan, settings,
                     [&](const pipeline::Outcome& outcome) { run.table += pipeline::table_line(outcome); });
  run.planned_bytes = plan.peak_bytes();
  run.peak_bytes = device::peak_bytes();
  return run;
}

testing::AssertionResult holds(const std::string& stages) {
  if (stages.find("expect") == std::string::npos) return testing::AssertionFailure() << "the deck expects nothing";
  for (const Variant variant : variants()) {
    pipeline::Settings settings;
    settings.variant = variant;
    settings.verify = variant != Variant::plain;
    DeckRun run;
    const std::string error = error_from([&] { run = run_deck("stages:\n" + stages, settings); });
    if (error != "no error" || run.peak_bytes > run.planned_bytes) {
      return testing::AssertionFailure() << "variant " << static_cast<int>(variant) << ": " << error << "; planned "
                                         << run.planned_bytes << " bytes and used " << run.peak_bytes << "\n"
                                         << stages;
    }
  }
  return testing::AssertionSuccess();
}

std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return fmt::format("exit {}: {}", static_cast<int>(error.code()), error.line());
  }
  return "no error";
}

std::string refusal(const std::string& stages) {
  return error_from([&] { run_deck("stages:\n" + stages); });
}

testing::Matcher<std::string> says(const std::vector<std::string>& parts) {
  std::vector<testing::Matcher<std::string>> each;
  each.reserve(parts.size());
  for (const std::string& part : parts) each.push_back(testing::HasSubstr(part));
  return testing::AllOfArray(each);
}

void InFolder::SetUp() {
  std::string name = std::filesystem::temp_directory_path() / "miniapp-test-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  std::filesystem::current_path(folder_ = name);
}

void InFolder::TearDown() {
  std::filesystem::current_path(project_);
  std::filesystem::remove_all(folder_);
}

void InFolder::put(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string InFolder::get(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace miniapp::test
