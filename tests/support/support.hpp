// Helpers for all tests: copying arrays to and from the device, reference results, decks that run in this process, and
// temporary folders.
#pragma once

#include <gmock/gmock.h>

#include <complex>
#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/window.hpp"
#include "device/executor.hpp"
#include "kernels/support/statistics.hpp"
#include "pipeline/run/run.hpp"

namespace miniapp::test {

using kernels::Variant;
using Number = std::complex<double>;
using Numbers = std::vector<Number>;

// The executor that the tests share. It lives for as long as they run.
const Executor& executor();

// Returns every kernel variant that this build has.
std::vector<Variant> variants();

Array upload(const Numbers& values, DType dtype, const Shape& shape);
Numbers download(const Array& array);

// Returns an array filled with 1e9, so that a test notices an element that a kernel leaves unwritten.
Array poisoned(DType dtype, const Shape& shape);

// Succeeds if each pair of elements is equal, differs by at most `tolerance`, or is NaN on both sides.
testing::AssertionResult near(const Numbers& got, const Numbers& want, double tolerance);

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  Index between(Index lowest, Index highest) { return std::uniform_int_distribution<Index>(lowest, highest)(engine_); }
  bool coin() { return between(0, 1) == 1; }
  double number() { return std::uniform_real_distribution<double>(-1, 1)(engine_); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, length(choices) - 1)];
  }

  // Returns numbers of magnitude about 1 that `dtype` holds exactly. About `nan_fraction` of floating-point ones are
  // NaN.
  Numbers numbers(Index count, DType dtype, double nan_fraction = 0);

  DType dtype() {
    return pick({DType::boolean, DType::int32, DType::int64, DType::float32, DType::float64, DType::complex64,
                 DType::complex128});
  }

  // Returns `rank` extents whose product is at most `max_size`.
  Shape shape(Index rank, Index max_size);

  // Acts as upload() half of the time. Otherwise the axes are stored in a random order, some reversed and some with
  // gaps.
  Array upload_strided(const Numbers& values, DType dtype, const Shape& shape);

  // Returns a centred window with any boundary that suits its size. Sometimes the window covers only a range of the
  // results, as it does on one rank of several.
  AxisWindow window(Index extent, Index size, Index stride = 1);

 private:
  std::mt19937_64 engine_;
};

// The reference for windows, which shares no code with the kernels. Returns the values under the window of one result,
// in C order.
Numbers window_values(const Numbers& input, const Window& window, Index result, double fill);

// The reference value of a statistic for reductions and windows, and the dtype that the result should have.
Number reference_statistic(kernels::Statistic statistic, const Numbers& values, bool skip_nan, Index ddof);
DType statistic_dtype(kernels::Statistic statistic, DType values);

struct DeckRun {
  std::string warnings;
  std::string table;
  std::string printed;
  std::string plan;  // What --check would print.
  std::vector<Array> outputs;
  Index planned_bytes = 0;
  Index peak_bytes = 0;
  Index checked_elements = 0;  // The number of elements that `expect` stages compared with something else.
};

DeckRun run_deck(const std::string& text, const pipeline::Settings& settings = {});

// Plans a list of stages without running them, and returns the array of this name.
Array planned_array(const std::string& stages, const std::string& name);

// Runs a list of stages with every kernel variant, all but the plain one under --verify, and in chunks. Succeeds if
// every run ends without an error and within the memory that it planned. The list must have an `expect` stage that
// compares at least one element with something other than that element itself.
testing::AssertionResult holds(const std::string& stages);

// Acts as holds(), but requires no comparison. It is for stages whose result is empty, or is checked by --verify alone.
testing::AssertionResult runs_in_every_variant(const std::string& stages);

// Returns "exit CODE: message" for the Error that `action` throws on any rank, or "no error".
std::string error_from(const std::function<void()>& action);

// Runs a list of stages, and returns its error as error_from() does.
std::string error_from_stages(const std::string& stages);

// Matches a text that contains all of these parts.
testing::Matcher<std::string> contains_all(const std::vector<std::string>& parts);

// Returns the path of a program that was built in the same folder as the tests.
std::string executable_path(const std::string& name);

// Returns whether a file of inputs/ is a deck that this build can run.
inline bool is_runnable_deck(const std::filesystem::path& path) {
#ifndef MINIAPP_GDAL
  if (path.stem().string().find("optical") != std::string::npos) return false;
#endif
  return path.extension() == ".yaml";
}

// A fixture that runs each test in an empty temporary folder of its own, which all ranks share.
class TempDirTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  const std::filesystem::path& project() const { return project_; }
  // These write and read a whole file. put() is collective.
  static void put(const std::string& path, const std::string& bytes);
  static std::string get(const std::string& path);

 private:
  std::filesystem::path project_ = std::filesystem::current_path();
  std::filesystem::path folder_;
};

}  // namespace miniapp::test
