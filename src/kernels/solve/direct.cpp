// Each transform works on the first axis of the array and makes it the last, so one for each axis restores their order.
// On several ranks the grid is a matrix with a row for each plane. A rank transforms the planes of its own rows, and
// the first axis of a share of the columns.
#include "kernels/solve/direct.hpp"

#include <utility>

#include "core/slice.hpp"
#include "kernels/rearrange/rearrange.hpp"
#include "kernels/solve/axis_modes.hpp"
#include "kernels/solve/blas.hpp"

namespace miniapp::kernels::solver {
namespace {

// How the lines of each axis are divided among the ranks.
struct LineShares {
  LevelGrid grid;
  Shape column_offsets;
  std::size_t rank;

  LineShares(const LevelGrid& level, const LaplaceProblem& problem)
      : grid(level), rank(problem.slabs ? problem.slabs->rank : 0) {
    const Index ranks = problem.slabs ? length(problem.slabs->rank_offsets) - 1 : 1;
    for (Index r = 0; r <= ranks; ++r) column_offsets.push_back(grid.plane_size() * r / ranks);
  }

  Index typical_size() const { return grid.global_size() / (length(column_offsets) - 1); }
  Index lines(int axis) const {
    return axis == 0 ? column_offsets[rank + 1] - column_offsets[rank] : grid.size() / grid.cells(axis);
  }
  Index work_size() const { return std::max(grid.size(), lines(0) * grid.cells(0)); }
  // An axis of one cell is its own mode.
  bool is_transformed(int axis) const { return grid.cells(axis) > 1; }
};

// The mode with the eigenvalue 0, which only a singular A has, is removed.
struct DivideByEigenvalue {
  View<const double*> first;
  View<const double*> second;
  View<const double*> third;
  double gain;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(double& mode, Index i, Index j, Index k) const {
    const double eigenvalue = first(i) + second(j) + third(k);
    mode = eigenvalue > 0 ? mode / (eigenvalue * gain) : 0;
  }
};

// A GPU thread divides several modes along the first axis, whose loads are in flight together.
struct DivideColumn {
  static constexpr int depth = 4;
  DivideByEigenvalue divide;
  View<double***> modes;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index slab, Index j, Index k) const {
    const Index last = device::extent(modes, 0) - 1;
    double values[depth];
    MINIAPP_UNROLL
    for (int d = 0; d < depth; ++d) values[d] = modes(lesser(slab * depth + d, last), j, k);
    MINIAPP_UNROLL
    for (int d = 0; d < depth && slab * depth + d <= last; ++d) {
      divide(values[d], slab * depth + d, j, k);
      modes(slab * depth + d, j, k) = values[d];
    }
  }
};

void divide_grid(const Executor& exec, const LevelGrid& grid, const DivideByEigenvalue& divide, const Array& array) {
  const View<double***> modes = grid.view(array);
  if constexpr (device::is_gpu) {
    return device::for_each(exec, "miniapp::solve::divide", device::ceil_div(grid.cells(0), DivideColumn::depth),
                            grid.cells(1), grid.cells(2), DivideColumn{divide, modes});
  }
  for_each_cell(
      exec, "miniapp::solve::divide", grid,
      KOKKOS_LAMBDA(Index i, Index j, Index k) { divide(modes(i, j, k), i, j, k); });
}

// The array has a row for each of this rank's columns of the grid.
void divide_columns(const Executor& exec, const LineShares& shares, const DivideByEigenvalue& divide,
                    const Array& array) {
  const auto modes = device::view<double**>(array, shares.lines(0), shares.grid.cells(0));
  const Index first = shares.column_offsets[shares.rank];
  const Index width = shares.grid.cells(2);
  device::for_each(
      exec, "miniapp::solve::divide", shares.lines(0), shares.grid.cells(0), KOKKOS_LAMBDA(Index column, Index i) {
        divide(modes(column, i), i, (first + column) / width, (first + column) % width);
      });
}

// Applies the inverse of A in steps, each of which writes to the work array that it does not read.
class InverseLaplacian {
 public:
  InverseLaplacian(const Executor& exec, const LevelGrid& grid, const LaplaceProblem& problem, Variant variant)
      : exec_(exec), slabs_(problem.slabs), variant_(variant), shares_(grid, problem) {
    double gain = 1;
    for (int a = 0; a < dimensions; ++a) {
      axes_.emplace_back(exec, grid.axes[a], shares_.typical_size(), variant);
      gain *= shares_.is_transformed(a) ? axes_.back().gain() : 1;
    }
    divide_ = {axes_[0].eigenvalues(), axes_[1].eigenvalues(), axes_[2].eigenvalues(), gain};
    for (Array& work : work_) {
      const Array padded = device::temporary(exec, DType::float64, {shares_.work_size() + 2 * grid.first_owned_row()});
      work = flat_view(padded, grid.first_owned_row(), {grid.size(), 1});
    }
  }

  // An array on the grid that the caller may use between two solutions.
  const Array& vector() const { return work_[0]; }

  // Sets x to the solution for b. Either may be vector().
  void apply(const Array& b, const Array& x) const {
    const std::vector<Step> steps = slabs_ ? distributed_steps() : local_steps();
    Array from = b;
    for (std::size_t s = 0; s < steps.size(); ++s) {
      const Array& to = s + 1 == steps.size() ? x : work_[(s + 1) % 2];
      steps[s](std::exchange(from, to), to);
    }
  }

