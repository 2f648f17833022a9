#pragma once

#include <string>
#include <vector>

#include "hiveql/functions/function.h"
#include "hiveql/syntax/syntax_tree.h"
#include "hiveql/translate/translate.h"

namespace hivize::hiveql {

// A column that an expression can refer to.
struct ColumnBinding {
  std::string table;
  std::string name;
  Value value;
  bool needs_qualifier = false;  // After USING, the unqualified name refers to the joined column.
};

using ColumnBindings = std::vector<ColumnBinding>;

// The SQL of a SELECT or a FROM clause, and its output columns.
struct RowSet {
  std::string sql;
  ColumnBindings columns;
  bool is_sorted = false;         // Only for a SELECT.
  std::string row_number_column;  // Only for a FROM clause. See Call.
};

// The context in which an expression's names are resolved.
struct Scope {
  const RowSet* from = nullptr;
  const Scope* outer = nullptr;  // The enclosing query's scope, for a subquery.
  // The select list, if its aliases are visible, and whether they shadow input columns of the same name.
  const ColumnBindings* aliases = nullptr;
  bool aliases_first = false;
  // The GROUP BY keys, and whether an expression that equals a key is resolved without aliases.
  const Node* group_keys = nullptr;
  bool group_keys_first = false;

  Scope WithoutAliases() const { return {.from = from, .outer = outer, .group_keys = group_keys}; }
};

// Walks a query's syntax tree, resolves names and types by Hive's rules, and generates DuckDB SQL. Every
// generated column has a unique name, so DuckDB's name resolution never applies. Unknown nodes are rejected.
class Translator {
 public:
  Translator(const TableLookup& lookup, const QueryContext& context) : lookup_(lookup), context_(context) {}

  RowSet TranslateQueryNode(const Node& node, const Scope* outer);

 private:
  // select.cc
  RowSet TranslateSelect(const Node& node, const Scope* outer);
  RowSet TranslateSetOperation(const Node& node, const Scope* outer);
  ColumnBindings TranslateSelectList(const Node& list, RowSet& from, const Scope& scope);
  std::string TranslateGroupBy(const Node& node, const Scope& scope);
  void AddModifiers(const Node& node, const Scope& scope, RowSet& rows);
  RowSet MakeProjection(ColumnBindings columns, std::string_view head, std::string_view tail);

  // from.cc
  RowSet TranslateFrom(const Node& node, const Scope* outer);
  RowSet TranslateTable(const Node& node);
  RowSet TranslateJoin(const Node& node, const Scope* outer);
  RowSet TranslateValues(const Node& node);
  // Wraps `select` as a derived table called `table`. A non-empty `names` list renames its columns.
  RowSet MakeDerivedTable(const RowSet& select, const std::string& table, const Node& names = {});
  // Joins the output of the table function `call` to `from`, and returns the added columns.
  ColumnBindings AddGeneratedRows(const Node& call, const std::vector<std::string>& names, bool is_outer,
                                  RowSet& from, const Scope& scope);
  std::string MakeUniqueName(std::string_view name);
  // Returns a reference to a new output column with the type of `value`.
  Value MakeOutputColumn(const Value& value, std::string_view name);

  // expression.cc
  Value TranslateExpression(const Node& node, const Scope& scope);
  Values TranslateExpressions(const Node& list, const Scope& scope);
  std::string TranslateCondition(const Node& node, const Scope& scope);
  Value ResolveColumn(const Node& names, const Scope& scope);
  Value TranslateOperator(const Node& node, const Scope& scope);
  Value TranslateFunctionCall(const Node& node, const Scope& scope);
  Value TranslateSubquery(const Node& node, const Scope& scope);
  std::string TranslateWindow(const Node& node, const Scope& scope);

  const TableLookup& lookup_;
  QueryContext context_;
  std::vector<std::pair<std::string, RowSet>> common_tables_;  // The WITH tables in scope, innermost last.
  int unique_name_count_ = 0;
};

// Returns the column `name`, in `table` if that is not empty, or null. Throws if `name` is ambiguous.
const ColumnBinding* FindBinding(const ColumnBindings& columns, std::string_view table,
                                 std::string_view name);

// Formats the direction of an ORDER BY item: " ASC NULLS FIRST".
std::string FormatSortDirection(const Node& order);

[[noreturn]] void RejectUnsupported(std::string_view feature);

}  // namespace hivize::hiveql
