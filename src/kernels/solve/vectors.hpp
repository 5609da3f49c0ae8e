// The BLAS of Kokkos Kernels on contiguous float64 arrays.
#pragma once

#include "kernels/solve/finest.hpp"

namespace miniapp::kernels::solver {

// These two are over the whole grid of `a`.
double dot(const Operator& a, const Array& x, const Array& y);
double norm(const Operator& a, const Array& x);

// y = a x + b y. With a b of 0, y is not read.
void axpby(double a, const Array& x, double b, const Array& y);

void remove_mean(const Operator& a, const Array& x);

}  // namespace miniapp::kernels::solver
