// Passes arrays and their labels between Python and the pipeline. python/miniapp/_labels.py names the tuples' members.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "core/array.hpp"
#include "device/executor.hpp"

namespace miniapp::python {

namespace nb = nanobind;

using AnyArray = nb::ndarray<nb::ro>;
using HostArray = nb::ndarray<nb::numpy, nb::ro, nb::c_contig, nb::device::cpu>;

using UnitsTuple = std::tuple<std::string, std::string>;
using DualTuple = std::tuple<bool, bool, bool, double, double, UnitsTuple>;
using CoordinatesTuple = std::tuple<HostArray, std::optional<HostArray>, UnitsTuple, std::optional<DualTuple>>;
using AxisTuple = std::tuple<std::string, bool, bool, std::optional<CoordinatesTuple>>;
using LabelsTuple = std::tuple<UnitsTuple, std::vector<AxisTuple>>;

inline bool is_on_host(const AnyArray& array) { return array.device_type() == nb::device::cpu::value; }

// Returns a borrowed Array over the memory of `array`, which the caller keeps alive.
Array borrow(const AnyArray& array, const std::optional<LabelsTuple>& labels);

// These copy between the host and a GPU. The first takes and returns a borrowed Array.
Array uploaded(const Executor& exec, const Array& on_host);
Array downloaded(const Executor& exec, const Array& contiguous);

// Returns a NumPy array, or for a `gpu` of 0 or more an object with __dlpack__. It keeps `owner` alive, or if that is
// null the memory of `array`.
nb::object to_python(const Array& array, int gpu, nb::handle owner = {});

LabelsTuple labels_of(const Array& array);

}  // namespace miniapp::python
