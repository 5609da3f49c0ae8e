#include "support/support.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <sstream>

#include "device/memory.hpp"
#include "device/memory_pool.hpp"
#include "device/runtime.hpp"
#include "io/support/values.hpp"
#include "parallel/comm/warnings.hpp"
#include "pipeline/run/report.hpp"

namespace miniapp::test {
namespace {

bool has_nan_part(Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); }

// Maps a subscript into [0, n) by applying the boundary rule until it is inside. Returns -1 beyond a constant boundary.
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

std::string describe_failure(const parallel::Failure& failure) {
  return fmt::format("exit {}: {}", static_cast<int>(failure.code), failure.line);
}

// Whether two arrays of one shape read the same memory for every element.
bool is_same_view(const Array& a, const Array& b) {
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.buffer == b.buffer && a.offset == b.offset;
}

// Returns the number of elements that an `expect` stage has compared with something other than themselves, and 0 for
// any other stage. Its task needs `in`, and also `equals` unless the deck gives the numbers.
Index elements_checked_by(const pipeline::Outcome& outcome) {
  if (outcome.stage->name != "expect" || outcome.steps == 0) return 0;
  const stages::Task& task = outcome.stage->tasks[0];
  const std::vector<Array> views = task.needs(Patch::whole(task.domain));
  return views.size() == 1 || !is_same_view(views[0], views[1]) ? views[0].size() : 0;
}

testing::AssertionResult run_every_variant(const std::string& stages, bool must_compare) {
  std::vector<pipeline::Settings> all;
  for (const Variant variant : variants()) {
    all.emplace_back().variant = variant;
    all.back().verify = variant != Variant::plain;
  }
  // The arrays are small, so these two runs force them into chunks of rows, and into tiles.
  all.emplace_back().halvings = {2};
  all.emplace_back().halvings = {1, 1, 1};
  all.back().verify = true;
  for (const pipeline::Settings& settings : all) {
    DeckRun run;
    const std::string error = error_from([&] { run = run_deck("stages:\n" + stages, settings); });
    if (error != "no error" || run.peak_bytes > run.planned_bytes) {
      return testing::AssertionFailure() << "variant " << static_cast<int>(settings.variant)
                                         << (settings.halvings ? " in chunks: " : ": ") << error << "; planned "
                                         << run.planned_bytes << " bytes and used " << run.peak_bytes << "\n"
                                         << stages;
    }
    if (must_compare && run.checked_elements == 0)
      return testing::AssertionFailure() << "no expect stage compared an element with anything else\n" << stages;
  }
  return testing::AssertionSuccess();
}

}  // namespace

std::vector<Variant> variants() {
  if (device::is_gpu) return {Variant::plain, Variant::gpu};
  return {Variant::plain, Variant::cpu, Variant::gpu};
}

Array upload(const Numbers& values, DType dtype, const Shape& shape) {
  Array array = device::temporary(executor(), dtype, shape);
  std::vector<std::byte> bytes(to_size(array.size_bytes()));
  io::convert(values.data(), DType::complex128, nullptr, bytes.data(), dtype, array.size());
  device::copy_to_device(executor(), bytes.data(), array);
  return array;
}

Numbers download(const Array& array) {
  Numbers values(to_size(array.size()));
  std::vector<std::byte> bytes(to_size(array.size_bytes()));
  device::copy_to_host(executor(), array, bytes.data());
  io::convert(bytes.data(), array.dtype, nullptr, values.data(), DType::complex128, array.size());
  return values;
}

Array poisoned(DType dtype, const Shape& shape) {
  return upload(Numbers(to_size(element_count(shape)), 1e9), dtype, shape);
}

testing::AssertionResult near(const Numbers& got, const Numbers& want, double tolerance) {
  if (got.size() != want.size()) return testing::AssertionFailure() << got.size() << " elements, not " << want.size();
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == want[i] || (has_nan_part(got[i]) && has_nan_part(want[i])) || std::abs(got[i] - want[i]) <= tolerance)
      continue;
    return testing::AssertionFailure() << "element " << i << " is " << got[i] << ", not " << want[i] << "; off by "
                                       << got[i] - want[i];
  }
  return testing::AssertionSuccess();
}

