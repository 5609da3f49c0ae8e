// A GPU runs the definition, and finds a cell's neighbours in its cache.
#include "kernels/solve/finest.hpp"

namespace miniapp::kernels::solver {

void Operator::sweep(const Array& out, double of_x, const Array& x, double of_b, const Array& b, double of_ax) const {
  const Grid& grid = finest_.grid;
  team_.fill_ghosts(grid, x);
  const Sweep sweep{finest_, grid.view(out), grid.view(x), grid.view(b), of_x, of_b, of_ax};
  if constexpr (!device::is_gpu) {
    if (variant_ == Variant::cpu) return sweep_on_cpu(sweep);
  }
  for_each_cell("miniapp::solve::sweep", grid, sweep);
}

}  // namespace miniapp::kernels::solver
