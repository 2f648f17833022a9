#include "jobs/cluster/remote/checked_cast.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <map>
#include <regex>

#include "core/base/string_util.h"
#include "core/types/number_parser.h"
#include "core/types/time_parser.h"
#include "hiveql/syntax/quote.h"

namespace hivize {
namespace {

using hiveql::QuoteHiveString;

bool IsNestedTypeName(std::string_view type) { return type.contains('<'); }

// All patterns are Java regular expressions. BuildMatch tests the whole `text`.
std::string BuildReplace(std::string_view text, std::string_view pattern, std::string_view replacement) {
  return fmt::format("regexp_replace({}, {}, {})", text, QuoteHiveString(pattern),
                     QuoteHiveString(replacement));
}

std::string BuildMatch(std::string_view text, std::string_view pattern) {
  return fmt::format("{} RLIKE {}", text, QuoteHiveString(fmt::format(R"(\A(?:{})\z)", pattern)));
}

// Builds a cast that returns NULL for invalid values, even in the ANSI mode of Spark.
std::string BuildTryCast(std::string_view value, std::string_view type, bool is_spark) {
  return fmt::format("{}({} AS {})", is_spark ? "try_cast" : "cast", value, type);
}

// Builds an expression that is `rewritten` if `text` matches `pattern`, and otherwise a string that is
// invalid for every type.
std::string BuildGuardedRewrite(const std::string& text, std::string_view pattern,
                                const std::string& rewritten) {
  return fmt::format("CASE WHEN {} THEN {} ELSE '?' END", BuildMatch(text, pattern), rewritten);
}

std::string BuildNumberNormalization(const std::string& text, const std::string& user_format) {
  if (user_format.empty()) return text;
  const NumberFormat format = ParseNumberFormat(user_format);
  const std::string group =
      format.group_mark == ' ' ? R"([ \u00A0\u202F])" : fmt::format(R"(\x{:02X})", format.group_mark);
  const std::string point = fmt::format(R"(\x{:02X})", format.decimal_mark);
  return BuildGuardedRewrite(
      text, fmt::format(R"([+-]?(\d*|[1-9]\d{{0,2}}({}\d{{3}})+)({}\d*)?([eE][+-]?\d+)?)", group, point),
      BuildReplace(BuildReplace(text, group, ""), point, "."));
}

std::string BuildTimeNormalization(const std::string& text, const std::string& user_format) {
  static const std::map<char, std::string_view> fields = {
      {'Y', R"((\d{4}))"}, {'m', R"((\d\d?))"}, {'d', R"((\d\d?))"}, {'H', R"((\d\d?))"},
      {'M', R"((\d\d?))"}, {'S', R"((\d\d?))"}, {'f', R"((\d+))"},   {'z', R"((Z|[+-]\d\d:?\d\d))"}};
  if (user_format.empty()) return text;
  const std::string format = TimeFormat(user_format).pattern();
  std::string pattern;
  std::string field_order;
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      pattern += format[i] == ' ' ? R"(\s*)" : fmt::format(R"(\Q{}\E)", format[i]);
    } else if (const auto field = fields.find(format[++i]); field != fields.end()) {
      pattern += field->second;
      field_order += field->first;
    } else {
      Fail(
          "unsupported date format {}: on a remote cluster it may contain only %Y, %m, %d, %H, %M, %S, %f "
          "and %z, or their Java equivalents; convert the column in a query",
          QuoteValue(user_format));
    }
  }
  const auto group = [&](char field, const std::string& default_value) {
    return field_order.contains(field) ? fmt::format("${}", field_order.find(field) + 1) : default_value;
  };
  const std::string iso =
      fmt::format("{}-{}-{} {}:{}:{}.{}{}", group('Y', ""), group('m', "1"), group('d', "1"), group('H', "0"),
                  group('M', "0"), group('S', "0"), group('f', "0"), group('z', ""));
  return BuildGuardedRewrite(text, pattern,
                             BuildReplace(BuildReplace(text, pattern, iso), R"((?<![\d.])\d(?!\d))", "0$0"));
}

// Builds a check that `text` and `value` have the same digits, ignoring `insignificant_zeros`. Rounding,
// overflow and date rollover all change the digits.
std::string BuildSameDigitsCheck(const std::string& text, const std::string& value,
                                 std::string_view insignificant_zeros) {
  const auto digits = [&](const std::string& expression) {
    return BuildReplace(BuildReplace(expression, R"([eE].*|\D)", ""), insignificant_zeros, "");
  };
  return fmt::format("{} = {}", digits(text), digits(fmt::format("cast({} AS string)", value)));
}

struct ParseExpression {
  std::string value;
  std::string is_valid;
};

