#pragma once

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hivize::hiveql {

using Type = std::shared_ptr<arrow::DataType>;
using TypeId = arrow::Type;

constexpr int kMaxPrecision = 38;

// A translated HiveQL expression.
struct Value {
  std::string sql;  // Usable as an operand without parentheses. Has DuckDB's counterpart of `type`.
  Type type;
  std::optional<std::string> literal;  // Set for string, integer and boolean literals.
  bool is_partition_key = false;

  bool Is(TypeId::type id) const { return type->id() == id; }
  bool IsNull() const { return Is(TypeId::NA); }  // An untyped NULL.
  bool IsString() const { return Is(TypeId::STRING); }
  bool IsArray() const { return Is(TypeId::LIST); }
  bool IsInteger() const { return arrow::is_integer(type->id()); }
  bool IsFloating() const { return arrow::is_floating(type->id()); }
  bool IsDecimal() const { return Is(TypeId::DECIMAL128); }
  bool IsNumber() const { return IsInteger() || IsFloating() || IsDecimal(); }
  bool IsNested() const { return arrow::is_nested(type->id()); }
  bool IsTime() const { return Is(TypeId::DATE32) || Is(TypeId::TIMESTAMP); }
  bool IsInterval() const {
    return Is(TypeId::INTERVAL_MONTHS) || Is(TypeId::INTERVAL_DAY_TIME) || Is(TypeId::DURATION);
  }
  // Returns whether each evaluation may give a different result.
  bool IsRandom() const { return !literal && sql.contains("random()"); }
  // The type of an array's items, or of a map's entries.
  const Type& item_type() const { return type->field(0)->type(); }
};

using Values = std::vector<Value>;

// The precision and scale of an integer or a decimal. An integer literal has only the digits that it needs.
struct DecimalDigits {
  int precision;
  int scale;

  int integer_digits() const { return precision - scale; }
};
DecimalDigits GetDigits(const Value& value);
// Returns a decimal type. If `precision` exceeds 38, reduces the scale to fit, but not below 6.
Type MakeDecimalType(int precision, int scale);

// Returns the type of computed timestamps.
inline Type GetTimestampType() { return arrow::timestamp(arrow::TimeUnit::MICRO); }

Value MakeStringLiteral(const std::string& text);
// `text` is a number token in lower case.
Value ParseNumberLiteral(const std::string& text);

// Replaces $0 to $9 in `pattern` with the SQL of `values`. Unless `values` is empty, `pattern` must not
// contain user text.
std::string FormatSql(std::string_view pattern, const Values& values);
// Returns FormatSql(pattern, values), cast to `type`.
Value MakeValue(const Type& type, std::string_view pattern, const Values& values = {});
std::string JoinSql(const Values& values, std::string_view separator = ", ");

// Returns a value of `type` that fails with `message` for any row that evaluates it.
Value MakeError(std::string_view message, const Type& type);
// Returns `result`, but fails with `message` for any row that satisfies the SQL `condition`.
Value RejectRowsIf(const std::string& condition, std::string_view message, const Value& result);

// Returns `build(values)`, rewritten so that each random, long or subquery value is evaluated only once.
Value EvaluateOnce(const Values& values, const std::function<Value(const Values&)>& build);

// Returns Hive's name for `type`, which may be nested.
std::string FormatTypeName(const Type& type);
// Returns DuckDB's name for `type`: "int", "decimal(10,2)", "VARCHAR[]".
std::string FormatDuckDbType(const arrow::DataType& type);

}  // namespace hivize::hiveql