Numbers Random::numbers(Index count, DType dtype, double nan_fraction) {
  const auto part = [&] {
    if (!is_inexact(dtype)) return static_cast<double>(between(dtype == DType::boolean ? 0 : -3, 1));
    return is_single(dtype) ? static_cast<float>(number()) : number();
  };
  Numbers values(to_size(count));
  for (Number& value : values) {
    value = {part(), is_complex(dtype) ? part() : 0};
    if (is_inexact(dtype) && std::abs(number()) < nan_fraction) value.real(NAN);
  }
  return values;
}

Shape Random::shape(Index rank, Index max_size) {
  Shape extents;
  for (Index a = 0; a < rank; ++a)
    max_size /= extents.emplace_back(std::min(pick<Index>({1, 2, 3, 4, 5, 9, 37, 70, 600}), max_size));
  std::shuffle(extents.begin(), extents.end(), engine_);
  return extents;
}

Array Random::upload_strided(const Numbers& values, DType dtype, const Shape& shape) {
  if (coin()) return upload(values, dtype, shape);
  Array array = Array::make(dtype, shape);
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), engine_);
  Index span = between(1, 2);
  for (const std::size_t a : order) {
    array.strides[a] = span * pick<Index>({1, 1, -1});
    if (array.strides[a] < 0) array.offset += span * (shape[a] - 1);
    span = span * shape[a] + between(0, 1);
  }
  Numbers stored(to_size(span), 1e9);
  for (Index i = 0; i < array.size(); ++i) {
    const Shape at = unravel(i, shape);
    stored[to_size(std::inner_product(at.begin(), at.end(), array.strides.begin(), array.offset))] = values[to_size(i)];
  }
  array.buffer = upload(stored, dtype, {span}).buffer;
  return array;
}

Number reference_statistic(kernels::Statistic statistic, const Numbers& values, bool skip_nan, Index ddof) {
  using kernels::Statistic;
  Numbers kept;
  std::copy_if(values.begin(), values.end(), std::back_inserter(kept),
               [&](Number x) { return !(skip_nan && has_nan_part(x)); });
  const Number sum = std::accumulate(kept.begin(), kept.end(), Number{});
  const Number mean = sum / static_cast<double>(kept.size());
  if (statistic <= Statistic::mean) return statistic == Statistic::sum ? sum : kept.empty() ? NAN : mean;
  if (statistic <= Statistic::std) {
    double squares = 0;
    for (const Number x : kept) squares += std::norm(x - mean);
    const double var = length(kept) > ddof ? squares / static_cast<double>(length(kept) - ddof) : NAN;
    return statistic == Statistic::var ? var : std::sqrt(var);
  }
  const double sign = statistic == Statistic::min || statistic == Statistic::argmin ? 1 : -1;
  const auto key = [&](Number x) {
    return has_nan_part(x) ? std::tuple{skip_nan ? 1 : -1, 0.0, 0.0} : std::tuple{0, sign * x.real(), sign * x.imag()};
  };
  const auto best = std::min_element(values.begin(), values.end(), [&](Number a, Number b) { return key(a) < key(b); });
  return statistic <= Statistic::max ? *best : kept.empty() ? -1 : static_cast<double>(best - values.begin());
}

DType statistic_dtype(kernels::Statistic statistic, DType values) {
  using kernels::Statistic;
  if (statistic >= Statistic::min) return statistic <= Statistic::max ? values : DType::int64;
  return statistic <= Statistic::mean ? inexact(values) : real_part(inexact(values));
}

