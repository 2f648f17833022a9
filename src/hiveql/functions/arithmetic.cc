// Implements Hive's arithmetic result types, and NULL for division by zero. Integer overflow, which wraps
// around in Hive, is an error.

#include <algorithm>

#include "core/base/string_util.h"
#include "core/duckdb/duckdb.h"
#include "hiveql/functions/cast.h"
#include "hiveql/functions/function.h"

namespace hivize::hiveql {
namespace {

bool IsDecimalArithmetic(const Call& call) {
  return (call[0].IsDecimal() || call[1].IsDecimal()) && !call[0].IsFloating() && !call[1].IsFloating();
}

Value ApplyInCommonType(const Call& call, std::string_view pattern) {
  const Type type = GetCommonType(call.arguments);
  return FormatCall(call, type, pattern, CastAll(call.arguments, type));
}

// DuckDB computes in 18 digits if both operands fit them, and fails if the result overflows.
Value WidenDecimal(const Value& value, int precision) {
  return MakeValue(arrow::decimal128(std::min(precision, kMaxPrecision), GetDigits(value).scale), "$0",
                   {value});
}

Value RoundToType(const Type& type, std::string_view pattern, const Values& values) {
  return {fmt::format("TRY_CAST({} AS {})", FormatSql(pattern, values), FormatDuckDbType(*type)), type};
}

Value AddOrSubtract(const Call& call) {
  const std::string pattern = "$0 " + call.name + " $1";
  if (!IsDecimalArithmetic(call)) return ApplyInCommonType(call, pattern);
  const DecimalDigits a = GetDigits(call[0]);
  const DecimalDigits b = GetDigits(call[1]);
  const int scale = std::max(a.scale, b.scale);
  const int precision = std::max(a.integer_digits(), b.integer_digits()) + scale + 1;
  return RoundToType(MakeDecimalType(precision, scale), pattern,
                     {WidenDecimal(call[0], precision), WidenDecimal(call[1], precision)});
}

Value Multiply(const Call& call) {
  if (!IsDecimalArithmetic(call)) return ApplyInCommonType(call, "$0 * $1");
  const DecimalDigits a = GetDigits(call[0]);
  const DecimalDigits b = GetDigits(call[1]);
  const int precision = a.precision + b.precision + 1;
  return RoundToType(MakeDecimalType(precision, a.scale + b.scale), "$0 * $1",
                     {WidenDecimal(call[0], precision > 18 ? kMaxPrecision : a.precision),
                      WidenDecimal(call[1], b.precision)});
}

// Scales both operands to integers whose quotient is `dividend / divisor` times 10^scale. Their type leaves
// room to double them.
Values UnscaleOperands(const Value& dividend, const Value& divisor, int scale) {
  const DecimalDigits a = GetDigits(dividend);
  const DecimalDigits b = GetDigits(divisor);
  const int common_scale = std::max(a.scale - scale, b.scale);
  const bool fits_bigint = std::max(a.integer_digits() + scale, b.integer_digits()) + common_scale <= 18;
  const auto unscale = [&](const Value& value, int power) -> Value {
    const DecimalDigits digits = GetDigits(value);
    std::string unscaled_sql = value.sql;
    if (digits.precision + digits.scale > 18 && digits.scale > 0) {
      unscaled_sql = FormatSql("replace(CAST($0 AS VARCHAR), '.', '')", {value});
    } else if (digits.scale > 0) {
      unscaled_sql += " * 1" + std::string(digits.scale, '0');
    }
    return {fmt::format("(CAST({0} AS {1}) * CAST('1{2}' AS {1}))", unscaled_sql,
                        fits_bigint ? "BIGINT" : "HUGEINT", std::string(power - digits.scale, '0'))};
  };
  return {unscale(dividend, common_scale + scale), unscale(divisor, common_scale)};
}

Value Divide(const Call& call) {
  if (!IsDecimalArithmetic(call))
    return MakeValue(arrow::float64(), "$0 / nullif($1, 0)", CastAll(call.arguments, arrow::float64()));
  const DecimalDigits a = GetDigits(call[0]);
  const DecimalDigits b = GetDigits(call[1]);
  const int scale = std::max(6, a.scale + b.precision + 1);
  return DivideDecimals(call[0], call[1], MakeDecimalType(a.integer_digits() + b.scale + scale, scale));
}

Value DivideToInteger(const Call& call) {
  if (call[0].IsFloating() || call[1].IsFloating())
    Fail("DIV is unsupported for strings and doubles; cast its operands to integers or decimals");
  if (IsDecimalArithmetic(call))
    return MakeValue(arrow::int64(), "$0 // $1", UnscaleOperands(call[0], call[1], 0));
  return MakeValue(arrow::int64(), "$0 // $1", CastAll(call.arguments, arrow::int64()));
}

Value BuildRemainder(const Call& call) {
  Value remainder = ApplyInCommonType(call, "$0 % nullif($1, 0)");
  if (!IsDecimalArithmetic(call)) return remainder;
  const int scale = GetDigits(remainder).scale;
  const int integer_digits =
      std::min(GetDigits(call[0]).integer_digits(), GetDigits(call[1]).integer_digits());
  return MakeValue(MakeDecimalType(integer_digits + scale, scale), "$0", {remainder});
}

Value Negate(const Call& call) {
  Value negated = MakeValue(call[0].type, "-$0", call.arguments);
  if (const auto& digits = call[0].literal)
    negated.literal = digits->starts_with('-') ? digits->substr(1) : "-" + *digits;
  return negated;
}

Value BuildInterval(const Call& call) {
  const bool is_text = call[0].IsString() && call[0].literal;
  if (is_text ? call[0].literal->find_first_not_of("-0123456789") != std::string::npos
              : !call[0].IsInteger()) {
    Fail("unsupported interval; use an integer and one unit, such as INTERVAL 3 DAY");
  }
  std::string unit = *call[1].literal;
  if (unit.ends_with('s')) unit.pop_back();
  Type type;
  if (unit == "year" || unit == "month") type = arrow::month_interval();
  if (unit == "week" || unit == "day") type = arrow::day_time_interval();
  if (unit == "hour" || unit == "minute" || unit == "second") type = arrow::duration(arrow::TimeUnit::SECOND);
  if (!type)
    Fail("unsupported interval unit {}; use YEAR, MONTH, WEEK, DAY, HOUR, MINUTE or SECOND",
         QuoteValue(unit));
  return MakeValue(type, "to_" + unit + "s(CAST($0 AS INTEGER))", {call[0]});
}

Value AddInterval(const Call& call) {
  const bool is_reversed = call.name == "+" && call[0].IsInterval();
  const Value& time = call[is_reversed ? 1 : 0];
  const Value& interval = call[is_reversed ? 0 : 1];
  if (time.IsString() && interval.IsInterval())
    Fail("interval arithmetic on a string is unsupported; cast it to date or timestamp");
  if (!time.IsTime() || !interval.IsInterval()) {
    Fail("unsupported operation {} {} {}; for days, use date_add() or datediff()",
         FormatTypeName(call[0].type), call.name, FormatTypeName(call[1].type));
  }
  const bool is_date_result = time.Is(TypeId::DATE32) && !interval.Is(TypeId::DURATION);
  const Type type = is_date_result ? time.type : GetTimestampType();
  return FormatCall(call, type, "$0 $N $1", Values{Cast(time, type), interval});
}

}  // namespace

constinit const OverloadTable kArithmeticOperators = {
    {"+,-", "nn", AddOrSubtract},
    {"+,-", "??", AddInterval},
    {"+", "n", '0', "$0"},
    {"-", "n", Negate},
    {"*", "nn", Multiply},
    {"/", "nn", Divide},
    {"div", "nn", DivideToInteger},
    {"%", "nn", BuildRemainder},
    {"&,|", "zz", [](const Call& call) { return ApplyInCommonType(call, "$0 $N $1"); }},
    {"^", "zz", [](const Call& call) { return ApplyInCommonType(call, "xor($0, $1)"); }},
    {"~", "z", '0', "~$0"},
    {"#interval", "?k", BuildInterval},
};

// DuckDB's own decimal division uses doubles.
Value DivideDecimals(const Value& dividend, const Value& divisor, const Type& type) {
  const auto [precision, scale] = GetDigits({"", type});
  const int digits = precision <= 18 ? 18 : kMaxPrecision;
  const std::string unit = scale == 0 ? "1" : "0." + std::string(scale - 1, '0') + "1";
  Values operands = UnscaleOperands(dividend, divisor, scale);
  operands.push_back(MakeValue(arrow::decimal128(digits, scale), QuoteSqlString(unit)));
  // With divisions that truncate, 2a/b - a/b is a/b rounded half away from zero.
  return RoundToType(type, fmt::format("CAST(($0 * 2) // $1 - $0 // $1 AS DECIMAL({}, 0)) * $2", digits),
                     operands);
}

}  // namespace hivize::hiveql
