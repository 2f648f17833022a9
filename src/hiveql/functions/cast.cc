#include "hiveql/functions/cast.h"

#include <algorithm>

#include "core/base/error.h"

namespace hivize::hiveql {
namespace {

// Rewrites 1.5e-3 as 0.0015, because DuckDB's decimal cast overflows or rounds before it applies an exponent.
// The digits are padded with 400 zeros on each side, which covers the exponent range of a double.
constexpr std::string_view kExpandExponentSql = R"(list_transform(
  [regexp_extract($0, '^\s*([+-]?)(\d*)\.?(\d*)[eE]([+-]?[0-3]?\d?\d)\s*$', ['sign', 'whole', 'rest', 'power'])],
  lambda n: CASE WHEN n.whole || n.rest <> '' THEN n.sign
    || left(repeat('0', 400) || n.whole || n.rest || repeat('0', 400), 400 + length(n.whole) + CAST(n.power AS INTEGER))
    || '.' || substr(repeat('0', 400) || n.whole || n.rest, 401 + length(n.whole) + CAST(n.power AS INTEGER), 39)
  END)[1])";

// DuckDB accepts more than Java does: 1_000, +-1, 0x10, and 1e2 or a rounded 1.5 as integers. Each pattern
// starts with a fast path for the usual format. Each Get*Pattern returns "" if Hive has no such cast.
std::string GetStringCastPattern(const Value& to) {
  const std::string type = FormatDuckDbType(*to.type);
  const std::string cast = fmt::format("TRY_CAST($0 AS {})", type);
  const auto extract = [&](std::string_view regex) {
    return fmt::format("TRY_CAST(regexp_extract($0, '{}', 1) AS {})", regex, type);
  };
  if (to.IsInteger()) {
    return fmt::format(
        R"(CASE WHEN NOT ($0 GLOB '*[!0-9]*') THEN {} WHEN regexp_full_match($0, '\s*[+-]?\.\d*\s*') THEN 0 ELSE {} END)",
        cast, extract(R"(^\s*([+-]?\d+)(\.\d*)?\s*$)"));
  }
  if (to.IsFloating()) {
    return fmt::format(
        "coalesce(TRY_CAST(CASE WHEN $0 >= '-' AND NOT contains($0, '_') THEN $0 END AS {}), {})", type,
        extract(R"(^\s*([+-]?([\d.][-+.\deE]*|Infinity|NaN))[dDfF]?\s*$)"));
  }
  if (to.IsDecimal()) {
    return fmt::format(
        R"(TRY_CAST(CASE WHEN NOT ($0 GLOB '*[!0-9.]*') THEN $0 )"
        R"(WHEN regexp_full_match($0, '\s*[+-]?(\d+\.?\d*|\.\d+)\s*') THEN $0 ELSE {} END AS {}))",
        kExpandExponentSql, type);
  }
  if (to.Is(TypeId::DATE32)) {
    return fmt::format(
        "CASE WHEN $0 LIKE '____-__-__' THEN {} WHEN $0 LIKE '____-__-__ %' THEN TRY_CAST(left($0, 10) AS "
        "DATE) ELSE {} END",
        cast, extract(R"(^\s*(\d{4}-\d\d?-\d\d?)([ T].*)?\s*$)"));
  }
  if (to.Is(TypeId::TIMESTAMP)) {
    // Hive versions disagree on the meaning of a time zone.
    return fmt::format(
        "CASE WHEN $0 LIKE '____-__-__ __:__:__' AND NOT ends_with($0, '24:00:00') THEN {} "
        R"(WHEN regexp_matches($0, ':\d\d(\.\d*)? ?([+-]\d|[A-Y])') THEN {} ELSE {} END)",
        cast, MakeError("a time zone in a timestamp is unsupported; remove it with substr()", to.type).sql,
        extract(R"(^\s*(\d{4}-\d\d?-\d\d?([ T]([01]?\d|2[0-3]):\d\d?(:\d\d?(\.\d*)?)?)?)Z?\s*$)"));
  }
  if (to.Is(TypeId::BOOL)) return "lower($0) NOT IN ('', 'false', 'no', 'off', '0')";
  return to.Is(TypeId::BINARY) ? "encode($0)" : "";
}

// Java prints 1.0E7 and 1.0E-4 where DuckDB prints 10000000.0 and 0.0001, with the same digits. The factor
// 1 + 2e-16 keeps a double just below a power of ten, such as 1e23, from getting too small an exponent.
constexpr std::string_view kFloatToStringSql = R"(
  CASE WHEN $0 = 0 OR (abs($0) >= 1e-3 AND abs($0) < 1e7) THEN CAST($0 AS VARCHAR)
  WHEN isnan($0) THEN 'NaN'
  ELSE CASE WHEN $0 < 0 THEN '-' ELSE '' END || CASE WHEN isinf($0) THEN 'Infinity' ELSE
    regexp_replace(regexp_replace(trim(regexp_replace(CAST($0 AS VARCHAR), 'e.*|[-.]', '', 'g'), '0'),
      '^(.)$', '\10'), '^(.)', '\1.')
    || 'E' || CAST(split_part(printf('%.17e', CAST(CAST($0 AS VARCHAR) AS DOUBLE) * (1 + 2e-16)), 'e', 2) AS INTEGER)
  END END)";

