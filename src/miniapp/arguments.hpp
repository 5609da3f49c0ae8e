// The types of the parameters that take Views. A caller passes Views, and never names these types.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "miniapp/space.hpp"
#include "miniapp/types.hpp"

namespace miniapp::detail {

struct Call;

enum class NumberKind : std::uint8_t { unsupported, boolean, integer, floating, complex };

template <class T>
constexpr NumberKind number_kind() {
  if (std::is_same_v<T, bool>) return NumberKind::boolean;
  if (std::is_same_v<T, int> || std::is_same_v<T, long> || std::is_same_v<T, long long>) return NumberKind::integer;
  if (std::is_same_v<T, float> || std::is_same_v<T, double>) return NumberKind::floating;
  if (std::is_same_v<T, Kokkos::complex<float>> || std::is_same_v<T, Kokkos::complex<double>>)
    return NumberKind::complex;
  return NumberKind::unsupported;
}

// A View whose type is erased. `data` keeps its allocation alive.
struct ErasedView {
  std::shared_ptr<void> data;
  NumberKind kind = NumberKind::unsupported;
  Index value_bytes = 0;
  std::vector<Index> shape;
  std::vector<Index> strides;
  bool is_accessible = true;  // Whether kernels can read it. Otherwise it is in host memory.
};

// What a parameter requires of its View. These are bit flags.
enum Needs : unsigned { any = 0, real = 1, inexact = 2, complex = 4, mask = 8, writable = 16, on_host_or_device = 32 };

// `Function` is one of the structs below, whose messages name the function that the parameter belongs to.
template <class Function, unsigned Required = any>
struct In : ErasedView {
  template <class... Properties>
  In(const Kokkos::View<Properties...>& view) {
    using View = Kokkos::View<Properties...>;
    using Value = typename View::non_const_value_type;
    using Memory = typename View::memory_space;
    constexpr bool can_access = Kokkos::SpaceAccessibility<ExecutionSpace, Memory>::accessible;
    constexpr bool is_table = (Required & on_host_or_device) != 0 && std::is_same_v<Memory, Kokkos::HostSpace>;
    Function::template check<Required, number_kind<Value>(), std::is_const_v<typename View::value_type>,
                             can_access || is_table>();

    data = std::shared_ptr<void>(std::make_shared<View>(view), const_cast<Value*>(view.data()));
    kind = number_kind<Value>();
    value_bytes = sizeof(Value);
    for (int a = 0; a < static_cast<int>(View::rank); ++a) {
      shape.push_back(static_cast<Index>(view.extent(a)));
      strides.push_back(static_cast<Index>(view.stride(a)));
    }
    is_accessible = can_access;
  }
};

template <class Function, unsigned Required = any>
using Out = In<Function, Required | writable>;

// The caller's output for each kind of result that is wanted.
template <class Kind, class Function, unsigned Required = any>
using Outs = std::vector<std::pair<Kind, Out<Function, Required>>>;

// No value, one value, or a list of values in braces, which gives the statistics a last axis.
template <class T>
struct OneOrList {
  std::vector<T> items;
  bool is_list = false;

  OneOrList() = default;
  OneOrList(std::initializer_list<T> list) : items(list), is_list(true) {}
  OneOrList(std::vector<T> list) : items(std::move(list)), is_list(true) {}
  template <class One, class = std::enable_if_t<std::is_convertible_v<const One&, T>>>
  OneOrList(const One& one) : items(1, static_cast<T>(one)) {}
};

// The message of a static_assert must be a literal, so a macro makes these checks for each function.
#define MINIAPP_ARGUMENT_CHECKS(name)                                                                           \
  struct of_##name {                                                                                            \
    template <unsigned Required, NumberKind Kind, bool IsConst, bool IsAccessible>                              \
    static constexpr void check() {                                                                             \
      constexpr bool is_known = Kind != NumberKind::unsupported;                                                \
      static_assert(is_known, "miniapp::" #name                                                                 \
                              ": a View must hold bool, int, std::int64_t, float, double, "                     \
                              "Kokkos::complex<float> or Kokkos::complex<double>");                             \
      static_assert(IsAccessible, "miniapp::" #name                                                             \
                                  ": a View is in a memory space that miniapp::ExecutionSpace "                 \
                                  "cannot access; copy it with Kokkos::create_mirror_view_and_copy");           \
      static_assert((Required & writable) == 0 || !IsConst, "miniapp::" #name ": an output must not be const"); \
      static_assert((Required & real) == 0 || Kind != NumberKind::complex,                                      \
                    "miniapp::" #name ": this View must be real, not complex");                                 \
      static_assert((Required & inexact) == 0 || !is_known || Kind >= NumberKind::floating,                     \
                    "miniapp::" #name ": the output must hold floating-point numbers, not integers");           \
      static_assert((Required & complex) == 0 || !is_known || Kind == NumberKind::complex,                      \
                    "miniapp::" #name ": the output must hold Kokkos::complex");                                \
      static_assert((Required & mask) == 0 || !is_known || Kind == NumberKind::boolean,                         \
                    "miniapp::" #name ": `where` must hold bool");                                              \
    }                                                                                                           \
  }

MINIAPP_ARGUMENT_CHECKS(bin);
MINIAPP_ARGUMENT_CHECKS(Binner);
MINIAPP_ARGUMENT_CHECKS(contract);
MINIAPP_ARGUMENT_CHECKS(covariance);
MINIAPP_ARGUMENT_CHECKS(fft);
MINIAPP_ARGUMENT_CHECKS(matrix);
MINIAPP_ARGUMENT_CHECKS(permute);
MINIAPP_ARGUMENT_CHECKS(reduce);
MINIAPP_ARGUMENT_CHECKS(sample);
MINIAPP_ARGUMENT_CHECKS(scan);
MINIAPP_ARGUMENT_CHECKS(solve);
MINIAPP_ARGUMENT_CHECKS(stencil);
MINIAPP_ARGUMENT_CHECKS(window);

#undef MINIAPP_ARGUMENT_CHECKS

}  // namespace miniapp::detail
