// The coarse operators are built by cell-centred finite volumes. A coarse cell aggregates up to 2 x 2 x 2 finer cells.
// The conductance of a coarse face is the sum over the fine faces that it covers, multiplied by the ratio of the fine
// to the coarse distance between cell centres. If all cells are unknowns, this reproduces the Laplacian on the coarse
// grid.
#include "kernels/solve/coarse_level.hpp"

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

#include "device/kokkos_kernels.hpp"

namespace miniapp::kernels::solver {
namespace {

// Returns the index within a matrix row of the first entry of an axis. For `dimensions` it returns the row length.
KOKKOS_INLINE_FUNCTION Index entry_of(const LevelGrid& grid, int axis) {
  Index entry = 1;
  for (int a = 0; a < axis; ++a) entry += grid.cells(a) > 1 ? 2 : 0;
  return entry;
}

}  // namespace

// The Views of a CoarseLevel that kernels use during assembly. Until the next coarser level has been assembled, the
// level's vectors x, b and product hold the Dirichlet conductances of the three axes.
struct CoarseViews {
  LevelGrid grid;
  View<Index*> row_map;
  View<Index**> columns;
  View<double**> values;
  View<double*> inverse_diagonal;
  View<double*> dirichlet_conductances[dimensions];

  explicit CoarseViews(const CoarseLevel& level)
      : grid(level.grid),
        row_map(device::view<Index*>(level.row_map_, grid.size() + 1)),
        columns(device::view<Index**>(grid.padded(level.columns_), grid.stored(), entry_of(grid, dimensions))),
        values(device::view<double**>(grid.padded(level.values_), grid.stored(), entry_of(grid, dimensions))),
        inverse_diagonal(flat(level.inverse_diagonal)),
        dirichlet_conductances{flat(level.x), flat(level.b), flat(level.product)} {}

  View<double*> flat(const Array& vector) const { return device::view<double*>(grid.padded(vector), grid.stored()); }

