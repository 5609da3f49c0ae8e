// Sets of labels, and the order in which to multiply the operands that have them.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/shape.hpp"

namespace miniapp::kernels::contracting {

using Labels = std::uint64_t;  // A bit for each.
using PerLabel = std::array<Index, 64>;

constexpr Labels only(std::size_t label) { return Labels{1} << label; }
std::vector<std::size_t> listed(Labels labels);

// The product of their extents, which may pass any integer's range.
double volume(Labels labels, const PerLabel& extents);

// Takes two tensors from a list, and puts their product, summed down to `kept`, in the place of the first.
struct Pairing {
  std::size_t first;
  std::size_t second;  // The later.
  Labels kept;
};

// Pairings that leave one tensor with the labels `result`: those with the fewest multiplications for up to six
// operands, and the best of a limited search for more. Each label is in `result` or in at least two operands.
std::vector<Pairing> cheap_order(const std::vector<Labels>& operands, Labels result, const PerLabel& extents);

}  // namespace miniapp::kernels::contracting
