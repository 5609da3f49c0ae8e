// The options of the operations. They have the names, the defaults and the meanings that `miniapp --help STAGE` gives.
// An axis is its position, which counts from the end if it is negative. An empty list of `axes` means all of them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "miniapp/arguments.hpp"
#include "miniapp/types.hpp"

namespace miniapp {

// The kinds of result. Each operation takes those that its stage has in `out`.
// clang-format off
enum class Statistic : std::uint8_t {
  count, weight, sum, mean, var, std, min, max, argmin, argmax, median, quantile, covariance, cell, gather
};
// clang-format on

struct CovarianceOptions {
  PerAxis<Index> size;
  std::vector<int> axes;
  PerAxis<Index> stride = 1;
  PerAxis<Boundary> boundary;  // It is `reflect` by default.
  std::optional<double> fill;
  bool centered = true;
  Index ddof = 0;
  bool skip_nan = false;
};

// Exactly one of `weights` and `kernel` must be given.
struct StencilOptions {
  std::optional<detail::In<detail::of_stencil, detail::real | detail::on_host_or_device>> weights;
  std::optional<StencilKernel> kernel;
  PerAxis<Index> size;
  PerAxis<double> sigma;
  std::optional<Index> accuracy;
  PerAxis<double> spacing;
  std::vector<int> axes;
  PerAxis<Boundary> boundary;  // It is `reflect` by default, and `one_sided` for a derivative.
  std::optional<double> fill;
  Index steps = 1;
  bool skip_nan = false;
};

struct WindowOptions {
  PerAxis<Index> size;
  std::vector<int> axes;
  PerAxis<Index> stride = 1;
  PerAxis<Boundary> boundary;  // It is `reflect` by default.
  std::optional<double> fill;
  bool skip_nan = false;
  Index ddof = 0;
  detail::OneOrList<double> q;
};

// One axis of a grid of cells. It has either `bins` or `edges`.
struct BinAxis {
  std::optional<Index> bins;
  std::optional<std::array<double, 2>> range;  // Only bin() can do without it, and then takes the points' extent.
  BinScale scale = BinScale::linear;
  bool periodic = false;
  std::vector<double> edges;

  static BinAxis regular(Index bins, double low, double high) { return {bins, {{low, high}}, {}, false, {}}; }
  static BinAxis circular(Index bins, double low, double high) { return {bins, {{low, high}}, {}, true, {}}; }
  static BinAxis variable(std::vector<double> edges) { return {{}, {}, {}, false, std::move(edges)}; }
};

struct BinnerOptions {
  ShapeFunction method = ShapeFunction::ngp;
  Index ddof = 0;
};

struct BinOptions : BinnerOptions {
  std::optional<detail::In<detail::of_bin, detail::real>> weight;
  std::optional<detail::In<detail::of_bin, detail::mask>> where;
  detail::OneOrList<double> q;
};

struct SampleOptions {
  // The cells of each sampled axis, as bin() takes them. Without them, the points' coordinates are subscripts.
  std::vector<BinAxis> grid;
  std::vector<int> axes;
  ShapeFunction method = ShapeFunction::cic;
  std::optional<double> fill;  // It is NaN by default.
};

struct ReduceOptions {
  std::vector<int> axes;
  bool keepdims = false;
  std::optional<detail::In<detail::of_reduce, detail::mask>> where;
  std::optional<detail::In<detail::of_reduce, detail::real>> weight;
  bool skip_nan = false;
  Index ddof = 0;
  detail::OneOrList<double> q;
};

struct ScanOptions {
  int axis = 0;
  bool reverse = false;
  bool skip_nan = false;
};

struct PermuteOptions {
  std::vector<int> axes;  // By default their order is reversed.
};

struct ContractOptions {
  std::string spec;
};

struct MatrixOptions {
  std::optional<Index> size;
};

struct FftOptions {
  std::vector<int> axes;
  bool inverse = false;
};

struct SolveOptions {
  std::optional<Equation> equation;  // It is required.
  PerAxis<BoundaryCondition> boundary;
  PerAxis<double> spacing;
  double tolerance = 1e-10;
  Index max_iterations = 500;
};

}  // namespace miniapp