 private:
  // There is an even number of steps, so that the last does not read vector().
  using Step = std::function<void(const Array& from, const Array& to)>;

  void add_transform(std::vector<Step>& steps, int axis, bool inverse) const {
    if (!shares_.is_transformed(axis)) return;
    steps.emplace_back([this, axis, inverse](const Array& from, const Array& to) {
      axes_[to_size(axis)].transform(exec_, from, to, shares_.lines(axis), inverse);
    });
  }

  Step transposition(Index rows, Index columns) const {
    return [this, rows, columns](const Array& from, const Array& to) {
      rearrange(exec_, transposed(flat_view(from, 0, {rows, columns})), flat_view(to, 0, {columns, rows}), variant_);
    };
  }

  // Makes the last step so far also divide its result.
  template <class Divide>
  static void then_divide(std::vector<Step>& steps, const Divide& divide) {
    steps.back() = [divide, step = steps.back()](const Array& from, const Array& to) {
      step(from, to);
      divide(to);
    };
  }

  std::vector<Step> local_steps() const {
    const bool is_one_cell = shares_.grid.size() == 1;
    std::vector<Step> steps(is_one_cell ? 1 : 0, transposition(1, 1));
    for (int a = 0; a < dimensions; ++a) add_transform(steps, a, false);
    then_divide(steps, [this](const Array& modes) { divide_grid(exec_, shares_.grid, divide_, modes); });
    for (int a = 0; a < dimensions; ++a) add_transform(steps, a, true);
    if (is_one_cell) steps.push_back(transposition(1, 1));
    return steps;
  }

  std::vector<Step> distributed_steps() const {
    const LevelGrid& grid = shares_.grid;
    const Index size = grid.size();
    const Index column_cells = shares_.lines(0) * grid.cells(0);
    std::vector<Step> steps{transposition(grid.axes[0].num_owned, grid.plane_size())};
    for (const int a : {1, 2}) add_transform(steps, a, false);
    steps.emplace_back([this, size, column_cells](const Array& from, const Array& to) {
      slabs_->gather_columns(exec_, flat_view(from, 0, {size}), slabs_->rank_offsets, flat_view(to, 0, {column_cells}),
                             shares_.column_offsets);
    });
    add_transform(steps, 0, false);
    then_divide(steps, [this](const Array& modes) { divide_columns(exec_, shares_, divide_, modes); });
    steps.push_back(transposition(shares_.lines(0), grid.cells(0)));
    add_transform(steps, 0, true);
    steps.emplace_back([this, size, column_cells](const Array& from, const Array& to) {
      slabs_->gather_columns(exec_, flat_view(from, 0, {column_cells}), shares_.column_offsets,
                             flat_view(to, 0, {size}), slabs_->rank_offsets);
    });
    for (const int a : {1, 2}) add_transform(steps, a, true);
    return steps;
  }

  const Executor& exec_;
  const std::optional<SlabDecomposition>& slabs_;
  Variant variant_;
  LineShares shares_;
  std::vector<AxisModes> axes_;
  DivideByEigenvalue divide_{};
  std::array<Array, 2> work_;
};

}  // namespace

Convergence solve_directly(const Executor& exec, const FineOperator& a, const Array& x, const Array& b,
                           const LaplaceProblem& problem, Variant variant) {
  const double b_norm = norm(exec, a, b);
  if (b_norm == 0) {
    axpby(exec, 0, b, 0, x);
    return {};
  }
  const InverseLaplacian inverse(exec, a.finest().grid, problem, variant);
  const Array& residual = inverse.vector();
  inverse.apply(b, x);
  for (Convergence reached{1, 1, false};; ++reached.iterations) {
    a.residual(exec, residual, x, b);
    const double before = std::exchange(reached.residual, norm(exec, a, residual) / b_norm);
    if (reached.residual <= problem.tolerance || reached.iterations == problem.max_iterations) return reached;
    reached.stalled = !(reached.residual < before / 2);
    if (reached.stalled) return reached;
    inverse.apply(residual, residual);
    axpby(exec, 1, residual, 1, x);
  }
}

Index direct_workspace_bytes(const LevelGrid& grid, const LaplaceProblem& problem, Variant variant) {
  const LineShares shares(grid, problem);
  const Index work_bytes = (shares.work_size() + 2 * grid.first_owned_row()) * Index{sizeof(double)};
  const auto transposition_bytes = [&](Index rows, Index columns) {
    return rearrange_workspace_bytes(transposed(Array::make(DType::float64, {rows, columns})), tuned);
  };
  Index held = 2 * work_bytes;
  Index step_bytes = !problem.slabs
                         ? 0
                         : work_bytes + std::max(transposition_bytes(grid.axes[0].num_owned, grid.plane_size()),
                                                 transposition_bytes(shares.lines(0), grid.cells(0)));
  for (int a = 0; a < dimensions; ++a) {
    held += AxisModes::size_bytes(grid.axes[a], shares.typical_size(), variant);
    if (shares.is_transformed(a))
      step_bytes = std::max(step_bytes,
                            AxisModes::workspace_bytes(grid.axes[a], shares.typical_size(), shares.lines(a), variant));
  }
  return held + step_bytes;
}

}  // namespace miniapp::kernels::solver
