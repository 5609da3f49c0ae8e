// A coarse grid: its operator as a sparse matrix of Kokkos Kernels, and the vectors that a cycle needs on it.
#pragma once

#include "kernels/solve/finest.hpp"

namespace miniapp::kernels::solver {

// Each halves the axes along which the one before is most strongly linked. The last has one cell.
std::vector<Grid> coarser_grids(const Grid& finest);

class Coarse {
 public:
  // From the next finer grid, whose vectors must not have been used yet.
  Coarse(const Grid& coarse, const Finest& finer, const Team& its_team);
  Coarse(const Grid& coarse, const Coarse& finer);

  static Index bytes(const Grid& grid);

  // product = A x
  void multiply() const;

  Grid grid;
  Team team;
  Array x;
  Array b;
  Array product;
  Array inverse_diagonal;  // 0 in a row that is empty.

 private:
  Coarse(const Grid& coarse, const Team& its_team);

  template <class Finer>
  void assemble(const Finer& finer) const;

  // Every row has the same slots: the diagonal, then the cells before and after it along each axis of several cells.
  Array starts_;
  Array columns_;
  Array values_;

  friend struct Network;
};

}  // namespace miniapp::kernels::solver
