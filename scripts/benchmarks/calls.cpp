// Times calls of the C++ library, for scripts/bench --calls. The jobs are those of jobs.py.
// usage: miniapp_calls JOB EXTENT...
// It prints the median seconds of a call with an instance, with a Workspace, and with a Workspace on LayoutLeft Views.
#include <sys/mman.h>

#include <Kokkos_Random.hpp>
#include <algorithm>
#include <cstdio>
#include <functional>
#include <miniapp/miniapp.hpp>
#include <stdexcept>
#include <string>

namespace {

using miniapp::Index;
using miniapp::Statistic;
using Space = miniapp::ExecutionSpace;
using TimedCall = std::function<void(const miniapp::Workspace&)>;

// The arrays of a stage lie in huge pages, as those of NumPy do. The Views are given the same.
constexpr bool is_on_host = std::is_same_v<Space::memory_space, Kokkos::HostSpace>;
constexpr std::size_t huge_page_bytes = 2 << 20;

template <class Layout>
struct Jobs {
  std::vector<std::size_t> n;
  Kokkos::Random_XorShift64_Pool<Space> pool{1};

  // Returns a View of random numbers from 0 up to `scale`.
  template <class DataType, class... Extents>
  Kokkos::View<DataType, Layout, Space> random(double scale, Extents... extents) const {
    Kokkos::View<DataType, Layout, Space> view(Kokkos::view_alloc(Kokkos::WithoutInitializing, "values"),
                                               static_cast<std::size_t>(extents)...);
    using Value = typename decltype(view)::value_type;
    void* pages = view.data();
    std::size_t bytes = view.span() * sizeof(Value);
    if (is_on_host && std::align(huge_page_bytes, 1, pages, bytes) != nullptr) madvise(pages, bytes, MADV_HUGEPAGE);
    Kokkos::fill_random(Kokkos::View<Value*, Space>(view.data(), view.span()), pool, static_cast<Value>(scale));
    return view;
  }

  TimedCall on_points(const std::string& job) const {
    const double side = job == "P2" ? 127 : 1;
    const auto x = random<double*>(side, n[0]), y = random<double*>(side, n[0]), z = random<double*>(side, n[0]);
    const auto grid = random<double***>(1, 128, 128, 128);
    if (job == "P2") {
      return [=, out = random<double*>(1, n[0])](const auto& space) { miniapp::sample(space, grid, {x, y, z}, out); };
    }
    if (job == "B1") {
      return [=, out = random<Index***>(1, 128, 128, 128)](const auto& space) {
        miniapp::bin(space, {3, miniapp::BinAxis::regular(128, 0, 1)}, {x, y, z}, {}, {{Statistic::count, out}});
      };
    }
    miniapp::BinOptions options;
    options.method = miniapp::ShapeFunction::cic;
    return [=](const auto& space) {
      miniapp::bin(space, {3, miniapp::BinAxis::circular(128, 0, 1)}, {x, y, z}, {}, {{Statistic::weight, grid}},
                   options);
    };
  }

  TimedCall on_image(const std::string& job) const {
    const auto a = random<float**>(1, n[0], n[1]), b = random<float**>(1, n[0], n[1]);
    if (job == "C1") {
      miniapp::CovarianceOptions options;
      options.size = 5;
      return [=, c = random<float**>(1, n[0], n[1]), out = random<float***>(1, n[0], n[1], 9)](const auto& space) {
        miniapp::covariance(space, {a, b, c}, out, options);
      };
    }
    if (job == "W1") {
      miniapp::WindowOptions options;
      options.size = 5;
      options.boundary = miniapp::Boundary::nearest;
      return [=](const auto& space) { miniapp::window(space, a, {{Statistic::median, b}}, options); };
    }
    miniapp::StencilOptions options;
    options.kernel = miniapp::StencilKernel::gaussian;
    options.sigma = 2;
    return [=](const auto& space) { miniapp::stencil(space, a, b, options); };
  }

  TimedCall on_volume(const std::string& job) const {
    const auto in = random<double***>(1, n[0], n[1], n[2]), out = random<double***>(1, n[0], n[1], n[2]);
    if (job == "V1") {
      miniapp::SolveOptions options;
      options.equation = miniapp::Equation::poisson;
      options.boundary = miniapp::BoundaryCondition::dirichlet;
      return [=](const auto& space) { miniapp::solve(space, in, out, options); };
    }
    miniapp::StencilOptions options;
    options.kernel = miniapp::StencilKernel::laplacian;
    options.boundary = miniapp::Boundary::periodic;
    return [=](const auto& space) { miniapp::stencil(space, in, out, options); };
  }

  TimedCall on_tensor(const std::string& job) const {
    const auto in = random<double*******>(1, n[0], n[1], n[2], n[3], n[4], n[5], n[6]);
    if (job == "T1") {
      return [=, out = random<double*******>(1, n[6], n[5], n[4], n[3], n[2], n[1], n[0])](const auto& space) {
        miniapp::permute(space, in, out);
      };
    }
    if (job == "T2") {
      miniapp::ReduceOptions options;
      options.axes = {1, 3, 5};
      return [=, out = random<double****>(1, n[0], n[2], n[4], n[6])](const auto& space) {
        miniapp::reduce(space, in, {{Statistic::sum, out}}, options);
      };
    }
    return [=, b = random<double***>(1, n[4], n[5], n[6]),
            out = random<double****>(1, n[0], n[1], n[2], n[3])](const auto& space) {
      miniapp::contract(space, {in, b}, out, {"abcdefg,efg->abcd"});
    };
  }

  TimedCall operator()(const std::string& job) const {
    if (job == "O2") {
      return [in = random<double*>(1, n[0]), out = random<double*>(1, n[0])](const auto& space) {
        miniapp::scan(space, in, {{Statistic::sum, out}});
      };
    }
    return n.size() == 1   ? on_points(job)
           : n.size() == 2 ? on_image(job)
           : n.size() == 3 ? on_volume(job)
                           : on_tensor(job);
  }
};

double median_seconds(const TimedCall& call, bool keeps_workspace) {
  const miniapp::Workspace kept{Space()};
  std::vector<double> seconds;
  for (int i = 0; i < 7; ++i) {
    Kokkos::fence();
    const Kokkos::Timer timer;
    call(keeps_workspace ? kept : Space());
    Space().fence();
    seconds.push_back(timer.seconds());
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  if (argc < 3) throw std::invalid_argument("usage: miniapp_calls JOB EXTENT...");
  std::vector<std::size_t> shape;
  for (int i = 2; i < argc; ++i) shape.push_back(std::stoul(argv[i]));
  for (const bool keeps_workspace : {false, true})
    std::printf("%g\n", median_seconds(Jobs<Kokkos::LayoutRight>{shape}(argv[1]), keeps_workspace));
  std::printf("%g\n", median_seconds(Jobs<Kokkos::LayoutLeft>{shape}(argv[1]), true));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
