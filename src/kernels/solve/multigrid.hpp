// One V-cycle, as a symmetric and positive definite preconditioner.
#pragma once

#include <vector>

#include "kernels/solve/coarse.hpp"

namespace miniapp::kernels::solver {

class Multigrid {
 public:
  explicit Multigrid(const Operator& a);

  // Without `knows_spacing`, the most for any order in which the axes are halved.
  static Index bytes(const Grid& finest, bool knows_spacing);

  // Makes A x roughly b. `spare` is one more vector of the finest grid.
  void approximate(const Array& x, const Array& b, const Array& spare) const;

 private:
  Operator a_;
  double diagonal_ = 0;  // Of the finest grid, away from its walls.
  std::vector<Coarse> levels_;
};

}  // namespace miniapp::kernels::solver
