#include "pipeline/plan/collector.hpp"

#include "core/matching.hpp"
#include "device/memory.hpp"
#include "ops/support/axes.hpp"
#include "pipeline/plan/planned_stage.hpp"

namespace miniapp::pipeline {

void Collector::expect(const Array& value) {
  if (!first_) first_ = value.like(value.dtype);
  if (value.shape != first_->shape) {
    throw source_.error("is {} now, but was {} at first; the values that are collected must agree in shape",
                        describe(value), describe(*first_));
  }
  source_.blame([&] {
    require_same_units(first_->units, value.units);
    make_rows(expected_rows_.value_or(1));
  });
  first_->dtype = promote(first_->dtype, value.dtype);
  first_->units.attributes = common_attributes(first_->units.attributes, value.units.attributes);
  for (std::size_t a = 0; a < value.rank(); ++a) {
    if (first_->axes[a].auxiliaries != value.axes[a].auxiliaries) first_->axes[a].auxiliaries.clear();
  }
}

Array Collector::make_rows(Index rows) const {
  Shape shape = first_.value().shape;
  shape.insert(shape.begin(), rows);
  return parallel::distribute(Array::make(first_.value().dtype, shape));
}

Index Collector::capacity_for(Index count) const {
  Index capacity = expected_rows_.value_or(1);
  while (capacity < count) capacity *= 2;
  return capacity;
}

// Rows that move to new memory need the old memory too. A rank may hold a row more than its share, and a copy of one.
Index Collector::bytes_to_hold(Index rows) const {
  if (!first_) return 0;
  const auto bytes_of = [&](Index count) {
    const double share =
        static_cast<double>(count) / static_cast<double>(parallel::ranks()) + (parallel::ranks() > 1 ? 2 : 0);
    return static_cast<Index>(std::min(share * static_cast<double>(first_->size_bytes()), 0x1p61));
  };
  const bool moves = rows_ && (rows_->shape[0] != rows || rows_->dtype != first_->dtype);
  return add_bytes(bytes_of(rows), moves ? (parallel::ranks() > 1 ? 2 : 1) * bytes_of(rows_->shape[0]) : 0) + 4096;
}

Index Collector::bytes_for_next() const { return bytes_to_hold(capacity_for(count_ + 1)); }
Index Collector::bytes_for_result(Index rows) const { return bytes_to_hold(rows); }

Array Collector::filled() const {
  Shape shape = rows_.value().shape;
  shape[0] = count_;
  return rows_.value().prefix_view(shape);
}

void Collector::move_to(const Executor* exec, Index rows) {
  const Array moved = make_rows(rows);
  if (rows_ && rows_->shape == moved.shape && rows_->dtype == moved.dtype) return;
  if (exec != nullptr) {
    device::allocate(*exec, *moved.buffer);
    if (count_ > 0) parallel::Redistribution(filled(), moved.prefix_view(filled().shape)).run(*exec, kernels::tuned);
  }
  rows_ = moved;
}

void Collector::add(const Executor* exec, const Array& value) {
  if (!rows_ || count_ == rows_->shape[0] || rows_->dtype != first_.value().dtype)
    move_to(exec, capacity_for(count_ + 1));
  for (std::size_t a = 0; a < value.rank(); ++a) {
    const std::optional<Coordinates>& first = first_.value().axes[a].coordinates;
    const std::optional<Coordinates>& now = value.axes[a].coordinates;
    if (first && (!now || (are_known({first, now}) && !coordinates_equal(*first, *now, value.shape[a]))))
      varying_axes |= Index{1} << a;
  }
  if (exec != nullptr && value.size() > 0)
    parallel::Redistribution(value, flat_view(rows_.value(), count_ * value.size(), value.shape))
        .run(*exec, kernels::tuned);
  ++count_;
}

void Collector::skip_to(Index count) {
  move_to(nullptr, capacity_for(count));
  count_ = count;
}

Array Collector::finish(const Executor* exec, const Axis& axis) {
  move_to(exec, count_);
  Array result = rows_.value();
  result.units = first_.value().units;
  result.axes = first_.value().axes;
  for (std::size_t a = 0; a < result.axes.size(); ++a) {
    if ((varying_axes >> a & 1) != 0) result.axes[a].coordinates.reset();
  }
  result.axes.insert(result.axes.begin(), axis);
  ops::make_names_distinct(result.axes);
  return result;
}

}  // namespace miniapp::pipeline
