// Mathematical and conditional functions.

#include <algorithm>

#include "core/base/error.h"
#include "hiveql/functions/cast.h"
#include "hiveql/functions/function.h"

namespace hivize::hiveql {
namespace {

// As in Hive, a decimal gains a digit for the carry.
Type GetRoundedType(const Value& decimal, int scale) {
  const DecimalDigits digits = GetDigits(decimal);
  const int new_scale = std::clamp(scale, 0, digits.scale);
  const int precision = std::max(digits.integer_digits(), -scale) + 1 + new_scale;
  return arrow::decimal128(std::min(precision, kMaxPrecision), new_scale);
}

Value RoundExact(const Value& number, int scale, bool half_to_even) {
  if (GetDigits(number).scale <= scale)
    return number.IsInteger() ? number : Cast(number, GetRoundedType(number, scale));
  const Value wide = Cast(number, arrow::decimal128(kMaxPrecision, GetDigits(number).scale));
  const Value half = ParseNumberLiteral(scale >= 0 ? "0." + std::string(scale, '0') + "5"
                                                   : "5" + std::string(-scale - 1, '0') + "bd");
  // A tie above an even digit has a remainder of half a unit, modulo two units.
  return MakeValue(number.IsInteger() ? number.type : GetRoundedType(number, scale),
                   half_to_even
                       ? "round(CASE WHEN abs($0) % ($2 * 4) = $2 THEN $0 - sign($0) * $2 ELSE $0 END, $1)"
                       : "round($0, $1)",
                   {wide, {std::to_string(scale)}, half});
}

// Hive rounds a double's shortest decimal representation. That matters only near a tie, so only those values
// are converted to decimal.
Value BuildRound(const Call& call) {
  const int scale = call.size() > 1 ? std::stoi(*call[1].literal) : 0;
  if (std::abs(scale) > 18) Fail("unsupported scale {} for {}(); the range is -18 to 18", scale, call.name);
  const bool half_to_even = call.name == "bround";
  if (!call[0].IsFloating()) return RoundExact(call[0], scale, half_to_even);
  const Value number = Cast(call[0], arrow::float64());
  const Value as_decimal = MakeValue(arrow::decimal128(kMaxPrecision, 20), "CAST($0 AS VARCHAR)", {number});
  const Value scaled = {
      FormatSql(fmt::format("($0 {} 1e{})", scale < 0 ? '/' : '*', std::abs(scale)), {number})};
  return MakeValue(
      call[0].type,
      fmt::format("CASE WHEN NOT isfinite($0) OR abs($1) >= 1e17 THEN $0 "
                  "WHEN abs(abs($1 - trunc($1)) - 0.5) > abs($1) * 1e-15 THEN round($1) {} 1e{} + 0 "
                  "ELSE CAST(CAST($2 AS VARCHAR) AS DOUBLE) END",
                  scale < 0 ? '*' : '/', std::abs(scale)),
      {number, scaled, RoundExact(as_decimal, scale, half_to_even)});
}

Value BuildFloorOrCeiling(const Call& call) {
  if (call[0].IsInteger()) return Cast(call[0], arrow::int64());
  Type type = arrow::int64();
  if (call[0].IsDecimal()) type = GetDigits(call[0]).scale == 0 ? call[0].type : GetRoundedType(call[0], 0);
  return FormatCall(call, type, "$N($0)");
}

Value BuildPmod(const Call& call) {
  const Value remainder = ApplyFunction("%", call.arguments);
  const Type type = GetCommonType(call.arguments);
  return MakeValue(remainder.type, "CASE WHEN $0 < 0 THEN ($0 + $1) % $1 ELSE $0 END",
                   {Cast(remainder, type), Cast(call[1], type)});
}

Value BuildSign(const Call& call) {
  if (call[0].IsDecimal()) return MakeValue(arrow::int32(), "sign($0)", call.arguments);
  return MakeValue(arrow::float64(), "CASE WHEN isnan($0) OR $0 = 0 THEN $0 ELSE sign($0) END",
                   {Cast(call[0], arrow::float64())});
}

Value BuildCoalesce(const Call& call) {
  const Type type = GetCommonType(call.arguments);
  return MakeValue(type, "coalesce(" + JoinSql(CastAll(call.arguments, type)) + ")");
}

// Returns NULL if any argument is NULL.
Value BuildGreatestOrLeast(const Call& call) {
  const Type type = GetCommonType(call.arguments);
  const auto is_other = [](const Value& value) { return !value.IsString() && !value.IsNull(); };
  if (type->id() == TypeId::STRING && std::ranges::any_of(call.arguments, is_other)) {
    Fail("mixing strings with other types in {}() is unsupported; cast them", call.name);
  }
  if (arrow::is_nested(type->id())) Fail("{}() is unsupported for {}", call.name, FormatTypeName(type));
  const Values values = CastAll(call.arguments, type);
  return FormatCall(call, type, "CASE WHEN $0 IS NOT NULL THEN $N($1) END",
                    Values{{JoinSql(values, " IS NOT NULL AND ")}, {JoinSql(values)}});
}

// Keeps the argument, because an aggregate in it determines the row count.
Value BuildTypeOf(const Call& call) {
  return MakeValue(arrow::utf8(), "CASE WHEN $0 IS NULL THEN $1 ELSE $1 END",
                   {call[0], MakeStringLiteral(FormatTypeName(call[0].type))});
}

Value BuildNullIf(const Call& call) {
  return MakeValue(call[0].type, "CASE WHEN $1 THEN NULL ELSE $0 END",
                   {call[0], ApplyFunction("=", call.arguments)});
}

}  // namespace

// DuckDB fails outside a function's domain, where Hive returns NULL or NaN.
constinit const OverloadTable kMathFunctions = {
    {"abs", "n", '0', "abs($0)"},
    {"positive", "n", '0', "$0"},
    {"negative", "n", '0', "-$0"},
    {"sign", "n", BuildSign},
    {"round,bround", "n,nc", BuildRound},
    {"floor,ceil,ceiling", "n", BuildFloorOrCeiling},
    {"pmod", "nn", BuildPmod},
    {"mod", "nn", [](const Call& call) { return ApplyFunction("%", call.arguments); }},
    {"exp,cbrt,sin,cos,tan,atan,degrees,radians", "d", 'd', "$N($0)"},
    {"ln,log", "d", 'd', "ln(CASE WHEN $0 > 0 THEN $0 END)"},
    {"log", "dd", 'd', "CASE WHEN $0 > 1 AND $1 > 0 THEN ln($1) / ln($0) END"},
    {"log2", "d", 'd', "ln(CASE WHEN $0 > 0 THEN $0 END) / ln(2)"},
    {"log10", "d", 'd', "log10(CASE WHEN $0 > 0 THEN $0 END)"},
    {"pow,power", "dd", 'd', "pow($0, $1)"},
    {"sqrt", "d", 'd', "sqrt(CASE WHEN $0 >= 0 THEN $0 END)"},
    {"asin,acos", "d", 'd', "CASE WHEN abs($0) > 1 THEN 'NaN' ELSE $N($0) END"},
    {"e", "", 'd', "exp(1)"},
    {"pi", "", 'd', "pi()"},
    {"rand", "", 'd', "random()"},
    {"factorial", "i", 'l', "CASE WHEN $0 BETWEEN 0 AND 20 THEN factorial($0) END"},
    {"bin", "l", 's', "bin($0)"},
    {"hex", "z", 's', "hex(CAST($0 AS BIGINT))"},
    {"hex", "x,t", 's', "hex($0)"},
    {"unhex", "s", 'x', "CASE WHEN regexp_full_match($0, '[0-9a-fA-F]*') THEN unhex($0) END"},

    {"if", "b??", [](const Call& call) { return ApplyFunction("#case", call.arguments); }},
    {"coalesce", "??*", BuildCoalesce},
    {"nvl", "??", BuildCoalesce},
    {"nullif", "??", BuildNullIf},
    {"greatest,least", "???*", BuildGreatestOrLeast},
    {"isnull", "?", 'b', "$0 IS NULL"},
    {"isnotnull", "?", 'b', "$0 IS NOT NULL"},
    {"typeof", "?", BuildTypeOf},
    {"current_database", "",
     [](const Call& call) { return MakeStringLiteral(call.context->current_database); }},
};

}  // namespace hivize::hiveql
