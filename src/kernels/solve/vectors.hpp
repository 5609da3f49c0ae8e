// The BLAS of Kokkos Kernels on contiguous float64 arrays.
#pragma once

#include "core/array.hpp"

namespace miniapp::kernels::solver {

double dot(const Array& x, const Array& y);
double norm(const Array& x);

// y = a x + b y. With a b of 0, y is not read.
void axpby(double a, const Array& x, double b, const Array& y);

void remove_mean(const Array& x);

}  // namespace miniapp::kernels::solver