ParseExpression BuildNumberParse(const std::string& text, const std::string& type, bool is_spark) {
  constexpr std::string_view kNumber = R"([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)";
  const bool is_integer = type.ends_with("int");
  const std::string value =
      BuildTryCast(is_integer ? BuildTryCast(text, "decimal(38,0)", is_spark) : text, type, is_spark);
  std::string is_valid =
      fmt::format("{} AND {}", BuildMatch(text, kNumber), BuildSameDigitsCheck(text, value, R"(\A0+|0+\z)"));
  // Hive wraps 128 around to -128.
  if (is_integer)
    is_valid += fmt::format(" AND sign({}) = sign({})", value, BuildTryCast(text, "double", is_spark));
  if (type == "float" || type == "double") {
    is_valid += fmt::format(" OR {} AND {} IS NOT NULL", BuildMatch(text, "(?i)nan|[+-]?inf(inity)?"), value);
  }
  return {value, is_valid};
}

ParseExpression BuildTimeParse(const std::string& text, const std::string& type, bool is_spark) {
  constexpr std::string_view kIso =
      R"((\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d(?::?\d\d)?)?)?)";
  const std::string local = BuildReplace(BuildReplace(BuildReplace(text, kIso, "$1 $2$3"), R"( \z)", ""),
                                         R"( \d\d:\d\d\z)", "$0:00");
  const std::string offset = BuildReplace(BuildReplace(text, kIso, "$4"), R"(\AZ?\z)", "+00:00");
  const std::string value = BuildTryCast(local, type, is_spark);
  const std::string is_valid =
      fmt::format("{} AND {}", BuildMatch(text, kIso), BuildSameDigitsCheck(local, value, R"(0+\z)"));
  if (type == "date") return {value, fmt::format("{} AND {}", is_valid, BuildMatch(offset, "[-+0:]+"))};
  return {
      fmt::format("CASE WHEN {} THEN to_utc_timestamp({}, concat('GMT', {})) END", is_valid, value, offset),
      is_valid};
}

ParseExpression BuildBooleanParse(const std::string& text) {
  const std::string value =
      fmt::format("CASE WHEN {} THEN true WHEN {} THEN false END", BuildMatch(text, "(?i)true|t|yes|y|1"),
                  BuildMatch(text, "(?i)false|f|no|n|0"));
  return {value, value + " IS NOT NULL"};
}

}  // namespace

CheckedCast BuildCheckedCast(const Column& source, const std::string& type, const std::string& format,
                             bool is_spark) {
  if (source.type == type) return {source.name};
  if (IsNestedTypeName(type)) {
    if (!IsNestedTypeName(source.type))
      Fail("cannot cast {} to {}; convert the column in a query", source.type, type);
    const std::string value = BuildTryCast(source.name, type, is_spark);
    return {value, fmt::format("NOT (cast({} AS string) <=> cast({} AS string))",
                               BuildTryCast(value, source.type, is_spark), source.name)};
  }
  const std::string text = BuildTextExpression(source, is_spark);
  const HiveType target = ParseHiveType(type);
  if (arrow::is_base_binary_like(target.type->id())) {
    return {fmt::format("cast({} AS {})", text, type),
            target.max_length > 0 ? fmt::format("length({}) > {}", text, target.max_length) : ""};
  }
  const std::string trimmed = BuildReplace(text, R"(\A\s+|\s+\z)", "");
  const std::string user_format =
      ParseColumnType(source.type).type->id() == arrow::Type::STRING ? format : "";
  const ParseExpression parsed =
      type == "boolean" ? BuildBooleanParse(trimmed)
      : type == "date" || type == "timestamp"
          ? BuildTimeParse(BuildTimeNormalization(trimmed, user_format), type, is_spark)
          : BuildNumberParse(BuildNumberNormalization(trimmed, user_format), type, is_spark);
  return {parsed.value, fmt::format("{} <> '' AND NOT coalesce({}, false)", trimmed, parsed.is_valid)};
}

std::string BuildTextExpression(const Column& source, bool is_spark) {
  if (source.type == "string") return source.name;
  if (!IsNestedTypeName(source.type)) return fmt::format("cast({} AS string)", source.name);
  if (!is_spark) Fail("Hive cannot cast {} to text; select its elements in a query", source.type);
  return fmt::format(
      "to_json({}, map('ignoreNullFields', 'false', 'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS'))",
      source.name);
}

std::string ToStorableType(std::string_view type) {
  // A type name is at the start or follows one of "<,:". Unlike a field name, it does not precede a colon.
  static const std::regex timestamp(R"((^|[<,:])timestamp[^<>,:]*(?=$|[>,]))");
  static const std::regex unstorable(
      R"((^|[<,:])(void|variant|interval|time\b|string collate)[^<>,:]*(?=$|[>,]))");
  const std::string normalized = std::regex_replace(
      std::regex_replace(ToLowercase(type), timestamp, "$1timestamp"), unstorable, "$1string");
  // The round trip through the Arrow type quotes the field names.
  return normalized.contains("struct<") ? FormatColumnType(ParseColumnType(normalized).type) : normalized;
}

}  // namespace hivize
