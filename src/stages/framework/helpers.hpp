// Helpers that stages of several families plan. Context::plan_helper() says what a helper is.
#pragma once

#include <functional>
#include <memory>

#include "core/slice.hpp"
#include "stages/framework/stage.hpp"

namespace miniapp::stages {

// Plans a helper of one task, and returns the result of that task. The array `like` has no memory yet.
Array helper_array(Context& context, const Array& like, const std::function<Task(Context&, const Array& out)>& task);

// Returns a contiguous copy of a view.
Array copy_of(Context& context, const Array& view);

// Returns a task that fills a table on the host.
Task table_task(const expression::Expression::Table& table);

// These return a one-dimensional array of the values value(i).
Array integer_table(Context& context, Index size, const std::function<Index(Index)>& value);
Array real_table(Context& context, Index size, const std::function<double(Index)>& value);

// Returns all the elements of an integer or bool array on every rank. It is collective.
Shape download_integers(const Executor& exec, const Array& array);

// These let a double be a part of what Context::measure() returns.
Index bits_of(double number);
double number_of_bits(Index bits);

// The elements of an array, which arrive in host memory when the stage of a context runs.
template <class T>
struct RuntimeValues {
  std::shared_ptr<std::vector<T>> values = std::make_shared<std::vector<T>>();
  std::shared_ptr<bool> known = std::make_shared<bool>(false);
};
// T is Index or double. A checkpoint saves the values, so that they can serve as coordinates.
template <class T>
RuntimeValues<T> runtime_values(Context& context, const Array& array);

// Returns the labels of the cells of `axis` that the one-dimensional integer array `indices` lists.
Axis gathered_axis(Context& context, const Axis& axis, Index extent, const Array& indices);

// Stops the run with this message if any element of the bool array is true.
void refuse_any(Context& context, const Array& condition, const std::string& message);

}  // namespace miniapp::stages