std::string GetNumberCastPattern(const Value& from, const Value& to) {
  if (to.Is(TypeId::BOOL)) return "$0 <> 0";
  if (to.IsString()) {
    if (from.IsFloating()) return std::string(kFloatToStringSql);
    const bool lacks_zero = from.IsDecimal() && GetDigits(from).integer_digits() == 0;
    return lacks_zero ? "replace(CAST($0 AS VARCHAR), '.', '0.')" : "$0";
  }
  if (to.IsInteger()) return from.IsInteger() ? "$0" : "trunc($0)";
  if (to.IsDecimal()) {
    const bool fits = GetDigits(from).integer_digits() <= GetDigits(to).integer_digits() &&
                      GetDigits(from).scale <= GetDigits(to).scale;
    return fits ? "$0" : fmt::format("TRY_CAST($0 AS {})", FormatDuckDbType(*to.type));
  }
  if (!to.IsFloating()) return "";
  if (!from.IsDecimal()) return "$0";
  // DuckDB rounds twice unless the digits and their power of ten both fit the mantissa.
  const DecimalDigits digits = GetDigits(from);
  const int exact_digits = to.Is(TypeId::DOUBLE) ? 15 : 7;
  if (digits.precision <= exact_digits) return "$0";
  if (digits.scale >= exact_digits) return "CAST($0 AS VARCHAR)";
  return fmt::format(
      "CASE WHEN abs($0) < 1e{0} THEN CAST($0 AS {1}) ELSE CAST(CAST($0 AS VARCHAR) AS {1}) END",
      exact_digits - digits.scale, FormatDuckDbType(*to.type));
}

std::string GetTimeCastPattern(const Value& from, const Value& to) {
  if (to.IsTime() || to.IsString()) return "$0";
  if (from.Is(TypeId::DATE32)) return "";
  if (to.IsInteger()) return "floor(epoch(date_trunc('second', $0)))";
  return to.IsFloating() ? "epoch_us($0) / 1e6" : "";
}

Values ExtractFields(const Value& structure) {
  Values fields;
  for (const auto& field : structure.type->fields()) {
    fields.push_back(
        {fmt::format("struct_extract_at({}, {})", structure.sql, fields.size() + 1), field->type()});
  }
  return fields;
}

std::string MakeNullableStruct(const Value& original, const Values& fields) {
  return fmt::format("(CASE WHEN {} IS NOT NULL THEN row({}) END)", original.sql, JoinSql(fields));
}

std::string CastNestedValue(const Value& from, const Type& to) {
  if (from.Is(TypeId::STRUCT)) {
    Values fields = ExtractFields(from);
    for (size_t i = 0; i < fields.size(); ++i) fields[i] = Cast(fields[i], to->field(i)->type());
    return MakeNullableStruct(from, fields);
  }
  const Value item = Cast({"item", from.item_type()}, to->field(0)->type());
  return FormatSql(from.IsArray() ? "list_transform($0, lambda item: $1)"
                                  : "map_from_entries(list_transform(map_entries($0), lambda item: $1))",
                   {from, item});
}

// Returns the SQL pattern of a cast between primitive types.
std::string GetCastPattern(const Value& from, const Value& to) {
  if (from.IsNull()) return "$0";
  if (from.IsString()) return GetStringCastPattern(to);
  if (from.IsNumber()) return GetNumberCastPattern(from, to);
  if (from.IsTime()) return GetTimeCastPattern(from, to);
  if (from.Is(TypeId::BOOL)) return to.IsString() ? "upper(CAST($0 AS VARCHAR))" : to.IsNumber() ? "$0" : "";
  return from.Is(TypeId::BINARY) && to.IsString() ? "decode($0)" : "";
}

Value BuildCast(const Value& from, const Type& type) {
  const Value to = {"", type};
  // Hive rounds a double's shortest decimal representation, so 1.005 rounds up.
  if (from.IsFloating() && to.IsDecimal())
    return Cast(MakeValue(arrow::utf8(), "CAST($0 AS DOUBLE)", {from}), type);
  if (to.IsNested() && from.Is(type->id()) && from.type->num_fields() == type->num_fields()) {
    return MakeValue(type, CastNestedValue(from, type));
  }
  const std::string pattern = GetCastPattern(from, to);
  if (pattern.empty())
    Fail("unsupported cast from {} to {}", FormatTypeName(from.type), FormatTypeName(type));
  return MakeValue(type, to.Is(TypeId::BOOL) ? "CAST(" + pattern + " AS BOOLEAN)" : pattern, {from});
}

