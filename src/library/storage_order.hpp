// Kernels write arrays in C order. For an output in another order, such as LayoutLeft, an operation is given views of
// all its arrays whose axes are in the order of the output's memory. Nothing then has to be copied.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/slice.hpp"
#include "ops/support/axes.hpp"

namespace miniapp::detail {

class StorageOrder {
 public:
  // Sorts the first `rank` axes of `array` from the slowest to the fastest. Axes of one cell keep their places.
  StorageOrder(const Array& array, std::size_t rank) : order_(rank) {
    std::iota(order_.begin(), order_.end(), 0);
    std::vector<std::size_t> places;
    std::copy_if(order_.begin(), order_.end(), std::back_inserter(places),
                 [&](std::size_t a) { return array.shape[a] > 1; });
    std::vector<std::size_t> sorted = places;
    std::stable_sort(sorted.begin(), sorted.end(),
                     [&](std::size_t a, std::size_t b) { return array.strides[a] > array.strides[b]; });
    for (std::size_t i = 0; i < places.size(); ++i) order_[places[i]] = sorted[i];
  }

  // New axis i is the old axis axes()[i].
  const std::vector<std::size_t>& axes() const { return order_; }
  bool changes_nothing() const { return std::is_sorted(order_.begin(), order_.end()); }

  // Returns a view with its first axes in this order. Any further axes stay last.
  Array apply(const Array& array) const {
    std::vector<std::size_t> all = order_;
    while (all.size() < array.rank()) all.push_back(all.size());
    return permuted(array, all);
  }

  // Returns a list that has an item for each axis in this order.
  template <class T>
  std::vector<T> apply(const std::vector<T>& items) const {
    std::vector<T> sorted;
    sorted.reserve(order_.size());
    for (const std::size_t a : order_) sorted.push_back(items[a]);
    return sorted;
  }

  // Returns the option `axes` that lists the same axes after apply() as `given`, which is valid, did before. They stay
  // in their order, so options with a value for each of them need no change.
  ops::AxisList positions(std::vector<int> given) const {
    if (given.empty()) {
      given.resize(order_.size());
      std::iota(given.begin(), given.end(), 0);
    }
    for (int& axis : given) {
      const std::size_t old = to_size(axis < 0 ? axis + length(order_) : axis);
      axis = static_cast<int>(std::find(order_.begin(), order_.end(), old) - order_.begin());
    }
    return ops::axis_list(given);
  }

 private:
  std::vector<std::size_t> order_;
};

}  // namespace miniapp::detail