  KOKKOS_FORCEINLINE_FUNCTION double face_conductance(const Cell& cell, int axis) const {
    return -values(grid.row(cell), entry_of(grid, axis) + 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION double dirichlet_conductance(const Cell& cell, int axis) const {
    return dirichlet_conductances[axis](grid.row(cell));
  }
};

namespace {

template <class Finer>
struct CoarsenConductances {
  Finer finer;
  CoarseViews coarse;

  // Computes a coarse cell's Dirichlet conductances, and the conductance of its upper face along each axis.
  KOKKOS_FUNCTION void operator()(Index i, Index j, Index k) const {
    const Cell cell{{i, j, k}};
    const Index row = coarse.grid.row(cell);
    const ChildCells children(finer.grid, coarse.grid, cell);
    MINIAPP_UNROLL
    for (int a = 0; a < dimensions; ++a) {
      coarse.dirichlet_conductances[a](row) = dirichlet_conductance(cell, children, a);
      if (coarse.grid.cells(a) > 1)
        coarse.values(row, entry_of(coarse.grid, a) + 1) = -face_conductance(cell, children, a);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION double face_conductance(const Cell& cell, const ChildCells& children, int a) const {
    const auto distance = [](const LevelAxis& axis, Index i) {
      return axis.width(i) + axis.width(axis.neighbour(i, 1));
    };
    ChildCells face = children;
    face.first = children.first.with(a, children.last.at[a]);
    return face.sum([&](const Cell& child) { return finer.face_conductance(child, a); }) *
           distance(finer.grid.axes[a], children.last.at[a]) / distance(coarse.grid.axes[a], cell.at[a]);
  }

  // The children's Dirichlet conductances add in parallel. If the axis is coarsened, their sum is put in series with
  // the path from the children's centres to the coarse cell's centre. That path is width / 4 long, so its conductance
  // is 4 * area / width.
  KOKKOS_FORCEINLINE_FUNCTION double dirichlet_conductance(const Cell& cell, const ChildCells& children, int a) const {
    const double total = children.sum([&](const Cell& child) { return finer.dirichlet_conductance(child, a); });
    if (total == 0 || children.last.at[a] == children.first.at[a]) return total;
    double path_conductance = coarse.grid.axes[a].conductance * 4;
    for (int other = 0; other < dimensions; ++other) {
      const double width = coarse.grid.axes[other].width(cell.at[other]);
      path_conductance = other == a ? path_conductance / width : path_conductance * width;
    }
    return total * (path_conductance / (path_conductance + total));
  }
};

// Completes each matrix row with its diagonal, its column indices and its lower faces. The conductance of a lower face
// is copied from the neighbour's row, so that the matrix is exactly symmetric.
struct CompleteRows {
  CoarseViews level;

  KOKKOS_FUNCTION void operator()(Index i, Index j, Index k) const {
    const LevelGrid& grid = level.grid;
    const Cell cell{{i, j, k}};
    const Index row = grid.row(cell);
    double diagonal = 0;
    for (int a = 0; a < dimensions; ++a) {
      diagonal += level.dirichlet_conductance(cell, a);
      if (grid.cells(a) == 1) continue;
      const Cell before = grid.neighbour(cell, a, -1);
      const double lower_conductance = before.at[a] == cell.at[a] ? 0 : level.face_conductance(before, a);
      const Index entry = entry_of(grid, a);
      level.values(row, entry) = -lower_conductance;
      level.columns(row, entry) = grid.row(before);
      level.columns(row, entry + 1) = grid.row(grid.neighbour(cell, a, 1));
      diagonal += lower_conductance + level.face_conductance(cell, a);
    }
    level.values(row, 0) = diagonal;
    level.columns(row, 0) = row;
    level.inverse_diagonal(row) = diagonal > 0 ? 1 / diagonal : 0;
    const Index owned_row = row - grid.first_owned_row();
    level.row_map(owned_row + 1) = (owned_row + 1) * entry_of(grid, dimensions);
    if (owned_row == 0) level.row_map(0) = 0;
  }
};

}  // namespace

template <class Finer>
void CoarseLevel::assemble(const Executor& exec, const Finer& finer) const {
  const CoarseViews level(*this);
  for_each_cell(exec, "miniapp::solve::coarsen_conductances", grid, CoarsenConductances<Finer>{finer, level});
  for (const Array* array : {&values_, &x, &b, &product}) comm.fill_ghosts(exec, grid, *array);
  for_each_cell(exec, "miniapp::solve::complete_rows", grid, CompleteRows{level});
}

std::vector<LevelGrid> coarser_grids(const LevelGrid& finest) {
  const auto coupling = [](const LevelAxis& axis) {
    return axis.cells() > 1 ? std::ldexp(axis.conductance, -2 * axis.shift) : -1;
  };
  std::vector<LevelGrid> grids;
  for (LevelGrid grid = finest; grid.global_size() > 1; grids.push_back(grid)) {
    const double strongest = std::max({coupling(grid.axes[0]), coupling(grid.axes[1]), coupling(grid.axes[2])});
    for (LevelAxis& axis : grid.axes) {
      if (coupling(axis) >= strongest / 2) axis.halve();
    }
  }
  return grids;
}

CoarseLevel::CoarseLevel(const Executor& exec, const LevelGrid& coarse, const SlabCommunicator& communicator)
    : grid(coarse),
      comm(communicator),
      x(grid.allocate(exec)),
      b(grid.allocate(exec)),
      product(grid.allocate(exec)),
      inverse_diagonal(grid.allocate(exec)),
      row_map_(device::temporary(exec, DType::int64, {grid.size() + 1})),
      columns_(grid.allocate(exec, DType::int64, entry_of(grid, dimensions))),
      values_(grid.allocate(exec, DType::float64, entry_of(grid, dimensions))) {}

CoarseLevel::CoarseLevel(const Executor& exec, const LevelGrid& coarse, const FineCoefficients& finer,
                         const SlabCommunicator& communicator)
    : CoarseLevel(exec, coarse, communicator) {
  assemble(exec, finer);
}

CoarseLevel::CoarseLevel(const Executor& exec, const LevelGrid& coarse, const CoarseLevel& finer)
    : CoarseLevel(exec, coarse, finer.comm) {
  assemble(exec, CoarseViews(finer));
}

Index CoarseLevel::bytes(const LevelGrid& grid) {
  return 8 * (grid.stored() * (5 + 2 * entry_of(grid, dimensions)) + 1);
}

void CoarseLevel::multiply(const Executor& exec) const {
  using Matrix = KokkosSparse::CrsMatrix<const double, const Index, Kokkos::Device<device::Space, device::Memory>,
                                         Kokkos::MemoryUnmanaged, const Index>;
  const Index rows = grid.size();
  const Index entries = values_.size();
  comm.fill_ghosts(exec, grid, x);
  if (rows == 0) return;
  const Matrix matrix("miniapp::solve::coarse", rows, grid.stored(), entries,
                      device::view<const double*>(values_, entries), device::view<const Index*>(row_map_, rows + 1),
                      device::view<const Index*>(columns_, entries));
  const auto from = device::view<const double*>(grid.padded(x), grid.stored());
  const auto to = device::view<double*>(product, rows);
#if KOKKOS_VERSION < 40000
  // With the parameters that Kokkos Kernels chooses by itself, a GPU has too few loads in flight.
  KokkosKernels::Experimental::Controls controls;
  if (device::is_gpu) {
    for (const char* parameter : {"vector length", "rows per thread"}) controls.setParameter(parameter, "4");
  }
  device::call_kokkos_kernels(exec, [&] { KokkosSparse::spmv(controls, "N", 1.0, matrix, from, 0.0, to); });
#else
  device::call_kokkos_kernels(
      exec, [&](const auto&... instance) { KokkosSparse::spmv(instance..., "N", 1.0, matrix, from, 0.0, to); });
#endif
}

}  // namespace miniapp::kernels::solver
