#include <algorithm>
#include <array>
#include <map>

#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "hiveql/functions/cast.h"
#include "hiveql/syntax/quote.h"
#include "hiveql/translate/translator.h"

namespace hivize::hiveql {
namespace {

// Returns Hive's name for the operator of a node `type`.
const std::string& GetOperatorName(const Node& type) {
  static const std::map<std::string, std::string> names = {
      {"COMPARE_EQUAL", "="},
      {"COMPARE_NOTEQUAL", "<>"},
      {"COMPARE_LESSTHAN", "<"},
      {"COMPARE_LESSTHANOREQUALTO", "<="},
      {"COMPARE_GREATERTHAN", ">"},
      {"COMPARE_GREATERTHANOREQUALTO", ">="},
      {"COMPARE_DISTINCT_FROM", "is distinct from"},
      {"COMPARE_NOT_DISTINCT_FROM", "is not distinct from"},
      {"COMPARE_BETWEEN", "between"},
      {"COMPARE_IN", "in"},
      {"COMPARE_NOT_IN", "not in"},
      {"CONJUNCTION_AND", "and"},
      {"CONJUNCTION_OR", "or"},
      {"OPERATOR_NOT", "not"},
      {"OPERATOR_IS_NULL", "isnull"},
      {"OPERATOR_IS_NOT_NULL", "isnotnull"},
      {"CASE_EXPR", "#case"},
      {"ARRAY_EXTRACT", "[]"},
      {"STRUCT_EXTRACT", "#field"}};
  const auto found = names.find(type.text);
  if (found == names.end()) RejectUnsupported("expression of type " + QuoteValue(ToLowercase(type.text)));
  return found->second;
}

Value MakeBooleanLiteral(bool value) {
  return {value ? "true" : "false", arrow::boolean(), value ? "true" : "false"};
}

Value TranslateConstant(const Node& value) {
  const Node& type = value["type"]["id"];
  const std::string& text = value["value"].text;
  if (type.Is("VARCHAR")) return MakeStringLiteral(text);
  if (type.Is("BOOLEAN")) return MakeBooleanLiteral(!text.empty());
  if (type.Is("NULL")) return {"NULL", arrow::null()};
  return text.starts_with('-') ? ApplyFunction("-", {ParseNumberLiteral(text.substr(1))})
                               : ParseNumberLiteral(text);
}

bool IsGroupKey(const Node& node, const Scope& scope) {
  return std::ranges::contains(scope.group_keys->items, node.items, &Node::items);
}

// Returns whether the column between the SQL fragments `before` and `after` is a direct comparison operand.
bool IsCompared(std::string_view before, std::string_view after) {
  const auto follows = [&](std::string_view symbol) { return after.starts_with(symbol); };
  return std::ranges::any_of(std::array{" =", " <", " >", " IN ", " IS ", " is "}, follows) ||
         before.ends_with("= ") || before.ends_with("< ") || before.ends_with("> ");
}

// Returns whether `condition` reads only partition keys of one table, and does more than compare them.
bool ConvertsPartitionKeys(const Value& condition, const Scope& scope) {
  const std::string_view sql = condition.sql;
  if (condition.IsRandom() || sql.contains("SELECT ")) return false;
  const ColumnBinding* first = nullptr;
  bool converts = false;
  for (const Scope* level = &scope; level != nullptr; level = level->outer) {
    for (const ColumnBinding& column : level->from->columns) {
      const std::string& name = column.value.sql;
      for (size_t i = sql.find(name); i != std::string_view::npos; i = sql.find(name, i + 1)) {
        if (first == nullptr) first = &column;
        if (level != &scope || !column.value.is_partition_key || column.table != first->table) return false;
        converts |= !IsCompared(sql.substr(0, i), sql.substr(i + name.size()));
      }
    }
  }
  return converts;
}

[[noreturn]] void RejectUnknownColumn(const Node& names, const Scope& scope) {
  std::string name;
  for (const Node& part : names.items) name += (name.empty() ? "" : ".") + part.text;
  std::vector<std::string> known_names;
  for (const ColumnBinding& column : scope.from->columns) {
    const std::string formatted = IsWord(column.name) ? column.name : QuoteName(column.name);
    known_names.push_back(names.items.size() > 1 ? column.table + "." + formatted : formatted);
  }
  Fail("column {} not found{}", QuoteValue(name),
       known_names.empty() ? "" : "; available columns: " + FormatNameList(known_names));
}

}  // namespace

const ColumnBinding* FindBinding(const ColumnBindings& columns, std::string_view table,
                                 std::string_view name) {
  const ColumnBinding* found = nullptr;
  for (const ColumnBinding& column : columns) {
    if (column.name != name || (table.empty() ? column.needs_qualifier : column.table != table)) continue;
    if (found != nullptr && found->value.sql != column.value.sql) {
      Fail("column {} is ambiguous; qualify it with a table name, or rename a column", QuoteValue(name));
    }
    found = &column;
  }
  return found;
}

std::string FormatSortDirection(const Node& order) {
  const bool is_descending = order["type"].Is("DESCENDING");
  std::string nulls = order["null_order"].text;
  if (!nulls.starts_with("NULLS")) nulls = is_descending ? "NULLS LAST" : "NULLS FIRST";
  return (is_descending ? " DESC " : " ASC ") + nulls;
}

void RejectUnsupported(std::string_view feature) { Fail("unsupported HiveQL: {}", feature); }

Value Translator::TranslateExpression(const Node& node, const Scope& scope) {
  if (scope.group_keys_first && IsGroupKey(node, scope))
    return TranslateExpression(node, scope.WithoutAliases());
  const Node& kind = node["class"];
  if (kind.Is("CONSTANT")) return TranslateConstant(node["value"]);
  if (kind.Is("COLUMN_REF")) return ResolveColumn(node["column_names"], scope);
  if (kind.Is("SUBQUERY")) return TranslateSubquery(node, scope);
  if (kind.Is("FUNCTION") || kind.Is("WINDOW")) {
    const std::string& name = node["function_name"].text;
    if (name == "#row") RejectUnsupported("a parenthesized list of values; compare each value separately");
    if (GetFunctionKind(name) == FunctionKind::kTable)
      Fail("table function {}() must be alone in the select list, or in a LATERAL VIEW", name);
    return TranslateFunctionCall(node, scope);
  }
  if (kind.Is("CAST") && node["cast_type"]["id"].Is("BOOLEAN")) {
    // The parser represents TRUE, FALSE and the operand of IS TRUE as casts.
    const Value operand = TranslateExpression(node["child"], scope);
    return operand.literal == "t" || operand.literal == "f" ? MakeBooleanLiteral(operand.literal == "t")
                                                            : ApplyFunction("and", {operand});
  }
  return TranslateOperator(node, scope);
}

Values Translator::TranslateExpressions(const Node& list, const Scope& scope) {
  Values values;
  for (const Node& item : list.items) values.push_back(TranslateExpression(item, scope));
  return values;
}

std::string Translator::TranslateCondition(const Node& node, const Scope& scope) {
  if (node["type"].Is("CONJUNCTION_AND") && scope.aliases == nullptr) {
    Values parts;
    for (const Node& part : node["children"].items) parts.push_back({TranslateCondition(part, scope)});
    return JoinSql(parts, " AND ");
  }
  const Value condition = TranslateExpression(node, scope);
  if (!condition.Is(TypeId::BOOL) && !condition.IsNull())
    Fail("a condition must be boolean, not {}", FormatTypeName(condition.type));
  // DuckDB does not push down a condition that casts a column, such as year = 2020 on a string, unless a
  // lambda hides the cast.
  const bool should_hide = scope.aliases == nullptr && ConvertsPartitionKeys(condition, scope);
  return should_hide ? FormatSql("list_transform([0], lambda once: $0)[1]", {condition}) : condition.sql;
}

Value Translator::ResolveColumn(const Node& names, const Scope& scope) {
  const std::vector<Node>& parts = names.items;
  if (parts[0].Is("grouping__id") && scope.group_keys != nullptr) {
    const Values keys = TranslateExpressions(*scope.group_keys, {.from = scope.from, .outer = scope.outer});
    return MakeValue(arrow::int64(), "grouping($0)", {{JoinSql(keys)}});
  }
  for (const Scope* level = &scope; level != nullptr; level = level->outer) {
    const bool has_aliases = level == &scope && scope.aliases != nullptr;
    const auto alias = [&] { return has_aliases ? FindBinding(*scope.aliases, "", parts[0].text) : nullptr; };
    const ColumnBinding* column =
        parts.size() > 1 ? FindBinding(level->from->columns, parts[0].text, parts[1].text) : nullptr;
    const size_t name_part_count = column != nullptr ? 2 : 1;
    if (column == nullptr && scope.aliases_first) column = alias();
    if (column == nullptr) column = FindBinding(level->from->columns, "", parts[0].text);
    if (column == nullptr) column = alias();
    if (column == nullptr) continue;
    if (column->value.IsRandom())
      Fail("reusing the random column {} is unsupported; select it in a subquery", QuoteValue(column->name));
    Value value = column->value;
    for (size_t i = name_part_count; i < parts.size(); ++i) value = SelectField(value, parts[i].text);
    return value;
  }
  RejectUnknownColumn(names, scope);
}

Value Translator::TranslateOperator(const Node& node, const Scope& scope) {
  const std::string& name = GetOperatorName(node["type"]);
  Values operands = TranslateExpressions(node["children"], scope);
  for (const Node& check : node["case_checks"].items) {
    operands.push_back(TranslateExpression(check["when_expr"], scope));
    operands.push_back(TranslateExpression(check["then_expr"], scope));
  }
  for (const std::string_view part : {"left", "right", "input", "lower", "upper", "else_expr"}) {
    if (node[part]) operands.push_back(TranslateExpression(node[part], scope));
  }
  return ApplyFunction(name, std::move(operands));
}

Value Translator::TranslateFunctionCall(const Node& node, const Scope& scope) {
  if (node["order_bys"]["orders"] || node["arg_orders"])
    RejectUnsupported("ORDER BY among a function's arguments");
  Call call = {.name = node["function_name"].text, .context = &context_};
  call.distinct = static_cast<bool>(node["distinct"]);
  const Scope inner = GetFunctionKind(call.name) == FunctionKind::kScalar ? scope : scope.WithoutAliases();
  call.arguments = TranslateExpressions(node["children"], inner);
  if (node["class"].Is("WINDOW")) call.window = TranslateWindow(node, inner);
  call.row_number_column = scope.from->row_number_column;
  return TranslateCall(call);
}

std::string Translator::TranslateWindow(const Node& node, const Scope& scope) {
  std::string sql = " OVER (";
  if (node["partitions"]) sql += "PARTITION BY " + JoinSql(TranslateExpressions(node["partitions"], scope));
  std::string_view separator = " ORDER BY ";
  const bool is_rows_frame = node["start"].text.ends_with("_ROWS") || node["end"].text.ends_with("_ROWS");
  const bool has_range_offset = !is_rows_frame && (node["start_expr"] || node["end_expr"]);
  for (const Node& order : node["orders"].items) {
    const Value key = TranslateExpression(order["expression"], scope);
    if (has_range_offset && !key.IsNumber() && !key.Is(TypeId::DATE32)) {
      Fail("a RANGE offset is unsupported for a key of type {}; cast it to a number or date, or use ROWS",
           FormatTypeName(key.type));
    }
    sql.append(std::exchange(separator, ", ")).append(MakeSortKey(key) + FormatSortDirection(order));
  }
  const auto format_bound = [&](const Node& kind, const Node& count) -> std::string {
    if (kind.text.starts_with("CURRENT_ROW")) return "CURRENT ROW";
    const std::string side = kind.text.contains("PRECEDING") ? " PRECEDING" : " FOLLOWING";
    if (!count) return "UNBOUNDED" + side;
    if (!count["value"]["type"]["id"].Is("INTEGER"))
      Fail("unsupported window frame bound; use an integer, CURRENT ROW or UNBOUNDED");
    return count["value"]["value"].text + side;
  };
  return fmt::format("{} {} BETWEEN {} AND {})", sql, is_rows_frame ? "ROWS" : "RANGE",
                     format_bound(node["start"], node["start_expr"]),
                     format_bound(node["end"], node["end_expr"]));
}

Value Translator::TranslateSubquery(const Node& node, const Scope& scope) {
  const RowSet rows = TranslateQueryNode(node["subquery"]["node"], &scope);
  if (node["subquery_type"].Is("EXISTS")) return MakeValue(arrow::boolean(), "EXISTS (" + rows.sql + ")");
  if (rows.columns.size() != 1)
    Fail("a subquery in an expression must return one column, not {}", rows.columns.size());
  const Value& column = rows.columns[0].value;
  if (node["subquery_type"].Is("SCALAR")) return {"(" + rows.sql + ")", column.type};
  const Value left = TranslateExpression(node["child"], scope);
  const Type type = GetComparisonType(left, column);
  return MakeValue(arrow::boolean(),
                   "$0 " + GetOperatorName(node["comparison_type"]) + " ANY (SELECT $1 FROM ($2))",
                   {CastForComparison(left, type), Cast(column, type), {rows.sql}});
}

}  // namespace hivize::hiveql
