#include "library/call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "core/text.hpp"
#include "device/kokkos.hpp"
#include "device/memory.hpp"
#include "device/memory_pool.hpp"
#include "kernels/rearrange/rearrange.hpp"
#include "library/formulas.hpp"
#include "library/storage_order.hpp"

namespace miniapp {

struct Workspace::State {
  explicit State(const ExecutionSpace& space) : exec(progress, {space}) { exec.pool().cache_generously(); }

  Progress progress;
  Executor exec;
};

Workspace::Workspace(const ExecutionSpace& space) : state_(std::make_shared<State>(space)) {}

namespace detail {
namespace {

DType dtype_of(const ErasedView& view) {
  switch (view.kind) {
    case NumberKind::boolean: return DType::boolean;
    case NumberKind::integer: return view.value_bytes == 4 ? DType::int32 : DType::int64;
    case NumberKind::floating: return view.value_bytes == 4 ? DType::float32 : DType::float64;
    default: return view.value_bytes == 8 ? DType::complex64 : DType::complex128;
  }
}

// A count or an index does not go into a float, which could round it.
bool can_hold(DType out, DType result) {
  if (is_inexact(result)) return is_complex(result) ? is_complex(out) : is_inexact(out);
  return is_integer(out) || out == result;
}

// The copy runs through the output in the order of its memory.
void copy_to_output(const Executor& exec, const Array& values, const Array& out) {
  if (out.size() == 0) return;
  const StorageOrder order(out, out.rank());
  Array from = order.apply(values);
  if (from.dtype != out.dtype) from = evaluate_now(exec, miniapp::name_of(out.dtype) + "(x)", {{"x", from}});
  kernels::copy_to_view(exec, from, order.apply(out), kernels::tuned);
}

}  // namespace

Array array_of(const ErasedView& view) { return borrowed_array(view.data, dtype_of(view), view.shape, view.strides); }

void Call::run(const Workspace& workspace, const char* function, const std::function<void(Call&)>& body) {
  const std::string name = std::string("miniapp::") + function;
  const device::Region region(name);
  try {
    Call call{workspace.state_->exec};
    body(call);
    for (const auto& [values, out] : call.stores) copy_to_output(call.exec, values, out);
    call.exec.check_launches();
  } catch (const Error& error) {
    if (error.code() == ExitCode::bad_deck) throw std::invalid_argument(name + ": " + error.what());
    throw std::runtime_error(name + ": " + error.what());
  }
}

Array Call::input(const ErasedView& view) {
  Array array = array_of(view);
  if (!view.is_accessible) {
    const Array bytes = device::temporary(exec, DType::boolean, {array.buffer->size_bytes});
    device::copy_to_device(exec, array.buffer->memory.get(), bytes);
    array.buffer = bytes.buffer;
  }
  return taken.emplace_back(array);
}

Array Call::output(const std::string& name, const ErasedView& view, const Array& result) {
  Array out = array_of(view);
  if (out.shape != result.shape)
    throw deck_error("{} has shape {}, but the result has shape {}", name, describe(out.shape), describe(result.shape));
  if (!can_hold(out.dtype, result.dtype)) {
    throw deck_error("{} holds {}, but the result is {}; give a View of {}", name, miniapp::name_of(out.dtype),
                     miniapp::name_of(result.dtype),
                     is_complex(result.dtype)   ? "complex numbers"
                     : is_inexact(result.dtype) ? "floating-point numbers"
                                                : "integers");
  }
  return out;
}

bool Call::overlaps_input(const Array& out) const {
  const auto begin = [](const Array& array) { return reinterpret_cast<std::intptr_t>(array.buffer->memory.get()); };
  return std::any_of(taken.begin(), taken.end(), [&](const Array& in) {
    return begin(in) < begin(out) + out.buffer->size_bytes && begin(out) < begin(in) + in.buffer->size_bytes;
  });
}

Array Call::writable(const Array& out, DType dtype) {
  if (out.dtype == dtype && out.is_contiguous() && !overlaps_input(out)) return out.prefix_view(out.shape);
  return stores.emplace_back(device::temporary(exec, dtype, out.shape), out).first;
}

const std::string& name_of(Statistic statistic) {
  static const std::vector<std::string> names{"count",  "weight",   "sum",        "mean",   "var",
                                              "std",    "min",      "max",        "argmin", "argmax",
                                              "median", "quantile", "covariance", "cell",   "gather"};
  return names.at(static_cast<std::size_t>(statistic));
}

std::size_t find_result(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw deck_error("out {} is not one of {}", quote(name), fmt::join(names, ", "));
  return to_size(found - names.begin());
}

void require_distinct(std::vector<std::string> names) {
  if (names.empty()) throw deck_error("out must have at least one entry");
  std::sort(names.begin(), names.end());
  const auto twice = std::adjacent_find(names.begin(), names.end());
  if (twice != names.end()) throw deck_error("out {} is given twice; remove one", quote(*twice));
}

}  // namespace detail
}  // namespace miniapp
