// Builds the nodes of an expression, giving each operation the types that NumPy 2 would.
#pragma once

#include <optional>

#include "expression/expression.hpp"
#include "expression/literal.hpp"

namespace miniapp::expression {

// A literal, or a node.
struct Value {
  std::optional<Literal> literal;
  int node = Node::none;
  Units units;

  static Value of(const Literal& literal) { return {literal, Node::none, {}}; }
};

class Builder {
 public:
  Value load(const Array& array);
  Value coordinate(const Array& array, std::size_t axis);
  Value position(Index axis);

  Value negate(const Value& x);
  Value invert(const Value& x);
  Value binary(Operator op, const Value& a, const Value& b);
  Value call(std::string_view function, const std::vector<Value>& arguments);

  // What is built between these two calls is a branch of where(), which is chosen where `condition` is `chosen_if`.
  // An integer that overflows elsewhere is no error.
  void begin_branch(const Value& condition, bool chosen_if);
  void end_branch() { branches_.pop_back(); }

  static std::vector<std::string> function_names();

  Expression finish(const Value& result, std::optional<DType> dtype);

 private:
  using Op = kernels::Op;
  using Values = std::vector<Value>;
  struct Function;
  static const std::vector<Function>& functions();

  DType type_of(const Value& x) const;
  DType common_type(const Values& values) const;

  Value add(const Node& node);
  Value add_checked(Node node);
  int constant(const Literal& literal, DType type);
  int as(const Value& x, DType type);
  Value cast(const Value& x, DType type);
  Value apply(Op op, DType argument_type, DType type, const Values& arguments);

  Value arithmetic(Operator op, const Value& a, const Value& b);
  Value bitwise(Operator op, const Value& a, const Value& b);
  Value compare(Operator op, const Value& a, const Value& b);
  Value power(const Value& base, const Value& exponent);

  // The families of functions.
  Value inexact_function(Op op, const Values& x);
  Value rounding(Op op, const Values& x);
  Value magnitude(Op op, const Values& x);
  Value test(Op op, const Values& x);
  Value part(Op op, const Values& x);
  Value angle(Op op, const Values& x);
  Value make_complex(Op op, const Values& x);
  Value extreme(Op op, const Values& x);
  Value clip(Op op, const Values& x);
  Value where(Op op, const Values& x);
  Value random(Op op, const Values& x);

  struct Branch {
    int condition;
    bool chosen_if;
  };

  Expression expression_;
  std::vector<Branch> branches_;
};

}  // namespace miniapp::expression
