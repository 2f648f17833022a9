#include <ranges>

#include "core/base/string_util.h"
#include "hiveql/functions/cast.h"
#include "hiveql/translate/translator.h"

namespace hivize::hiveql {
namespace {

void RenameColumns(ColumnBindings& columns, const std::vector<std::string>& names) {
  if (!names.empty() && names.size() != columns.size()) {
    Fail("got {} for {}: {}", FormatCount(names.size(), "alias", "aliases"),
         FormatCount(columns.size(), "column", "columns"), FormatNameList(names));
  }
  for (size_t i = 0; i < names.size(); ++i) columns[i].name = names[i];
}

std::vector<std::string> GetNames(const Node& list) {
  return list.items | std::views::transform(&Node::GetName) | std::ranges::to<std::vector>();
}

// Makes the USING column `name` accessible only by its qualified name, and returns its value.
Value HideJoinKey(ColumnBindings& columns, const std::string& name) {
  const ColumnBinding* key = FindBinding(columns, "", name);
  if (key == nullptr) Fail("USING column {} must exist on both sides of the join", QuoteValue(name));
  columns[key - columns.data()].needs_qualifier = true;
  return key->value;
}

}  // namespace

// Keeps the Hive name as a prefix, so that DuckDB's error messages show it.
std::string Translator::MakeUniqueName(std::string_view name) {
  return QuoteSqlIdentifier(fmt::format("{}#{}", name, ++unique_name_count_));
}

Value Translator::MakeOutputColumn(const Value& value, std::string_view name) {
  return {.sql = MakeUniqueName(name), .type = value.type, .is_partition_key = value.is_partition_key};
}

RowSet Translator::TranslateFrom(const Node& node, const Scope* outer) {
  const Node& type = node["type"];
  if (type.Is("EMPTY")) return {"(SELECT 1)"};
  if (type.Is("BASE_TABLE")) return TranslateTable(node);
  if (type.Is("JOIN")) return TranslateJoin(node, outer);
  if (type.Is("EXPRESSION_LIST")) return MakeDerivedTable(TranslateValues(node["values"]), "");
  if (type.Is("SUBQUERY"))
    return MakeDerivedTable(TranslateQueryNode(node["subquery"]["node"], outer), node["alias"].GetName(),
                            node["column_name_alias"]);
  RejectUnsupported(fmt::format("table function {}", QuoteValue(node["function"]["function_name"].text)));
}

RowSet Translator::TranslateTable(const Node& node) {
  if (node["catalog_name"]) RejectUnsupported("a three-part table name");
  const std::string& name = node["table_name"].text;
  const std::string alias = node["alias"] ? node["alias"].GetName() : name;
  const Node& column_names = node["column_name_alias"];
  for (const auto& [table_name, rows] : std::views::reverse(common_tables_)) {
    if (table_name == name && !node["schema_name"]) return MakeDerivedTable(rows, alias, column_names);
  }
  const Relation relation = lookup_(node["schema_name"].text, name);
  RowSet rows = {relation.sql};
  for (const auto& [index, field] : std::views::enumerate(relation.schema->fields())) {
    const Value value = {.type = field->type(), .is_partition_key = relation.partition_keys.contains(index)};
    rows.columns.push_back({"", ToLowercase(field->name()), value});
  }
  return MakeDerivedTable(rows, alias, column_names);
}

RowSet Translator::MakeDerivedTable(const RowSet& select, const std::string& table, const Node& names) {
  RowSet from = {.columns = select.columns};
  RenameColumns(from.columns, GetNames(names));
  Values columns;
  for (ColumnBinding& column : from.columns) {
    column = {table, column.name, MakeOutputColumn(column.value, column.name)};
    columns.push_back(column.value);
  }
  from.sql = fmt::format("({}) AS {}({})", select.sql, MakeUniqueName(table), JoinSql(columns));
  if (select.is_sorted) {
    from.row_number_column = MakeUniqueName("row");
    from.sql = "(SELECT *, row_number() OVER () AS " + from.row_number_column + " FROM " + from.sql + ")";
  }
  return from;
}

RowSet Translator::TranslateValues(const Node& node) {
  const RowSet empty_row_set;
  std::vector<Values> rows;
  for (const Node& row : node.items) rows.push_back(TranslateExpressions(row, {.from = &empty_row_set}));
  RowSet result;
  for (size_t i = 0; i < rows[0].size(); ++i) {
    Type type = arrow::null();
    for (const Values& row : rows) type = GetCommonType({{"", type}, row[i]});
    for (Values& row : rows) row[i] = Cast(row[i], type);
    result.columns.push_back({"", fmt::format("col{}", i + 1), rows[0][i]});
  }
  for (const Values& row : rows) result.sql += (result.sql.empty() ? "VALUES (" : ", (") + JoinSql(row) + ")";
  return result;
}

RowSet Translator::TranslateJoin(const Node& node, const Scope* outer) {
  RowSet left = TranslateFrom(node["left"], outer);
  const std::string kind = node["join_type"].Is("OUTER") ? "FULL" : node["join_type"].text;
  if (const Node& view = node["right"]; view["function"]["function_name"].Is("#lateral_view")) {
    if (!TranslateExpression(node["condition"], {&left}).literal)
      RejectUnsupported("ON after a LATERAL VIEW");
    for (ColumnBinding& column :
         AddGeneratedRows(view["function"]["children"].items.at(0), GetNames(view["column_name_alias"]),
                          kind == "LEFT", left, {&left, outer})) {
      column.table = view["alias"].text;
      left.columns.push_back(column);
    }
    return left;
  }
  RowSet right = TranslateFrom(node["right"], outer);
  RowSet joined;
  Values equalities;
  for (const Node& name : node["using_columns"].items) {
    const Values keys = {HideJoinKey(left.columns, name.text), HideJoinKey(right.columns, name.text)};
    equalities.push_back(ApplyFunction("=", keys));
    joined.columns.push_back(
        {"", name.text, kind == "FULL" ? ApplyFunction("coalesce", keys) : keys[kind == "RIGHT" ? 1 : 0]});
  }
  joined.columns.append_range(left.columns);
  joined.columns.append_range(right.columns);
  const std::string condition = node["condition"] ? TranslateCondition(node["condition"], {&joined, outer})
                                                  : ApplyFunction("and", equalities).sql;
  if (kind == "SEMI" || kind == "ANTI") joined.columns.resize(joined.columns.size() - right.columns.size());
  joined.sql = fmt::format("({} {} JOIN {} ON {})", left.sql, kind, right.sql, condition);
  return joined;
}

ColumnBindings Translator::AddGeneratedRows(const Node& call, const std::vector<std::string>& names,
                                            bool is_outer, RowSet& from, const Scope& scope) {
  const std::string& function = call["function_name"].text;
  if (GetFunctionKind(function) != FunctionKind::kTable)
    Fail("{}() is not a table function, such as explode()", function);
  const Value result = TranslateFunctionCall(call, scope);
  const Value lists = {MakeUniqueName(function), result.type};
  ColumnBindings columns;
  for (const auto& field : lists.type->fields())
    columns.push_back({"", field->name(), SelectField(lists, field->name())});
  RenameColumns(columns, names);
  std::string added;
  for (ColumnBinding& column : columns) {
    const Value item = {MakeUniqueName(column.name), column.value.item_type()};
    added += FormatSql(
        is_outer ? ", unnest(CASE WHEN len($0) > 0 THEN $0 ELSE [NULL] END) AS $1" : ", unnest($0) AS $1",
        {column.value, item});
    column.value = item;
  }
  from.sql =
      fmt::format("(SELECT *{} FROM (SELECT *, {} AS {} FROM {}))", added, result.sql, lists.sql, from.sql);
  return columns;
}

}  // namespace hivize::hiveql
