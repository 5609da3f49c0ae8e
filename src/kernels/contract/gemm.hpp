// Matrix products, by Kokkos Kernels and the vendor's BLAS behind it.
#pragma once

#include "core/array.hpp"

namespace miniapp::kernels::contracting {

// Whether `count` products of an m x k and a k x n matrix are faster by gemm() than by sum_products().
bool suits_gemm(double count, double m, double n, double k);

// Whether gemm() can read or write a matrix with these extents and strides where it lies.
bool is_blas_matrix(const Shape& shape, const Shape& strides);

// c = a b, or c += a b. All three are such matrices, of float64 or of complex128.
void gemm(const Array& a, const Array& b, const Array& c, bool adds);

}  // namespace miniapp::kernels::contracting
