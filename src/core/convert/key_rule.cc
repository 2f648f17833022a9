#include "core/convert/key_rule.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "core/base/string_util.h"
#include "core/dataset/layout/partition_name.h"
#include "core/types/uuid_text.h"

namespace hivize {
namespace {

using Kind = PartitionKeyRule::Kind;

// A column name may contain parentheses too, as in "price (EUR)".
PartitionKeyRule ParseKeyRule(const std::string& text) {
  static const std::map<std::string, Kind> functions = {
      {"year", Kind::kYear}, {"month", Kind::kMonth}, {"date", Kind::kDate}};
  const size_t open_parenthesis = text.find('(');
  if (open_parenthesis == std::string::npos || !text.ends_with(')')) return {{text}, Kind::kColumn, text};
  const size_t equals = text.rfind('=', open_parenthesis);
  const bool is_named = equals != std::string::npos;
  const size_t start = is_named ? equals + 1 : 0;
  const std::string function = ToLowercase(TrimWhitespace(text.substr(start, open_parenthesis - start)));
  if (!functions.contains(function)) {
    if (!is_named) return {{text}, Kind::kColumn, text};
    Fail<UsageError>("unknown function in partition key {}; the functions are year, month and date",
                     QuoteValue(text));
  }
  return {{is_named ? std::string(TrimWhitespace(text.substr(0, equals))) : function},
          functions.at(function),
          std::string(TrimWhitespace(text.substr(open_parenthesis + 1, text.size() - open_parenthesis - 2)))};
}

int64_t ExtractYearOrMonth(Kind kind, int32_t days) {
  // std::chrono::year ends at 32767, and the Gregorian calendar repeats every 400 years.
  constexpr int32_t kDaysPerCycle = 146'097;
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days % kDaysPerCycle))};
  if (kind == Kind::kMonth) return static_cast<unsigned>(date.month());
  return static_cast<int>(date.year()) + days / kDaysPerCycle * 400;
}

}  // namespace

std::vector<PartitionKeyRule> ParseKeyRules(const ConvertRequest& request) {
  std::vector<PartitionKeyRule> rules;
  for (const std::string& text : request.partition_by)
    rules.push_back(ParseKeyRule(std::string(TrimWhitespace(text))));
  for (const auto& [name, value] : request.constants) {
    const auto listed_rule = std::ranges::find_if(rules, [&](const PartitionKeyRule& rule) {
      return rule.kind == Kind::kColumn && EqualsIgnoringCase(rule.key.name, name);
    });
    (listed_rule != rules.end() ? *listed_rule : rules.emplace_back()) = {{name}, Kind::kConstant, value};
  }
  for (auto rule = rules.begin(); rule != rules.end(); ++rule) {
    CheckKeyName(rule->key.name);
    const auto has_same_name = [&](const PartitionKeyRule& other) {
      return EqualsIgnoringCase(other.key.name, rule->key.name);
    };
    if (std::any_of(rules.begin(), rule, has_same_name)) {
      Fail<UsageError>("partition key {} is given twice", QuoteValue(rule->key.name));
    }
  }
  return rules;
}

FieldPtr RequireColumn(const arrow::Schema& input, const std::string& name, std::string_view purpose) {
  if (const int index = FindColumn(input, name); index >= 0) return input.field(index);
  Fail("no column {} to {}; the input's columns are {}", QuoteValue(name), purpose,
       FormatNameList(input.field_names()));
}

void BindKeyRule(PartitionKeyRule& rule, const arrow::Schema& input) {
  if (rule.kind != Kind::kColumn && FindColumn(input, rule.key.name) >= 0) {
    Fail("partition key {} would hide the input column of that name; rename the key",
         QuoteValue(rule.key.name));
  }
  if (rule.kind == Kind::kConstant) {
    rule.key.type = InferKeyType(rule.argument);
    return;
  }
  const auto field = RequireColumn(input, rule.argument, "partition by");
  rule.argument = field->name();
  const TypePtr type = GetStorageType(field->type());
  const bool is_all_null = IsAllNull(*field);
  if (rule.kind == Kind::kColumn) {
    // A directory name has no footer to record a semantic type in.
    const bool is_key_type = IsKeyType(*type) && GetSemanticType(*field).empty();
    rule.key.type = is_key_type ? type : arrow::utf8();
    if (is_key_type || is_all_null || IsUuid(*field->type())) return;
    Fail(
        "cannot partition by {}, which is {}; a key must be a string, an integer, a boolean, a date, a "
        "timestamp, a decimal or a UUID",
        QuoteValue(field->name()), DescribeFieldType(*field));
  }
  if (type->id() != arrow::Type::TIMESTAMP && !arrow::is_date(type->id()) && !is_all_null) {
    Fail(
        "partition key {} needs a date or timestamp, but column {} is {}; declare its type and format with "
        "[[schema]]",
        QuoteValue(rule.key.name), QuoteValue(field->name()), type->ToString());
  }
  rule.key.type = rule.kind == Kind::kDate ? arrow::date32() : arrow::int64();
}

ArrayPtr DeriveFromTime(Kind kind, const ArrayPtr& times, arrow::MemoryPool& pool) {
  if (times->null_count() == times->length()) return std::make_shared<arrow::NullArray>(times->length());
  arrow::compute::ExecContext context(&pool);
  ArrayPtr dates = UnwrapResult(
      arrow::compute::Cast(*times, arrow::date32(), arrow::compute::CastOptions::Unsafe(), &context));
  if (kind == Kind::kDate) return dates;
  arrow::Int64Builder parts(&pool);
  CheckStatus(parts.Reserve(dates->length()));
  for (const std::optional<int32_t> days : static_cast<const arrow::Date32Array&>(*dates)) {
    days ? parts.UnsafeAppend(ExtractYearOrMonth(kind, *days)) : parts.UnsafeAppendNull();
  }
  return UnwrapResult(parts.Finish());
}

}  // namespace hivize
