#include "core/types/hive_type.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "core/types/type_coercion.h"

namespace hivize {
namespace {

// The first name of each type is the one that messages use.
const auto& GetNamedHiveTypes() {
  using arrow::TimeUnit;
  static const std::vector<std::pair<std::string_view, TypePtr>> types = {
      {"string", arrow::utf8()},
      {"varchar", arrow::utf8()},
      {"binary", arrow::binary()},
      {"boolean", arrow::boolean()},
      {"tinyint", arrow::int8()},
      {"smallint", arrow::int16()},
      {"int", arrow::int32()},
      {"integer", arrow::int32()},
      {"bigint", arrow::int64()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"double precision", arrow::float64()},
      {"date", arrow::date32()},
      {"timestamp", arrow::timestamp(TimeUnit::MICRO)},
      {"timestamp(3)", arrow::timestamp(TimeUnit::MILLI)},
      {"timestamp(6)", arrow::timestamp(TimeUnit::MICRO)},
      {"timestamp(9)", arrow::timestamp(TimeUnit::NANO)},
      {"timestamp with local time zone", arrow::timestamp(TimeUnit::MICRO, "UTC")},
      {"timestamp(3) with local time zone", arrow::timestamp(TimeUnit::MILLI, "UTC")},
      {"timestamp(6) with local time zone", arrow::timestamp(TimeUnit::MICRO, "UTC")},
      {"timestamp(9) with local time zone", arrow::timestamp(TimeUnit::NANO, "UTC")},
  };
  return types;
}

// Parses a list such as "(10, 2)". Returns no numbers for empty `text`, and nullopt for invalid `text`.
std::optional<std::vector<int>> ParseTypeArguments(std::string_view text) {
  std::vector<int> numbers;
  if (text.empty()) return numbers;
  if (!text.ends_with(')')) return std::nullopt;
  while (text.size() > 1) {
    const size_t end = text.find_first_of(",)", 1);
    const std::string_view digits = TrimWhitespace(text.substr(1, end - 1));
    const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), numbers.emplace_back());
    if (error != std::errc() || stop != digits.end()) return std::nullopt;
    text.remove_prefix(end);
  }
  return numbers;
}

HiveType MakeHiveDecimal(std::string_view name, const std::vector<int>& arguments) {
  const int precision = arguments.empty() ? 10 : arguments[0];
  const int scale = arguments.size() < 2 ? 0 : arguments[1];
  if (precision < 1 || precision > 38 || scale < 0 || scale > precision) {
    Fail("{} is out of range: the precision must be 1 to 38, and the scale 0 to the precision",
         QuoteValue(name));
  }
  return {arrow::decimal128(precision, scale)};
}

// Splits `text` at each `separator` outside brackets and backticks.
std::vector<std::string_view> SplitAtTopLevel(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  int depth = 0;
  bool in_backticks = false;
  size_t start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    in_backticks ^= text[i] == '`';
    if (in_backticks) continue;
    depth += (text[i] == '<' || text[i] == '(') - (text[i] == '>' || text[i] == ')');
    if (depth != 0 || text[i] != separator) continue;
    parts.push_back(TrimWhitespace(text.substr(start, i - start)));
    start = i + 1;
  }
  parts.push_back(TrimWhitespace(text.substr(start)));
  return parts;
}

TypePtr ParseNestedType(std::string_view name, int depth);

std::shared_ptr<arrow::Field> ParseStructField(std::string_view text, int depth) {
  const auto parts = SplitAtTopLevel(text, ':');
  if (parts.size() != 2 || parts[0].empty())
    Fail("invalid struct field {}; expected NAME:TYPE", QuoteValue(text));
  std::string name;
  const bool is_quoted = parts[0].size() > 2 && parts[0].starts_with('`');
  for (size_t i = is_quoted; i < parts[0].size() - is_quoted; i += parts[0][i] == '`' ? 2 : 1)
    name += parts[0][i];
  return arrow::field(ToLowercase(name), ParseNestedType(parts[1], depth));
}

TypePtr ParseNestedType(std::string_view name, int depth) {
  constexpr int kMaxDepth = 64;
  if (++depth > kMaxDepth) Fail("the type is nested more than {} levels deep", kMaxDepth);
  const size_t bracket_index = name.find('<');
  if (bracket_index == std::string_view::npos) return ParseHiveType(name).type;
  const std::string kind = ToLowercase(TrimWhitespace(name.substr(0, bracket_index)));
  if (name.ends_with('>')) {
    const auto parts = SplitAtTopLevel(name.substr(bracket_index + 1, name.size() - bracket_index - 2), ',');
    if (kind == "array" && parts.size() == 1) return arrow::list(ParseNestedType(parts[0], depth));
    if (kind == "map" && parts.size() == 2) {
      return arrow::map(ParseNestedType(parts[0], depth), ParseNestedType(parts[1], depth));
    }
    if (kind == "struct") {
      arrow::FieldVector fields;
      for (const std::string_view part : parts) fields.push_back(ParseStructField(part, depth));
      return arrow::struct_(fields);
    }
  }
  Fail("invalid nested type {}; expected array<TYPE>, map<TYPE,TYPE> or struct<NAME:TYPE,...>",
       QuoteValue(name));
}

