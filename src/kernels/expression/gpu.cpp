// One decoded instruction serves several elements of each thread. The latest result stays in registers, and goes
// to a slot (in local memory) only if an instruction after the next one needs it. Programs get the leanest of four
// machines that can run them, since a kernel pays in registers for all it can do.
#include <algorithm>

#include "kernels/expression/dispatch.hpp"

namespace miniapp::kernels::expression {
namespace {

// Stands for the result of the instruction before.
constexpr Slot latest = no_slot - 1;

template <class Word, int Count, bool HasBulky>
class LaneMachine {
 public:
  static constexpr std::size_t value_bytes = sizeof(Word);
  static constexpr bool has_bulky = HasBulky;
  using Lanes = device::Lanes<Count>;

  struct alignas(16) Values {
    Word lane[Count];
  };

  KOKKOS_FORCEINLINE_FUNCTION static void run(const Code& code, Index thread) {
    Values slots[max_slots];
    LaneMachine machine(code, Lanes(thread));
    for (Index i = 0; i < device::extent(code.instructions, 0); ++i) {
      const Instruction step = code.instructions(i);
      machine.operand_ = step.immediate;
      if (step.c != no_slot) machine.c_ = step.c == latest ? machine.a_ : Values(slots[step.c]);
      if (step.b != no_slot) machine.b_ = step.b == latest ? machine.a_ : Values(slots[step.b]);
      if (step.a < latest) machine.a_ = slots[step.a];
      execute(step, machine);
      if (step.result != no_slot) slots[step.result] = machine.a_;
    }
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void fill(T value) {
    each([&](int /*lane*/) { return value; });
  }
  template <class A, class Function>
  KOKKOS_FORCEINLINE_FUNCTION void map(const Function& function) {
    each([&](int l) { return function(reinterpret<A>(a_.lane[l])); });
  }
  template <class A, class B, class Function>
  KOKKOS_FORCEINLINE_FUNCTION void map(const Function& function) {
    each([&](int l) { return function(reinterpret<A>(a_.lane[l]), reinterpret<B>(b_.lane[l])); });
  }
  template <class A, class B, class C, class Function>
  KOKKOS_FORCEINLINE_FUNCTION void map(const Function& function) {
    each([&](int l) {
      return function(reinterpret<A>(a_.lane[l]), reinterpret<B>(b_.lane[l]), reinterpret<C>(c_.lane[l]));
    });
  }
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void load() {
    Index at[Count];
    operand().positions(lanes_, code_.elements - 1, at);
    const View<const T*> elements = operand().template elements<const T>();
    each([&](int l) { return elements(at[l]); });
  }
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void store() {
    const View<T*> elements = operand().template elements<T>();
    const Index origin = operand().position(0);
    // Lanes past the end repeat the last element, here too: they may load it again.
    MINIAPP_UNROLL
    for (int l = 0; l < Count; ++l)
      elements(origin + lesser(lanes_[l], code_.elements - 1)) = reinterpret<T>(a_.lane[l]);
  }
  KOKKOS_FORCEINLINE_FUNCTION void position() {
    if constexpr (value_bytes >= sizeof(Index)) {
      Index at[Count];
      operand().positions(lanes_, code_.elements - 1, at);
      each([&](int l) { return at[l]; });
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION const Code& code() const { return code_; }

 private:
  KOKKOS_FORCEINLINE_FUNCTION LaneMachine(const Code& code, Lanes lanes) : code_(code), lanes_(lanes) {}

  KOKKOS_FORCEINLINE_FUNCTION const Operand& operand() const { return code_.operands(operand_); }

  template <class Function>
  KOKKOS_FORCEINLINE_FUNCTION void each(const Function& value_of_lane) {
    MINIAPP_UNROLL
    for (int l = 0; l < Count; ++l) a_.lane[l] = reinterpret<Word>(value_of_lane(l));
  }

  const Code& code_;
  Lanes lanes_;
  Index operand_ = 0;
  Values a_{};  // The first argument, and then the result.
  Values b_{};
  Values c_{};
};

// Reads of the latest result become `latest`, and results that nothing else reads lose their slot.
std::vector<Instruction> keep_results_in_registers(std::vector<Instruction> code) {
  std::array<bool, max_slots> read_later{};
  for (std::size_t i = code.size(); i-- > 0;) {
    Instruction& step = code[i];
    if (step.result != no_slot && !std::exchange(read_later[step.result], false)) step.result = no_slot;
    for (Slot* argument : {&step.a, &step.b, &step.c}) {
      if (*argument == no_slot) continue;
      if (*argument == code[i - 1].result) {
        *argument = latest;
      } else {
        read_later[*argument] = true;
      }
    }
  }
  return code;
}

template <class Machine>
struct RunThread {
  Code code;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index thread) const { Machine::run(code, thread); }
};

template <class Machine>
void launch(const Code& code) {
  device::for_each("miniapp::expression::lanes", Machine::Lanes::threads_for(code.elements), RunThread<Machine>{code});
}

}  // namespace

void evaluate_on_gpu(const Code& code, const std::vector<Instruction>& instructions) {
  const auto any = [&](auto test) { return std::any_of(instructions.begin(), instructions.end(), test); };
  const device::Table<Instruction> rewritten(keep_results_in_registers(instructions));
  const Code lean{rewritten.view(), code.operands, code.fault, code.elements};
  if (any([](const Instruction& i) { return is_complex(i.result_type); })) {
    launch<LaneMachine<AnyValue, 1, true>>(lean);
  } else if (any([](const Instruction& i) { return is_bulky(i.op); })) {
    launch<LaneMachine<std::uint64_t, 4, true>>(lean);
  } else if (any([](const Instruction& i) { return size_bytes(i.result_type) > 4; })) {
    launch<LaneMachine<std::uint64_t, 4, false>>(lean);
  } else {
    launch<LaneMachine<std::uint32_t, 8, false>>(lean);
  }
}

}  // namespace miniapp::kernels::expression
