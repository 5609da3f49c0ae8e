#include "stages/framework/helpers.hpp"

#include <algorithm>
#include <cstring>

#include "core/slice.hpp"
#include "device/memory.hpp"
#include "stages/elementwise/elementwise.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {

Array helper_array(Context& context, const Array& like, const std::function<Task(Context&, const Array& out)>& task) {
  Array out;
  context.plan_helper([&](Context& helper) { return Tasks{task(helper, out = helper.result(no_name(), like))}; });
  return out;
}

Array copy_of(Context& context, const Array& view) {
  return helper_array(context, view.like(view.dtype),
                      [&](Context& /*helper*/, const Array& out) { return copy_task(view, out); });
}

Task table_task(const expression::Expression::Table& table) {
  Task task{table.array.shape, {parallel::distribute(table.array)}};
  task.map = [table](const Executor& exec, Variant /*variant*/, const Chunk& chunk) {
    const Index run = range_length(table.array.shape, chunk.patch);
    device::write_on_host(exec, chunk.outputs, [&](const std::vector<void*>& host) {
      for (Index done = 0; done < chunk.patch.size(); done += run) {
        table.fill(position_in(table.array.shape, chunk.patch, done), run,
                   static_cast<std::byte*>(host[0]) + done * size_bytes(table.array.dtype));
      }
    });
    return Index{0};
  };
  return task;
}

namespace {

template <class T>
Array table_of(Context& context, DType dtype, Index size, const std::function<T(Index)>& value) {
  const auto fill = [value](Index first, Index count, void* elements) {
    for (Index i = 0; i < count; ++i) static_cast<T*>(elements)[i] = value(first + i);
  };
  return helper_array(context, Array::make(dtype, {size}), [&](Context& /*helper*/, const Array& out) {
    return table_task({out, fill});
  });
}

}  // namespace

Array integer_table(Context& context, Index size, const std::function<Index(Index)>& value) {
  return table_of(context, DType::int64, size, value);
}
Array real_table(Context& context, Index size, const std::function<double(Index)>& value) {
  return table_of(context, DType::float64, size, value);
}

Index bits_of(double number) {
  Index bits = 0;
  std::memcpy(&bits, &number, sizeof bits);
  return bits;
}

double number_of_bits(Index bits) {
  double number = 0;
  std::memcpy(&number, &bits, sizeof bits);
  return number;
}

Shape download_integers(const Executor& exec, const Array& array) {
  const Array all = device::temporary(exec, DType::int64, array.shape);
  parallel::Redistribution(array, all).run(exec, kernels::tuned);
  Shape values(to_size(all.size()));
  device::copy_to_host(exec, all, values.data());
  return values;
}

template <class T>
RuntimeValues<T> runtime_values(Context& context, const Array& array) {
  RuntimeValues<T> result;
  const Array source = context.replicated(array, std::is_integral_v<T> ? DType::int64 : DType::float64);
  context.record.runtime_coordinates.push_back({result.values, result.known});
  context.record.coordinate_bytes += source.size_bytes();
  context.deferred().before_run([=](const Executor& exec) {
    result.values->resize(to_size(source.size()));
    device::copy_to_host(exec, source, result.values->data());
    *result.known = true;
  });
  return result;
}
template RuntimeValues<Index> runtime_values(Context&, const Array&);
template RuntimeValues<double> runtime_values(Context&, const Array&);

Axis gathered_axis(Context& context, const Axis& axis, Index extent, const Array& indices) {
  Axis result{axis.name, {}, false, axis.component};
  if (!axis.coordinates || extent == 0) return result;
  RuntimeValues<Index> cells;
  context.plan_helper([&](Context& helper) {
    cells = runtime_values<Index>(helper, indices);
    return Tasks();
  });
  // An index out of range is reported by the stage, which may come after the first use of these coordinates.
  const auto cell = [extent, values = cells.values](Index i) {
    const Index index = (*values)[to_size(i)];
    return std::clamp<Index>(index < 0 ? index + extent : index, 0, extent - 1);
  };
  const Coordinates& all = *axis.coordinates;
  Coordinates& some = result.coordinates.emplace();
  some.at = [=, at = all.at](Index i) { return at(cell(i)); };
  if (all.exact) some.exact = [=, exact = all.exact](Index i) { return exact(cell(i)); };
  if (all.bounds) some.bounds = [=, bounds = all.bounds](Index i) { return bounds(cell(i)); };
  some.known = cells.known;
  some.dtype = all.dtype;
  some.units = all.units;
  return result;
}

void refuse_any(Context& context, const Array& condition, const std::string& message) {
  if (condition.size() == 0) return;
  const Array any = evaluate(context, "max(c)", {{"c", unlabelled(condition)}});
  context.plan_helper([&](Context& helper) {
    helper.deferred().before_run([message, flag = helper.replicated(any, DType::boolean)](const Executor& exec) {
      std::uint8_t is_set = 0;
      device::copy_to_host(exec, flag, &is_set);
      if (is_set != 0) throw data_error("{}", message);
    });
    return Tasks();
  });
}

}  // namespace miniapp::stages