std::string FormatPrimitiveType(const arrow::DataType& type) {
  for (const auto& [name, known] : GetNamedHiveTypes()) {
    if (type.Equals(*known)) return std::string(name);
  }
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type)) {
    return fmt::format("decimal({},{})", decimal->precision(), decimal->scale());
  }
  return type.id() == arrow::Type::NA ? "void" : type.ToString();
}

std::string FormatWidenedPrimitiveType(const arrow::DataType& type) {
  using enum arrow::Type::type;
  constexpr std::pair<arrow::Type::type, const char*> kWidenedNames[] = {
      {NA, "string"},     {UINT8, "smallint"},          {UINT16, "int"},
      {UINT32, "bigint"}, {UINT64, "decimal(20,0)"},    {HALF_FLOAT, "float"},
      {DATE64, "date"},   {FIXED_SIZE_BINARY, "binary"}};
  for (const auto& [id, name] : kWidenedNames) {
    if (type.id() == id) return name;
  }
  const auto* time = dynamic_cast<const arrow::TimestampType*>(&type);
  if (time == nullptr) return FormatPrimitiveType(type);
  return FormatPrimitiveType(*arrow::timestamp(std::max(time->unit(), arrow::TimeUnit::MICRO),
                                               time->timezone().empty() ? "" : "UTC"));
}

std::string FormatNestedType(const arrow::DataType& type, bool is_column_type) {
  const bool is_map = type.id() == arrow::Type::MAP;
  const bool is_struct = type.id() == arrow::Type::STRUCT;
  if (!is_map && !is_struct && !arrow::is_list(type.id())) {
    return is_column_type ? FormatWidenedPrimitiveType(type) : FormatPrimitiveType(type);
  }
  std::vector<std::string> parts;
  for (const auto& field : (is_map ? *type.field(0)->type() : type).fields()) {
    std::string name = field->name();
    if (is_column_type) name = ToLowercase(IsWord(name) ? name : QuoteString(name, '`'));
    parts.push_back((is_struct ? name + ":" : "") + FormatNestedType(*field->type(), is_column_type));
  }
  return fmt::format("{}<{}>", is_map ? "map" : is_struct ? "struct" : "array", fmt::join(parts, ","));
}

}  // namespace

HiveType ParseHiveType(std::string_view name) {
  const std::string lower = ToLowercase(TrimWhitespace(name));
  for (const auto& [known, type] : GetNamedHiveTypes()) {
    if (lower == known) return {type};
  }
  const size_t bracket = std::min(lower.find_first_of("(<"), lower.size());
  const std::string_view base = TrimWhitespace(std::string_view(lower).substr(0, bracket));
  if (base == "array" || base == "map" || base == "struct" || base == "uniontype" ||
      base.starts_with("interval")) {
    Fail("text cannot hold {}, only primitive types; declare the column as string", QuoteValue(name));
  }
  if (const auto arguments = ParseTypeArguments(std::string_view(lower).substr(bracket))) {
    if ((base == "decimal" || base == "numeric") && arguments->size() <= 2)
      return MakeHiveDecimal(name, *arguments);
    if ((base == "varchar" || base == "char") && arguments->size() == 1 && arguments->front() > 0) {
      return {arrow::utf8(), arguments->front()};
    }
  }
  Fail(
      "{} is not a Hive type; use string, varchar(n), char(n), binary, boolean, tinyint, smallint, int, "
      "bigint, float, double, decimal(p,s), date or timestamp",
      QuoteValue(name));
}

HiveType ParseColumnType(std::string_view name) {
  return name.contains('<') ? HiveType{ParseNestedType(TrimWhitespace(name), 0)} : ParseHiveType(name);
}

std::string GetHiveTypeName(const arrow::DataType& type) {
  return FormatNestedType(type, /*is_column_type=*/false);
}

std::string FormatColumnType(const TypePtr& type) {
  return FormatNestedType(*GetStorageType(type), /*is_column_type=*/true);
}

std::string FormatColumnType(const ColumnSpec& spec) {
  return spec.max_length > 0 ? fmt::format("varchar({})", spec.max_length) : FormatColumnType(spec.type);
}

TypePtr RemoveTimeZones(const TypePtr& type) {
  constexpr std::string_view kZoneSuffix = " with local time zone";
  std::string name = FormatColumnType(type);
  for (size_t index = 0; (index = name.find(kZoneSuffix)) != std::string::npos;)
    name.erase(index, kZoneSuffix.size());
  return ParseColumnType(name).type;
}

}  // namespace hivize
