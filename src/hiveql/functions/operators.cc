// Comparisons, logical operators and literals. Names that start with # encode syntax that is not a call.

#include <map>
#include <ranges>

#include "core/base/string_util.h"
#include "core/duckdb/duckdb.h"
#include "core/types/hive_type.h"
#include "hiveql/functions/cast.h"
#include "hiveql/functions/function.h"
#include "hiveql/functions/java_regex.h"

namespace hivize::hiveql {
namespace {

Value BuildComparison(const Call& call) {
  const Type type = GetComparisonType(call[0], call[1]);
  Values keys;
  for (const Value& value : call.arguments) keys.push_back({MakeSortKey(CastForComparison(value, type))});
  return FormatCall(call, arrow::boolean(), "$0 $N $1", keys);
}

Value BuildBetween(const Call& call) {
  return ApplyFunction("and",
                       {ApplyFunction(">=", {call[0], call[1]}), ApplyFunction("<=", {call[0], call[2]})});
}

// Generates one IN for each comparison type among the candidates.
Value BuildIn(const Call& call) {
  std::map<std::string, Values> candidates_by_type;
  for (const Value& candidate : call.arguments | std::views::drop(1)) {
    const Type type = GetComparisonType(call[0], candidate);
    candidates_by_type[type->ToString()].push_back(CastForComparison(candidate, type));
  }
  Values tests;
  for (const auto& [type_name, group] : candidates_by_type) {
    const Values operands = {Cast(call[0], group[0].type), {JoinSql(group)}};
    tests.push_back(MakeValue(arrow::boolean(), "$0 IN ($1)", operands));
  }
  return ApplyFunction("or", tests);
}

Value BuildConjunction(const Call& call) {
  return MakeValue(arrow::boolean(), JoinSql(call.arguments, " " + call.name + " "));
}

// The arguments are pairs of condition and result, followed by the ELSE result.
Value BuildCase(const Call& call) {
  const size_t last = call.size() - 1;
  Values results = {call[last]};
  for (size_t i = 1; i < last; i += 2) results.push_back(call[i]);
  const Type type = GetCommonType(results);
  std::string sql = "CASE";
  for (size_t i = 0; i < last; i += 2) {
    sql += FormatSql(" WHEN $0 THEN $1", {ApplyFunction("and", {call[i]}), Cast(call[i + 1], type)});
  }
  return MakeValue(type, sql + " ELSE " + Cast(call[last], type).sql + " END");
}

// A backslash escapes %, _ and itself. Before any other character it is literal.
Value BuildLike(const Call& call) {
  const bool is_plain = call[1].literal && !call[1].literal->contains('\\');
  constexpr std::string_view kEscaped =
      R"($0 LIKE regexp_replace($1, '(\\[%_\\])|(\\)', '\1\2\2', 'g') ESCAPE '\')";
  return MakeValue(arrow::boolean(), is_plain ? "$0 LIKE $1" : kEscaped, call.arguments);
}

Value BuildRegexLike(const Call& call) {
  const JavaRegex regex(*call[1].literal, JavaRegex::kMatchOnly);
  return MakeValue(arrow::boolean(), "regexp_matches($0, $1)", {call[0], regex.ToLiteral()});
}

Value BuildNegation(const Call& call) {
  return ApplyFunction("not", {ApplyFunction(call.name.substr(4), call.arguments)});
}

Value BuildCastOperator(const Call& call) {
  const std::string& name = *call[1].literal;
  if (name.starts_with("char") || name.contains('<')) Fail("unsupported cast to {}", name);
  const HiveType target = ParseHiveType(name);
  Value value = {Cast(call[0], target.type).sql, target.type};
  if (target.max_length == 0) return value;
  return MakeValue(value.type, fmt::format("substr($0, 1, {})", target.max_length), {value});
}

Value BuildSubscript(const Call& call) {
  const Type item = call[0].item_type();
  if (call[0].IsArray())
    return MakeValue(item, "CASE WHEN $1 >= 0 THEN list_extract($0, $1 + 1) END", call.arguments);
  const Type key = item->field(0)->type();
  if (!GetCommonType({{"", key}, call[1]})->Equals(key))
    Fail("map subscript must have the key type {}", FormatTypeName(key));
  return MakeValue(item->field(1)->type(), "map_extract_value($0, $1)", {call[0], Cast(call[1], key)});
}

}  // namespace

constinit const OverloadTable kOperators = {
    {"=,<>,<,<=,>,>=,is distinct from,is not distinct from", "??", BuildComparison},
    {"between", "???", BuildBetween},
    {"in", "???*", BuildIn},
    {"and,or", "bb*", BuildConjunction},
    {"not", "b", 'b', "NOT $0"},
    {"#case", "????*", BuildCase},
    {"like", "ss", BuildLike},
    {"rlike", "sk", BuildRegexLike},
    {"not like,not rlike,not in", "???*", BuildNegation},
    {"||", "ss", 's', "$0 || $1"},
    {"#cast", "?k", BuildCastOperator},
    {"#number", "k", [](const Call& call) { return ParseNumberLiteral(*call[0].literal); }},
    {"#date,#timestamp", "k",
     [](const Call& call) { return CastTimeLiteral(call[0], ParseHiveType(call.name.substr(1)).type); }},
    {"[]", "al,m?", BuildSubscript},
    {"#field", "?k", [](const Call& call) { return SelectField(call[0], *call[1].literal); }},
};

Value SelectField(const Value& value, const std::string& name) {
  if (value.IsArray()) {
    const Value field = SelectField({"item", value.item_type()}, name);
    return MakeValue(arrow::list(field.type), "list_transform($0, lambda item: $1)", {value, field});
  }
  for (const auto& field : value.type->fields()) {
    if (value.Is(TypeId::STRUCT) && EqualsIgnoringCase(field->name(), name)) {
      return MakeValue(field->type(), "struct_extract($0, $1)", {value, MakeStringLiteral(name)});
    }
  }
  Fail("{} has no field {}", FormatTypeName(value.type), QuoteSqlString(name));
}

}  // namespace hivize::hiveql
