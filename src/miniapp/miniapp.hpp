// The operations of miniapp on your own Kokkos Views. docs/library.md describes them.
//
// Each takes an execution space instance, its inputs, your outputs, and its options, and queues its work on that
// instance. A wrong option or shape throws std::invalid_argument, and values that have no result, such as a sum that
// overflows, throw std::runtime_error.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "miniapp/arguments.hpp"
#include "miniapp/indexing.hpp"
#include "miniapp/options.hpp"

namespace miniapp {

// An execution space instance together with temporary memory. Passing the instance itself to an operation makes a
// Workspace for that one call. If you keep one and pass it instead, repeated calls allocate nothing. Its copies share
// the memory, serve one host thread at a time, and must be destroyed before Kokkos is finalised.
class Workspace {
 public:
  Workspace(const ExecutionSpace& space);

 private:
  friend struct detail::Call;
  struct State;
  std::shared_ptr<State> state_;
};

// For N bands, `out` has a last axis of N * N entries.
void covariance(const Workspace& space, const std::vector<detail::In<detail::of_covariance>>& bands,
                const detail::Out<detail::of_covariance, detail::inexact>& out, const CovarianceOptions& options);

void stencil(const Workspace& space, const detail::In<detail::of_stencil>& in,
             const detail::Out<detail::of_stencil, detail::inexact>& out, const StencilOptions& options);

// `out` pairs each statistic with its View, as in {{Statistic::mean, mean}, {Statistic::std, spread}}.
void window(const Workspace& space, const detail::In<detail::of_window>& in,
            const detail::Outs<Statistic, detail::of_window>& out, const WindowOptions& options);

struct BinReport {
  Index left_out = 0;                      // The number of points that are outside the grid or NaN.
  std::vector<std::vector<double>> edges;  // The edges of each axis.
};

// `of` has the points' coordinates on each of `axes`. `value` is a View, a list of Views, or {}.
BinReport bin(const Workspace& space, const std::vector<BinAxis>& axes,
              const std::vector<detail::In<detail::of_bin, detail::real>>& of,
              const detail::OneOrList<detail::In<detail::of_bin, detail::real>>& value,
              const detail::Outs<Statistic, detail::of_bin, detail::real>& out, const BinOptions& options = {});

// Bins points that arrive a part at a time. It gives every statistic of bin() but `median`, `quantile` and `cell`.
class Binner {
 public:
  using Points = detail::In<detail::of_Binner, detail::real>;

  Binner(const Workspace& space, const std::vector<BinAxis>& axes, const std::vector<Statistic>& statistics,
         const BinnerOptions& options = {});
  Binner(Binner&& other) noexcept;
  Binner& operator=(Binner&& other) noexcept;
  ~Binner();

  // Every call must have as many values as the first, and a weight if that had one.
  void add(const std::vector<Points>& of, const detail::OneOrList<Points>& value = {},
           const std::optional<Points>& weight = {},
           const std::optional<detail::In<detail::of_Binner, detail::mask>>& where = {});

  // Gives a statistic of the points so far, and returns how many of them are outside the grid or NaN. More may follow.
  Index result(Statistic statistic, const detail::Out<detail::of_Binner, detail::real>& out);

  // Forgets all the points.
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// `at` has the points' coordinates on each sampled axis. Returns the number of points that are outside the grid or NaN.
Index sample(const Workspace& space, const detail::In<detail::of_sample>& in,
             const std::vector<detail::In<detail::of_sample, detail::real>>& at,
             const detail::Out<detail::of_sample, detail::inexact>& out, const SampleOptions& options = {});

void reduce(const Workspace& space, const detail::In<detail::of_reduce>& in,
            const detail::Outs<Statistic, detail::of_reduce>& out, const ReduceOptions& options = {});

void scan(const Workspace& space, const detail::In<detail::of_scan>& in,
          const detail::Outs<Statistic, detail::of_scan>& out, const ScanOptions& options = {});

void permute(const Workspace& space, const detail::In<detail::of_permute>& in,
             const detail::Out<detail::of_permute>& out, const PermuteOptions& options = {});

void contract(const Workspace& space, const std::vector<detail::In<detail::of_contract>>& in,
              const detail::Out<detail::of_contract>& out, const ContractOptions& options);

void matrix(const Workspace& space, const detail::In<detail::of_matrix>& in,
            const detail::Outs<MatrixResult, detail::of_matrix, detail::inexact>& out,
            const MatrixOptions& options = {});

void fft(const Workspace& space, const detail::In<detail::of_fft>& in,
         const detail::Out<detail::of_fft, detail::complex>& out, const FftOptions& options = {});

struct SolveReport {
  Index iterations = 0;
  double residual = 0;  // |in - L out| / |in| in the 2-norm.
};

SolveReport solve(const Workspace& space, const detail::In<detail::of_solve, detail::real>& in,
                  const detail::Out<detail::of_solve, detail::real | detail::inexact>& out,
                  const SolveOptions& options);

}  // namespace miniapp
