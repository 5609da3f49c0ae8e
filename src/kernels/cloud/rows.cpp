#include "kernels/cloud/rows.hpp"

namespace miniapp::kernels::clouds {

void find_rows(const Ruler& ruler, Cloud cloud, const Array& subscripts, const Array& rows) {
  const auto subscript = device::view<double*>(subscripts, rows.size());
  const auto row = device::view<Index*>(rows, rows.size());
  device::for_each(
      "miniapp::cloud::rows", rows.size(), KOKKOS_LAMBDA(Index i) {
        const Place place = ruler.place(ruler.of.read<double>(i));
        const double rising = place.cell + (cloud == Cloud::ngp ? 0 * place.fraction : place.fraction);
        const double at = ruler.stride < 0 ? ruler.cells - 1 - rising : rising;
        subscript(i) = at;
        row(i) = is_nan(at) ? -1 : static_cast<Index>(lesser(greater(std::floor(at + 0.5), 0.0), ruler.cells - 1));
      });
}

}  // namespace miniapp::kernels::clouds
