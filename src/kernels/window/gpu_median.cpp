// Chooses a kernel for the medians on a GPU, and defines the one for a small square, in which a thread marches down a
// column.
#include "device/intrinsics.hpp"
#include "kernels/window/gpu_median_tile.hpp"

namespace miniapp::kernels::windows {
namespace {

template <class T, int K, bool IsNarrow>
struct MarchingMedian {
  enum : int { height = 32 };

  Storage in;
  StridedIndexer<1> planes;  // Maps a plane to the offset of its first element.
  Index row_stride;
  Index column_stride;
  SquareWindow square;
  T fill;
  View<T***> out;
  bool is_dense;  // Whether the input has the type T, and its rows are contiguous.

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index plane) const {
    const Index column = pop_subscript(plane, square.columns.results);
    const Index top = pop_subscript(plane, device::ceil_div(square.rows.results, height)) * height;
    const Index origin = in.origin() + planes(plane)[0];
    const Index first_row = square.rows.first + top;
    const Index first_column = square.columns.first + column;
    const auto count = static_cast<int>(lesser<Index>(height, square.rows.results - top));
    // Most threads are far from every edge, and need not apply the boundary condition. In narrow rows nearly every
    // thread is at an edge, so each resolves its columns once in advance.
    const bool is_inside = !IsNarrow && is_dense && first_column >= 0 && first_column + K <= square.columns.extent &&
                           first_row >= 0 && first_row + height + K - 1 <= square.rows.extent;
    int columns[K] = {};
    MINIAPP_UNROLL
    for (int x = 0; IsNarrow && x < K; ++x) columns[x] = static_cast<int>(source_index(square.columns, column, x));
    const Index corner = device::computed_once(is_inside ? origin + first_row * row_stride + first_column : outside);
    const auto load = [&](int y) {
      ValueList<T, K> row;
      if (corner >= 0) {
        const View<const T*> cells = device::vector_at(&in.elements<const T>()(corner + y * row_stride), K);
        MINIAPP_UNROLL
        for (int x = 0; x < K; ++x) row.at[x] = cells(x);
        return row;
      }
      const Index i = source_index(square.rows, top, y);
      in.with_elements<T>([&](auto stored) {
        MINIAPP_UNROLL
        for (int x = 0; x < K; ++x) {
          const Index j = IsNarrow ? columns[x] : source_index(square.columns, column, x);
          row.at[x] =
              i == outside || j == outside ? fill : convert<T>(stored(origin + i * row_stride + j * column_stride));
        }
      });
      return row;
    };
    const View<T*> results = device::vector_at(&out(plane, top, column), (count - 1) * square.columns.results + 1);
    SlidingMedian<T, K>::run(count, load, [&](int y, T median) {
      if (y < count) results(y * square.columns.results) = median;
    });
  }
};

template <bool IsNarrow>
void square_medians_on_gpu(const Executor& exec, const MovingWindow& job, const SquareWindow& square) {
  // The window's axes are the last two that it moves along; any after them have one cell.
  Shape strides;
  StridedIndexer<1> planes;
  for (std::size_t a = job.in.rank(); a-- > 0;) {
    if (strides.size() == 2) {
      planes.prepend(job.in.shape[a], {{job.in.strides[a]}});
    } else if (!job.window[a].is_identity()) {
      strides.push_back(job.in.strides[a]);
    }
  }
  square.with_types(job, [&](auto zero, auto side) {
    using T = decltype(zero);
    using Kernel = MarchingMedian<T, decltype(side)::value, IsNarrow>;
    const Index rows = square.rows.results;
    const Index columns = square.columns.results;
    device::for_each_thread<sizeof(T) * decltype(side)::value <= 20 ? 3 : 0>(
        exec, "miniapp::median::march", square.planes * device::ceil_div(rows, Kernel::height) * columns,
        Kernel{Storage(job.in), planes, strides[1], strides[0], square, static_cast<T>(job.fill),
               device::view<T***>(*job.median, square.planes, rows, columns),
               job.in.dtype == job.median->dtype && strides[0] == 1});
  });
}

}  // namespace

bool medians_on_gpu(const Executor& exec, const MovingWindow& job) {
  if (const std::optional<SquareWindow> square = SquareWindow::of(job)) {
    const bool is_narrow = square->columns.extent <= max_narrow_columns;
    (is_narrow ? square_medians_on_gpu<true> : square_medians_on_gpu<false>)(exec, job, *square);
    return true;
  }
  if (cell_count(job.window) > max_network_cells) return ranked_medians_on_gpu(exec, job);
  network_medians_on_gpu(exec, job);
  return true;
}

Index gpu_median_workspace_bytes(const MovingWindow& job) {
  return SquareWindow::of(job) || cell_count(job.window) <= max_network_cells ? 0 : ranked_median_workspace_bytes(job);
}

}  // namespace miniapp::kernels::windows
