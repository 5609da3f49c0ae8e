#include "core/slice.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"

namespace miniapp {
namespace {

using Kind = Subscript::Kind;

// Resolves start:stop:step as Python's slice.indices() does: negative ends count from the back, and both are clamped.
AxisSelection select_range(const Subscript& range, Index extent) {
  const Index longest = std::max<Index>(extent, 1);
  const Index step = std::clamp(range.step.value_or(1), -longest, longest);
  if (step == 0) throw deck_error("the step of a slice cannot be 0");
  const Index low = step > 0 ? 0 : -1;
  const Index high = extent + low;
  const auto resolve = [&](std::optional<Index> end, Index otherwise) {
    return end ? std::clamp(*end < 0 ? *end + extent : *end, low, high) : otherwise;
  };
  const Index first = resolve(range.start, step > 0 ? low : high);
  const Index stop = resolve(range.stop, step > 0 ? high : low);
  const Index count = std::max<Index>((stop - first + step + (step > 0 ? -1 : 1)) / step, 0);
  return {count > 0 ? first : 0, step, count};
}

AxisSelection select_index(Index index, const Array& array, std::size_t axis) {
  const Index extent = array.shape[axis];
  if (index < -extent || index >= extent) {
    throw deck_error("index {} is outside axis {}, which has {} cells", index, describe(array.axes[axis], axis),
                     extent);
  }
  return {index < 0 ? index + extent : index, 1, 1};
}

// Replaces the ellipsis by full ranges, so that every axis has a subscript. A missing ellipsis is implied at the end.
Slice expand_ellipsis(Slice subscripts, const Array& array) {
  const auto count = [&](Kind kind) {
    return std::count_if(subscripts.begin(), subscripts.end(), [&](const Subscript& s) { return s.kind == kind; });
  };
  if (count(Kind::ellipsis) > 1) throw deck_error("a slice can hold only one \"...\"");
  const Index used = count(Kind::index) + count(Kind::range);
  if (used > length(array.shape)) {
    throw deck_error("{} subscripts are too many for an array of shape {}", used, describe(array.shape));
  }
  auto ellipsis_at =
      std::find_if(subscripts.begin(), subscripts.end(), [](const Subscript& s) { return s.kind == Kind::ellipsis; });
  if (ellipsis_at != subscripts.end()) ellipsis_at = subscripts.erase(ellipsis_at);
  subscripts.insert(ellipsis_at, array.rank() - to_size(used), Subscript{});
  return subscripts;
}

}  // namespace

Array slice(const Array& array, const Slice& subscripts, std::vector<AxisSelection>* taken) {
  Array result{array.dtype, {}, {}, array.units, array.buffer, array.offset, {}, array.rank_offsets};
  const auto add_axis = [&](Index extent, Index stride, const Axis& axis) {
    result.shape.push_back(extent);
    result.strides.push_back(stride);
    result.axes.push_back(axis);
  };
  std::size_t a = 0;
  for (const Subscript& subscript : expand_ellipsis(subscripts, array)) {
    if (subscript.kind == Kind::new_axis) {
      add_axis(1, 0, {});
      continue;
    }
    const bool is_range = subscript.kind == Kind::range;
    const AxisSelection s =
        is_range ? select_range(subscript, array.shape[a]) : select_index(*subscript.start, array, a);
    result.offset += s.first * array.strides[a];
    if (is_range) {
      add_axis(s.count, s.step * array.strides[a], array.axes[a].sliced(array.shape[a], s.first, s.step, s.count));
    }
    if (taken != nullptr) taken->push_back(s);
    ++a;
  }
  element_count(result.shape);  // This throws if the new axes make the rank too high.
  return result;
}

Array slice_axis(const Array& array, std::size_t axis, Index begin, Index end) {
  Slice subscripts(axis + 1);
  subscripts[axis].start = begin;
  subscripts[axis].stop = end;
  return slice(array, subscripts);
}

Array reversed_axis(const Array& array, std::size_t axis) {
  Slice subscripts(axis + 1);
  subscripts[axis].step = -1;
  return slice(array, subscripts);
}

Array moved_axis(const Array& array, std::size_t from, std::size_t to) {
  std::vector<std::size_t> order(array.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + static_cast<Index>(from));
  order.insert(order.begin() + static_cast<Index>(to), from);
  return permuted(array, order);
}

Array unlabelled(Array array) {
  array.axes.assign(array.rank(), {});
  array.units = {};
  return array;
}

Array labelled_like(Array array, const Array& labels) {
  array.axes = labels.axes;
  array.units = labels.units;
  return array;
}

Array permuted(const Array& array, const std::vector<std::size_t>& order) {
  Array result{array.dtype, {}, {}, array.units, array.buffer, array.offset, {}, array.rank_offsets};
  for (const std::size_t a : order) {
    result.shape.push_back(array.shape[a]);
    result.strides.push_back(array.strides[a]);
    result.axes.push_back(array.axes[a]);
  }
  return result;
}

Array transposed(const Array& array) {
  std::vector<std::size_t> order(array.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  return permuted(array, order);
}

}  // namespace miniapp
