// A coarse cell joins up to 2 x 2 x 2 finer ones. Its links are those that cross its faces, weakened by the longer way
// between centres, which on a grid without gaps gives the same Laplacian again.
#include "kernels/solve/coarse.hpp"

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

namespace miniapp::kernels::solver {
namespace {

// The first slot of an axis, or for `dimensions` the length of a row.
KOKKOS_INLINE_FUNCTION Index slot_of(const Grid& grid, int axis) {
  Index slot = 1;
  for (int a = 0; a < axis; ++a) slot += grid.cells(a) > 1 ? 2 : 0;
  return slot;
}

}  // namespace

// A Coarse in device memory. Until the next grid has been made from it, its three vectors hold the leaks of the axes.
struct Network {
  Grid grid;
  View<Index*> starts;
  View<Index**> columns;
  View<double**> values;
  View<double*> inverse_diagonal;
  View<double*> leaks[dimensions];

  explicit Network(const Coarse& of)
      : grid(of.grid),
        starts(device::view<Index*>(of.starts_, grid.size() + 1)),
        columns(device::view<Index**>(grid.padded(of.columns_), grid.stored(), slot_of(grid, dimensions))),
        values(device::view<double**>(grid.padded(of.values_), grid.stored(), slot_of(grid, dimensions))),
        inverse_diagonal(flat(of.inverse_diagonal)),
        leaks{flat(of.x), flat(of.b), flat(of.product)} {}

  View<double*> flat(const Array& vector) const { return device::view<double*>(grid.padded(vector), grid.stored()); }

