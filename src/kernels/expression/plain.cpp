// The definition: every instruction in turn, for one element.
#include "kernels/expression/dispatch.hpp"

namespace miniapp::kernels::expression {
namespace {

class ElementMachine {
 public:
  static constexpr std::size_t value_bytes = sizeof(AnyValue);
  static constexpr bool has_bulky = true;

  KOKKOS_FUNCTION ElementMachine(const Code& code, Index element) : code_(code), element_(element) {}

  KOKKOS_FUNCTION void run() {
    for (Index i = 0; i < device::extent(code_.instructions, 0); ++i) {
      step_ = code_.instructions(i);
      execute(step_, *this);
    }
  }

  template <class T>
  KOKKOS_FUNCTION void fill(T value) {
    slots_[step_.result] = reinterpret<AnyValue>(value);
  }
  template <class A, class Function>
  KOKKOS_FUNCTION void map(const Function& function) {
    fill(function(get<A>(step_.a)));
  }
  template <class A, class B, class Function>
  KOKKOS_FUNCTION void map(const Function& function) {
    fill(function(get<A>(step_.a), get<B>(step_.b)));
  }
  template <class A, class B, class C, class Function>
  KOKKOS_FUNCTION void map(const Function& function) {
    fill(function(get<A>(step_.a), get<B>(step_.b), get<C>(step_.c)));
  }
  template <class A, class Function>
  KOKKOS_FUNCTION void check(const Function& function) const {
    code_.report(function(get<A>(step_.a)));
  }
  template <class A, class B, class Function>
  KOKKOS_FUNCTION void check(const Function& function) const {
    code_.report(function(get<A>(step_.a), get<B>(step_.b)));
  }
  template <class T>
  KOKKOS_FUNCTION void load() {
    fill(element<T>());
  }
  template <class T>
  KOKKOS_FUNCTION void store() {
    element<T>() = get<T>(step_.a);
  }
  KOKKOS_FUNCTION void position() { fill(code_.operands(step_.immediate).position(element_)); }

 private:
  template <class T>
  KOKKOS_FUNCTION T get(Slot slot) const {
    return reinterpret<T>(slots_[slot]);
  }
  template <class T>
  KOKKOS_FUNCTION T& element() const {
    const Operand& operand = code_.operands(step_.immediate);
    return operand.elements<T>()(operand.position(element_));
  }

  const Code& code_;
  Index element_;
  Instruction step_;
  AnyValue slots_[max_slots];
};

}  // namespace

void evaluate_plain(const Code& code) {
  device::for_each(
      "miniapp::expression::plain", code.elements, KOKKOS_LAMBDA(Index i) { ElementMachine(code, i).run(); });
}

}  // namespace miniapp::kernels::expression
