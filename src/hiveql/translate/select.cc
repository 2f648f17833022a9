#include <algorithm>
#include <ranges>

#include "core/base/string_util.h"
#include "hiveql/functions/cast.h"
#include "hiveql/translate/translator.h"

namespace hivize::hiveql {
namespace {

std::string GetColumnName(const Node& item, size_t position) {
  if (item["alias"]) return item["alias"].text;
  if (item["class"].Is("COLUMN_REF")) return item["column_names"].items.back().text;
  if (item["type"].Is("STRUCT_EXTRACT")) return item["children"].items.back()["value"]["value"].text;
  return fmt::format("_c{}", position);
}

void ExpandStar(const Node& star, const RowSet& from, ColumnBindings& columns) {
  const std::string& table = star["relation_name"].text;
  const size_t previous_count = columns.size();
  for (const ColumnBinding& column : from.columns) {
    if (table.empty() ? !column.needs_qualifier : column.table == table)
      columns.push_back({"", column.name, column.value});
  }
  if (columns.size() == previous_count) Fail("{}* matches no columns", table.empty() ? "" : table + ".");
}

// Returns the column that an integer in GROUP BY or ORDER BY refers to, or null for other expressions.
const ColumnBinding* FindColumnByOrdinal(const Node& node, const ColumnBindings& columns) {
  if (!node["value"]["type"]["id"].Is("INTEGER")) return nullptr;
  const int position = std::stoi(node["value"]["value"].text);
  if (position < 1 || position > columns.size())
    Fail("column position {} is out of range 1 to {}", position, columns.size());
  return &columns[position - 1];
}

// The rewriter encodes the a, b of GROUP BY a, b GROUPING SETS (...) as a first key #keys(a, b).
const Node& GetGroupKeys(const Node& select) {
  const Node& keys = select["group_expressions"];
  return keys && keys.items[0]["function_name"].Is("#keys") ? keys.items[0]["children"] : keys;
}

bool IsDistinct(const Node& select) {
  return std::ranges::any_of(select["modifiers"].items,
                             [](const Node& modifier) { return modifier["type"].Is("DISTINCT_MODIFIER"); });
}

// Adds a cast, because DuckDB rejects a bare literal as a key.
std::string FormatKey(const Value& value) {
  if (value.IsNested()) return MakeSortKey(value);
  return fmt::format("CAST({} AS {})", value.sql, FormatDuckDbType(*value.type));
}

}  // namespace

RowSet Translator::TranslateQueryNode(const Node& node, const Scope* outer) {
  const size_t outer_table_count = common_tables_.size();
  std::string with;
  for (const Node& entry : node["cte_map"]["map"].items) {
    RowSet rows = TranslateQueryNode(entry["value"]["query"]["node"], outer);
    const std::string name = MakeUniqueName(entry["key"].GetName());
    with += fmt::format("{} {} AS ({})", with.empty() ? "WITH" : ",", name, rows.sql);
    rows.columns = MakeDerivedTable(rows, "", entry["value"]["aliases"]).columns;
    rows.sql = "FROM " + name;
    common_tables_.emplace_back(entry["key"].GetName(), std::move(rows));
  }
  RowSet rows = node["type"].Is("SET_OPERATION_NODE") ? TranslateSetOperation(node, outer)
                                                      : TranslateSelect(node, outer);
  common_tables_.resize(outer_table_count);
  if (!with.empty()) rows.sql = with + " " + rows.sql;
  return rows;
}

RowSet Translator::MakeProjection(ColumnBindings columns, std::string_view head, std::string_view tail) {
  Values items;
  for (ColumnBinding& column : columns) {
    if (column.value.IsInterval())
      Fail("interval columns are unsupported; add the interval to a date or a timestamp");
    const Value computed = std::exchange(column.value, MakeOutputColumn(column.value, column.name));
    items.push_back({computed.sql + " AS " + column.value.sql});
  }
  return {fmt::format("{} {} FROM {}", head, JoinSql(items), tail), std::move(columns)};
}

RowSet Translator::TranslateSelect(const Node& node, const Scope* outer) {
  if (!node["aggregate_handling"].Is("STANDARD_HANDLING")) RejectUnsupported("GROUP BY ALL");
  RowSet from = TranslateFrom(node["from_table"], outer);

  Scope scope = {.from = &from, .outer = outer, .group_keys = &GetGroupKeys(node)};
  // Uses a subquery, because WHERE applies before an explode() in the select list.
  if (node["where_clause"]) {
    from.sql = fmt::format("(FROM {} WHERE {})", from.sql, TranslateCondition(node["where_clause"], scope));
  }
  const ColumnBindings columns = TranslateSelectList(node["select_list"], from, scope);
  scope.aliases = &columns;
  std::string tail = from.sql + TranslateGroupBy(node, scope);
  scope.aliases_first = true;
  if (node["having"]) {
    Scope having = scope;
    having.group_keys_first = true;
    tail += " HAVING " + TranslateCondition(node["having"], having);
  }
  RowSet rows = MakeProjection(columns, IsDistinct(node) ? "SELECT DISTINCT" : "SELECT", tail);
  AddModifiers(node, scope, rows);
  return rows;
}

ColumnBindings Translator::TranslateSelectList(const Node& list, RowSet& from, const Scope& scope) {
  const Node& first = list.items[0];
  if (list.items.size() == 1 && first["class"].Is("FUNCTION") && !first["function_name"].Is("#row") &&
      GetFunctionKind(first["function_name"].text) == FunctionKind::kTable) {
    const auto names =
        first["alias"].text | std::views::split('\n') | std::ranges::to<std::vector<std::string>>();
    return AddGeneratedRows(first, names, false, from, scope);
  }
  ColumnBindings columns;
  for (const Node& item : list.items) {
    if (item["class"].Is("STAR")) {
      ExpandStar(item, from, columns);
    } else {
      columns.push_back({"", GetColumnName(item, columns.size()), TranslateExpression(item, scope)});
    }
  }
  return columns;
}

std::string Translator::TranslateGroupBy(const Node& node, const Scope& scope) {
  const Node& keys = node["group_expressions"];
  Values sets;
  for (const Node& set : node["group_sets"].items) {
    Values values;
    for (const Node& index : set.items) {
      const Node& key = keys.items.at(std::stoul(index.text));
      if (key["function_name"].Is("#keys")) continue;
      const ColumnBinding* column = FindColumnByOrdinal(key, *scope.aliases);
      const Value value = column != nullptr ? column->value : TranslateExpression(key, scope);
      values.push_back({value.IsNull() || value.literal ? FormatKey(value) : value.sql});
    }
    sets.push_back({"(" + JoinSql(values) + ")"});
  }
  return sets.empty() ? "" : " GROUP BY GROUPING SETS (" + JoinSql(sets) + ")";
}

// Behaves as with one reducer: DISTRIBUTE BY has no effect, and SORT BY sorts all rows.
void Translator::AddModifiers(const Node& node, const Scope& scope, RowSet& rows) {
  const ColumnBindings& columns = *scope.aliases;
  for (const Node& modifier : node["modifiers"].items) {
    for (const Node& order : modifier["orders"].items) {
      const Node& key = order["expression"];
      if (key["function_name"].Is("#distribute")) {
        TranslateExpressions(key["children"], scope);
        continue;
      }
      const auto& name = key["column_names"].items;
      const ColumnBinding* column =
          name.size() == 1 ? FindBinding(columns, "", name[0].text) : FindColumnByOrdinal(key, columns);
      const Value value = column != nullptr ? column->value : TranslateExpression(key, scope);
      const auto selected =
          std::ranges::find(columns, value.sql, [](const ColumnBinding& other) { return other.value.sql; });
      if (selected == columns.end() && IsDistinct(node))
        Fail("with SELECT DISTINCT, each ORDER BY key must be in the select list");
      const size_t position = (column != nullptr ? column : std::to_address(selected)) - columns.data();
      rows.sql += std::exchange(rows.is_sorted, true) ? ", " : " ORDER BY ";
      const bool by_position = position < columns.size() && !value.IsNested();
      rows.sql += by_position ? std::to_string(position + 1) : FormatKey(value);
      rows.sql += FormatSortDirection(order);
    }
    if (modifier["limit"]) rows.sql += " LIMIT " + TranslateExpression(modifier["limit"], scope).sql;
    if (modifier["offset"]) rows.sql += " OFFSET " + TranslateExpression(modifier["offset"], scope).sql;
  }
}

RowSet Translator::TranslateSetOperation(const Node& node, const Scope* outer) {
  RowSet left = TranslateQueryNode(node["left"], outer);
  RowSet right = TranslateQueryNode(node["right"], outer);
  const std::string& operation = node["setop_type"].text;
  if (left.columns.size() != right.columns.size()) {
    Fail("the operands of {} have different column counts: {} and {}", operation, left.columns.size(),
         right.columns.size());
  }
  for (size_t i = 0; i < left.columns.size(); ++i) {
    const Type type = GetCommonType({left.columns[i].value, right.columns[i].value});
    for (RowSet* side : {&left, &right}) side->columns[i].value = Cast(side->columns[i].value, type);
  }
  RowSet combined = MakeProjection(left.columns, "SELECT", "(" + left.sql + ")");
  combined.sql += fmt::format(" {}{} {}", operation, node["setop_all"] ? " ALL" : "",
                              MakeProjection(right.columns, "SELECT", "(" + right.sql + ")").sql);
  const RowSet from = MakeDerivedTable(combined, "");
  RowSet rows = MakeProjection(from.columns, "SELECT", from.sql);
  AddModifiers(node, {.from = &from, .outer = outer, .aliases = &from.columns}, rows);
  return rows;
}

}  // namespace hivize::hiveql
