// The option `order`, which says how subscripts map to flat positions.
#pragma once

#include "core/choices.hpp"
#include "miniapp/types.hpp"

namespace miniapp::ops {

inline Choices<Order> order_choices() { return {{"C", Order::c}, {"F", Order::fortran}}; }

}  // namespace miniapp::ops
