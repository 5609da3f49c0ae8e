// The GPU interpreter. It decodes each instruction once for several elements of each thread. The latest result stays in
// registers, as in an accumulator machine, and is spilled to a slot in team scratch only if it is needed other than as
// the first argument of the next instruction. A kernel uses registers for every operation that it supports, so a
// program runs on the smallest of four instantiations that can execute it.
#include <algorithm>

#include "device/intrinsics.hpp"
#include "kernels/expression/dispatch.hpp"

namespace miniapp::kernels::expression {
namespace {

// The threads share no data, and the smallest teams pack best into the scratch memory.
constexpr int team_threads = 32;

// Contiguous operands that are loaded together at the start, so that more loads are in flight. Their instructions come
// first in the program.
template <class Word>
struct HoistedLoads {
  static constexpr int max_loads = 3;
  int loads = 0;
  View<const Word*> from[max_loads];
};

template <class T>
using BitsOf =
    std::conditional_t<sizeof(T) == 1, std::uint8_t, std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

// Does what reinterpret() does, but through integer casts. Copying part of a word makes nvcc keep every word in pieces.
template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION To resize_bits(const From& from) {
  if constexpr (sizeof(To) == sizeof(From)) {
    return reinterpret<To>(from);
  } else if constexpr (std::is_same_v<To, AnyValue>) {
    return {resize_bits<std::uint64_t>(from), 0};
  } else if constexpr (std::is_same_v<From, AnyValue>) {
    return resize_bits<To>(from.low);
  } else {
    return reinterpret<To>(static_cast<BitsOf<To>>(reinterpret<BitsOf<From>>(from)));
  }
}

// Runs a program on the `Count` warp-striped elements of one thread. Each value is held in a `Word`.
template <class Word, int Count, bool HasExpensiveOps>
class ThreadInterpreter {
 public:
  static constexpr std::size_t value_bytes = sizeof(Word);
  static constexpr bool has_expensive_ops = HasExpensiveOps;
  using Hoisted = HoistedLoads<Word>;
  using Items = device::StripedElements<Count>;

  // A slot is moved in packets of 16 bytes. The packets of neighbouring threads are adjacent in scratch memory.
  static constexpr int words_per_packet = 16 / sizeof(Word);
  static constexpr int packets = Count / words_per_packet;
  struct alignas(16) Packet {
    Word word[words_per_packet];
  };
  using Slots =
      device::Scratch<Packet * [device::team_size(team_threads)]>;  // The shape is (slots * packets) x threads.

  KOKKOS_FORCEINLINE_FUNCTION ThreadInterpreter(const DeviceProgram& code, const Slots& slots, int thread, Items items)
      : code_(code), slots_(slots), thread_(thread), items_(items), is_full_(items[Count - 1] < code.elements) {}