  KOKKOS_FORCEINLINE_FUNCTION double link(const Cell& cell, int axis) const {
    return -values(grid.row(cell), slot_of(grid, axis) + 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION double leak(const Cell& cell, int axis) const { return leaks[axis](grid.row(cell)); }
};

namespace {

template <class Finer>
struct Join {
  Finer finer;
  Network coarse;

  // The cell's leaks, and its links to the next cells.
  KOKKOS_FUNCTION void operator()(Index i, Index j, Index k) const {
    const Cell cell{{i, j, k}};
    const Index row = coarse.grid.row(cell);
    const Children children(finer.grid, coarse.grid, cell);
    MINIAPP_UNROLL
    for (int a = 0; a < dimensions; ++a) {
      coarse.leaks[a](row) = leak(cell, children, a);
      if (coarse.grid.cells(a) > 1) coarse.values(row, slot_of(coarse.grid, a) + 1) = -link(cell, children, a);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION double link(const Cell& cell, const Children& children, int a) const {
    const auto distance = [](const Line& line, Index i) { return line.width(i) + line.width(line.beside(i, 1)); };
    Children face = children;
    face.first = children.first.with(a, children.last.at[a]);
    return face.sum([&](const Cell& child) { return finer.link(child, a); }) *
           distance(finer.grid.lines[a], children.last.at[a]) / distance(coarse.grid.lines[a], cell.at[a]);
  }

  // The children's leaks, in series with the way from their centres to this cell's.
  KOKKOS_FORCEINLINE_FUNCTION double leak(const Cell& cell, const Children& children, int a) const {
    const double total = children.sum([&](const Cell& child) { return finer.leak(child, a); });
    if (total == 0 || children.last.at[a] == children.first.at[a]) return total;
    double through = coarse.grid.lines[a].conductance * 4;
    for (int other = 0; other < dimensions; ++other) {
      const double width = coarse.grid.lines[other].width(cell.at[other]);
      through = other == a ? through / width : through * width;
    }
    return total * (through / (through + total));
  }
};

// Completes each row with the links of the cells before it, so that the matrix is symmetric to the last bit.
struct Mirror {
  Network network;

  KOKKOS_FUNCTION void operator()(Index i, Index j, Index k) const {
    const Grid& grid = network.grid;
    const Cell cell{{i, j, k}};
    const Index row = grid.row(cell);
    double diagonal = 0;
    for (int a = 0; a < dimensions; ++a) {
      diagonal += network.leak(cell, a);
      if (grid.cells(a) == 1) continue;
      const Cell before = grid.beside(cell, a, -1);
      const double link = before.at[a] == cell.at[a] ? 0 : network.link(before, a);
      const Index slot = slot_of(grid, a);
      network.values(row, slot) = -link;
      network.columns(row, slot) = grid.row(before);
      network.columns(row, slot + 1) = grid.row(grid.beside(cell, a, 1));
      diagonal += link + network.link(cell, a);
    }
    network.values(row, 0) = diagonal;
    network.columns(row, 0) = row;
    network.inverse_diagonal(row) = diagonal > 0 ? 1 / diagonal : 0;
    const Index own = row - grid.first_row();
    network.starts(own + 1) = (own + 1) * slot_of(grid, dimensions);
    if (own == 0) network.starts(0) = 0;
  }
};

}  // namespace

template <class Finer>
void Coarse::assemble(const Finer& finer) const {
  const Network network(*this);
  for_each_cell("miniapp::solve::join", grid, Join<Finer>{finer, network});
  for (const Array* array : {&values_, &x, &b, &product}) team.fill_ghosts(grid, *array);
  for_each_cell("miniapp::solve::mirror", grid, Mirror{network});
}

std::vector<Grid> coarser_grids(const Grid& finest) {
  const auto coupling = [](const Line& line) {
    return line.cells() > 1 ? std::ldexp(line.conductance, -2 * line.shift) : -1;
  };
  std::vector<Grid> grids;
  for (Grid grid = finest; grid.whole_size() > 1; grids.push_back(grid)) {
    const double strongest = std::max({coupling(grid.lines[0]), coupling(grid.lines[1]), coupling(grid.lines[2])});
    for (Line& line : grid.lines) {
      if (coupling(line) >= strongest / 2) line.halve();
    }
  }
  return grids;
}

Coarse::Coarse(const Grid& coarse, const Team& its_team)
    : grid(coarse),
      team(its_team),
      x(grid.make()),
      b(grid.make()),
      product(grid.make()),
      inverse_diagonal(grid.make()),
      starts_(device::temporary(DType::int64, {grid.size() + 1})),
      columns_(grid.make(DType::int64, slot_of(grid, dimensions))),
      values_(grid.make(DType::float64, slot_of(grid, dimensions))) {}

Coarse::Coarse(const Grid& coarse, const Finest& finer, const Team& its_team) : Coarse(coarse, its_team) {
  assemble(finer);
}

Coarse::Coarse(const Grid& coarse, const Coarse& finer) : Coarse(coarse, finer.team) { assemble(Network(finer)); }

Index Coarse::bytes(const Grid& grid) { return 8 * (grid.stored() * (5 + 2 * slot_of(grid, dimensions)) + 1); }

void Coarse::multiply() const {
  using Matrix = KokkosSparse::CrsMatrix<const double, const Index, Kokkos::Device<device::Space, device::Memory>,
                                         Kokkos::MemoryUnmanaged, const Index>;
  const Index rows = grid.size();
  const Index entries = values_.size();
  team.fill_ghosts(grid, x);
  if (rows == 0) return;
  const Matrix matrix("miniapp::solve::coarse", rows, grid.stored(), entries,
                      device::view<const double*>(values_, entries), device::view<const Index*>(starts_, rows + 1),
                      device::view<const Index*>(columns_, entries));
  const auto from = device::view<const double*>(grid.padded(x), grid.stored());
  const auto to = device::view<double*>(product, rows);
#if KOKKOS_VERSION < 40000
  KokkosKernels::Experimental::Controls controls;  // With its own choice, a GPU has too few loads in flight.
  if (device::is_gpu) {
    for (const char* parameter : {"vector length", "rows per thread"}) controls.setParameter(parameter, "4");
  }
  KokkosSparse::spmv(controls, "N", 1.0, matrix, from, 0.0, to);
#else
  KokkosSparse::spmv("N", 1.0, matrix, from, 0.0, to);
#endif
}

}  // namespace miniapp::kernels::solver
