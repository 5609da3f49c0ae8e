#include "kernels/subscripts/subscripts.hpp"

#include "device/intrinsics.hpp"
#include "kernels/support/operand.hpp"

namespace miniapp::kernels {
namespace {

using Unsigned = std::uint64_t;

// Divides numbers below 2^63 by a fixed divisor, with a multiplication and a shift (Granlund and Montgomery, 1994).
class FastDivisor {
 public:
  FastDivisor() = default;

  explicit FastDivisor(Index divisor) {
    while ((Unsigned{1} << shift_) < to_unsigned(divisor)) ++shift_;
    factor_ = static_cast<Unsigned>(((Unsigned128{1} << (63 + shift_)) - 1) / to_unsigned(divisor) + 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION Index quotient(Index n) const {
    return static_cast<Index>(device::multiply_high(2 * to_unsigned(n), factor_) >> shift_);
  }

 private:
  using Unsigned128 = __uint128_t;

  Unsigned factor_ = 0;
  unsigned shift_ = 0;
};

// The integers in [first, first + count).
struct IndexInterval {
  Index first;
  Index count;

  KOKKOS_FORCEINLINE_FUNCTION Index offset_of(Index value) const {
    return static_cast<Index>(to_unsigned(value) - to_unsigned(first));
  }
  KOKKOS_FORCEINLINE_FUNCTION bool contains(Index value) const {
    return to_unsigned(offset_of(value)) < to_unsigned(count);
  }
};

// The axes of an IndexSpace, with the fastest first.
struct IndexSpaceAxes {
  int rank;
  // The number of each axis in the IndexSpace.
  std::size_t number[max_rank] = {};
  IndexInterval subscripts[max_rank] = {};
  IndexInterval flat;

  explicit IndexSpaceAxes(const IndexSpace& space)
      : rank(static_cast<int>(space.shape.size())), flat{space.base, space.size()} {
    for (int a = 0; a < rank; ++a) {
      number[a] = to_size(space.fortran_order ? a : rank - 1 - a);
      subscripts[a] = {space.lower[number[a]], space.shape[number[a]]};
    }
  }
};

// A flag in device memory. The kernels only set it when they meet an index that is out of range, and the first such
// index is searched for afterwards.
class ErrorFlag {
 public:
  explicit ErrorFlag(const Executor& exec) : flag_(device::temporary(exec, DType::int32, {})) {
    device::fill_bytes(exec, *flag_.buffer, 0);
  }

  View<int> view() const { return device::view<int>(flag_); }

  bool is_set(const Executor& exec) const {
    int value = 0;
    device::copy_to_host(exec, flag_, &value);
    return value != 0;
  }

 private:
  Array flag_;
};

std::optional<IndexOutOfRange> first_out_of_range(const Executor& exec, std::size_t input, const Array& array,
                                                  IndexInterval allowed) {
  const Operand values(array);
  IndexOutOfRange found{input, 0, 0};
  device::reduce(
      exec, "miniapp::subscripts::first_out_of_range", array.size(),
      KOKKOS_LAMBDA(Index i, Index & first) {
        if (i < first && !allowed.contains(values.read<Index>(i))) first = i;
      },
      Kokkos::Min<Index>(found.position));
  if (found.position >= array.size()) return {};
  device::reduce(
      exec, "miniapp::subscripts::read_value", 1,
      KOKKOS_LAMBDA(Index /*i*/, Index & value) { value += values.read<Index>(found.position); },
      Kokkos::Sum<Index>(found.value));
  return found;
}

template <bool Tuned>
struct Unravel {
  IndexSpaceAxes axes;
  View<const Operand*> flat;
  View<int> error;
  View<Index*> subscripts[max_rank];
  FastDivisor divisors[max_rank];

  KOKKOS_FUNCTION void operator()(Index i) const {
    const auto index = flat(0).read<Index>(i);
    if (!axes.flat.contains(index)) {
      error() = 1;
      return;
    }
    Index rest = axes.flat.offset_of(index);
    for (int a = 0; a < axes.rank; ++a) {
      const IndexInterval axis = axes.subscripts[a];
      if constexpr (Tuned) {
        const Index quotient = divisors[a].quotient(rest);
        subscripts[a](i) = axis.first + (rest - quotient * axis.count);
        rest = quotient;
      } else {
        subscripts[a](i) = axis.first + pop_subscript(rest, axis.count);
      }
    }
  }
};

// This kernel has no divisions, so the reference implementation also serves on a GPU.
struct Ravel {
  IndexSpaceAxes axes;
  View<const Operand*> subscripts;
  View<int> error;
  View<Index*> flat;

  KOKKOS_FUNCTION void operator()(Index i) const {
    Index index = 0;
    for (int a = axes.rank - 1; a >= 0; --a) {
      const auto subscript = subscripts(axes.number[a]).read<Index>(i);
      if (!axes.subscripts[a].contains(subscript)) {
        error() = 1;
        return;
      }
      index = index * axes.subscripts[a].count + axes.subscripts[a].offset_of(subscript);
    }
    flat(i) = axes.flat.first + index;
  }
};

// Works on blocks, so that the position of a broadcast or sliced input is computed once for each run of elements.
template <class Kernel>
void ravel_on_cpu(const Executor& exec, const Kernel& kernel) {
  constexpr Index block = 512;
  device::for_each_subrange(
      exec, "miniapp::ravel::blocks", device::extent(kernel.flat, 0), device::concurrency(),
      [&](Index /*part*/, Index begin, Index end) {
        Index buffer[block];
        Unsigned out_of_range = 0;
        for (; begin < end; begin += block) {
          const Index count = std::min(block, end - begin);
          Unsigned indices[block] = {};
          for (int a = kernel.axes.rank - 1; a >= 0; --a) {
            const IndexInterval axis = kernel.axes.subscripts[a];
            const Operand& input = kernel.subscripts(kernel.axes.number[a]);
            input.template with_elements<Index>([&](auto stored) {
              const Index* values = input.block(stored, begin, count, buffer);
              for (Index i = 0; i < count; ++i) {
                out_of_range |= axis.contains(values[i]) ? 0U : 1U;
                indices[i] = indices[i] * to_unsigned(axis.count) + to_unsigned(axis.offset_of(values[i]));
              }
            });
          }
          for (Index i = 0; i < count; ++i)
            kernel.flat(begin + i) = static_cast<Index>(to_unsigned(kernel.axes.flat.first) + indices[i]);
        }
        if (out_of_range != 0) kernel.error() = 1;
      });
}

}  // namespace

Index IndexSpace::size() const {
  Index product = 1;
  for (const Index extent : shape) product *= extent;
  return product;
}

std::optional<IndexOutOfRange> unravel_indices(const Executor& exec, const IndexSpace& space, const Array& flat,
                                               const std::vector<Array>& subscripts, Variant variant) {
  const IndexSpaceAxes axes(space);
  const device::DeviceVector<Operand> input(exec, {Operand(flat)});
  const ErrorFlag error(exec);
  const auto launch = [&](auto kernel) {
    for (int a = 0; a < axes.rank; ++a) {
      kernel.subscripts[a] = device::view<Index*>(subscripts[axes.number[a]], flat.size());
      kernel.divisors[a] = FastDivisor(axes.subscripts[a].count);
    }
    device::for_each(exec, "miniapp::unravel", flat.size(), kernel);
  };
  if (variant == Variant::plain) {
    launch(Unravel<false>{axes, input.view(), error.view(), {}, {}});
  } else {
    launch(Unravel<true>{axes, input.view(), error.view(), {}, {}});
  }
  return error.is_set(exec) ? first_out_of_range(exec, 0, flat, axes.flat) : std::nullopt;
}

std::optional<IndexOutOfRange> ravel_indices(const Executor& exec, const IndexSpace& space,
                                             const std::vector<Array>& subscripts, const Array& flat, Variant variant) {
  const device::DeviceVector<Operand> inputs(exec, std::vector<Operand>(subscripts.begin(), subscripts.end()));
  const ErrorFlag error(exec);
  const Ravel kernel{IndexSpaceAxes(space), inputs.view(), error.view(), device::view<Index*>(flat, flat.size())};
  if (variant != Variant::cpu) {
    device::for_each(exec, "miniapp::ravel", flat.size(), kernel);
  } else if constexpr (!device::is_gpu) {
    ravel_on_cpu(exec, kernel);
  }
  std::optional<IndexOutOfRange> found;
  for (std::size_t a = 0; !found && a < subscripts.size() && error.is_set(exec); ++a) {
    found = first_out_of_range(exec, a, subscripts[a], {space.lower[a], space.shape[a]});
  }
  return found;
}

}  // namespace miniapp::kernels
