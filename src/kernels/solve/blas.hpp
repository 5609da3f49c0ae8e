// BLAS routines of Kokkos Kernels on contiguous float64 arrays. In Kokkos Kernels 3.4 they take no execution space
// instance, and run on the default one.
#pragma once

#include "kernels/solve/fine_operator.hpp"

namespace miniapp::kernels::solver {

// dot() and norm() sum over all ranks that share the grid of `a`.
double dot(const Executor& exec, const FineOperator& a, const Array& x, const Array& y);
double norm(const Executor& exec, const FineOperator& a, const Array& x);

// Computes y = a x + b y. If b is 0, y is not read.
void axpby(const Executor& exec, double a, const Array& x, double b, const Array& y);

// Subtracts from x its mean over all ranks.
void remove_mean(const Executor& exec, const FineOperator& a, const Array& x);

// Sets y = x * first * second. x may be y.
void scale(const Executor& exec, const Array& x, double first, double second, const Array& y);

}  // namespace miniapp::kernels::solver
