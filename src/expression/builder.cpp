#include "expression/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/choices.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace miniapp::expression {
namespace {

template <class T>
Index bytes_of(T value) {
  Index bytes = 0;
  std::memcpy(&bytes, &value, sizeof value);
  return bytes;
}

// Ranks the kinds of dtype: 0 for bool, 1 for integers, 2 for floats and 3 for complex numbers.
int category(DType dtype) { return is_complex(dtype) ? 3 : is_inexact(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

DType at_least_integer(DType dtype) { return dtype == DType::boolean ? DType::int64 : dtype; }

DType real_only(DType dtype, const char* what) {
  if (is_complex(dtype)) throw deck_error("{} takes real numbers, not {}; use real() or abs()", what, name_of(dtype));
  return dtype;
}

Value with_units(Value value, const Units& units) {
  value.units = units;
  return value;
}

// Returns the units that two values have in common, ignoring a literal. Throws if their units differ.
Units shared_units(const Value& a, const Value& b) {
  require_same_units(a.units, b.units);
  if (a.literal || b.literal) return a.literal ? b.units : a.units;
  return b.units.empty() ? Units{} : a.units;
}

// Returns the units of a + b or a - b. A literal counts in the units of the other operand.
Units units_of_sum(const Value& a, const Value& b, bool subtracts) {
  if (a.units.is_time() == b.units.is_time()) {
    require_same_units(a.units, b.units);
    if (a.literal || b.literal) return a.literal ? b.units : a.units;
    if (b.units.empty()) return {};
    return subtracts ? a.units.of_difference() : a.units.of_sum();
  }
  const Value& time = a.units.is_time() ? a : b;
  const Value& other = a.units.is_time() ? b : a;
  if (!other.units.empty() && !same_units(other.units, time.units.of_difference()))
    require_same_units(a.units, b.units);
  // An array without units that is subtracted from a time may be a time or a duration, so the result has no units.
  const bool is_time = !subtracts || (&time == &a && (other.literal || !other.units.empty()));
  return is_time ? time.units : Units{};
}

// Returns whether the node can give a wrong integer. int64 arithmetic is not checked: it wraps round by design, so that
// hashes can be written.
bool needs_check(const ExpressionNode& node) {
  using kernels::Op;
  if (!is_integer(node.type)) return false;
  if (node.op == Op::cast) return node.argument_type > node.type;
  constexpr std::array can_overflow{Op::add, Op::subtract, Op::multiply, Op::floor_divide, Op::negate, Op::abs};
  return node.op == Op::power || node.op == Op::date_part ||
         (node.type == DType::int32 && std::count(can_overflow.begin(), can_overflow.end(), node.op) > 0);
}

const Choices<DatePart> date_parts{{"year", DatePart::year},
                                   {"month", DatePart::month},
                                   {"day", DatePart::day},
                                   {"hour", DatePart::hour},
                                   {"dayofyear", DatePart::day_of_year}};

Value integer_literal(BigInteger value) { return Value::of(Literal::of_integer(value)); }

}  // namespace

struct Builder::Function {
  const char* name;
  std::size_t arguments;
  Value (Builder::*build)(Op, const Values&);
  Op op;
};

const std::vector<Builder::Function>& Builder::functions() {
  static const std::vector<Function> table{
      {"where", 3, &Builder::where, Op::where},
      {"abs", 1, &Builder::magnitude, Op::abs},
      {"sign", 1, &Builder::sign, Op::sign},
      {"sqrt", 1, &Builder::inexact_function, Op::sqrt},
      {"exp", 1, &Builder::inexact_function, Op::exp},
      {"log", 1, &Builder::inexact_function, Op::log},
      {"log2", 1, &Builder::real_function, Op::log2},
      {"log1p", 1, &Builder::real_function, Op::log1p},
      {"expm1", 1, &Builder::real_function, Op::expm1},
      {"cbrt", 1, &Builder::real_function, Op::cbrt},
      {"erf", 1, &Builder::real_function, Op::erf},
      {"log10", 1, &Builder::inexact_function, Op::log10},
      {"sin", 1, &Builder::inexact_function, Op::sin},
      {"cos", 1, &Builder::inexact_function, Op::cos},
      {"tan", 1, &Builder::inexact_function, Op::tan},
      {"arcsin", 1, &Builder::inexact_function, Op::arcsin},
      {"arccos", 1, &Builder::inexact_function, Op::arccos},
      {"arctan", 1, &Builder::inexact_function, Op::arctan},
      {"arctan2", 2, &Builder::inexact_function, Op::arctan2},
      {"radians", 1, &Builder::convert_angle, Op::multiply},
      {"degrees", 1, &Builder::convert_angle, Op::divide},
      {"sinh", 1, &Builder::inexact_function, Op::sinh},
      {"cosh", 1, &Builder::inexact_function, Op::cosh},
      {"tanh", 1, &Builder::inexact_function, Op::tanh},
      {"sinc", 1, &Builder::inexact_function, Op::sinc},
      {"hypot", 2, &Builder::inexact_function, Op::hypot},
      {"floor", 1, &Builder::rounding, Op::floor},
      {"ceil", 1, &Builder::rounding, Op::ceil},
      {"round", 1, &Builder::rounding, Op::round},
      {"minimum", 2, &Builder::extremum, Op::minimum},
      {"maximum", 2, &Builder::extremum, Op::maximum},
      {"clip", 3, &Builder::clip, Op::minimum},
      {"isnan", 1, &Builder::classify, Op::isnan},
      {"isinf", 1, &Builder::is_infinite, Op::equal},
      {"isfinite", 1, &Builder::classify, Op::isfinite},
      {"real", 1, &Builder::complex_part, Op::real},
      {"imag", 1, &Builder::complex_part, Op::imag},
      {"conj", 1, &Builder::complex_part, Op::conj},
      {"angle", 1, &Builder::angle, Op::arctan2},
      {"complex", 2, &Builder::make_complex, Op::complex},
      {"uniform", 1, &Builder::random, Op::uniform},
      {"normal", 1, &Builder::random, Op::normal},
  };
  return table;
}

DType Builder::type_of(const Value& x) const {
  if (x.date) throw deck_error("the date {} can only be compared with a time, or subtracted from one", quote(*x.date));
  return x.literal ? x.literal->kind : expression_.nodes[to_size(x.node)].type;
}

// Literals are weakly typed, as in NumPy 2: one changes the type only if its category is higher than that of every
// array.
DType Builder::common_type(const Values& values) const {
  DType strong = DType::boolean;
  DType weak = DType::boolean;
  for (const Value& x : values) {
    DType& type = x.literal ? weak : strong;
    type = promote(type, type_of(x));
  }
  if (category(weak) <= category(strong)) return strong;
  return strong == DType::float32 ? DType::complex64 : weak;
}

Value Builder::add(const ExpressionNode& node) {
  expression_.nodes.push_back(node);
  return {std::nullopt, static_cast<int>(expression_.nodes.size()) - 1, {}};
}

Value Builder::add_checked(ExpressionNode node) {
  node.checked = needs_check(node);
  if (!node.checked) return add(node);
  // At the elements that do not select the enclosing branches, the arguments are replaced by 0, which passes every
  // check.
  const DType type = node.argument_type;
  for (int& argument : node.arguments) {
    if (argument == ExpressionNode::none) continue;
    for (const Branch& branch : branches_) {
      const int zero = constant(Literal::of_integer(0), type);
      ExpressionNode choice{Op::where, type, type, {branch.condition, argument, zero}};
      if (!branch.chosen_if) std::swap(choice.arguments[1], choice.arguments[2]);
      argument = add(choice).node;
    }
  }
  return add(node);
}

void Builder::begin_branch(const Value& condition, bool chosen_if) {
  const int node = node_as(condition, DType::boolean);
  branches_.push_back({node, chosen_if});
}

int Builder::constant(const Literal& literal, DType type) {
  if (is_complex(type)) {
    const Values parts{Value::of(Literal::of_float(literal.number.real())),
                       Value::of(Literal::of_float(literal.number.imag()))};
    return apply(Op::complex, real_part(type), type, parts).node;
  }
  if (is_integer(type) && !literal.fits(type)) {
    throw deck_error("{} does not fit in {}; cast the array to a wider type first", literal.integer, name_of(type));
  }
  if (type == DType::float32 && !fits_float32(literal.number.real())) {
    throw deck_error("{} does not fit in float32; cast the array with float64() first", literal.number.real());
  }
  ExpressionNode node{Op::constant, type, type};
  switch (type) {
    case DType::boolean: node.immediate = bytes_of(static_cast<std::uint8_t>(literal.number != 0.0)); break;
    case DType::int32: node.immediate = bytes_of(static_cast<std::int32_t>(literal.integer)); break;
    case DType::int64: node.immediate = static_cast<Index>(literal.integer); break;
    case DType::float32: node.immediate = bytes_of(static_cast<float>(literal.number.real())); break;
    default: node.immediate = bytes_of(literal.number.real());
  }
  return add(node).node;
}

int Builder::node_as(const Value& x, DType type) {
  const DType from = type_of(x);
  if (x.literal && category(from) <= category(type)) return constant(*x.literal, type);
  const int node = x.literal ? constant(*x.literal, from) : x.node;
  return from == type ? node
                      : add_checked({Op::cast, from, type, {node, ExpressionNode::none, ExpressionNode::none}}).node;
}

Value Builder::cast(const Value& x, DType type) {
  return {std::nullopt, node_as(x, type), type == DType::boolean ? Units{} : x.units};
}

Value Builder::apply(Op op, DType argument_type, DType type, const Values& arguments) {
  ExpressionNode node{op, argument_type, type};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    node.arguments[i] = node_as(arguments[i], op == Op::where && i == 0 ? DType::boolean : argument_type);
  }
  return add_checked(node);
}

Value Builder::load(const Array& array) {
  expression_.inputs.push_back(array);
  ExpressionNode node{Op::load, array.dtype, array.dtype};
  node.immediate = length(expression_.inputs) - 1;
  Value value = with_units(add(node), array.units);
  value.is_input = true;
  return value;
}

Value Builder::load(Expression::Table table) {
  Value value = load(expression_.tables.emplace_back(std::move(table)).array);
  value.is_input = false;  // The table has no values unless this expression is computed.
  return value;
}

Value Builder::position(Index axis) {
  ExpressionNode node{Op::position, DType::int64, DType::int64};
  node.immediate = axis;
  expression_.has_positions = true;
  return add(node);
}

Value Builder::negate(const Value& x) {
  if (x.literal && is_complex(x.literal->kind)) return Value::of(Literal::of_complex(-x.literal->number));
  if (x.literal) return binary(Operator::multiply, x, integer_literal(-1));
  if (type_of(x) == DType::boolean) throw deck_error("- does not take bool; use ~, or cast with int64()");
  return with_units(apply(Op::negate, type_of(x), type_of(x), {x}), x.units.of_sum());
}

Value Builder::invert(const Value& x) {
  if (x.literal || is_inexact(type_of(x))) {
    return binary(Operator::bit_xor, x,
                  type_of(x) == DType::boolean ? Value::of(Literal::of_bool(true)) : integer_literal(-1));
  }
  return apply(Op::invert, type_of(x), type_of(x), {x});
}

Value Builder::as_time(const Value& x, const Value& time) {
  if (!x.date) return x;
  const DType other = type_of(time);
  const double instant = TimeScale(time.units).period_of(*x.date).start;
  const bool is_whole = is_integer(other) && instant == std::floor(instant) && std::abs(instant) < 0x1p63;
  const Literal literal = is_whole ? Literal::of_integer(static_cast<Index>(instant)) : Literal::of_float(instant);
  return with_units(cast(Value::of(literal), literal.kind), time.units);
}

Value Builder::date_part(DatePart part, const Value& time) {
  real_only(type_of(time), "a part of a date");
  const TimeScale scale(time.units);
  const auto number = [](double x) { return Value::of(Literal::of_float(x)); };
  const Value steps = binary(Operator::multiply, cast(time, DType::float64), number(scale.step_seconds));
  return apply(Op::date_part, DType::float64, DType::int64,
               {binary(Operator::add, steps, number(scale.epoch_seconds)),
                integer_literal(kernels::date_code(scale.epoch_day, scale.calendar, part))});
}

Value Builder::binary(Operator op, const Value& a, const Value& b) {
  if ((a.date || b.date) && (is_comparison(op) || op == Operator::subtract))
    return binary(op, as_time(a, b), as_time(b, a));
  if (a.literal && b.literal) return Value::of(fold(op, *a.literal, *b.literal));
  if (is_comparison(op)) return compare(op, a, b);
  if (is_bitwise(op)) return bitwise(op, a, b);
  return op == Operator::power ? power(a, b) : arithmetic(op, a, b);
}

Value Builder::arithmetic(Operator op, const Value& a, const Value& b) {
  const DType type = common_type({a, b});
  const bool logical = type == DType::boolean;
  const auto in_type = [&](Op instruction, DType t) { return apply(instruction, t, t, {a, b}); };
  switch (op) {
    case Operator::add: return with_units(in_type(logical ? Op::bit_or : Op::add, type), units_of_sum(a, b, false));
    case Operator::subtract:
      if (logical) throw deck_error("- does not take two bool; use ^, or cast one with int64()");
      return with_units(in_type(Op::subtract, type), units_of_sum(a, b, true));
    case Operator::multiply: return in_type(logical ? Op::bit_and : Op::multiply, type);
    case Operator::divide: return in_type(Op::divide, inexact(type));
    case Operator::floor_divide: return in_type(Op::floor_divide, at_least_integer(real_only(type, "//")));
    default:
      require_same_units(a.units.of_difference(), b.units);
      return in_type(Op::remainder, at_least_integer(real_only(type, "%")));
  }
}

Value Builder::bitwise(Operator op, const Value& a, const Value& b) {
  DType type = common_type({a, b});
  if (is_inexact(type)) {
    throw deck_error("& | ^ ~ << >> take integers or bool, not {}; put comparisons in brackets: (a > 0) & (b > 0)",
                     name_of(type));
  }
  if (op >= Operator::shift_left) type = at_least_integer(type);
  constexpr std::array ops{Op::bit_and, Op::bit_or, Op::bit_xor, Op::shift_left, Op::shift_right};
  return apply(ops[static_cast<std::size_t>(op) - static_cast<std::size_t>(Operator::bit_and)], type, type, {a, b});
}

Value Builder::compare(Operator op, const Value& a, const Value& b) {
  require_same_units(a.units, b.units);
  DType type = common_type({a, b});
  if (const std::optional<Literal>& literal = a.literal ? a.literal : b.literal) {
    if (type == DType::int32 && !literal->fits(type)) type = DType::int64;
    if (type == DType::float32 && !fits_float32(literal->number.real())) type = DType::float64;
  }
  constexpr std::array ops{Op::less, Op::less_equal, Op::less, Op::less_equal, Op::equal, Op::not_equal};
  const bool swapped = op == Operator::greater || op == Operator::greater_equal;
  return apply(ops[static_cast<std::size_t>(op) - static_cast<std::size_t>(Operator::less)], type, DType::boolean,
               swapped ? Values{b, a} : Values{a, b});
}

Value Builder::power(const Value& base, const Value& exponent) {
  const DType type = at_least_integer(common_type({base, exponent}));
  if (!exponent.literal) return apply(Op::power, type, type, {base, exponent});
  const std::complex<double> n = exponent.literal->number;
  if (is_integer(type) && n.real() < 0) {
    throw deck_error("an integer cannot be raised to the negative power {0}; write {0}.0", exponent.literal->integer);
  }
  const Value x = cast(base, type);
  if (n == 2.0) return apply(Op::multiply, type, type, {x, x});
  if (n == 0.5) return apply(Op::sqrt, type, type, {x});
  if (n == -1.0) return apply(Op::divide, type, type, {integer_literal(1), x});
  return apply(Op::power, type, type, {x, exponent});
}

Value Builder::call(std::string_view function, const Values& arguments) {
  const auto require = [&](std::size_t count) {
    if (arguments.size() != count) {
      throw deck_error("{}() takes {} argument{}, not {}", function, count, count == 1 ? "" : "s", arguments.size());
    }
  };
  if (const std::optional<DType> dtype = dtype_named(function)) {
    require(1);
    return cast(arguments[0], *dtype);
  }
  for (std::size_t i = 0; i < date_parts.names().size(); ++i) {
    if (function != date_parts.names()[i]) continue;
    require(1);
    return date_part(date_parts.value(i), arguments[0]);
  }
  for (const Function& known : functions()) {
    if (function != known.name) continue;
    require(known.arguments);
    return (this->*known.build)(known.op, arguments);
  }
  throw std::logic_error("a listed function has no implementation");
}

std::vector<std::string> Builder::function_names() {
  std::vector<std::string> names;
  for (const Function& known : functions()) names.emplace_back(known.name);
  names.insert(names.end(), date_parts.names().begin(), date_parts.names().end());
  names.insert(names.end(), {"coord", "lower", "upper", "size", "roll", "sum", "mean", "std", "var", "min", "max"});
  names.insert(names.end(), dtype_names().begin(), dtype_names().end());
  return names;
}

Value Builder::inexact_function(Op op, const Values& x) {
  const DType type = inexact(common_type(x));
  if (x.size() == 2) real_only(type, op == Op::hypot ? "hypot()" : "arctan2()");
  const Units units = x.size() == 2 ? shared_units(x[0], x[1]) : Units{};
  return with_units(apply(op, type, type, x), op == Op::hypot ? units : Units{});
}

Value Builder::real_function(Op op, const Values& x) {
  real_only(type_of(x[0]), "this function");
  return inexact_function(op, x);
}

Value Builder::sign(Op op, const Values& x) {
  const DType type = at_least_integer(real_only(type_of(x[0]), "sign()"));
  return apply(op, type, type, x);
}

// Op::multiply stands for radians(), and Op::divide for degrees().
Value Builder::convert_angle(Op op, const Values& x) {
  const Value factor = Value::of(Literal::of_float(op == Op::multiply ? M_PI / 180 : 180 / M_PI));
  return binary(Operator::multiply, cast(x[0], inexact(real_only(type_of(x[0]), "an angle"))), factor);
}

Value Builder::is_infinite(Op op, const Values& x) {
  const Value z = cast(x[0], inexact(type_of(x[0])));
  const auto of_part = [&](Op part) {
    const Value size = magnitude(Op::abs, {complex_part(part, {z})});
    return apply(op, type_of(size), DType::boolean, {size, Value::of(Literal::of_float(HUGE_VAL))});
  };
  return is_complex(type_of(z)) ? binary(Operator::bit_or, of_part(Op::real), of_part(Op::imag)) : of_part(Op::real);
}

Value Builder::rounding(Op op, const Values& x) {
  DType type = type_of(x[0]);
  if (op == Op::round && type == DType::boolean) type = DType::float64;
  if (op != Op::round) real_only(type, op == Op::floor ? "floor()" : "ceil()");
  return is_inexact(type) ? with_units(apply(op, type, type, x), x[0].units) : cast(x[0], type);
}

Value Builder::magnitude(Op op, const Values& x) {
  const DType type = type_of(x[0]);
  return type == DType::boolean ? cast(x[0], type) : with_units(apply(op, type, real_part(type), x), x[0].units);
}

Value Builder::classify(Op op, const Values& x) { return apply(op, inexact(type_of(x[0])), DType::boolean, x); }

Value Builder::complex_part(Op op, const Values& x) {
  const DType type = type_of(x[0]);
  if (is_complex(type)) return with_units(apply(op, type, op == Op::conj ? type : real_part(type), x), x[0].units);
  if (op == Op::imag) return cast(Value::of(Literal::of_bool(false)), type);
  return cast(x[0], op == Op::conj ? at_least_integer(type) : type);
}

Value Builder::angle(Op op, const Values& x) {
  const Value z = cast(x[0], inexact(type_of(x[0])));
  return inexact_function(op, {complex_part(Op::imag, {z}), complex_part(Op::real, {z})});
}

Value Builder::make_complex(Op op, const Values& x) {
  const DType type = inexact(real_only(common_type(x), "complex()"));
  return with_units(apply(op, type, promote(type, DType::complex64), x), shared_units(x[0], x[1]));
}

Value Builder::extremum(Op op, const Values& x) {
  const DType type = common_type(x);
  return with_units(apply(op, type, type, x), shared_units(x[0], x[1]));
}

Value Builder::clip(Op op, const Values& x) {
  require_same_units(x[0].units, x[2].units);
  return extremum(op, {extremum(Op::maximum, {cast(x[0], common_type(x)), x[1]}), x[2]});
}

Value Builder::where(Op op, const Values& x) {
  const DType type = common_type({x[1], x[2]});
  return with_units(apply(op, type, type, x), shared_units(x[1], x[2]));
}

Value Builder::random(Op op, const Values& x) {
  const bool whole_float = x[0].literal && x[0].literal->number == std::floor(x[0].literal->number.real());
  if (is_inexact(type_of(x[0])) && !whole_float) throw deck_error("a seed must be an integer");
  expression_.is_random = true;
  return apply(op, DType::int64, DType::float64, {x[0], position(ExpressionNode::flat_index)});
}

Expression Builder::finish(const Value& result, std::optional<DType> dtype) {
  if (dtype && is_complex(type_of(result)) && !is_complex(*dtype)) {
    throw deck_error("the value is complex and dtype is {}; choose a complex dtype, or use real()", name_of(*dtype));
  }
  const Value value = cast(result, dtype.value_or(type_of(result)));
  expression_.root = value.node;
  // The names of a quantity survive a cast, but no arithmetic.
  const ExpressionNode* node = &expression_.nodes[to_size(expression_.root)];
  while (node->op == Op::cast) node = &expression_.nodes[to_size(node->arguments[0])];
  expression_.units = node->op == Op::load ? value.units : value.units.unnamed();
  return std::move(expression_);
}

}  // namespace miniapp::expression
