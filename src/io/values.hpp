// Numbers on their way from a file into an array: unpacking, masking, and casts that change no integer.
#pragma once

#include <complex>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"

namespace miniapp::io {

// Each stores element i of an array of `dtype`, and refuses a value that an integer dtype cannot hold.
void store_integer(Index value, DType dtype, void* array, Index i);  // Also refuses to round it.
void store_number(std::complex<double> value, DType dtype, void* array, Index i);

// Each loads element i of an array of `dtype`; the first is for integers and bool.
Index load_integer(const void* array, DType dtype, Index i);
std::complex<double> load_number(const void* array, DType dtype, Index i);

// The CF conventions for packed and missing data, as xarray applies them.
struct Decoding {
  DType dtype = DType::float64;  // Of the arithmetic and its result.
  Index unsigned_period = 0;     // Added to negative integers that are really unsigned.
  std::vector<double> missing;
  std::vector<Index> missing_integers;
  double scale = 1;
  double offset = 0;
};

// Turns `count` elements of `from_dtype` into `to_dtype`, decoding them if `decoding` is given.
void convert(const void* from, DType from_dtype, const Decoding* decoding, void* to, DType to_dtype, Index count);

// Refuses a uint64 that int64 cannot hold, unless it marks a missing value.
void refuse_past_int64(const void* values, Index count, const Decoding* decoding);

}  // namespace miniapp::io
