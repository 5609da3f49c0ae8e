// The Fourier transform of a split array.
#pragma once

#include <optional>

#include "kernels/fft/fft.hpp"
#include "parallel/fetch.hpp"

namespace miniapp::parallel {

class Transform {
 public:
  // The result is split as spread() does it.
  explicit Transform(const kernels::Transform& whole);

  void run(Variant variant) const;
  Index workspace_bytes(Variant variant) const;

 private:
  // Gives each rank whole lines of the result to transform, and puts them back.
  struct Pass {
    Array lines;
    kernels::Transform own;
    Transfer there;
    Transfer back;
    std::optional<kernels::Twiddle> then;
  };

  void add_passes(std::size_t axis);

  Array out_;
  Fetches input_;
  kernels::Transform first_;  // Along the axes that are not cut.
  std::vector<Pass> passes_;
};

}  // namespace miniapp::parallel