AxisWindow Random::window(Index extent, Index size, Index stride) {
  std::vector<Boundary> boundaries{Boundary::periodic, Boundary::reflect, Boundary::mirror, Boundary::nearest,
                                   Boundary::constant};
  if (size <= extent) boundaries.push_back(Boundary::valid);
  AxisWindow w = AxisWindow::centred(extent, size, boundaries[to_size(between(0, length(boundaries) - 1))], stride);
  if (w.results < 2 || between(0, 3) > 0) return w;
  const Index skipped = between(0, w.results - 1);
  w.first += skipped * stride;
  w.results = between(1, w.results - skipped);
  return w;
}

Numbers window_values(const Numbers& input, const Window& window, Index result, double fill) {
  const Shape at = unravel(result, result_shape(window));
  std::vector<Index> cells{0};
  for (std::size_t a = 0; a < window.size(); ++a) {
    const AxisWindow& w = window[a];
    const Index first = w.first + at[a] * w.stride;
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
  parallel::Warnings warnings([&](const std::string& warning) { run.warnings += warning + "\n"; });
  const WarningHandler warn = [&](const std::string& warning) { warnings.add(warning); };
  pipeline::CheckpointManager checkpoints(settings, warn);
  pipeline::Plan plan = pipeline::make_plan(deck::parse_deck(text, "deck.yaml", {}), settings, warn,
                                            [&](const pipeline::Plan& stages) { return checkpoints.open(stages); });
  const auto on_stage = [&](const pipeline::Outcome& outcome) {
    run.table += pipeline::table_line(outcome);
    run.checked_elements += elements_checked_by(outcome);
  };
  run.plan = pipeline::describe_plan(plan);
  executor().pool().reset_peak();
  pipeline::run_plan(
      executor(), plan, checkpoints,
      {[](const std::string& /*name*/) {}, on_stage, [&](const std::string& lines) { run.printed += lines; }});
  checkpoints.finish();
  run.outputs = plan.planner->outputs();
  warnings.gather();
  run.warnings = parallel::broadcast_text(0, run.warnings);
  run.planned_bytes = plan.findings().peak_bytes;
  run.peak_bytes = parallel::allreduce_max(executor().pool().peak_bytes());
  return run;
}

Array planned_array(const std::string& stages, const std::string& name) {
  const deck::Deck deck = deck::parse_deck("stages:\n" + stages, "deck.yaml", {});
  return pipeline::make_plan(deck, {}, [](const std::string& /*warning*/) {}).arrays().at(name);
}

testing::AssertionResult holds(const std::string& stages) { return run_every_variant(stages, true); }

testing::AssertionResult runs_in_every_variant(const std::string& stages) { return run_every_variant(stages, false); }

std::string error_from(const std::function<void()>& action) {
  try {
    action();
    parallel::barrier();
    return "no error";
  } catch (const parallel::Failure& remote_failure) {
    return describe_failure(remote_failure);
  } catch (const Error& error) {
    return describe_failure(parallel::report_failure({error.code(), error.line()}));
  }
}

std::string error_from_stages(const std::string& stages) {
  return error_from([&] { run_deck("stages:\n" + stages); });
}

testing::Matcher<std::string> contains_all(const std::vector<std::string>& parts) {
  std::vector<testing::Matcher<std::string>> each;
  each.reserve(parts.size());
  for (const std::string& part : parts) each.push_back(testing::HasSubstr(part));
  return testing::AllOfArray(each);
}

std::string executable_path(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

void TempDirTest::SetUp() {
  std::string name = std::filesystem::temp_directory_path() / "miniapp-test-XXXXXX";
  if (parallel::rank() == 0) {
    ASSERT_NE(mkdtemp(name.data()), nullptr);
  }
  std::filesystem::current_path(folder_ = parallel::broadcast_text(0, name));
}

void TempDirTest::TearDown() {
  std::filesystem::current_path(project_);
  parallel::barrier();
  if (parallel::rank() == 0) std::filesystem::remove_all(folder_);
}

void TempDirTest::put(const std::string& path, const std::string& bytes) {
  parallel::barrier();
  if (parallel::rank() == 0) std::ofstream(path, std::ios::binary) << bytes;
  parallel::barrier();
}

std::string TempDirTest::get(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace miniapp::test