Type GetCommonNumberType(const Value& a, const Value& b) {
  if (!a.IsDecimal() && !b.IsDecimal()) {
    if (a.IsFloating() != b.IsFloating()) return a.IsFloating() ? a.type : b.type;
    return a.type->byte_width() > b.type->byte_width() ? a.type : b.type;
  }
  if (a.IsFloating() || b.IsFloating()) return arrow::float64();
  const int integer_digits = std::max(GetDigits(a).integer_digits(), GetDigits(b).integer_digits());
  const int scale =
      std::min(std::max(GetDigits(a).scale, GetDigits(b).scale), kMaxPrecision - integer_digits);
  return arrow::decimal128(integer_digits + scale, scale);
}

Type UnifyTypes(const Value& a, const Value& b) {
  if (a.type->Equals(b.type) || b.IsNull()) return a.type;
  if (a.IsNull()) return b.type;
  if (a.IsNumber() && b.IsNumber()) return GetCommonNumberType(a, b);
  if (a.IsTime() && b.IsTime()) {
    const Type nano_type = arrow::timestamp(arrow::TimeUnit::NANO);
    return a.type->Equals(nano_type) || b.type->Equals(nano_type) ? nano_type : GetTimestampType();
  }
  if (a.IsString() && (b.IsNumber() || b.IsTime())) return a.type;
  if (b.IsString() && (a.IsNumber() || a.IsTime())) return b.type;
  if (!a.IsNested() || !a.Is(b.type->id()) || a.type->num_fields() != b.type->num_fields()) {
    Fail("{} and {} have no common type; cast one of them", FormatTypeName(a.type), FormatTypeName(b.type));
  }
  arrow::FieldVector fields = a.type->fields();
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i] = fields[i]->WithType(UnifyTypes({"", fields[i]->type()}, {"", b.type->field(i)->type()}));
  }
  if (a.Is(TypeId::MAP)) return std::make_shared<arrow::MapType>(fields[0]);
  return a.IsArray() ? arrow::list(fields[0]) : arrow::struct_(fields);
}

// An integer equals '7' exactly when their doubles are equal, and an integer comparison can prune row groups.
bool IsSmallIntegerText(const Value& text) {
  return text.literal && !text.literal->empty() && text.literal->size() < 16 &&
         text.literal->find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

Value Cast(const Value& value, const Type& type) {
  if (value.type->Equals(type)) return value;
  return EvaluateOnce({value}, [&](const Values& once) { return BuildCast(once[0], type); });
}

Values CastAll(Values values, const Type& type) {
  for (Value& value : values) value = Cast(value, type);
  return values;
}

Value CastTimeLiteral(const Value& text, const Type& type) {
  const std::string message =
      fmt::format("{} is not a valid {}; use the format 2020-01-31", *text.literal, FormatTypeName(type));
  return MakeValue(type, "coalesce($0, $1)", {Cast(text, type), MakeError(message, type)});
}

Type GetCommonType(const Values& values) {
  Type type = arrow::null();
  for (const Value& value : values) type = UnifyTypes({"", type}, {"", value.type});
  return type;
}

Type GetComparisonType(const Value& left, const Value& right) {
  if (left.IsString() == right.IsString()) return UnifyTypes(left, right);
  const Value& text = left.IsString() ? left : right;
  const Value& other = left.IsString() ? right : left;
  if (other.IsInteger() && IsSmallIntegerText(text)) return arrow::int64();
  if (other.IsNumber()) return arrow::float64();
  const bool is_boolean_text = other.Is(TypeId::BOOL) && (text.literal == "true" || text.literal == "false");
  return other.IsTime() || is_boolean_text ? other.type : UnifyTypes(left, right);
}

Value CastForComparison(const Value& value, const Type& type) {
  const bool is_time_literal = value.IsString() && value.literal && Value{"", type}.IsTime();
  return is_time_literal ? CastTimeLiteral(value, type) : Cast(value, type);
}

std::string MakeSortKey(const Value& value) {
  if (value.Is(TypeId::MAP)) Fail("maps cannot be compared or sorted");
  const auto nulls_first = [](const Value& part) {
    return FormatSql("row($0 IS NOT NULL, $1)", {part, {MakeSortKey(part)}});
  };
  if (value.IsArray()) {
    return fmt::format("list_transform({}, lambda item: {})", value.sql,
                       nulls_first({"item", value.item_type()}));
  }
  if (!value.Is(TypeId::STRUCT)) return value.sql;
  Values keys = ExtractFields(value);
  for (Value& key : keys) key.sql = nulls_first(key);
  return MakeNullableStruct(value, keys);
}

std::string MakeCastSql(const std::string& sql, const Type& from, const Type& to) {
  return Cast({"(" + sql + ")", from}, to).sql;
}

}  // namespace hivize::hiveql
