#include "hiveql/functions/value.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "core/base/string_util.h"
#include "core/duckdb/duckdb.h"
#include "core/types/hive_type.h"

namespace hivize::hiveql {
namespace {

// A longer operand is not duplicated, because nested calls would grow exponentially.
constexpr size_t kMaxRepeatedSqlBytes = 2000;

Value ParseDecimalLiteral(const std::string& digits) {
  if (digits.contains('e')) Fail("the exponent in decimal literal {} is unsupported", digits);
  const size_t point = std::min(digits.find('.'), digits.size());
  const int scale = digits.size() - std::min(point + 1, digits.size());
  const int integer_digits = point - std::min(digits.find_first_not_of('0'), point);
  if (integer_digits + scale > kMaxPrecision)
    Fail("decimal literal {} has more than {} digits", digits, kMaxPrecision);
  return MakeValue(arrow::decimal128(std::max(integer_digits + scale, 1), scale), QuoteSqlString(digits));
}

}  // namespace

DecimalDigits GetDigits(const Value& value) {
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(value.type.get())) {
    return {decimal->precision(), decimal->scale()};
  }
  if (value.literal) return {static_cast<int>(value.literal->size()) - value.literal->starts_with('-'), 0};
  return {value.Is(TypeId::INT8) ? 3 : value.Is(TypeId::INT16) ? 5 : value.Is(TypeId::INT32) ? 10 : 20, 0};
}

Type MakeDecimalType(int precision, int scale) {
  if (precision <= kMaxPrecision) return arrow::decimal128(precision, scale);
  return arrow::decimal128(kMaxPrecision, std::max(kMaxPrecision - (precision - scale), std::min(scale, 6)));
}

Value MakeStringLiteral(const std::string& text) { return {QuoteSqlString(text), arrow::utf8(), text}; }

Value ParseNumberLiteral(const std::string& text) {
  const size_t end = text.find_last_of("0123456789.") + 1;
  const std::string digits = text.substr(0, end);
  const std::string suffix = text.substr(end);
  if (suffix == "f" || suffix == "d" || (suffix.empty() && digits.contains('e'))) {
    return MakeValue(suffix == "f" ? arrow::float32() : arrow::float64(), QuoteSqlString(digits));
  }
  int64_t number = 0;
  const auto [parsed_end, error] = std::from_chars(digits.data(), digits.data() + end, number);
  const bool is_integer = error == std::errc() && parsed_end == digits.data() + end;
  if (suffix == "bd" || (suffix.empty() && !is_integer)) return ParseDecimalLiteral(digits);
  if (!is_integer) Fail("integer literal {} is fractional or out of range", text);
  const Type type = suffix == "y"                         ? arrow::int8()
                    : suffix == "s"                       ? arrow::int16()
                    : suffix == "l" || number > INT32_MAX ? arrow::int64()
                                                          : arrow::int32();
  return {MakeValue(type, std::to_string(number)).sql, type, std::to_string(number)};
}

std::string FormatSql(std::string_view pattern, const Values& values) {
  std::string sql;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const size_t index = pattern[i] == '$' && i + 1 < pattern.size() ? pattern[i + 1] - '0' : SIZE_MAX;
    if (index < std::min<size_t>(values.size(), 10)) {
      sql += values[index].sql;
      ++i;
    } else {
      sql += pattern[i];
    }
  }
  return sql;
}

Value MakeValue(const Type& type, std::string_view pattern, const Values& values) {
  // DuckDB splits a condition, and uses it as a join key, only if it is not wrapped in a cast.
  if (type->id() == TypeId::NA || type->id() == TypeId::BOOL)
    return {"(" + FormatSql(pattern, values) + ")", type};
  return {fmt::format("CAST({} AS {})", FormatSql(pattern, values), FormatDuckDbType(*type)), type};
}

std::string JoinSql(const Values& values, std::string_view separator) {
  std::string sql;
  for (const Value& value : values) sql.append(sql.empty() ? "" : separator).append(value.sql);
  return sql;
}

// Uses a failing cast, because DuckDB's error() is volatile and would disable partition pruning.
Value MakeError(std::string_view message, const Type& type) {
  return {fmt::format("CAST(CAST({} AS BOOLEAN) AS {})", QuoteSqlString(message), FormatDuckDbType(*type)),
          type};
}

Value RejectRowsIf(const std::string& condition, std::string_view message, const Value& result) {
  return MakeValue(result.type, "CASE WHEN $0 THEN $1 ELSE $2 END",
                   {{condition}, MakeError(message, result.type), result});
}

Value EvaluateOnce(const Values& values, const std::function<Value(const Values&)>& build) {
  const auto is_expensive = [](const Value& value) {
    const bool is_subquery = value.sql.starts_with("(SELECT ") || value.sql.starts_with("(WITH ");
    return !value.literal && (value.sql.size() > kMaxRepeatedSqlBytes || value.IsRandom() || is_subquery);
  };
  if (std::ranges::none_of(values, is_expensive)) return build(values);
  Values bound = values;
  Values fields;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].literal) continue;
    fields.push_back({fmt::format("v{}: {}", i, values[i].sql)});
    bound[i].sql = fmt::format("(once.v{})", i);
  }
  const Value body = build(bound);
  for (size_t i = 0; i < values.size(); ++i) {
    // DuckDB itself repeats the operand of IN for each candidate.
    const bool is_repeated =
        body.sql.find(bound[i].sql) != body.sql.rfind(bound[i].sql) ||
        (values[i].IsRandom() && body.sql.contains(" IN (") && !values[i].Is(TypeId::BOOL));
    if (is_expensive(values[i]) && is_repeated) {
      return {FormatSql("(list_transform([{$0}], lambda once: $1)[1])", {{JoinSql(fields)}, body}),
              body.type};
    }
  }
  return build(values);
}

std::string FormatTypeName(const Type& type) { return GetHiveTypeName(*type); }

std::string FormatDuckDbType(const arrow::DataType& type) {
  const TypeId::type id = type.id();
  const auto format_field = [](const auto& field) { return FormatDuckDbType(*field->type()); };
  if (id == TypeId::NA) return "INTEGER";
  if (id == TypeId::STRING) return "VARCHAR";
  if (id == TypeId::BINARY) return "BLOB";
  if (id == TypeId::INTERVAL_MONTHS || id == TypeId::INTERVAL_DAY_TIME || id == TypeId::DURATION)
    return "INTERVAL";
  if (id == TypeId::TIMESTAMP) {
    const bool is_nano = static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::NANO;
    return is_nano ? "TIMESTAMP_NS" : "TIMESTAMP";
  }
  if (id == TypeId::LIST) return format_field(type.field(0)) + "[]";
  if (id == TypeId::MAP) {
    const arrow::FieldVector& entry = type.field(0)->type()->fields();
    return fmt::format("MAP({}, {})", format_field(entry[0]), format_field(entry[1]));
  }
  if (id != TypeId::STRUCT) return GetHiveTypeName(type);
  std::vector<std::string> fields;
  for (const auto& field : type.fields())
    fields.push_back(QuoteSqlIdentifier(field->name()) + " " + format_field(field));
  return fmt::format("STRUCT({})", fmt::join(fields, ", "));
}

}  // namespace hivize::hiveql