  KOKKOS_FORCEINLINE_FUNCTION void run(const HoistedLoads<Word>& hoisted) {
    const bool uses_hoisted = is_full_ && hoisted.loads > 1;
    if (uses_hoisted) load_hoisted(hoisted);
    for (int i = uses_hoisted ? hoisted.loads : 0; i < static_cast<int>(code_.instructions.extent(0)); ++i) {
      instruction_ = code_.instructions(i);
      if (instruction_.a != no_slot) accumulator_ = read_slot(instruction_.a);
      execute(instruction_, *this);
      spill(instruction_.result);
    }
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void fill(T value) {
    set_accumulator([&](int /*item*/) { return value; });
  }
  template <class A, class Function>
  KOKKOS_FORCEINLINE_FUNCTION void map(const Function& function) {
    set_accumulator([&](int l) { return function(get<A>(accumulator_, l)); });
  }
  template <class A, class B, class Function>
  KOKKOS_FORCEINLINE_FUNCTION void map(const Function& function) {
    const Values b = read_slot(instruction_.b);
    set_accumulator([&](int l) { return function(get<A>(accumulator_, l), get<B>(b, l)); });
  }
  template <class A, class B, class C, class Function>
  KOKKOS_FORCEINLINE_FUNCTION void map(const Function& function) {
    const Values b = read_slot(instruction_.b);
    const Values c = read_slot(instruction_.c);
    set_accumulator([&](int l) { return function(get<A>(accumulator_, l), get<B>(b, l), get<C>(c, l)); });
  }
  template <class A, class Function>
  KOKKOS_FORCEINLINE_FUNCTION void check(const Function& function) const {
    report([&](int l) { return function(get<A>(accumulator_, l)); });
  }
  template <class A, class B, class Function>
  KOKKOS_FORCEINLINE_FUNCTION void check(const Function& function) const {
    const Values b = read_slot(instruction_.b);
    report([&](int l) { return function(get<A>(accumulator_, l), get<B>(b, l)); });
  }
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void load() {
    const View<const T*> elements = operand().template elements<const T>();
    at_positions([&](Index at) { return elements(at); });
  }
  // An item past the end stands for the last element. It is stored too, because the thread may load it again.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void store() {
    const View<T*> elements = operand().template elements<T>();
    const Index origin = operand().origin();
    if (is_full_) {
      MINIAPP_UNROLL
      for (int l = 0; l < Count; ++l) elements(origin + items_[l]) = get<T>(accumulator_, l);
    } else {
      MINIAPP_UNROLL
      for (int l = 0; l < Count; ++l)
        elements(origin + lesser(items_[l], code_.elements - 1)) = get<T>(accumulator_, l);
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION void position() {
    if constexpr (value_bytes >= sizeof(Index)) at_positions([](Index at) { return at; });
  }

 private:
  struct Values {
    Packet packet[packets];
  };

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION static T get(const Values& values, int item) {
    const Word word = values.packet[item / words_per_packet].word[item % words_per_packet];
    // nvcc would otherwise narrow the accumulator before every instruction, in case that one takes bools.
    return resize_bits<T>(sizeof(T) == 1 ? device::computed_once(word) : word);
  }

  KOKKOS_FORCEINLINE_FUNCTION const Operand& operand() const { return code_.operands(instruction_.immediate); }
  KOKKOS_FORCEINLINE_FUNCTION Packet& packet(Slot slot, int p) const { return slots_(slot * packets + p, thread_); }

  KOKKOS_FORCEINLINE_FUNCTION Values read_slot(Slot slot) const {
    Values values;
    MINIAPP_UNROLL
    for (int p = 0; p < packets; ++p) values.packet[p] = packet(slot, p);
    return values;
  }

  KOKKOS_FORCEINLINE_FUNCTION void spill(Slot slot) const {
    if (slot == no_slot) return;
    MINIAPP_UNROLL
    for (int p = 0; p < packets; ++p) packet(slot, p) = accumulator_.packet[p];
  }

  KOKKOS_FORCEINLINE_FUNCTION void load_hoisted(const HoistedLoads<Word>& hoisted) {
    Word loaded[HoistedLoads<Word>::max_loads][Count] = {};
    MINIAPP_UNROLL
    for (int i = 0; i < HoistedLoads<Word>::max_loads; ++i) {
      MINIAPP_UNROLL
      for (int l = 0; l < Count; ++l) {
        if (i < hoisted.loads) loaded[i][l] = hoisted.from[i](items_[l]);
      }
    }
    MINIAPP_UNROLL
    for (int i = 0; i < HoistedLoads<Word>::max_loads; ++i) {
      if (i >= hoisted.loads) break;
      set_accumulator([&](int l) { return loaded[i][l]; });
      spill(code_.instructions(i).result);
    }
  }

  template <class Function>
  KOKKOS_FORCEINLINE_FUNCTION void set_accumulator(const Function& value_of_item) {
    MINIAPP_UNROLL
    for (int l = 0; l < Count; ++l) {
      accumulator_.packet[l / words_per_packet].word[l % words_per_packet] = resize_bits<Word>(value_of_item(l));
    }
  }

  template <class Function>
  KOKKOS_FORCEINLINE_FUNCTION void report(const Function& faults_of_item) const {
    int faults = no_fault;
    MINIAPP_UNROLL
    for (int l = 0; l < Count; ++l) faults |= faults_of_item(l);
    code_.report(faults);
  }

  // Sets the accumulator to value_at(position) for each of the thread's elements of the operand. Other positions than
  // evenly spaced ones are computed one at a time and passed through slot `b`, which keeps the register count low.
  template <class Function>
  KOKKOS_FORCEINLINE_FUNCTION void at_positions(const Function& value_at) {
    if (is_full_ && operand().is_evenly_spaced()) {
      const Index stride = operand().stride();
      const Index first = operand().origin() + items_.first * stride;
      if (stride == 1) return set_accumulator([&](int l) { return value_at(first + l * Items::warp); });
      return set_accumulator([&](int l) { return value_at(first + l * Items::warp * stride); });
    }
    const auto set = [&](int l, Index at) {
      packet(instruction_.b, l / words_per_packet).word[l % words_per_packet] = resize_bits<Word>(value_at(at));
    };
    if (is_full_) {
      operand().indexer().template for_each_step<Items::warp>(items_.first, Count, operand().origin(), set);
    } else {
      MINIAPP_DO_NOT_UNROLL
      for (int l = 0; l < Count; ++l) set(l, operand().position(lesser(items_[l], code_.elements - 1)));
    }
    accumulator_ = read_slot(instruction_.b);
  }

  const DeviceProgram& code_;
  const Slots& slots_;
  int thread_;
  Items items_;
  bool is_full_;  // Whether all of the thread's items are within the array.
  Instruction instruction_;
  Values accumulator_{};  // It holds an instruction's first argument, and then its result.
};

// Moves loads that precede the first store to the front of the code, and gives each a slot that nothing else uses.
template <class Word>
void hoist_loads(const Program& program, std::vector<Instruction>& code, HoistedLoads<Word>& hoisted) {
  int next_slot = 0;
  for (const Instruction& instruction : code)
    next_slot = instruction.result == no_slot ? next_slot : std::max(next_slot, instruction.result + 1);
  for (auto load = code.begin(); load != code.end() && load->op != Op::store; ++load) {
    if (load->op != Op::load || hoisted.loads == hoisted.max_loads || next_slot == max_slots) continue;
    const Array& array = program.operands[to_size(load->immediate)];
    if (size_bytes(array.dtype) != sizeof(Word) || sizeof(Word) > 8 || !array.is_contiguous()) continue;
    const Slot old = std::exchange(load->result, static_cast<Slot>(next_slot++));
    for (auto instruction = load + 1; instruction != code.end() && instruction->result != old; ++instruction) {
      for (Slot* argument : {&instruction->a, &instruction->b, &instruction->c})
        *argument = *argument == old ? load->result : *argument;
    }
    std::rotate(code.begin() + hoisted.loads, load, load + 1);
    hoisted.from[hoisted.loads++] = device::view<const Word*>(array, array.size());
  }
}

bool commutes(Op op) { return op == Op::add || op == Op::multiply || (op >= Op::equal && op <= Op::bit_xor); }

// A program rewritten for a ThreadInterpreter. A first argument that is already in the accumulator gets no slot, and
// neither does a result that is read only from there. A backward liveness scan renumbers the remaining slots, so that
// few are needed.
struct AccumulatorProgram {
  std::vector<Instruction> code;
  int slots = 1;

  explicit AccumulatorProgram(std::vector<Instruction> instructions) : code(std::move(instructions)) {
    std::array<Slot, max_slots> renamed{};  // The new number of each old slot that is live.
    renamed.fill(no_slot);
    const auto unused = [&] {
      Slot slot = 0;
      while (std::count(renamed.begin(), renamed.end(), slot) > 0) ++slot;
      slots = std::max(slots, slot + 1);
      return slot;
    };
    for (std::size_t i = code.size(); i-- > 0;) {
      Instruction& instruction = code[i];
      if (instruction.result != no_slot) instruction.result = std::exchange(renamed[instruction.result], no_slot);
      if (instruction.op == Op::load || instruction.op == Op::position) instruction.b = unused();
      if (instruction.a == no_slot) continue;
      const Slot previous_result = code[i - 1].result;
      if (instruction.b == previous_result && commutes(instruction.op)) std::swap(instruction.a, instruction.b);
      if (instruction.a == previous_result) instruction.a = no_slot;
      for (Slot* argument : {&instruction.a, &instruction.b, &instruction.c}) {
        if (*argument == no_slot) continue;
        if (renamed[*argument] == no_slot) renamed[*argument] = unused();
        *argument = renamed[*argument];
      }
    }
  }
};

template <class Interpreter>
struct InterpretTeam {
  DeviceProgram code;
  typename Interpreter::Hoisted hoisted;
  std::size_t rows;  // The number of rows of the View of slots.

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const device::TeamMember& team, Index number) const {
    const typename Interpreter::Slots slots(team.team_scratch(0), rows);
    const typename Interpreter::Items items(number * device::team_size(team_threads) + team.team_rank());
    if (items.first < code.elements) Interpreter(code, slots, team.team_rank(), items).run(hoisted);
  }
};

template <class Interpreter>
void launch(const Executor& exec, const DeviceProgram& given, const Program& program) {
  std::vector<Instruction> instructions = program.code;
  typename Interpreter::Hoisted hoisted;
  hoist_loads(program, instructions, hoisted);
  const AccumulatorProgram rewritten(std::move(instructions));
  const device::DeviceVector<Instruction> table(exec, rewritten.code);
  const DeviceProgram code{table.view(), given.operands, given.fault, given.elements};
  const std::size_t rows = to_size(rewritten.slots * Interpreter::packets);
  constexpr int threads = device::team_size(team_threads);
  static_assert(sizeof(typename Interpreter::Packet) * Interpreter::packets * max_slots * team_threads <=
                device::max_scratch_bytes);
  device::for_each_team<team_threads, Interpreter::has_expensive_ops  ? 24
                                      : Interpreter::value_bytes == 8 ? 32
                                                                      : 0>(
      exec, "miniapp::expression::threads", device::ceil_div(Interpreter::Items::threads_for(code.elements), threads),
      Interpreter::Slots::shmem_size(rows), InterpretTeam<Interpreter>{code, hoisted, rows});
}

}  // namespace

void evaluate_on_gpu(const Executor& exec, const DeviceProgram& code, const Program& program) {
  const auto any = [&](auto test) { return std::any_of(program.code.begin(), program.code.end(), test); };
  if (any([](const Instruction& i) { return is_complex(i.result_type); })) {
    launch<ThreadInterpreter<AnyValue, 2, true>>(exec, code, program);
  } else if (any([](const Instruction& i) { return is_expensive(i.op); })) {
    launch<ThreadInterpreter<std::uint64_t, 6, true>>(exec, code, program);
  } else if (any([](const Instruction& i) { return size_bytes(i.result_type) > 4; })) {
    launch<ThreadInterpreter<std::uint64_t, 6, false>>(exec, code, program);
  } else {
    launch<ThreadInterpreter<std::uint32_t, 12, false>>(exec, code, program);
  }
}

}  // namespace miniapp::kernels::expression
