// One axis of the grid of `bin`: its options, and the edges of its cells.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/choices.hpp"
#include "kernels/bin/bin.hpp"
#include "ops/support/inputs.hpp"

namespace miniapp::ops {

Choices<BinScale> bin_scale_choices();

// Either `bins` or `edges` must be given, and `edges` excludes the four options before it.
struct BinAxisOptions {
  NamedArray of;                    // The coordinate of each point on this axis.
  std::optional<std::string> name;  // By default the axis has the name of `of`.
  std::optional<Index> bins;
  std::optional<std::vector<NumericOption>> range;  // {low, high}. By default it is the extent of the points.
  std::optional<BinScale> scale;                    // It is linear by default.
  std::optional<bool> periodic;                     // It is false by default.
  std::optional<NumericOption> edges;
  // If this is given, the last axis of `of` lists the coordinates for several axes, which have these names.
  std::optional<std::vector<std::string>> columns;
};

// The edges of an axis. They are either listed, or equal those of numpy.linspace or numpy.geomspace to the last bit.
struct BinEdges {
  bool known = false;  // It is false while `given` waits for the values of an array.
  Index bins = 0;
  bool logarithmic = false;
  bool is_listed = false;
  std::vector<double> given;  // This holds all the edges if they are listed, and otherwise the first and the last.

  double operator()(Index i) const;
  double centre(Index i) const;
};

class BinAxisPlan {
 public:
  // `path` is that of the axis among the options, such as "axes[1]".
  BinAxisPlan(std::string path, const BinAxisOptions& options);

  const std::string& path() const { return path_; }

  // The axis for the kernel, without its edges.
  const kernels::BinAxis& axis() const { return axis_; }

  // The coordinates of the results share these edges, and are known as soon as they are.
  const std::shared_ptr<BinEdges>& edges() const { return edges_; }

  // Returns the axis of the results.
  Axis label(const std::string& name) const;

  // Whether the range is the extent of the points, which compute_edges() then needs.
  bool follows_points() const { return range_.empty() && !listed_edges_; }

  // Makes the edges known. The arrays that they come from must have their values.
  void compute_edges(const Executor& exec, std::array<double, 2> extent_of_points) const;
  std::vector<double> edge_values() const;

 private:
  void plan_listed_edges(const BinAxisOptions& options, const NumericOption& edges);
  void plan_range(const BinAxisOptions& options);
  void set_edges(const std::vector<double>& values) const;
  void set_range(double low, double high) const;

  std::string path_;
  kernels::BinAxis axis_;
  std::optional<NumericOption> listed_edges_;
  std::vector<NumericOption> range_;
  std::shared_ptr<BinEdges> edges_ = std::make_shared<BinEdges>();
};

}  // namespace miniapp::ops
