// The discrete Fourier transform, as numpy.fft.fftn and ifftn.
#pragma once

#include <string>
#include <vector>

#include "core/array.hpp"
#include "kernels/variant.hpp"

namespace miniapp::kernels {

struct Transform {
  Array in;   // Of any dtype and strides.
  Array out;  // Complex.
  std::vector<std::size_t> axes;
  bool inverse = false;
};

void fft(const Transform& transform, Variant variant);
Index workspace_bytes(const Transform& transform, Variant variant);

// A line for --version; empty if the build has no library.
std::string describe_fft_library();

}  // namespace miniapp::kernels
