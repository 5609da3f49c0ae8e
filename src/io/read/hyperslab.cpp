#include "io/read/hyperslab.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace miniapp::io {
namespace {

template <Index Bytes>
void copy_row(const std::byte* from, Index from_step, std::byte* to, Index to_step, Index count) {
  if (from_step == 1 && to_step == 1) {
    std::memcpy(to, from, to_size(count * Bytes));
    return;
  }
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * to_step * Bytes, from + i * from_step * Bytes, Bytes);
}

}  // namespace

Shape shape_of(const Hyperslab& slab) {
  Shape shape;
  for (const AxisSelection& s : slab) shape.push_back(s.count);
  return shape;
}

void for_each_row(const Shape& shape, const Shape& first, const Shape& second,
                  const std::function<void(Index, Index)>& use) {
  if (element_count(shape) == 0) return;
  Shape at(std::max<std::size_t>(shape.size(), 1) - 1);
  for (std::size_t a = 1; a > 0;) {
    use(std::inner_product(at.begin(), at.end(), first.begin(), Index{0}),
        std::inner_product(at.begin(), at.end(), second.begin(), Index{0}));
    for (a = at.size(); a > 0 && ++at[a - 1] == shape[a - 1]; --a) at[a - 1] = 0;
  }
}

void copy_strided(const std::byte* from, const Shape& from_strides, std::byte* to, const Shape& to_strides,
                  const Shape& shape, Index element_bytes) {
  // The axes are sorted into the memory order of the target. Neighbouring axes that are contiguous in both arrays are
  // merged.
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return std::abs(to_strides[a]) > std::abs(to_strides[b]); });
  Shape extents;
  Shape reads;
  Shape writes;
  for (const std::size_t a : order) {
    if (shape[a] == 1) continue;
    if (extents.empty() || reads.back() != from_strides[a] * shape[a] || writes.back() != to_strides[a] * shape[a]) {
      for (Shape* list : {&extents, &reads, &writes}) list->push_back(1);
    }
    extents.back() *= shape[a];
    reads.back() = from_strides[a];
    writes.back() = to_strides[a];
  }
  if (extents.empty()) extents = reads = writes = {1};
  const auto row = element_bytes == 1   ? copy_row<1>
                   : element_bytes == 4 ? copy_row<4>
                   : element_bytes == 8 ? copy_row<8>
                                        : copy_row<16>;
  for_each_row(extents, reads, writes, [&](Index read, Index write) {
    row(from + read * element_bytes, reads.back(), to + write * element_bytes, writes.back(), extents.back());
  });
}

void copy_hyperslab(const std::byte* from, const Shape& shape, const Hyperslab& slab, Index element_bytes,
                    std::byte* to) {
  Shape strides = c_strides(shape);
  for (std::size_t a = 0; a < slab.size(); ++a) {
    from += slab[a].first * strides[a] * element_bytes;
    strides[a] *= slab[a].step;
  }
  copy_strided(from, strides, to, c_strides(shape_of(slab)), shape_of(slab), element_bytes);
}

void widen_hyperslab(const std::byte* from, const StoredType& type, Shape strides, const Hyperslab& slab,
                     std::byte* to) {
  if (slab.empty()) return type.widen(from, type.bytes, 1, to);
  for (std::size_t a = 0; a < slab.size(); ++a) {
    from += slab[a].first * strides[a] * type.bytes;
    strides[a] *= slab[a].step * type.bytes;
  }
  const Shape counts = shape_of(slab);
  const Index wide_bytes = size_bytes(type.dtype());
  for_each_row(counts, strides, c_strides(counts), [&](Index row, Index position) {
    type.widen(from + row, strides.back(), counts.back(), to + position * wide_bytes);
  });
}

}  // namespace miniapp::io
