#pragma once

#include <chrono>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "hiveql/functions/value.h"

namespace hivize::hiveql {

// State that is constant during one query.
struct QueryContext {
  std::string current_database;
  std::chrono::system_clock::time_point now;
};

// A call of a function or an operator.
struct Call {
  std::string name;
  Values arguments;
  const QueryContext* context = nullptr;
  // Only aggregates and window functions use these.
  bool distinct = false;
  std::string window;             // " OVER (...)"
  std::string row_number_column;  // Numbers the input rows, if they come from a sorted subquery.

  const Value& operator[](size_t index) const { return arguments[index]; }
  size_t size() const { return arguments.size(); }
};

// An implementation of functions. A call resolves to the first overload that accepts its arguments.
//
// A signature has one code for each parameter. These codes coerce the argument as Hive does:
//   s string   i int   l bigint   d double   b boolean   D date   T timestamp   n any number
// These codes leave the argument unchanged:
//   z any integer   t string   x binary   a array   m map   k literal string   c literal integer   ? any type
// A trailing * matches the preceding code zero or more times.
struct Overload {
  std::string_view names;       // Comma-separated.
  std::string_view signatures;  // Comma-separated.
  // Either a function that builds the call, or the code of the result type of `pattern`. The code '0' means
  // the first argument's type.
  std::variant<Value (*)(const Call&), char> result;
  std::string_view pattern;  // For FormatCall.
};

using OverloadTable = std::initializer_list<Overload>;

// The queries in tests/e2e/parity/ compare each overload with Spark.
extern const OverloadTable kOperators;
extern const OverloadTable kArithmeticOperators;
extern const OverloadTable kMathFunctions;
extern const OverloadTable kTextFunctions;
extern const OverloadTable kTimeFunctions;
extern const OverloadTable kCollectionFunctions;
extern const OverloadTable kAggregateFunctions;
extern const OverloadTable kWindowFunctions;
// A table function returns a struct of arrays. Row i of its output holds item i of each array.
extern const OverloadTable kTableFunctions;

enum class FunctionKind { kScalar, kAggregate, kWindow, kTable };

// Returns the sorted names of the supported functions.
std::vector<std::string> ListFunctionNames();
// Throws if the function `name` is not supported.
FunctionKind GetFunctionKind(std::string_view name);
Value TranslateCall(const Call& call);
// Calls the scalar function or operator `name`. Used to define one function in terms of others.
Value ApplyFunction(std::string name, Values arguments);
// Returns the field `name` of a struct. For an array of structs, returns the array of that field's values.
Value SelectField(const Value& value, const std::string& name);

// Calls MakeValue with the call's arguments, or with `values`. In `pattern`, $N stands for the function's
// name, $D for the call's DISTINCT, and $W for its OVER clause.
Value FormatCall(const Call& call, const Type& type, std::string_view pattern,
                 std::optional<Values> values = {});

// Divides two decimals or integers exactly, and rounds the quotient to the decimal `type`.
Value DivideDecimals(const Value& dividend, const Value& divisor, const Type& type);

}  // namespace hivize::hiveql
